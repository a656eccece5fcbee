"""Moving arrays between NumPy or SciPy and torch."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from scipy import sparse


def namespace(array: Any) -> Any:
    """The array API functions for ``array``. NumPy 2 has them, which spares loading wrappers."""
    return array_namespace(array, use_compat=not hasattr(array, "__array_namespace__"))


def to_device(array: Any, device: Any) -> Any:
    """``array`` as a tensor on ``device``, or as a NumPy array if that is ``None``."""
    if device is None:
        return to_numpy(array)
    import torch

    if is_torch_array(array):
        return array.to(device)
    # torch takes neither read-only memory nor negative strides.
    order: Any = "F" if array.flags.f_contiguous else "C"
    return torch.from_numpy(np.require(array, requirements=[order, "W"])).to(device)


def to_numpy(array: Any) -> np.ndarray:
    """A dense ``array`` in main memory, without a copy if it is there already."""
    return np.asarray(to_host(array))


def to_host(value: Any) -> Any:
    """A tensor, from any device, as a NumPy array or a SciPy one; and so each of a list of them.

    Anything else is unchanged.
    """
    if isinstance(value, list | tuple) and len(value) and is_torch_array(value[0]):
        parts = [part.item() if np.ndim(part) == 0 else part for part in map(to_host, value)]
        return tuple(parts) if isinstance(value, tuple) else parts
    if not is_torch_array(value):
        return value
    import torch

    tensor = value.detach().cpu()
    if tensor.is_floating_point() and tensor.dtype != torch.float64:
        tensor = tensor.float()  # NumPy has no bfloat16, and SciPy no float16.
    if tensor.layout == torch.strided:
        return tensor.numpy()
    if tensor.layout == torch.sparse_csr:
        arrays = tensor.values(), tensor.col_indices(), tensor.crow_indices()
        return sparse.csr_array(tuple(part.numpy() for part in arrays), shape=tuple(tensor.shape))
    entries = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array(
        (entries.values().numpy(), entries.indices().numpy()), tuple(tensor.shape)
    )
