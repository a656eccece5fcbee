"""Opening a file, compressed or not, as bytes or as lines."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from .atomic import atomic_write

FilePath = str | os.PathLike[str]

CODECS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
MAX_CELL_CHARS = 2**25


def codec_of(path: FilePath) -> str | None:
    """The compression that the file's name asks for."""
    return CODECS.get(Path(path).suffix.lower())


def format_suffix(path: FilePath) -> str:
    """The lower-case suffix under any compression: ``.csv`` for ``a.CSV.gz``."""
    name = Path(path)
    return (name.with_suffix("") if codec_of(name) else name).suffix.lower()


def open_binary(path: FilePath) -> BinaryIO:
    """Open a file for reading, and decompress it if its name ends in .gz, .zst or .bz2.

    Reading a damaged or cut compressed file raises ``ValueError``.
    """
    if codec := codec_of(path):
        return io.BufferedReader(_Decompressed(path, codec), buffer_size=2**18)
    return open(path, "rb")


def file_position(stream: Any) -> int:
    """How many bytes of its file on disk a stream from :func:`open_binary` has read."""
    return int(stream.raw.file.tell() if isinstance(stream.raw, _Decompressed) else stream.tell())


class _Decompressed(io.RawIOBase):
    """Arrow's decompressor, with errors that name the file."""

    _stream: Any = None

    def __init__(self, path: FilePath, codec: str) -> None:
        import pyarrow

        self._name, self._codec = os.fspath(path), codec
        self.file = open(path, "rb")  # noqa: SIM115
        self._stream = pyarrow.CompressedInputStream(self.file, codec)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except OSError as error:
            raise ValueError(
                f"{self._name} is cut short, or is not {self._codec} data as its name says "
                f"({str(error).strip()}); copy it again, or correct its name"
            ) from error

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()
        super().close()


@contextmanager
def open_output(path: FilePath | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that is written atomically and compressed as its name says."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_write(path) as stream:
        if codec := codec_of(path):
            import pyarrow

            # Arrow closes the file that it wraps, so it gets a second handle.
            with (
                open(stream.fileno(), "wb", closefd=False) as handle,
                pyarrow.CompressedOutputStream(handle, codec) as compressed,
            ):
                yield compressed
        else:
            yield stream


def text_codec(encoding: str) -> str:
    """Python's own name for an encoding."""
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)  # Refuses codecs that are not for text, such as "zip".
    except LookupError:
        raise ValueError(
            f"unknown encoding {encoding!r}; common ones are utf-8, cp1252, latin-1 and utf-16"
        ) from None
    return codec


def iter_lines(path: FilePath, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines of a text file with their line ends, and without a byte-order mark."""
    codec, count = text_codec(encoding), 0
    with io.TextIOWrapper(
        open_binary(path), "utf-8-sig" if codec == "utf-8" else codec, newline=""
    ) as text:
        try:
            while line := text.readline(MAX_CELL_CHARS + 1):
                count += 1
                if len(line) > MAX_CELL_CHARS:
                    raise too_long(f"{os.fspath(path)}, line {count}")
                yield line
        except UnicodeError as error:
            # Text is decoded a block ahead of the line that is being read.
            if isinstance(error, UnicodeDecodeError):
                count += error.object[: error.start].decode(codec, "replace").count("\n")
            raise ValueError(
                f"{os.fspath(path)}, line {count + 1}: not {encoding} text; save the file as "
                "UTF-8, or name its encoding with the encoding option (--encoding cp1252 for "
                "most Windows files, --encoding utf-16 for Excel's Unicode text; "
                "--labels-encoding for a file of labels)"
            ) from error


def too_long(place: str) -> ValueError:
    """The error for a line, a cell or a document past the limit."""
    return ValueError(
        f"{place}: over the limit of {MAX_CELL_CHARS:,} characters; "
        "split it into several documents, each on a row or in a file of its own"
    )
