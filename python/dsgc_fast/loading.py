"""``load``: read back anything that has a ``save`` method."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from .errors import InputError, InputTypeError
from .io.archive import MALFORMED, State, read_versioned, unreadable
from .io.streams import FilePath
from .saved import version1, version2

if TYPE_CHECKING:
    from .classify.model import Model
    from .cluster.model import Topics

Tokenizer: TypeAlias = Callable[[str], Iterable[str]]

# A file chooses only among these classes. Each is imported when it is needed.
_CLASSES = {
    "classifier": "dsgc_fast.classifier:DSGCClassifier",
    "clustering": "dsgc_fast.clustering:DSGCClustering",
    "embedding": "dsgc_fast.embedding:DSGCEmbedding",
    "counts": "dsgc_fast.graphs.counts:CooccurrenceCounts",
    "filter": "dsgc_fast.filters:Filter",
    "text_features": "dsgc_fast.text.features:TextFeatures",
    "word_graph": "dsgc_fast.graphs.word_graph:WordGraph",
}
# What reads an estimator's ``model_``. The other classes read themselves.
_READERS = {
    "classifier": "dsgc_fast.saved.classifier:read_classifier",
    "clustering": "dsgc_fast.saved.clustering:read_topics",
    "embedding": "dsgc_fast.saved.clustering:read_embedding",
}
_MODELS = {
    "classifier": "dsgc_fast.classify.model:Model",
    "clustering": "dsgc_fast.cluster.model:Topics",
}


def load(path: FilePath, *, tokenizer: Tokenizer | None = None) -> Any:
    """Read a model, a word graph or counts written by ``save``. Loading never runs code.

    A function cannot be saved, so an object made with a custom ``tokenizer`` needs it again here.
    """
    with _opened(path, tokenizer) as (kind, state):
        if kind in _READERS:
            return resolve_name(_CLASSES[kind]).from_model(resolve_name(_READERS[kind])(state))
        if kind in _CLASSES:
            return resolve_name(_CLASSES[kind])._from_state(state)
    raise InputError(f"{os.fspath(path)} holds an unknown kind, {kind!r}; upgrade dsgc-fast")


def load_fitted(
    path: FilePath, kinds: tuple[str, ...] = ("classifier", "clustering")
) -> "Model | Topics":
    """The ``model_`` of a saved estimator of these ``kinds``, without importing scikit-learn."""
    with _opened(path, None) as (kind, state):
        if kind in kinds:
            return cast("Model | Topics", resolve_name(_READERS[kind])(state))
    raise InputError(
        f"{os.fspath(path)} holds a saved {kind.replace('_', ' ')}, not a classifier; "
        "make one with `dsgc-fast classify --save`"
    )


def as_fitted(model: object, kinds: tuple[str, ...] = ("classifier", "clustering")) -> Any:
    """The same from a path, a fitted estimator or its ``model_``."""
    if isinstance(model, str | os.PathLike):
        return load_fitted(model, kinds)
    found = getattr(model, "model_", model)
    if not any(isinstance(found, resolve_name(_MODELS[kind])) for kind in kinds):
        raise InputTypeError(
            f"model must be a fitted {' or '.join(kinds)}, or its file; got {model!r:.80}"
        )
    return found


def load_model(path: FilePath) -> "Model":
    return cast("Model", load_fitted(path, ("classifier",)))


@contextmanager
def _opened(path: FilePath, tokenizer: Tokenizer | None) -> Iterator[tuple[str, State]]:
    """The kind, and the state in today's layout. An error in the block is damage to the file."""
    version, kind, state = read_versioned(path)
    _restore_tokenizer(state, tokenizer, path)
    try:
        if version == 1:
            state = version1.upgrade(kind, state)
        if version <= 2:
            state = version2.upgrade(kind, state)
        yield kind, state
    except MALFORMED as error:
        raise unreadable(path, error) from error


def _restore_tokenizer(node: object, tokenizer: Tokenizer | None, path: FilePath) -> None:
    """Put ``tokenizer`` wherever the state has ``"tokenizer": "custom"``."""
    if not isinstance(node, dict):
        return
    if isinstance(node.get("tokenizer"), str):
        if tokenizer is None:
            raise InputError(
                f"{os.fspath(path)} was made with a custom tokenizer, which a file cannot hold; "
                "pass the same one as load(path, tokenizer=...)"
            )
        node["tokenizer"] = tokenizer
    for child in node.values():
        _restore_tokenizer(child, tokenizer, path)
