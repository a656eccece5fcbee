"""``Report``: the measurements behind the page."""

import html
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from .. import diagnostics
from ..cluster.shares import shares_by
from ..errors import InputError
from ..estimators.base import GraphEstimator
from ..estimators.inputs import read_walk
from ..features.collection import Collection
from ..features.links import LinkEvidence, weigh_links
from ..features.run import Run
from ..features.views import paper_variants
from ..features.walk import PAPER_WALK, node_filter
from ..filters.operator import Operator
from ..io.atomic import atomic_write
from ..progress import Progress
from ..tables.readers.rich_text import VisibleTexts
from ..validation.documents import as_list, split_texts
from ..validation.options import check_int, is_auto
from ..validation.order import check_same_order
from .explorer import explorer_data
from .maps import tsne_map
from .outcome import read_outcome
from .page import render
from .review import Review
from .trials import held_out_hits
from .wording import sources

MAX_MAP_SIZE = 10_000
N_UNCERTAIN = 25
MAX_TRIAL_LABELS = 1_000
# Variances are exact up to twice this many labels, and past that come from so many probes.
N_PROBES = 256


class Report:
    """Measures a fitted model on its own documents. In a notebook it shows as the page.

    Parameters
    ----------
    model : DSGCClassifier or DSGCClustering
        Fitted.
    X, adjacency
        What ``fit`` was given. The model does not keep the texts.
    ids : sequence
        The documents' names; by default their row numbers.
    title : str
    map_size : int
        How many documents, drawn at random, the paper's t-SNE maps show. 0 leaves out every map.
    by : sequence
        A category or a date for each document, by which the page gives each group's share.
    paper_panels : bool
        Whether to end with the paper's comparison of the filters, which takes most of the time.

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
        model: Any,
        X: Any,
        *,
        adjacency: Any = None,
        ids: Any = None,
        title: str = "Report",
        map_size: int = 1500,
        by: Any = None,
        paper_panels: bool = True,
        random_state: int | None = 0,
        n_threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        check_int("map_size", map_size, minimum=0, maximum=MAX_MAP_SIZE)
        check_same_order(X, ids=ids, by=by)
        self.title = title
        self._outcome = outcome = read_outcome(model)
        n = len(outcome.codes)
        texts, matrix = split_texts(X)
        X = matrix if texts is None else texts
        self._texts = None if texts is None else VisibleTexts(texts)
        self._ids: Sequence[object] = range(n) if ids is None else as_list(ids)
        if isinstance(by, np.ndarray) and by.dtype.kind == "M":
            by = by.astype("datetime64[D]")  # Nanoseconds would become plain integers.
        by = None if by is None else as_list(by)
        for name, column in {"ids": self._ids, "by": by}.items():
            if column is not None and len(column) != n:
                raise InputError(
                    f"{name} has {len(column):,} values, but the model has {n:,} documents"
                )
        if (rows := np.shape(X)[0] if hasattr(X, "shape") else len(X)) != n:
            raise InputError(
                f"X has {rows:,} rows, but the model was fitted on {n:,}; pass the same X"
            )
        rng = np.random.default_rng(random_state)
        seed = int(rng.integers(2**31))

        open_rows = np.flatnonzero(~outcome.given)
        order = np.argsort(outcome.certainty[open_rows], kind="stable")
        self.uncertain_rows = open_rows[order[:N_UNCERTAIN]]
        self.shares = None if by is None else shares_by(by, outcome.codes, len(outcome.names))
        self.map_rows = np.sort(rng.permutation(n)[: map_size if paper_panels else 0])
        self.variances: dict[str, diagnostics.ClassVariance] = {}
        self.maps: dict[str, np.ndarray] = {}
        self.curve: diagnostics.SmoothingCurve | None = None
        self._hits: dict[str, np.ndarray] = {}
        self._link_evidence: LinkEvidence | None = None
        self._review = Review(model) if outcome.supervised else None
        if paper_panels:
            run: dict[str, Any] = {"n_threads": n_threads, "progress": progress}
            self._compare_filters(model, model._read_again(X, adjacency, **run), rng, seed, run)
        self.accuracies = {name: float(hits.mean()) for name, hits in self._hits.items()}
        self._sources = sources(model)
        with Progress(progress) as bar, threadpool_limits(n_threads):
            bar("Mapping", 0, 0)
            self._explorer = explorer_data(outcome, self._ids, texts, seed) if map_size else None

    def _compare_filters(
        self,
        model: GraphEstimator,
        collection: Collection,
        rng: np.random.Generator,
        seed: int,
        run: dict[str, Any],
    ) -> None:
        """The measurements of the paper's panels."""
        outcome, n_threads = self._outcome, run["n_threads"]
        views = _views(model, collection, n_threads)
        graph = collection.graph
        single = outcome.given
        if self._review is not None:  # The panels compare classes that exclude each other.
            single = single & (self._review.decisions.sum(axis=1) == 1)
        given = np.where(single, outcome.codes, -1)
        self._default_depth = is_auto(model.node_filter)
        self._component_sizes = np.bincount(diagnostics.connected_components(graph))
        self._same_class = diagnostics.same_class_edges(graph, given)
        self._link_evidence = weigh_links(collection, Run(n_threads=n_threads).seeded(seed))

        # Predictions flatter the filters that made them, so they serve only where labels cannot.
        self._on_given = _measurable(given)
        y = given if self._on_given else outcome.codes if _measurable(outcome.codes) else None
        shared: dict[str, Any] = {"unbiased": True, "random_state": seed}
        if graph.nnz:
            undeepened = views.get("XF", views["X"])
            self.curve = diagnostics.oversmoothing_curve(
                undeepened, graph, y, n_probes=N_PROBES, **shared, **run
            )
        tried = rng.permutation(np.flatnonzero(single))[:MAX_TRIAL_LABELS]
        with Progress(run["progress"]) as bar, threadpool_limits(n_threads):
            for done, (name, Z) in enumerate(views.items()):
                bar("Mapping", done, len(views))
                if y is not None:
                    probes = N_PROBES if (y >= 0).sum() > 2 * N_PROBES else None
                    self.variances[name] = diagnostics.class_variance(
                        Z, y, n_probes=probes, n_threads=n_threads, **shared
                    )
                if _measurable(given[tried]):
                    self._hits[name] = held_out_hits(Z[tried], given[tried])
                if len(self.map_rows):
                    self.maps[name] = tsne_map(Z[self.map_rows], seed)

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


def _views(model: GraphEstimator, whole: Collection, n_threads: int | None) -> dict[str, Operator]:
    variants = paper_variants(whole, read_walk(model.node_filter) or PAPER_WALK)
    run = Run(n_threads=n_threads)
    return {
        name: run.convolve(collection.X, node_filter(walk, collection.graph), collection.F)
        for name, (collection, walk) in variants.items()
    }


def _measurable(codes: np.ndarray) -> bool:
    """Whether there are two classes, and one of them has two members."""
    sizes = np.bincount(codes[codes >= 0])
    return bool(np.count_nonzero(sizes) > 1 and sizes.max() > 1)
