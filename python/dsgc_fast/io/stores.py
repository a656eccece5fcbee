"""Object stores and web servers, through ``fsspec``, which is imported only for a URL."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from ..errors import InputError
from ..validation.extras import require

_URL = re.compile(r"[a-zA-Z][\w+.:-]+://")  # A single letter is a drive of Windows.
_WEB = ("http://", "https://")
# The user and password, which may hold any character, and a query, which may be a signature.
_LOGIN = re.compile(r"(?<=://)(?:[^/]*|[^/:]*:(?!\d+/).*?)@(?=[^@/]*(?:/|$))")
_QUERY = re.compile(r"\?[^/?]*=.*")
_BLOCK_BYTES = 2**23


def is_url(path: object) -> bool:
    return isinstance(path, str) and _URL.match(path) is not None


def is_web(url: str) -> bool:
    """Whether it is an address on a web server, where ``?`` starts a query and is no wildcard."""
    return url.lower().startswith(_WEB)


def public_url(url: str) -> str:
    """Without its login and query, for a message or a saved file."""
    return _LOGIN.sub("", url.partition("?")[0] if is_web(url) else _QUERY.sub("", url))


def open_store(url: str) -> tuple[Any, str]:
    """The ``fsspec`` file system of a URL, and the path within it."""
    fsspec = require("fsspec")
    with store_errors(url):
        store, path = fsspec.core.url_to_fs(url)
    return store, path


@contextmanager
def store_errors(url: str) -> Iterator[None]:
    """Raise a store's errors as ``InputError``, with no secret of the URL in it or its cause."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each store's package has classes of its own.
        raise InputError(f"{public_url(url)}: {_cause(error, url)}") from None


def _cause(error: BaseException, url: str) -> str:
    detail = str(error).strip().partition("\n")[0]
    return detail or type(error).__name__


def open_url(url: str) -> BinaryIO:
    """The bytes at a URL, as they are stored."""
    return io.BufferedReader(_Download(url))


class _Download(io.RawIOBase):
    """A store's file, with errors that name it."""

    _file: Any = None

    def __init__(self, url: str) -> None:
        self._url = url
        store, path = open_store(url)
        with store_errors(url):
            self._file = store.open(path, "rb", block_size=_BLOCK_BYTES)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self._file.seekable())

    def seek(self, offset: int, whence: int = 0) -> int:
        with store_errors(self._url):
            return int(self._file.seek(offset, whence))

    def tell(self) -> int:
        return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        with store_errors(self._url):
            return int(self._file.readinto(buffer))

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        super().close()
