"""Writing word vectors in word2vec's two formats."""

import re
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from .streams import FilePath, format_suffix, open_output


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
