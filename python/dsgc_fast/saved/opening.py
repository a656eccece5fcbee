"""A saved file's kind and state, in today's layout whichever version wrote it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from ..errors import InputError
from ..io.archive import MALFORMED, State, read_versioned, unreadable
from . import version1, version2

Tokenizer: TypeAlias = Callable[[str], Iterable[str]]


@contextmanager
def open_saved(
    path: str | os.PathLike[str], tokenizer: Tokenizer | None = None
) -> Iterator[tuple[str, State]]:
    """Yield the kind and the state. An error in the block is reported as damage to the file."""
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


def _restore_tokenizer(
    node: object, tokenizer: Tokenizer | None, path: str | os.PathLike[str]
) -> None:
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
