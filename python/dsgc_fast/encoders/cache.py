"""Vectors on disk, keyed by model and text. A fault costs time, and never gives a wrong vector."""

import os
import sqlite3
import stat
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import platformdirs

VARIABLE = "DSGC_VECTOR_CACHE"
# How long to wait for another run's write.
WAIT_SECONDS = 2

_KEYS_PER_QUERY = 900
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)"
# A damaged file may also hold a value of the wrong type.
_FAULTS = (sqlite3.Error, OSError, TypeError)
_SUFFIXES = ("", "-journal", "-wal", "-shm")
# The files whose lock outlasted the wait. This process waits for them no more, until it gets one.
_LOCKED: set[Path | None] = set()


def cache_file() -> Path | None:
    """Where the vectors are kept, or ``None`` if the user has turned that off."""
    folder = os.environ.get(VARIABLE)
    if folder == "off":
        return None
    return Path(folder or _default_folder()).expanduser() / "vectors.sqlite"


def _default_folder() -> Path:
    return platformdirs.user_cache_path("dsgc-fast", appauthor=False)


@dataclass
class VectorCache:
    """One model's part of the file. After a fault it warns once, and writes no more."""

    path: Path | None
    model: str
    read_only: bool = False
    """Whether it only looks vectors up. It then never waits for a lock, and never warns."""
    failed: bool = False

    def read(self, texts: Sequence[str]) -> list[bytes | None]:
        """Each text's vector, if it is there and whole."""
        if self.path is None or not os.path.exists(self.path):
            return [None] * len(texts)
        keys, found = self._keys(texts), {}
        with suppress(OSError):  # Another user's file can still be read.
            _restrict(self.path)
        with self._faults(), closing(self._connect(self.path)) as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                for key, vector, checksum in database.execute(query, some):
                    if zlib.crc32(key + vector) == checksum:
                        found[key] = vector
        return [found.get(key) for key in keys]

    def write(self, texts: Sequence[str], vectors: Sequence[bytes]) -> None:
        """Keep the vectors, in one transaction."""
        if self.path is None or self.failed or self.read_only:
            return
        pairs = zip(self._keys(texts), vectors, strict=True)
        rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in pairs]
        with self._faults():
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)
            _restrict(self.path)
            with closing(self._connect(self.path)) as database, database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            _LOCKED.discard(self.path)

    def _connect(self, path: Path) -> sqlite3.Connection:
        if self.read_only:
            return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=0, uri=True)
        database = sqlite3.connect(path, timeout=0 if path in _LOCKED else WAIT_SECONDS)
        try:
            database.execute(_TABLE)
        except sqlite3.Error:
            database.close()
            raise
        return database

    def _keys(self, texts: Sequence[str]) -> list[bytes]:
        model = blake2b(os.fsencode(self.model)).digest()
        return [blake2b(model + text.encode(), digest_size=16).digest() for text in texts]

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """A fault ends the block, and is not raised."""
        try:
            yield
        except _FAULTS as error:
            if self.read_only:
                return
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                _LOCKED.add(self.path)
            if not self.failed:
                warnings.warn(
                    f"new vectors are not cached, since {self.path} cannot be used ({error}); "
                    f"delete it, or set {VARIABLE} to another folder or to off",
                    stacklevel=2,
                )
            self.failed = True


def _restrict(path: Path) -> None:
    """Let only the owner read the file, its journals and its folder.

    SQLite gives a new journal the file's permissions. A folder that the user chose and that serves
    other ends, such as a home or /tmp, keeps its own.
    """
    folder, names = path.parent, {path.name + suffix for suffix in _SUFFIXES}
    own = [folder / name for name in names]
    is_public = folder.stat().st_mode & stat.S_ISVTX
    if folder == _default_folder() or (not is_public and names.issuperset(os.listdir(folder))):
        own.append(folder)
    for each in own:
        with suppress(FileNotFoundError):
            if (mode := each.stat().st_mode) & 0o077:
                each.chmod(mode & 0o700)
