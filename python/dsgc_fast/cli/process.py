"""Ending cleanly when the process is told to stop, and printing whatever becomes of the streams."""

import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any, TextIO

# The last two are a limit on processor time, and Ctrl-Break on Windows.
_STOP_NAMES = "SIGTERM", "SIGHUP", "SIGXCPU", "SIGBREAK"
_STOP_SIGNALS = [getattr(signal, name) for name in _STOP_NAMES if hasattr(signal, name)]
_CLOSED_PIPE = errno.EINVAL if os.name == "nt" else errno.EPIPE
_OUTPUT = "standard output"


@contextmanager
def orderly_signals() -> Iterator[None]:
    """Make SIGTERM and its like unwind as Ctrl-C does, so that temporary files are removed."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as undo:
        for number in _STOP_SIGNALS if is_main else ():
            if signal.getsignal(number) is signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
                undo.callback(signal.signal, number, signal.signal(number, _stop))
        yield


def _stop(number: int, _: object) -> None:
    # A closing terminal sends two signals, and the second must not cut the clean-up short.
    if not isinstance(sys.exception(), SystemExit):
        sys.exit(128 + number)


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
def until_pipe_closes(stream: TextIO) -> Iterator[None]:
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
