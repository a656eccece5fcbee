"""Vectors on disk, keyed by model and text. A fault costs time, and never gives a wrong vector."""

import os
import sqlite3
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from hashlib import blake2b
from pathlib import Path

import platformdirs

VARIABLE = "DSGC_VECTOR_CACHE"
# How long to wait for another run's write.
WAIT_SECONDS = 30

_KEYS_PER_QUERY = 900
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)"
# A damaged file may also hold a value of the wrong type.
_FAULTS = (sqlite3.Error, OSError, TypeError)
_BYPASSED = ContextVar("bypassed", default=False)


@contextmanager
def bypassed() -> Iterator[None]:
    """Encoders that this thread opens in the block neither read the cache nor write it."""
    token = _BYPASSED.set(True)
    try:
        yield
    finally:
        _BYPASSED.reset(token)


def cache_file() -> Path | None:
    """Where the vectors are kept, or ``None`` if the user has turned that off."""
    folder = os.environ.get(VARIABLE)
    if folder == "off" or _BYPASSED.get():
        return None
    default = platformdirs.user_cache_dir("dsgc-fast", appauthor=False)
    return Path(folder or default).expanduser() / "vectors.sqlite"


class VectorCache:
    """One model's part of the file. After a fault it warns once, and writes no more."""

    def __init__(self, path: Path | None, model: str) -> None:
        self.path, self.model, self.failed = path, blake2b(os.fsencode(model)).digest(), False

    def read(self, texts: Sequence[str]) -> list[bytes | None]:
        """Each text's vector, if it is there and whole."""
        if self.path is None or not os.path.exists(self.path):
            return [None] * len(texts)
        keys, found = self._keys(texts), {}
        try:
            with closing(self._connect(self.path)) as database:
                for start in range(0, len(keys), _KEYS_PER_QUERY):
                    some = keys[start : start + _KEYS_PER_QUERY]
                    query = f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                    for key, vector, checksum in database.execute(query, some):
                        if zlib.crc32(key + vector) == checksum:
                            found[key] = vector
        except _FAULTS as error:
            self._warn(error)
        return [found.get(key) for key in keys]

    def write(self, texts: Sequence[str], vectors: Sequence[bytes]) -> None:
        """Keep the vectors, in one transaction."""
        if self.path is None or self.failed:
            return
        pairs = zip(self._keys(texts), vectors, strict=True)
        rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in pairs]
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with closing(self._connect(self.path)) as database, database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        except _FAULTS as error:
            self._warn(error)

    def _connect(self, path: Path) -> sqlite3.Connection:
        database = sqlite3.connect(path, timeout=WAIT_SECONDS)
        try:
            database.execute(_TABLE)
        except sqlite3.Error:
            database.close()
            raise
        return database

    def _keys(self, texts: Sequence[str]) -> list[bytes]:
        return [blake2b(self.model + text.encode(), digest_size=16).digest() for text in texts]

    def _warn(self, error: Exception) -> None:
        if not self.failed:
            warnings.warn(
                f"new vectors are not cached, since {self.path} cannot be used ({error}); "
                f"delete it, or set {VARIABLE} to another folder or to off",
                stacklevel=2,
            )
        self.failed = True
