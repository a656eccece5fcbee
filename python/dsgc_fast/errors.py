"""The errors that mean bad input. Any other exception from the package is a bug or the machine."""

from ._native import InputError

__all__ = ["InputError", "InputTypeError"]


class InputTypeError(InputError, TypeError):
    """An argument of a type that the call does not take."""
