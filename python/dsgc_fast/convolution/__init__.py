"""Two-dimensional graph convolution."""

from .separable import convolve

__all__ = ["convolve"]
