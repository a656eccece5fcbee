"""Label and group linked documents from a few labels, with 2-D graph convolution Z = G X F."""

import lazy_loader as _lazy

from . import _runtime

__version__ = "0.3.0"

# Names load on first use, so that the kernels and `--help` import neither scikit-learn nor torch.
__getattr__, __dir__, _names = _lazy.attach_stub(__name__, __file__)
# `import *` leaves out the other submodules, since some of them need an extra.
__all__ = sorted({*_names} - {"convolution", "diagnostics", "distributed", "nn", "report"})

_runtime.configure()
