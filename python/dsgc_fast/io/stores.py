"""Object stores and web servers, through ``fsspec``, which is imported only for a URL."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

from ..errors import InputError
from ..validation.extras import NotInstalledError, require

_URL = re.compile(r"[a-zA-Z][\w+.:-]+://")  # A single letter is a drive of Windows.
_WEB = re.compile(r"(?:\w+::)*https?://")
# A user and a password, which may hold any character. Digits before a slash are a port.
_LOGIN = re.compile(r"(?<=://)(?:[^/?]*|[^/?:]*:(?!\d+[/?]).*?)@(?=[^@/]*(?:/|$))")
# What stores call a file's version, with the most exact first.
_STAMPS = (
    *("ETag", "etag", "md5Hash", "blob_id", "Content-MD5"),
    *("LastModified", "Last-Modified", "last_modified", "updated", "mtime", "modify", "created"),
)
_FIRST_REQUEST_BYTES, _MAX_REQUEST_BYTES = 2**16, 2**23
_SILENCE_SECONDS = 300


class StoreError(InputError):
    """A store did not give what was asked, which says nothing against the data there."""


def is_url(path: object) -> bool:
    return isinstance(path, str) and _URL.match(path) is not None


def is_web(url: str) -> bool:
    """Whether it is an address on a web server, where ``?`` starts a query and is no wildcard."""
    return _WEB.match(url) is not None


def public_url(url: str) -> str:
    """Without its login, and its query, which may be a signature. For a message or a saved file."""
    return re.sub(r"[?#].*" if is_web(url) else r"\?[^/?]*=.*", "", _LOGIN.sub("", url))


def stamp_of(info: Mapping[str, Any]) -> str:
    """What changes whenever a file does, from the ``info`` that ``fsspec`` gives of it."""
    return next((str(info[key]) for key in _STAMPS if info.get(key)), "")


def open_store(url: str) -> tuple[Any, str]:
    """The ``fsspec`` file system of a URL, and the path within it."""
    from fsspec.core import url_to_fs

    options = {}
    if is_web(url):  # By default aiohttp ends any download after five minutes.
        limits = {"sock_connect": _SILENCE_SECONDS, "sock_read": _SILENCE_SECONDS}
        options["client_kwargs"] = {"timeout": require("aiohttp").ClientTimeout(**limits)}
    with store_errors(url):
        store, path = url_to_fs(url, **options)
    return store, path


@contextmanager
def store_errors(url: str) -> Iterator[None]:
    """Raise a store's errors as ``StoreError``, with no secret of the URL in it or in its cause."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError as error:  # The text is fsspec's, and names the package.
        message = f"{public_url(url)} needs a package that is not installed: {error}"
        raise NotInstalledError(message) from None
    except Exception as error:  # Each store's package has classes of its own.
        raise StoreError(f"{public_url(url)}: {_cause(error, url)}") from None


def _cause(error: BaseException, url: str) -> str:
    # fsspec reports any failure to get a web server's file as a missing file, with this cause.
    if isinstance(error, FileNotFoundError) and is_web(url):
        error = error.__cause__ or error
    status, kind = getattr(error, "status", None), type(error).__name__
    if isinstance(error, FileNotFoundError) or status == 404:
        return "no such file or folder"
    if isinstance(error, PermissionError) or status in (401, 403) or "Credential" in kind:
        return (
            "access is refused; check the credentials, which come from where the store's own "
            "tools keep them, and that a signed link has not expired"
        )
    if isinstance(status, int):
        return f"the server answers with the status {status}; try again later"
    # A library may quote the URL in any spelling, or a signed one to which it was sent on.
    text = str(error).strip().partition("\n")[0] if public_url(url) == url else ""
    text = re.sub(r"\w+://\S+", lambda found: public_url(found[0]), text)
    return f"the store failed with {kind}" + (f" ({text})" if text else "")


def open_url(url: str) -> BinaryIO:
    """The bytes at a URL, as they are stored."""
    return io.BufferedReader(_Download(url))


class _Download(io.RawIOBase):
    """A store's file, with errors that name it.

    Requests grow while it is read in order, so that a header costs little, and the whole few. Not
    every web server sends ranges, so one is asked for them only after a seek.
    """

    _file: Any = None

    def __init__(self, url: str) -> None:
        self._url = url
        self._ahead, self._request_bytes = memoryview(b""), _FIRST_REQUEST_BYTES
        self._open(as_stream=is_web(url))

    def _open(self, *, as_stream: bool) -> None:
        store, path = open_store(self._url)
        options = {"block_size": 0} if as_stream else {"cache_type": "none"}
        with store_errors(self._url):
            self._file, self._is_stream = store.open(path, "rb", **options), as_stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return int(self._file.tell()) - len(self._ahead)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset, whence = self.tell() + offset, io.SEEK_SET
        if (offset, whence) != (self.tell(), io.SEEK_SET):
            if self._is_stream:
                self._file.close()
                self._open(as_stream=False)
            with store_errors(self._url):
                self._file.seek(offset, whence)
            self._ahead, self._request_bytes = memoryview(b""), _FIRST_REQUEST_BYTES
        return self.tell()

    def readinto(self, buffer: Any) -> int:
        if not self._ahead:
            with store_errors(self._url):
                self._ahead = memoryview(self._file.read(max(len(buffer), self._request_bytes)))
            self._request_bytes = min(2 * self._request_bytes, _MAX_REQUEST_BYTES)
        size = min(len(buffer), len(self._ahead))
        buffer[:size], self._ahead = self._ahead[:size], self._ahead[size:]
        return size

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        super().close()
