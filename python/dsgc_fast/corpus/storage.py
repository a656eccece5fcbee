"""The few operations that an output folder needs, on a local drive or in an ``fsspec`` store."""

import glob
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from ..io.stores import open_store, stamp_of, store_errors
from ..io.streams import sync

# A store holds this much of each open file in memory, and takes up to 10,000 such parts.
_PART_BYTES = 2**24


class Stored(NamedTuple):
    size: int
    stamp: str
    """What changes whenever the file does."""


class Drive:
    """Paths are absolute, and joined with ``/`` on any system."""

    def list(self, folder: str) -> dict[str, Stored]:
        """The files at any depth, by their paths below ``folder``, which need not exist."""
        found = {}
        for parent, folders, files in os.walk(folder):
            # A link to a folder counts as a file, so that nothing is written through it.
            names = files + [name for name in folders if os.path.islink(f"{parent}/{name}")]
            below = parent[len(folder) :].replace(os.sep, "/")
            for name in names:
                with suppress(FileNotFoundError):  # Another rank may have moved it.
                    found[f"{below}/{name}".lstrip("/")] = self.entry(f"{parent}/{name}")
        return found

    def entry(self, path: str) -> Stored:
        status = os.lstat(path)
        return Stored(status.st_size, str(status.st_mtime_ns))

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def read(self, paths: Sequence[str]) -> Iterator[bytes]:
        for path in paths:
            with open(path, "rb") as stream:
                yield stream.read()

    @contextmanager
    def opened(self, path: str) -> Iterator[BinaryIO]:
        with open(path, "rb") as stream:
            yield stream

    @contextmanager
    def created(self, path: str) -> Iterator[Callable[[bytes], object]]:
        """Yield what writes to a new file, which is on the disk once the block ends."""
        os.makedirs(os.path.dirname(path), exist_ok=True)
        stream = open(path, "wb")  # noqa: SIM115
        try:
            yield stream.write
            sync(stream)
        finally:
            # On a full disk, closing fails again, and would hide the first error.
            with suppress(OSError):
                stream.close()

    def move(self, path: str, target: str) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(path, target)

    def publish(self, path: str, target: str) -> None:
        """Move a file unless ``target`` exists. Each is alone in a folder, under the same name.

        Renaming that folder is exclusive on every file system, which hard links are not.
        """
        try:
            os.rename(os.path.dirname(path), os.path.dirname(target))
        except OSError:
            if not self.exists(target):
                raise

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            os.remove(path)

    def remove_all(self, folder: str) -> None:
        shutil.rmtree(folder, ignore_errors=True)

    def can_write_beside(self, folder: str) -> bool:
        """Whether a file can be written beside ``folder``, and renamed into it."""
        parent = os.path.dirname(folder)
        is_locked = os.path.isdir(parent) and not os.access(parent, os.W_OK)
        return not (is_locked or os.path.ismount(folder))


class Store:
    """The same in a store. Nothing is taken from a cache, since other ranks write there too."""

    def __init__(self, url: str) -> None:
        self._url = url

    @contextmanager
    def _store(self) -> Iterator[Any]:
        store = open_store(self._url)[0]
        store.invalidate_cache()
        with store_errors(self._url):
            yield store

    def list(self, folder: str) -> dict[str, Stored]:
        with self._store() as store:
            found = store.find(folder, detail=True)
        # A console makes a folder as an empty object whose name ends in a slash.
        return {
            path[len(folder) + 1 :]: Stored(info["size"], stamp_of(info))
            for path, info in found.items()
            if path.startswith(f"{folder}/") and not path.endswith("/")
        }

    def entry(self, path: str) -> Stored:
        with self._store() as store:
            info = store.info(path)
        return Stored(info["size"], stamp_of(info))

    def exists(self, path: str) -> bool:
        with self._store() as store:
            return bool(store.exists(path))

    def read(self, paths: Sequence[str]) -> Iterator[bytes]:
        with self._store() as store:
            for content in store.cat_ranges([*paths], None, None) if paths else ():
                if isinstance(content, Exception):
                    raise content
                yield content

    @contextmanager
    def opened(self, path: str) -> Iterator[BinaryIO]:
        with self._store() as store, store.open(path, "rb") as stream:
            yield stream

    @contextmanager
    def created(self, path: str) -> Iterator[Callable[[bytes], object]]:
        with self._store() as store:
            _make_parent(store, path)
            stream = store.open(path, "wb", block_size=_PART_BYTES)

        def write(data: bytes) -> None:
            with store_errors(self._url):
                stream.write(data)

        try:
            yield write
        except BaseException:
            # Closing would first upload the rest.
            with suppress(Exception):
                stream.discard()
                stream.closed = True
            raise
        with store_errors(self._url):
            stream.close()

    def move(self, path: str, target: str) -> None:
        with self._store() as store:
            _make_parent(store, target)
            store.mv(path, target)

    def publish(self, path: str, target: str) -> None:
        with self._store() as store, suppress(FileExistsError):
            _make_parent(store, target)
            store.pipe_file(target, store.cat_file(path), mode="create")

    def remove(self, path: str) -> None:
        with self._store() as store, suppress(FileNotFoundError):
            # ``rm`` expands wildcards. The old s3fs that pip picks beside boto3 lacks ``rm_file``.
            (store.rm_file if glob.has_magic(path) else store.rm)(path)

    def remove_all(self, folder: str) -> None:
        for name in self.list(folder):
            self.remove(f"{folder}/{name}")

    def can_write_beside(self, folder: str) -> bool:
        """A bucket has nothing beside it."""
        return "/" in folder.strip("/")


def _make_parent(store: Any, path: str) -> None:
    """Object stores, whose classes are the asynchronous ones, would make a bucket for this."""
    if not store.async_impl:
        store.makedirs(path.rpartition("/")[0], exist_ok=True)


Storage: TypeAlias = Drive | Store
