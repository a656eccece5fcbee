"""The error of a full card. Importing this module loads torch."""

import torch


class OutOfMemoryError(MemoryError, torch.cuda.OutOfMemoryError):
    """Code that catches either Python's error or torch's catches this one."""
