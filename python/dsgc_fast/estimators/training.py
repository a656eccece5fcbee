"""From a collection and the classifier's options to a trained model, for one label set or many."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from ..convolution import convolve
from ..devices import memory_errors, resolve_device
from ..filters import random_walk
from ..heads.basis import MIN_COLUMNS_FOR_ANGLES, RANK, fit_bases
from ..heads.blend import Blend
from ..heads.learner import Learner
from ..heads.perceptron import Perceptron
from ..heads.ridge import balanced_weights
from ..heads.views import Scene
from ..progress import Progress
from ..validation.matrices import Matrix
from ..validation.options import check_choice, check_int
from .base import Collection, build_node_filter, is_auto
from .nearest import NEIGHBOURS, nearest_links, wants_neighbours
from .summary import describe_blend, describe_perceptron

# Steps of the random walk from one depth to the next: the document itself, then 2 and 8 links away.
AUTO_WALK = (0, 2, 6)

# The columns that go through Z in the course of a fit.
_PERCEPTRON_COLUMNS = 2 * 64 * 200
_BLEND_COLUMNS = 8 * RANK


@dataclass(frozen=True)
class Trained:
    """A model, and all that it needs besides the documents."""

    model: Blend | Perceptron
    walk: Any
    """The orders of a ``Scene``'s steps, a function that builds its one step, or ``None`` for a
    function that a saved file lost."""
    prior: np.ndarray
    """Each class's share of the labels."""
    summary: str
    accuracy: float | None
    neighbours: int = 0
    """How many of the nearest fitted rows each row is linked to."""

    def probabilities(self, logits: np.ndarray, uninformed: np.ndarray) -> np.ndarray:
        if not np.isfinite(logits).all():
            raise ValueError("the scores are not finite; scale the values of X down")
        probabilities = softmax(logits.astype(np.float64), axis=1)
        probabilities[uninformed] = self.prior
        return probabilities


def build_scene(
    X: Matrix, graph: sparse.csr_array, walk: Any, n_threads: int | None, device: str | None = None
) -> Scene:
    """The documents with the filters that ``walk`` gives on ``graph``."""
    if callable(walk):
        steps = [build_node_filter(walk, graph)]
    elif graph.nnz and any(walk):
        step = random_walk(graph, order=1)
        steps = [step**order if order else None for order in walk]
    else:
        steps = [None] * len(walk)
    used = any(step is not None for step in steps)
    placed = [step if step is None else step.to(device) for step in steps]
    return Scene(X, placed, (np.diff(graph.indptr) > 0) & used, n_threads)


def find_uninformed(scene: Scene, *, texts: bool) -> np.ndarray:
    """Whether each document has neither a known word nor a link that is used."""
    X = scene.X
    if not texts and X.shape[1] < MIN_COLUMNS_FOR_ANGLES:
        return np.zeros(X.shape[0], bool)  # Among a few measurements, zeros are a value like any.
    if isinstance(X, np.ndarray):
        return ~X.any(axis=1) & ~scene.linked
    return ((np.diff(X.indptr) if X.data.all() else (X != 0).sum(axis=1)) == 0) & ~scene.linked


class Trainer:
    """Trains with the options of ``estimator``. The work that needs no labels is done once."""

    def __init__(self, estimator: Any, collection: Collection, progress: Progress) -> None:
        self.estimator, self.collection, self.progress = estimator, collection, progress
        self.head, self.n_threads = check_options(estimator)
        self.texts = estimator.features_ is not None
        option = estimator.node_filter
        self.graph = collection.graph
        self.neighbours = NEIGHBOURS * (
            is_auto(option) and self.head == "auto" and wants_neighbours(collection)
        )
        if is_auto(option):
            self.walk: Any = AUTO_WALK if self.graph.nnz or self.neighbours else (0,)
        else:
            self.walk = option if callable(option) else (int(option or 0),)
        rng = estimator.random_state
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(check_random_state(rng).randint(2**31))
        self.seed = rng.integers(2**63)

    @cached_property
    def learner(self) -> Learner:
        X, graph, F = self.collection.X, self.collection.graph, self.collection.F
        both = F is not None and is_auto(self.estimator.attribute_filter)
        work = X.size + 2 * graph.nnz + (0 if F is None else F.work)
        device = self._device(work * _BLEND_COLUMNS)
        if str(device).startswith("mps"):  # It has neither sparse products nor float64.
            device = None
        with self._running():
            options: dict[str, Any] = {"device": device, "progress": self.progress}
            options["rng"] = np.random.default_rng(self.seed)
            bases = fit_bases(X, [None, F] if both else [F], **options)
            if self.neighbours:
                self.progress("Linking similar rows", 0, 0)
                near = nearest_links(bases[-1], X, None, self.neighbours, self.n_threads)
                self.graph = graph = graph.maximum(near.maximum(near.T.tocsr()))
            scene = build_scene(X, graph, self.walk, self.n_threads, device)
            return Learner(scene, graph, bases, **options)

    def train(
        self, codes: np.ndarray, class_weights: np.ndarray | None
    ) -> tuple[Trained, np.ndarray, np.ndarray]:
        """The model, each document's probabilities, and whether each is uninformed.

        ``codes`` has each class's number at least once, and -1 where there is no label.
        """
        counts = np.bincount(codes[codes >= 0])
        fit = self._perceptron if self.head == "mlp" else self._blend
        trained, scene, logits = fit(codes, class_weights, counts / counts.sum())
        uninformed = find_uninformed(scene, texts=self.texts)
        return trained, trained.probabilities(logits, uninformed), uninformed

    def _blend(
        self, codes: np.ndarray, class_weights: np.ndarray | None, prior: np.ndarray
    ) -> tuple[Trained, Scene, np.ndarray]:
        learner = self.learner
        with self._running():
            self.progress("Training", 0, 0)
            lesson = learner.fit(codes, class_weights)
        summary = describe_blend(lesson, self.walk, self.collection, texts=self.texts)
        if self.neighbours:
            summary = f"Each row is linked to the {self.neighbours} most like it. {summary}"
        trained = Trained(lesson.model, self.walk, prior, summary, lesson.accuracy, self.neighbours)
        return trained, learner.scene, lesson.logits

    def _perceptron(
        self, codes: np.ndarray, class_weights: np.ndarray | None, prior: np.ndarray
    ) -> tuple[Trained, Scene, np.ndarray]:
        from ..heads.mlp import torch_threads, train_mlp

        X, F, walk = self.collection.X, self.collection.F, self.walk
        if walk == AUTO_WALK:
            walk = (_nearest_order(walk, self.learner.weigh(codes).sum(axis=0)),)
        scene = build_scene(X, self.collection.graph, walk, self.n_threads)
        Z = convolve(X, node_filter=scene.steps[0], attribute_filter=F, n_threads=self.n_threads)
        rows = np.flatnonzero(codes >= 0)
        targets = codes[rows]
        weights = balanced_weights(targets) if class_weights is None else class_weights[targets]
        Z = Z.to(self._device(min(Z.work, len(rows) * Z.shape[1]) * _PERCEPTRON_COLUMNS))
        rng = np.random.default_rng(self.seed)
        with torch_threads(self.n_threads), self._running():
            first, *rest = train_mlp(Z, rows, targets, weights, rng=rng, progress=self.progress)
            model = Perceptron(first if F is None else (F @ first).astype(np.float32), *rest)
            logits = model.logits(scene, codes)
        summary = describe_perceptron(walk, self.collection, len(rows))
        return Trained(model, walk, prior, summary, None), scene, logits

    def _device(self, work: float) -> str | None:
        return resolve_device(self.estimator.device, work=work, n_threads=self.n_threads)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self.n_threads is not None:
                stack.enter_context(threadpool_limits(self.n_threads))
            if self.head == "auto" and sparse.issparse(self.collection.X):
                # The dense products are small, and idle BLAS threads spin on the kernels' cores.
                stack.enter_context(threadpool_limits(1, "blas"))
            stack.enter_context(memory_errors())
            yield


def check_options(estimator: Any) -> tuple[str, int | None]:
    """The checked head and number of threads."""
    n_threads = estimator.n_threads
    head = check_choice("head", estimator.head, ("auto", "mlp"))
    return head, None if n_threads is None else check_int("n_threads", n_threads)


def _nearest_order(walk: Sequence[int], shares: np.ndarray) -> int:
    """The one depth that best stands for a blend: the median of the shares."""
    return int(np.cumsum(walk)[np.argmax(np.cumsum(shares) >= 0.5)])
