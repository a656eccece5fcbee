"""The checked options of counting pairs, and of weighting the counts."""

from dataclasses import dataclass
from typing import Self

from ..validation.options import check_choice, check_float, check_int


@dataclass(frozen=True)
class Window:
    reach: int | None
    uniform: bool

    @classmethod
    def checked(cls, window: int | None, weighting: str) -> Self:
        return cls(
            None if window is None else check_int("window", window),
            check_choice("weighting", weighting, ("inverse_distance", "uniform")) == "uniform",
        )

    @property
    def weighting(self) -> str:
        return "uniform" if self.uniform else "inverse_distance"


@dataclass(frozen=True)
class Weights:
    smoothing: float
    shift: float
    normalized: bool
    min_pair_count: float
    top_k: int | None

    @classmethod
    def checked(
        cls,
        smoothing: float,
        shift: float,
        normalized: bool,
        min_pair_count: float,
        top_k: int | None,
    ) -> Self:
        return cls(
            check_float("smoothing", smoothing, minimum=0.01, maximum=1),
            check_float("shift", shift, minimum=1),
            bool(normalized),
            check_float("min_pair_count", min_pair_count, minimum=0),
            None if top_k is None else check_int("top_k", top_k),
        )
