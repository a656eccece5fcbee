"""PyTorch Geometric, imported so that tests and benchmarks can run it on the newest torch.

PyG 2.8 passes two dataclasses to ``torch.jit.script`` as it loads, and torch 2.16 no longer has
that function. Nothing here is compiled, so the classes serve as they are.
"""

from unittest.mock import patch

import torch

with patch.object(torch.jit, "script", lambda definition: definition, create=True):
    import torch_geometric as pyg

__all__ = ["pyg"]
