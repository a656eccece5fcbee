"""The types of the estimators' arguments, and the options as the model layer's values."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias

from numpy.typing import ArrayLike
from scipy import sparse

from ..errors import InputError
from ..features.options import FeatureOptions, WordFilter
from ..features.walk import FilterBuilder, Walk
from ..filters import Filter
from ..validation.documents import WithVectors

if TYPE_CHECKING:
    import torch

Data: TypeAlias = Iterable[object] | ArrayLike | sparse.sparray | sparse.spmatrix | WithVectors
"""Texts, a matrix with a row for each document, or both."""
Graph: TypeAlias = Data | None
"""A sparse matrix, an ``edge_index`` with or without weights, a NetworkX graph or a frame."""
Label: TypeAlias = str | int | float
Labels: TypeAlias = Iterable[Label | Iterable[Label] | None] | ArrayLike
Classes: TypeAlias = Iterable[Label] | Mapping[Label, str | Iterable[str] | None] | None
Device: TypeAlias = "str | torch.device"
NodeFilter: TypeAlias = Literal["auto"] | int | FilterBuilder | None
AttributeFilter: TypeAlias = WordFilter | Filter


def read_walk(option: NodeFilter) -> Walk | None:
    return FeatureOptions(node_filter=option).walk()


def check_no_new_documents(**arguments: object) -> None:
    """Refuse the arguments that mean nothing without ``X``."""
    if given := [name for name, value in arguments.items() if value is not None]:
        raise InputError(f"{' and '.join(given)} would describe new documents; pass those as X")
