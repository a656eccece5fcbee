"""Word vectors: read from a file, a mapping or gensim, and written in word2vec's formats."""

import os
import re
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np

from .._native import knn as native
from ..errors import InputError, InputTypeError
from ..progress import Progress
from ..validation.matrices import as_dense
from .streams import (
    FilePath,
    file_position,
    format_suffix,
    iter_lines,
    open_binary,
    open_output,
    text_codec,
)

CHUNK_BYTES = 2**20
STAGE = "Reading vectors"


def read_vectors(
    source: Any,
    wanted: Sequence[str] | None = None,
    *,
    encoding: str = "utf-8",
    progress: bool | None = None,
) -> tuple[list[str], np.ndarray]:
    """The ``wanted`` words that have a vector, or all the words, and a row for each.

    A word that is absent takes the first key that becomes it in NFC and lower case, as tokens do.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_mapping(source, wanted)
    with Progress(progress) as bar, closing(_chunks(source, encoding, bar)) as chunks:
        name = os.fspath(source).encode(errors="replace").decode()
        words, values, dim = native.read_vectors(name, chunks, wanted)
    return words, values.reshape(-1, dim)


def _chunks(path: FilePath, encoding: str, bar: Progress) -> Generator[bytes, None, None]:
    """The file's bytes, decompressed and in UTF-8."""
    if text_codec(encoding) != "utf-8":
        yield from filter(None, map(str.encode, iter_lines(path, encoding)))
        return
    with open_binary(path) as stream:
        size = os.path.getsize(path) if os.path.isfile(path) else 0
        for chunk in iter(partial(stream.read, CHUNK_BYTES), b""):
            bar(STAGE, file_position(stream) if size else 0, size)
            yield chunk


def _from_mapping(source: Any, wanted: Sequence[str] | None) -> tuple[list[str], np.ndarray]:
    keys = source if isinstance(source, Mapping) else getattr(source, "index_to_key", None)
    if keys is None:
        hint = "pass its .wv" if hasattr(source, "wv") else "for an array, use dict(zip(words, it))"
        raise InputTypeError(
            "vectors must be a file, a mapping from word to vector or gensim's KeyedVectors; "
            f"got {type(source).__name__}: {hint}"
        )
    key_of = {word: word for word in (keys if wanted is None else wanted) if word in source}
    if missing := set(wanted or ()) - key_of.keys():
        for key in keys:
            if isinstance(key, str) and (word := normalize("NFC", key).lower()) in missing:
                key_of.setdefault(word, key)
    rows = [as_dense(source[key], f"vectors[{key!r}]") for key in key_of.values()]
    for key, row in zip(key_of.values(), rows, strict=True):
        if not isinstance(key, str):
            raise InputTypeError(f"the keys of vectors must be strings; got {key!r}")
        if row.shape != (rows[0].size,):
            raise InputError(
                f"vectors[{key!r}] has shape {row.shape}, but each must have shape "
                f"({rows[0].size},), the size of the first"
            )
        if not np.isfinite(row).all():
            raise InputError(f"vectors[{key!r}] holds NaN or infinity; correct or remove it")
    return list(key_of), np.array(rows)


def word2vec_keys(words: Sequence[str]) -> list[bytes]:
    """White space ends a key, so it becomes ``_``."""
    keys = [re.sub(r"\s", "_", word).encode(errors="backslashreplace") for word in words]
    if len(set(keys)) < len(keys) or not all(keys):
        raise InputError(
            "a word is empty, or two differ only in white space and '_', which word2vec's format "
            "cannot tell apart; change the tokenizer"
        )
    return keys


def write_word2vec(path: FilePath, keys: Sequence[bytes], vectors: np.ndarray) -> None:
    """The binary format if the name ends in ``.bin``, and otherwise text."""
    binary, line = format_suffix(path) == ".bin", b" ".join([b"%.7g"] * vectors.shape[1])
    with open_output(path) as stream:
        stream.write(b"%d %d\n" % vectors.shape)
        for key, row in zip(keys, vectors.astype("<f4"), strict=True):
            stream.write(b"%b %b\n" % (key, row.tobytes() if binary else line % (*row.tolist(),)))
