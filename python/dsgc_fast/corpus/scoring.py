"""``Scorer``: a fitted model, set to score the blocks of a corpus on any thread or worker."""

import hashlib
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from .. import pipeline
from .._native import pool
from ..classify.model import Model
from ..io.streams import replacing_with
from ..tables.documents import Documents
from .runner import Runner

if TYPE_CHECKING:
    from ..cluster.model import Topics


class Scorer:
    """Gives a classifier's ``Predictions``, or a clustering's ``Results``, without links.

    ``as_fitted`` is that of ``pipeline.for_new_documents``. With ``own_threads`` it scores on as
    many threads as the model asks for, as suits a task that takes a whole partition.
    """

    def __init__(
        self,
        model: "Model | Topics",
        runner: Runner,
        *,
        as_fitted: bool = False,
        novelty: bool = True,
        own_threads: bool = False,
    ) -> None:
        self._novelty, self.runner = novelty, runner
        light: Any
        if isinstance(model, Model):
            light = pipeline.for_new_documents(model, as_fitted=as_fitted)
        else:
            light = replace(model, results=None, typicality=None, ids=None)
        changes: dict[str, Any] = {"n_threads": 1, "progress": False}
        if _encodes(model):
            # An encoder has threads or a card of its own, and its blocks take minutes. Only the
            # calling thread hears Ctrl-C meanwhile.
            self.runner = replace(runner, n_threads=1)
            is_here = runner.scheduler is None
            changes = {"n_threads": runner.n_threads, "progress": is_here and runner.progress}
        if own_threads:
            del changes["n_threads"]
        self.model = replace(light, options=replace(light.options, **changes))

    def __call__(self, documents: Documents) -> Any:
        if (n_threads := self.model.options.n_threads) == 1:
            return self._score(documents)
        with threadpool_limits(pool.resolve_threads(n_threads), "blas"):
            return self._score(documents)

    def _score(self, documents: Documents) -> Any:
        if isinstance(self.model, Model):
            return pipeline.predict(self.model, documents, novelty=self._novelty)
        return self.model.place(documents)


def _encodes(model: "Model | Topics") -> bool:
    source = model.space.texts and model.space.texts.embeddings
    return bool(source and not source.distilled)


def model_digest(model: "Model | Topics", file: object = None) -> str:
    """The SHA-256 of its ``file``, if that is a path, or else of the file that it would have."""
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    return hashlib.sha256(saved_bytes(model)).hexdigest()


def saved_bytes(model: "Model | Topics", *, documents: bool = True) -> bytes:
    from ..saved.classifier import save_classifier
    from ..saved.clustering import save_topics

    save: Any = save_classifier if isinstance(model, Model) else save_topics
    with tempfile.TemporaryDirectory() as folder, replacing_with(os.replace):
        save(model, path := Path(folder, "model"), documents=documents)
        return path.read_bytes()
