"""``Report``: the measurements behind the page."""

import html
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ..classify.model import Model
from ..cluster.model import Topics
from ..cluster.shares import shares_by
from ..diagnostics import ClassVariance, SmoothingCurve
from ..errors import InputError
from ..io.streams import atomic_write
from ..progress import Progress
from ..tables.documents import Data, Graph, as_documents
from ..tables.readers.rich_text import VisibleTexts
from ..validation.documents import as_list, check_same_order
from ..validation.options import check_int
from .explorer import explorer_data
from .outcome import Review, fitted_model, read_outcome
from .page import render
from .panels import Panels, measure_panels

if TYPE_CHECKING:
    from ..classifier import DSGCClassifier
    from ..clustering import DSGCClustering

MAX_MAP_SIZE = 10_000
N_UNCERTAIN = 25


class Report:
    """Measures a fitted model on its own documents. In a notebook it shows as the page.

    Parameters
    ----------
    model : DSGCClassifier or DSGCClustering
        Fitted; or its ``model_``.
    X, adjacency
        What ``fit`` was given, such as ``Documents``. The model does not keep the texts.
    ids : sequence
        The documents' names; by default the ids of ``Documents``, or the row numbers.
    title : str
    map_size : int
        How many documents, drawn at random, the paper's t-SNE maps show. 0 leaves out every map.
    by : sequence
        A category or a date for each document, by which the page gives each group's share.
    paper_panels : bool
        Whether the page ends with the paper's comparison of the filters, which is slow. The first
        four attributes are its figures, and are measured on first use in either case.

    Attributes
    ----------
    variances : dict
        A ``ClassVariance`` for each of "X", "GX", "XF" and "GXF" that the model's settings allow.
        It is empty if there is only one group, or no group has two members.
    accuracies : dict
        For the same names, the leave-one-out accuracy of a plain ridge classifier on up to 1,000 of
        the given labels. It is empty unless a class has two.
    maps : dict
        For the same names, a point for each of ``map_rows``.
    curve : SmoothingCurve, or None without links
    shares : Shares, or None without ``by``
        The ``values``, and for each group and value the ``counts`` and the ``shares``.
    uncertain_rows
        The least certain documents that had no label, from the least.
    """

    def __init__(
        self,
        model: "DSGCClassifier | DSGCClustering | Model | Topics",
        X: Data,
        *,
        adjacency: Graph = None,
        ids: Iterable[object] | None = None,
        title: str = "Report",
        map_size: int = 1500,
        by: Iterable[object] | ArrayLike | None = None,
        paper_panels: bool = False,
        random_state: int | None = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        check_int("map_size", map_size, minimum=0, maximum=MAX_MAP_SIZE)
        check_same_order(X, ids=ids, by=by)
        self.title, self.model = title, fitted_model(model)
        self.outcome = outcome = read_outcome(self.model)
        documents, n = as_documents(X, adjacency, n_threads=n_threads), len(outcome.codes)
        if len(documents) != n:
            raise InputError(
                f"X has {len(documents):,} rows, but the model was fitted on {n:,}; pass the same X"
            )
        self.texts = None if documents.texts is None else VisibleTexts(documents.texts)
        self.ids: Sequence[object] = (documents.ids or range(n)) if ids is None else as_list(ids)
        if isinstance(by, np.ndarray) and by.dtype.kind == "M":
            by = by.astype("datetime64[D]")  # Nanoseconds would become plain integers.
        values = None if by is None else as_list(by)
        for name, column in {"ids": self.ids, "by": values}.items():
            if column is not None and len(column) != n:
                raise InputError(
                    f"{name} has {len(column):,} values, but the model has {n:,} documents"
                )
        rng = np.random.default_rng(random_state)
        seed = int(rng.integers(2**31))

        predicted = np.flatnonzero(~outcome.given)
        order = np.argsort(outcome.certainty[predicted], kind="stable")
        self.uncertain_rows = predicted[order[:N_UNCERTAIN]]
        n_groups = len(outcome.names)
        self.shares = None if values is None else shares_by(values, outcome.codes, n_groups)
        self.map_rows = np.sort(rng.permutation(n)[:map_size])
        self.review = Review(self.model) if isinstance(self.model, Model) else None
        self.paper_panels = paper_panels
        self._documents, self._rng, self._seed = documents, rng, seed
        self._options = replace(self.model.options, n_threads=n_threads, progress=progress)
        if paper_panels:
            _ = self.panels  # Other documents than the model's are refused at once.
        with Progress(progress) as bar, threadpool_limits({"dsgc_fast": n_threads, "blas": 1}):
            bar("Mapping", 0, 0)
            self.explorer = explorer_data(outcome, self.ids, self.texts, seed) if map_size else None

    @cached_property
    def panels(self) -> Panels:
        outcome, options = self.outcome, self._options
        with options.run(fitting=False) as run:
            collection = self.model.space.read_fitted(self._documents, options, run)
        given = np.where(outcome.given, outcome.codes, -1)
        if self.review:  # The panels compare classes that exclude each other.
            given[self.review.predictions.indicators.sum(axis=1) != 1] = -1
        return measure_panels(
            collection, given, outcome.codes, options, self.map_rows, self._rng, self._seed
        )

    @property
    def variances(self) -> dict[str, ClassVariance]:
        return self.panels.variances

    @property
    def accuracies(self) -> dict[str, float]:
        return {name: float(hits.mean()) for name, hits in self.panels.hits.items()}

    @property
    def maps(self) -> dict[str, np.ndarray]:
        return self.panels.maps

    @property
    def curve(self) -> SmoothingCurve | None:
        return self.panels.curve

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write the page to ``path``, or return it. It is one file, and fetches nothing."""
        if path is None:
            return render(self)
        with atomic_write(path) as stream:
            stream.write(render(self).encode())
        return None

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:80vh;border:0"
        page = html.escape(render(self))
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
