"""Opening a file, compressed or not: to read its bytes or lines, or to write it atomically."""

import codecs
import errno
import functools
import io
import os
import secrets
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from ..errors import InputError
from .stores import is_url, open_url, public_url

FilePath = str | os.PathLike[str]

CODECS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
MAX_CELL_CHARS = 2**25
STANDARD_STREAM = "-"
ENCODING_OPTION = "the encoding option"
_BUFFER_BYTES = 2**18
_SPOOL_NAME = "stdin"

# How network drives, and those that WSL shares, say that they cannot sync.
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)

Replace = Callable[[Path, Path], object]
"""Renames a finished file to its target."""
_REPLACE: ContextVar[Replace] = ContextVar("replace", default=Path.replace)


def codec_of(path: FilePath) -> str | None:
    """The compression that the file's name asks for."""
    return CODECS.get(Path(name_of(path)).suffix.lower())


def format_suffix(path: FilePath) -> str:
    """The lower-case suffix under any compression: ``.csv`` for ``a.CSV.gz``."""
    name = Path(name_of(path))
    return (name.with_suffix("") if codec_of(name) else name).suffix.lower()


def name_of(path: FilePath) -> str:
    """What a message calls an input."""
    if path == STANDARD_STREAM:
        return "standard input"
    return public_url(str(path)) if is_url(path) else os.fspath(path)


def name_of_all(paths: Sequence[FilePath]) -> str:
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return name_of(paths[0]) + more if paths else ""


def is_pipe(path: FilePath) -> bool:
    """Whether it can be read only once. Standard input is none, since it is copied to a file."""
    if path == STANDARD_STREAM or not os.path.exists(path):
        return False
    return not (os.path.isfile(path) or os.path.isdir(path))


def open_binary(path: FilePath) -> BinaryIO:
    """Open a file or a URL for reading, and decompress it if its name ends in .gz, .zst or .bz2.

    Reading a damaged or cut compressed file raises ``ValueError``. ``-`` is standard input, which
    can be opened again like a file.
    """
    if path == STANDARD_STREAM:
        return open(Path(_spooled(standard_input()).name, _SPOOL_NAME), "rb")
    if codec := codec_of(path):
        return io.BufferedReader(_Decompressed(path, codec), _BUFFER_BYTES)
    return _open_stored(path)


def _open_stored(path: FilePath) -> BinaryIO:
    return open_url(str(path)) if is_url(path) else open(path, "rb")


def file_position(stream: Any) -> int:
    """How many bytes of its file on disk a stream from :func:`open_binary` has read."""
    return int(stream.raw.file.tell() if isinstance(stream.raw, _Decompressed) else stream.tell())


def standard_input() -> TextIO:
    if sys.stdin is None:
        raise InputError("standard input is closed; name a file in place of -")
    return sys.stdin


@functools.lru_cache(maxsize=1)
def _spooled(stdin: TextIO) -> "tempfile.TemporaryDirectory[str]":
    """A folder with a copy of ``stdin``, which is removed as Python exits."""
    with naming_errors(tempfile.gettempdir()):
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        with open(Path(folder.name, _SPOOL_NAME), "wb") as copy:
            shutil.copyfileobj(stdin.buffer, copy)
    return folder


class _Decompressed(io.RawIOBase):
    """The standard library's decompressors, with errors that name the file."""

    file: Any = None

    def __init__(self, path: FilePath, codec: str) -> None:
        self._name, self._codec, module = name_of(path), codec, _compression(codec)
        self._errors: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error)
        options = {}
        if codec == "zstd":
            self._errors += (module.ZstdError,)
            window = module.DecompressionParameter.window_log_max  # For `zstd --long=31`.
            options["options"] = {window: window.bounds()[1]}
        self.file = _open_stored(path)
        self._stream = module.open(self.file, **options)
        self._is_unread = True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            # Python's gzip takes an empty file, such as a failed download, for one with no text.
            if self._is_unread and not self.file.peek(1):
                raise EOFError("the file is empty")
            self._is_unread = False
            return int(self._stream.readinto1(buffer))  # So an error loses no earlier bytes.
        except self._errors as error:
            if isinstance(error, OSError) and error.errno:  # A fault of the disk is no damage.
                raise OSError(error.errno, error.strerror, self._name) from error
            raise InputError(
                f"{self._name} is cut short, or is not {self._codec} data as its name says "
                f"({str(error).strip()}); copy it again, or correct its name"
            ) from error

    def close(self) -> None:
        if self.file is not None:
            self.file.close()
        super().close()


def _compression(codec: str) -> Any:
    if codec == "zstd":
        codec = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return import_module(codec)


def compress(data: Any, codec: str) -> bytes:
    """One gzip member, zstd frame or bz2 stream. The same data always gives the same bytes."""
    module, options = _compression(codec), dict[str, Any]()
    if codec == "gzip":
        options = {"compresslevel": 6, "mtime": 0}
    elif codec == "zstd":
        options = {"options": {module.CompressionParameter.checksum_flag: 1}}
    return module.compress(data, **options)


@contextmanager
def open_output(path: FilePath | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that is written atomically and compressed as its name says."""
    if path is None or path == STANDARD_STREAM:
        with naming_errors("standard output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        return
    with atomic_write(path) as stream:
        if (codec := codec_of(path)) is None:
            yield stream
            return
        module = _compression(codec)
        # By default gzip records the time, and the name of the temporary file.
        with (
            module.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0)
            if codec == "gzip"
            else module.open(stream, "wb")
        ) as compressed:
            yield compressed


def text_codec(encoding: str) -> str:
    """Python's own name for an encoding."""
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)  # Refuses codecs that are not for text, such as "zip".
    except LookupError:
        raise InputError(
            f"unknown encoding {encoding!r}; common ones are utf-8, cp1252, latin-1 and utf-16"
        ) from None
    return codec


def iter_lines(
    path: FilePath, encoding: str = "utf-8", option: str = ENCODING_OPTION
) -> Iterator[str]:
    """Yield the lines of a text file with their line ends, and without a byte-order mark.

    ``option`` is what an error calls the way to name the encoding.
    """
    name = name_of(path)
    with open_binary(path) as stream, as_text_stream(stream, encoding) as text:
        for number, line in enumerate(read_lines(text, name, MAX_CELL_CHARS + 1, option), 1):
            if len(line) > MAX_CELL_CHARS:
                raise too_long(f"{name}, line {number}")
            yield line


def as_text_stream(stream: BinaryIO, encoding: str) -> TextIO:
    """``stream`` as text with its own line ends. Closing this closes both."""
    is_utf8 = text_codec(encoding) == "utf-8"
    return io.TextIOWrapper(stream, "utf-8-sig" if is_utf8 else encoding, newline="")


def read_lines(
    text: TextIO, name: str, max_chars: int, option: str = ENCODING_OPTION
) -> Iterator[str]:
    """Lines in pieces of up to ``max_chars``. Bytes that are no text are refused by their line."""
    number = 1
    try:
        while line := text.readline(max_chars):
            number += len(line) < max_chars or line[-1] == "\n"
            yield line
    except UnicodeError as error:
        # Text is decoded a block ahead of the line that is being read.
        if isinstance(error, UnicodeDecodeError):
            number += error.object[: error.start].decode(text.encoding, "replace").count("\n")
        encoding = text.encoding.removesuffix("-sig")
        raise not_text(f"{name}, line {number}", encoding, option) from error


def not_text(place: str, encoding: str, option: str) -> InputError:
    return InputError(
        f"{place}: not {encoding} text; save the file as UTF-8, or name its encoding with {option} "
        "(cp1252 for most Windows files, utf-16 for Excel's Unicode text and Qualtrics' TSV)"
    )


class TooLongError(InputError):
    """A line, a cell or a document is past the limit."""


def too_long(place: str) -> TooLongError:
    return TooLongError(
        f"{place}: over the limit of {MAX_CELL_CHARS:,} characters; "
        "split it into several documents, each on a line or in a file of its own"
    )


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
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
                sync(stream)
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
def naming_errors(name: FilePath, alias: Path | None = None) -> Iterator[None]:
    """Put ``name`` in a system error that names no file, or only ``alias``."""
    try:
        yield
    except OSError as error:
        if error.filename not in (None, str(alias)):
            raise
        raise OSError(error.errno, error.strerror or str(error), os.fspath(name)) from error


def sync(stream: BinaryIO) -> None:
    stream.flush()
    try:
        os.fsync(stream.fileno())
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
