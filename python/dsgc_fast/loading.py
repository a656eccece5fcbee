"""``load``: read back anything that has a ``save`` method."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .saved.opening import Tokenizer, open_saved

if TYPE_CHECKING:
    from .classify.model import Model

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


def load_model(path: str | os.PathLike[str], *, tokenizer: Tokenizer | None = None) -> "Model":
    """A saved classifier's ``model_``, without importing scikit-learn."""
    from .saved.classifier import read_classifier

    with open_saved(path, tokenizer) as (kind, state):
        if kind == "classifier":
            return read_classifier(state)
    raise InputError(
        f"{os.fspath(path)} holds a {kind.replace('_', ' ')}, not a classifier; "
        "make one with `dsgc-fast classify --save`"
    )
