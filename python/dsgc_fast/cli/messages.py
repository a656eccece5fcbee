"""What the commands say to the user."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from ..progress import count
from .process import until_pipe_closes

if TYPE_CHECKING:
    import numpy as np

    from ..tables.documents import Documents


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
    with until_pipe_closes(sys.stderr if err else sys.stdout):
        click.echo("\n".join(map(printable, text.split("\n"))), err=err)


def note(message: str) -> None:
    """Print a message on standard error, unless ``--quiet`` was given."""
    if not is_quiet():
        show(message, err=True)


def warn(message: str) -> None:
    """Print a warning on one line."""
    show(f"Warning: {one_line(message)}", err=True)


@contextmanager
def writing(output: str | None, what: str | None = None) -> Iterator[None]:
    """Around the writing of ``output``: say ``what`` a file got, and let a pipe's reader leave."""
    if output in (None, "-"):
        with until_pipe_closes(sys.stdout):
            yield
    else:
        yield
        if what:
            note(f"Wrote {what} to {output}.")


def warn_of_uninformed(documents: "Documents", uninformed: "np.ndarray") -> None:
    if uninformed.any():
        row = int(uninformed.argmax())
        warn_of_guesses(int(uninformed.sum()), row if documents.ids is None else documents.ids[row])


def warn_of_guesses(n_documents: int, example: object) -> None:
    """Count the documents that the model knows nothing about. ``example`` is the id of one."""
    warn(
        f"no known word and no link in {count(n_documents, 'document')}, such as {example!r}; "
        "the result for each is a guess"
    )


def note_novel(n_documents: int) -> None:
    note(f"Left {count(n_documents, 'document')} without a class, as too novel.")


def is_quiet() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.meta.get("quiet"))


def progress() -> bool | None:
    """The ``progress`` option for heavy calls: bars on a terminal, unless ``--quiet`` was given."""
    return False if is_quiet() else None


def one_line(message: str) -> str:
    return printable(" ".join(line.strip() for line in message.splitlines()))


def printable(text: str) -> str:
    """Spell out control characters, so that a label cannot send commands to the terminal."""
    return text.translate(_CONTROLS)


_CONTROLS = {code: ascii(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}
