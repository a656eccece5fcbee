"""What clustering and embedding share: placing documents along Z's leading singular vectors."""

import os
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..cluster.apart import marked_fingerprints
from ..cluster.space import WIDTH
from ..errors import InputError
from ..features.collection import Collection
from ..features.memory import Size, Targets, check_memory, projection_bytes
from ..features.projection import Projection, follows_links
from ..features.run import Run
from ..features.texts import without_quote
from ..graphs.nodes import link_matrix
from ..io.archive import State, write_archive
from ..saved.projection import read_projection, write_projection
from ..saved.rare_words import without_rare_words
from ..saved.sources import source_widths
from .inputs import Data, Graph
from .scikit import ScikitEstimator

# About how many products with X, G or F a fit takes, for each column of its result.
_PRODUCTS = 12


class ProjectionEstimator(ScikitEstimator):
    """Applies a fitted ``Projection`` to new documents, and saves it."""

    _drops_placeholders = True
    _kind: ClassVar[str]
    _projection: Projection
    summary_: str

    def _placed(self, run: Run, collection: Collection, width: int) -> Run:
        """The run for a fit whose products have about ``width`` columns."""
        return run.placed(collection.work * width * _PRODUCTS)

    def _check_memory(self, size: Size, targets: Targets, *, streams: bool) -> None:
        needed = projection_bytes(size, self._columns(), targets.classes)
        check_memory(
            needed, size, self.memory_limit, "fit on a sample, and place the rest in parts"
        )

    def _columns(self) -> int:
        """About how many columns a document's point has."""
        return WIDTH

    def _place(self, X: Data, adjacency: Graph, links: Graph) -> tuple[np.ndarray, np.ndarray]:
        """The points of new documents, and the fingerprints of those that no link tells apart."""
        check_is_fitted(self)
        projection = replace(self._projection, walk=self._restored(self._projection.walk))
        with self._run(fitting=False) as run:
            new, matrix = self._read_new(X, adjacency, run), None
            linked = new.has_links
            if links is not None:
                if projection.fitted is None:
                    raise InputError(
                        "links names fitted documents, but the model was saved without them; "
                        "leave links out, or save it with documents=True"
                    )
                matrix = link_matrix(links, len(new), len(projection.fitted))
                linked = linked | (np.diff(matrix.indptr) > 0)
            points = projection.place(new, matrix, run, alone=adjacency is None and links is None)
        fingerprints = new.fingerprints if self._sources is None else marked_fingerprints(new)
        return points, fingerprints * ~(linked & follows_links(projection.walk))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_projection")

    def save(self, path: str | os.PathLike[str], *, documents: bool = True) -> None:
        """Write the model to a file that :func:`dsgc_fast.load` reads.

        The file holds the options, the vocabulary and the weights. Unless ``documents=False``, it
        also holds the fitted documents' links and a short vector for each, which ``links`` needs,
        and the words that only one of them has.
        """
        state = self._state(documents=documents)
        write_archive(path, self._kind, state if documents else without_rare_words(state))

    def _state(self, *, documents: bool = True) -> State:
        check_is_fitted(self)
        projection = write_projection(self._projection, documents=documents)
        summary = self.summary_ if documents else without_quote(self.summary_)
        return self._shared_state(documents=documents) | projection | {"summary": summary}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model, n_columns = cls._from_shared_state(state)
        model._projection = read_projection(state, source_widths(model._sources, n_columns))
        model.summary_ = str(state["summary"])
        return model
