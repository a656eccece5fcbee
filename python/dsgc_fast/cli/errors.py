"""Telling a refusal from a fault of the program's own, and saying each in one line."""

import errno
import inspect
import linecache
import traceback
from importlib import import_module

import click

from .._native import InputError
from ..validation.extras import advice
from .messages import one_line, show

REFUSED, FAILED = 2, 1
_PACKAGE = __name__.partition(".")[0]
# The modules whose `raise` statements check the input.
_CHECKS = f"{_PACKAGE}.", "sklearn.utils.validation."


def report(error: BaseException, *, debug: bool) -> int:
    """Print ``error`` on standard error, and return the exit status."""
    if debug:
        traceback.print_exception(error)
    if refusal := _refusal(error):
        show(f"Error: {one_line(refusal)}", err=True)
        return REFUSED
    cause = one_line("".join(traceback.format_exception_only(error)))
    hint = "" if debug else "; run again with --debug for a traceback to report"
    show(f"Unexpected error: {cause} (this is a bug in dsgc-fast{hint})", err=True)
    return FAILED


def _refusal(error: BaseException) -> str | None:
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
        case ModuleNotFoundError() if _raised_on_purpose(error):
            return str(error)
        case ModuleNotFoundError(name=str(name)) if not name.startswith(_PACKAGE):
            return advice(name)
        case ValueError() | TypeError() if _raised_on_purpose(error):
            return f"{error}{_flags_for(str(error))}"
    return None


def _raised_on_purpose(error: BaseException) -> bool:
    """Whether it comes from a kernel's check, or from a ``raise`` statement in one of ours.

    A ``ValueError`` that Python or a library raised got past every check, so it is a bug.
    """
    if isinstance(error, InputError):
        return True
    *_, (frame, number) = traceback.walk_tb(error.__traceback__)
    module = frame.f_globals.get("__name__", "")
    if not f"{module}.".startswith(_CHECKS):
        return False
    # The frame may be a copy of one on a Dask worker, whose files are elsewhere.
    source = inspect.getfile(import_module(module))
    return linecache.getline(source, number).split()[:1] == ["raise"]


def _flags_for(message: str) -> str:
    """Say which flags stand for the Python options that a message names."""
    named = [f"{name} is {flag}" for name, flag in _FLAGS.items() if name in message]
    return f" ({', '.join(named)})" if named else ""


_FLAGS = {
    "n_clusters": "-k",
    "n_components": "--dimensions",
    "n_splits": "--splits",
} | {
    name: f"--{name.replace('_', '-')}"
    for name in (
        "attribute_filter",
        "keep_digits",
        "keep_single_letters",
        "labels_per_class",
        "max_features",
        "min_cluster_size",
        "min_df",
        "node_filter",
        "stop_words",
    )
}
