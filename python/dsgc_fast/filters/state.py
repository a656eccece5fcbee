"""Steps as the plain trees that saved files hold."""

from itertools import pairwise
from typing import Any

import numpy as np

from ..errors import InputError, InputTypeError
from ..io.archive import State
from ..validation.options import check_int
from .steps import MAX_ORDER, Chain, Inverse, Power, Product, Scaled, Series, Step

MAX_LENGTH = 10 * MAX_ORDER


def step_state(step: Step) -> State:
    """The state of ``step``."""
    match step:
        case Product():
            flags = {"symmetric": step.symmetric, "transposed": step.transposed}
            return {"step": "product", "matrix": step.matrix, **flags}
        case Chain(factors):
            return {"step": "chain", "factors": [step_state(factor) for factor in factors]}
        case Scaled(operand, scale):
            return {"step": "scaled", "of": step_state(operand), "scale": scale}
        case Power(operand, order):
            return {"step": "power", "of": step_state(operand), "order": order}
        case Inverse(operand):
            return {"step": "inverse", "of": step_state(operand)}
        case Series(operand, coefficients, chebyshev):
            kind = "chebyshev" if chebyshev else "polynomial"
            return {"step": kind, "of": step_state(operand), "coefficients": coefficients}
    raise InputTypeError(f"a filter that holds a {type(step).__name__} cannot be saved")


def step_from_state(state: State) -> Step:
    """The step that ``state`` describes, checked."""
    match state["step"]:
        case "product":
            symmetric = bool(state["symmetric"])
            product = Product.from_matrix(state["matrix"], "matrix", symmetric=symmetric)
            return product.T if state["transposed"] else product
        case "chain":
            factors = [step_from_state(factor) for factor in state["factors"]]
            if not factors or any(a.shape[1] != b.shape[0] for a, b in pairwise(factors)):
                raise InputError("a filter's factors do not fit together")
            return Chain.flat(*factors)
    operand = step_from_state(state["of"])
    if operand.shape[0] != operand.shape[1]:
        raise InputError("a filter's matrix is not square")
    match state["step"]:
        case "scaled" if isinstance(operand, Product):
            return Scaled(operand, _vector(state["scale"], operand.shape[0]).astype(operand.dtype))
        case "inverse" if isinstance(operand, Product) and operand.symmetric:
            return Inverse.from_product(operand)
        case "power":
            return Power(operand, check_int("order", state["order"], minimum=0, maximum=MAX_ORDER))
        case "polynomial" | "chebyshev" as kind:
            coefficients = _vector(state["coefficients"], max(1, len(state["coefficients"])))
            return Series(operand, coefficients, kind == "chebyshev")
    raise InputError(f"a filter has the unknown step {state['step']!r}")


def check_length(step: Step) -> Step:
    """Refuse nested powers that would make a small file take hours to apply."""
    if _length(step) > MAX_LENGTH:
        raise InputError(f"a saved filter may take at most {MAX_LENGTH:,} steps; lower its order")
    return step


def _length(step: Step) -> int:
    match step:
        case Chain(factors):
            return sum(map(_length, factors))
        case Power(operand, order):
            return max(1, order * _length(operand))
        case Series(operand, coefficients):
            return len(coefficients) * _length(operand)
    return 1


def _vector(values: Any, length: int) -> np.ndarray:
    if values.shape != (length,) or values.dtype.kind != "f" or not np.isfinite(values).all():
        raise InputError(f"a filter lacks a vector of {length} finite numbers")
    return values
