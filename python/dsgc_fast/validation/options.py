"""Checks of scalar options, with messages that name the option and what it accepts."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

import numpy as np

from ..errors import InputError, InputTypeError

T = TypeVar("T")


def check_int(name: str, value: object, *, minimum: int = 1, maximum: int = 2**63 - 1) -> int:
    """Return ``value`` as an ``int`` between the bounds, inclusive."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputTypeError(f"{name} must be a whole number; got {value!r}")
    if int(value) < minimum:
        raise InputError(f"{name} must be at least {minimum}; got {value}")
    if int(value) > maximum:
        raise InputError(f"{name} must be at most {maximum:,}; got {value}")
    return int(value)


def check_float(
    name: str, value: object, *, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    """Return ``value`` as a finite ``float`` between the bounds, inclusive."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputTypeError(f"{name} must be a number; got {value!r}")
    if not (math.isfinite(value) and minimum <= float(value) <= maximum):
        raise InputError(f"{name} must be a finite number in [{minimum}, {maximum}]; got {value}")
    return float(value)


def check_choice(name: str, value: T, choices: Collection[T]) -> T:
    """Return ``value`` if it is one of ``choices``, which are strings or ``None``."""
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def check_flag(name: str, value: object) -> bool:
    """Return ``value`` if it is a Boolean."""
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def is_auto(option: object) -> bool:
    """Whether an option of any type is the string ``"auto"``."""
    return isinstance(option, str) and option == "auto"
