"""Writing a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

# How network drives, and those that WSL shares, say that they cannot sync.
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)

Replace = Callable[[Path, Path], object]
"""Renames a finished file to its target."""
_REPLACE: ContextVar[Replace] = ContextVar("replace", default=Path.replace)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces ``path`` only if the block ends without an error.

    A link is followed, and an existing file keeps its permissions where the drive has any. A
    device or a pipe, such as ``/dev/stdout``, cannot be replaced and is written directly.
    """
    target = Path(path)
    if target.exists() and not target.is_file():
        with naming_errors(path), target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    partial = partial_name(target)
    try:
        with naming_errors(path, partial):
            with partial.open("xb") as stream:
                with suppress(OSError):
                    shutil.copymode(target, partial)
                yield stream
                _sync(stream)
            _REPLACE.get()(partial, target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_with(replace: Replace) -> Iterator[None]:
    """Have ``replace`` take the last step of each atomic write of this thread in the block."""
    token = _REPLACE.set(replace)
    try:
        yield
    finally:
        _REPLACE.reset(token)


def partial_name(target: Path) -> Path:
    """A new, hidden name beside ``target``."""
    return target.with_name(f".{secrets.token_hex(8)}.partial")


@contextmanager
def naming_errors(name: str | os.PathLike[str], alias: Path | None = None) -> Iterator[None]:
    """Put ``name`` in a system error that names no file, or only ``alias``."""
    try:
        yield
    except OSError as error:
        if error.filename not in (None, str(alias)):
            raise
        raise OSError(error.errno, error.strerror or str(error), os.fspath(name)) from error


def _sync(stream: BinaryIO) -> None:
    stream.flush()
    try:
        os.fsync(stream.fileno())
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
