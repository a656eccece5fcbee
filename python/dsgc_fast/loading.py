"""``load``: read back anything that has a ``save`` method."""

import os
from importlib import import_module
from typing import Any

from .errors import InputError
from .io.archive import MALFORMED, read_versioned, unreadable
from .saved import version1, version2

# A file chooses only among these classes. Each has `_state()` and `_from_state(state)`.
_KINDS = {
    "classifier": (".classifier", "DSGCClassifier"),
    "clustering": (".clustering", "DSGCClustering"),
    "counts": (".graphs.counts", "CooccurrenceCounts"),
    "embedding": (".embedding", "DSGCEmbedding"),
    "filter": (".filters", "Filter"),
    "text_features": (".text.features", "TextFeatures"),
    "word_graph": (".graphs.word_graph", "WordGraph"),
}


def load(path: str | os.PathLike[str], *, tokenizer: Any = None) -> Any:
    """Read a model, a word graph or counts written by ``save``. Loading never runs code.

    A function cannot be saved, so an object made with a custom ``tokenizer`` needs it again here.
    """
    version, kind, state = read_versioned(path)
    _restore_tokenizer(state, tokenizer, path)
    if kind not in _KINDS:
        raise InputError(f"{os.fspath(path)} holds an unknown kind, {kind!r}; upgrade dsgc-fast")
    module, name = _KINDS[kind]
    try:
        if version == 1:
            state = version1.upgrade(kind, state)
        if version <= 2:
            state = version2.upgrade(kind, state)
        return getattr(import_module(module, __package__), name)._from_state(state)
    except MALFORMED as error:
        raise unreadable(path, error) from error


def _restore_tokenizer(node: Any, tokenizer: Any, path: str | os.PathLike[str]) -> None:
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
