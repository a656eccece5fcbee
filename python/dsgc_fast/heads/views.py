"""The views of a collection: its documents in each basis, averaged over links to each depth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..filters import Filter
from ..validation.matrices import Matrix
from .basis import Basis


@dataclass(frozen=True)
class Scene:
    """Documents as a model meets them."""

    X: Matrix
    steps: Sequence[Filter | None]
    """The filter from each depth to the next, starting from X. ``None`` is the identity."""
    linked: np.ndarray
    """Whether each document has a link."""
    n_threads: int | None = None

    def smooth(self, signal: np.ndarray) -> Iterator[np.ndarray]:
        """``signal`` at each depth. It is the same array wherever a step is the identity."""
        for step in self.steps:
            if step is not None:
                signal = step.apply(signal, n_threads=self.n_threads).astype(np.float32, copy=False)
            yield signal

    def reach(self, row: int) -> Iterator[np.ndarray]:
        """The share that each document has in ``row``, at each depth."""
        for depth in range(len(self.steps)):
            shares = np.zeros(self.X.shape[0], np.float32)
            shares[row] = 1
            for step in reversed(self.steps[: depth + 1]):
                shares = shares if step is None else step.T @ shares
            yield shares

    def views(self, basis: Basis) -> tuple[np.ndarray, list[np.ndarray]]:
        """The documents' own vectors in ``basis``, and their rescaled averages at each depth."""
        own = basis.embed(self.X, self.n_threads)[0]
        views = list(self.smooth(own))
        for view in views:
            if view is not own:
                basis.rescale(view)
        return own, views
