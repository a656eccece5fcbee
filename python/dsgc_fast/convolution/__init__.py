"""Two-dimensional graph convolution: separable (Eq. 5), localised (Eq. 4) and spectral (Eq. 3)."""

from .localized import localized_convolve
from .separable import Convolution, convolve
from .spectral import FourierBasis, spectral_convolve

__all__ = ["Convolution", "FourierBasis", "convolve", "localized_convolve", "spectral_convolve"]
