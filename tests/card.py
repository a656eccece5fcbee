"""``Card``: a torch mode under which the device ``CARD`` is as strict as a GPU.

Its tensors are in main memory. A mode holds for one thread, so fit with ``n_threads=1``.
"""

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CARD = "cpu:0"
_MARK = "_on_card"


class Card(TorchFunctionMode):
    """Refuses to mix the card's tensors with others, and lists the shape of each transfer.

    It runs out of memory after ``room`` uploads.
    """

    def __init__(self, room=np.inf):
        super().__init__()
        self.room, self.uploads, self.downloads = room, [], []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        arrays = [a for a in tree_leaves((args, kwargs)) if torch.is_tensor(a) or _is_numpy(a)]
        there = any(map(_on_card, arrays))
        if func == torch.Tensor.device.__get__:
            return torch.device(CARD if there else "cpu")
        if there and func in (torch.Tensor.numpy, torch.Tensor.__array__):
            raise TypeError("a tensor on the card was read as a NumPy array")
        device = _destination(func, args, kwargs)
        wanted = there if device is None else str(device) == CARD
        if there and any(array.ndim and not _on_card(array) for array in arrays):
            raise RuntimeError(f"{func.__name__} got arrays on the card and in main memory")
        result = func(*args, **kwargs)
        if arrays and wanted != there and torch.is_tensor(result):
            if wanted and len(self.uploads) >= self.room:
                raise torch.cuda.OutOfMemoryError("CUDA out of memory")
            (self.uploads if wanted else self.downloads).append(tuple(result.shape))
            result = result.clone()
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            setattr(tensor, _MARK, wanted)
        return result


def _destination(func, args, kwargs):
    if func == torch.Tensor.cpu:
        return "cpu"
    if func == torch.Tensor.to:
        named = (arg for arg in args[1:] if isinstance(arg, str | torch.device))
        return next(named, kwargs.get("device"))
    return kwargs.get("device")


def _is_numpy(value):
    return isinstance(value, np.ndarray)


def _on_card(array):
    return getattr(array, _MARK, False)
