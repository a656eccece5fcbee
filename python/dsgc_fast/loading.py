"""``load``: read back anything that has a ``save`` method."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .saved.opening import Tokenizer, open_saved

if TYPE_CHECKING:
    from .classify.model import Model
    from .cluster.model import Topics

# A file chooses only among these classes. Each has `_state()` and `_from_state(state)`.
_KINDS = {
    "counts": (".graphs.counts", "CooccurrenceCounts"),
    "filter": (".filters", "Filter"),
    "text_features": (".text.features", "TextFeatures"),
    "word_graph": (".graphs.word_graph", "WordGraph"),
}


def load(path: str | os.PathLike[str], *, tokenizer: Tokenizer | None = None) -> Any:
    """Read a model, a word graph or counts written by ``save``. Loading never runs code.

    A function cannot be saved, so an object made with a custom ``tokenizer`` needs it again here.
    """
    with open_saved(path, tokenizer) as (kind, state):
        if kind == "classifier":
            from .classifier import DSGCClassifier
            from .saved.classifier import read_classifier

            return DSGCClassifier.from_model(read_classifier(state))
        if kind == "clustering":
            from .clustering import DSGCClustering
            from .saved.clustering import read_topics

            return DSGCClustering.from_model(read_topics(state))
        if kind == "embedding":
            from .embedding import DSGCEmbedding
            from .saved.clustering import read_embedding

            return DSGCEmbedding.from_model(read_embedding(state))
        if kind in _KINDS:
            module, name = _KINDS[kind]
            return getattr(import_module(module, __package__), name)._from_state(state)
    raise InputError(f"{os.fspath(path)} holds an unknown kind, {kind!r}; upgrade dsgc-fast")


def load_fitted(path: str | os.PathLike[str]) -> "Model | Topics":
    """The ``model_`` of a saved classifier or clustering, without importing scikit-learn."""
    with open_saved(path) as (kind, state):
        if kind == "classifier":
            from .saved.classifier import read_classifier

            return read_classifier(state)
        if kind == "clustering":
            from .saved.clustering import read_topics

            return read_topics(state)
    raise _not_a_classifier(path, kind)


def load_model(path: str | os.PathLike[str]) -> "Model":
    """The same, for a classifier alone."""
    from .classify.model import Model

    if not isinstance(model := load_fitted(path), Model):
        raise _not_a_classifier(path, "clustering")
    return model


def _not_a_classifier(path: str | os.PathLike[str], kind: str) -> InputError:
    return InputError(
        f"{os.fspath(path)} holds a saved {kind.replace('_', ' ')}, not a classifier; "
        "make one with `dsgc-fast classify --save`"
    )
