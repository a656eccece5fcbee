"""Telling a refusal from a fault of the program's own, and saying each in one line."""

import errno
import re
import traceback

import click

from ..errors import InputError
from ..validation.extras import NotInstalledError, advice
from .messages import one_line, show

REFUSED, FAILED = 2, 1
_PACKAGE = __name__.partition(".")[0]
# The Python name of each flag that is not spelt like it.
_PYTHON_NAMES = {"clusters": "n_clusters", "dimensions": "n_components", "splits": "n_splits"}


def report(error: BaseException, *, debug: bool, command: click.Command | None = None) -> int:
    """Print ``error`` on standard error, and return the exit status."""
    if debug:
        traceback.print_exception(error)
    if refusal := _refusal(error, command):
        show(f"Error: {one_line(refusal)}", err=True)
        return REFUSED
    hint = "" if debug else "; run again with --debug for a traceback to report"
    show(f"Unexpected error: {_as_bug(error, hint)}", err=True)
    return FAILED


def describe(error: BaseException) -> str:
    """``error`` in one line, for a command that goes on after it."""
    return one_line(_refusal(error, None) or _as_bug(error))


def _as_bug(error: BaseException, hint: str = "") -> str:
    cause = one_line("".join(traceback.format_exception_only(error)))
    return f"{cause} (this is a bug in dsgc-fast{hint})"


def _refusal(error: BaseException, command: click.Command | None) -> str | None:
    """What to say, if the input or the machine is the cause."""
    match error:
        case click.UsageError(ctx=click.Context() as context):
            return f"{error.format_message()} See '{context.command_path} --help'."
        case click.ClickException():
            return error.format_message()
        case OSError(strerror=str(cause)):
            fix = "; free some space, or write elsewhere" * (error.errno == errno.ENOSPC)
            return f"{error.filename}: {cause}{fix}" if error.filename else f"{cause}{fix}"
        case OSError():
            return str(error)
        case MemoryError():
            return f"out of memory: {error}" if str(error) else "out of memory"
        case UnicodeDecodeError():
            return f"{error}; save the text as UTF-8, or name its encoding with --encoding"
        case NotInstalledError():
            return str(error)
        case ModuleNotFoundError(name=str(name)) if not name.startswith(_PACKAGE):
            return advice(name)
        case InputError():
            return f"{error}{_flags_for(str(error), command)}"
    return None


def _flags_for(message: str, command: click.Command | None) -> str:
    """Say which of the command's flags stand for the Python options that a message names."""
    # A name in quotes or in a path is the user's own: a column, a label or a file.
    words = re.findall(r"(?<![\w'\"/.-])[a-z]+(?:_[a-z]+)+(?![\w'\"/]|\.\w)", message)
    options = [each for each in command.params if isinstance(each, click.Option)] if command else []
    flags = {_PYTHON_NAMES.get(str(each.name), each.name): each.opts[-1] for each in options}
    named = [f"{word} is {flags[word]}" for word in dict.fromkeys(words) if word in flags]
    return f" ({', '.join(named)})" if named else ""
