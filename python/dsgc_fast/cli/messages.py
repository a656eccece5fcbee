"""What the commands print, whatever becomes of standard output and standard error."""

import errno
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any, TextIO

import click

from ..progress import count

_CLOSED_PIPE = errno.EINVAL if os.name == "nt" else errno.EPIPE
_OUTPUT = "standard output"
# Control characters are spelt out, so that a label cannot send commands to the terminal.
_CONTROLS = {code: ascii(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def printed_messages() -> Iterator[None]:
    """In this block, what the library logs is a ``note``, and a Python warning is a ``warn``."""
    logger, handler = logging.getLogger("dsgc_fast"), _Notes()
    with ExitStack() as undo, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        undo.callback(logger.setLevel, logger.level)
        undo.callback(logger.removeHandler, handler)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        yield


def show(text: str, *, err: bool = False) -> None:
    """Print a result that is meant for reading."""
    with _until_pipe_closes(sys.stderr if err else sys.stdout):
        click.echo("\n".join(line.translate(_CONTROLS) for line in text.split("\n")), err=err)


def note(message: str) -> None:
    """Print a message on standard error, unless ``--quiet`` was given."""
    if not _is_quiet():
        show(message, err=True)


def warn(message: str) -> None:
    """Print a warning on one line."""
    show(f"Warning: {one_line(message)}", err=True)


@contextmanager
def writing(output: str | None, number: int | None = None, noun: str = "row") -> Iterator[None]:
    """Around the writing of ``output``: say how much a file got, and let a pipe's reader leave."""
    if output in (None, "-"):
        with _until_pipe_closes(sys.stdout):
            yield
    else:
        yield
        if number is not None:
            note(f"Wrote {count(number, noun)} to {output}.")


def _is_quiet() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.meta.get("quiet"))


def progress() -> bool | None:
    """The ``progress`` option for heavy calls: bars on a terminal, unless ``--quiet`` was given."""
    return False if _is_quiet() else None


def one_line(message: str) -> str:
    return " ".join(line.strip() for line in message.splitlines())


@contextmanager
def standard_output() -> Iterator[None]:
    """Make it UTF-8 unless it is a terminal, and name it in the error if it cannot be written."""
    with ExitStack() as undo:
        if (stream := sys.stdout) is None:
            undo.enter_context(redirect_stdout(io.TextIOWrapper(_Closed(), write_through=True)))
        elif isinstance(stream, io.TextIOWrapper):
            undo.callback(stream.reconfigure, encoding=stream.encoding, errors=stream.errors)
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
        try:
            yield
        except OSError:
            try:
                sys.stdout.flush()
            except OSError as error:
                _discard(sys.stdout)
                raise OSError(error.errno, error.strerror, _OUTPUT) from error
            raise


@contextmanager
def _until_pipe_closes(stream: TextIO) -> Iterator[None]:
    """Leave the block if the reader has gone, as ``head`` does, so that later files get written.

    No message is worth the work, so any failure of standard error counts, such as a full log.
    """
    try:
        yield
    except OSError as error:
        if not (stream is sys.stderr or error.errno in (errno.EPIPE, _CLOSED_PIPE)):
            raise
        _discard(stream)


def _discard(stream: TextIO) -> None:
    """Drop what is left to write, or Python would fail again as it exits."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class _Closed(io.BytesIO):
    """Stands in for a closed standard output, where Python would drop the results in silence."""

    def write(self, data: Any, /) -> int:
        if not len(data):
            return super().write(data)
        raise OSError(errno.EBADF, "it is closed, so the results have nowhere to go", _OUTPUT)
