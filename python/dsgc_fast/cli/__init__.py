"""The ``dsgc-fast`` command.

The command NAME is the function ``NAME`` in the module ``NAME``. Those modules import
NumPy, scikit-learn and torch only inside functions, so that ``--help`` starts at once.
"""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any, NoReturn

import click

from .. import __version__
from .messages import printed_messages, standard_output

COMMANDS = (
    "demo",
    "classify",
    "label",
    "predict",
    "filter",
    "audit",
    "explain",
    "suggest",
    "evaluate",
    "report",
    "cluster",
    "embed",
    "ppmi",
)
# The last two are a limit on processor time, and Ctrl-Break on Windows.
_STOP_NAMES = "SIGTERM", "SIGHUP", "SIGXCPU", "SIGBREAK"
_STOP_SIGNALS = [getattr(signal, name) for name in _STOP_NAMES if hasattr(signal, name)]


class _Commands(click.Group):
    """Loads a command when it is named, and turns each error into one line and a status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def main(self, *args: Any, **options: Any) -> NoReturn:
        _tune_process()
        state = SimpleNamespace(debug=False, command=None)
        options |= {"standalone_mode": False, "obj": state}
        try:
            with _orderly_signals(), standard_output(), printed_messages():
                status: Any = super().main(*args, **options)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            status = 2
        except (click.Abort, KeyboardInterrupt):
            status = 130
        except SystemExit:
            raise
        except BaseException as error:  # A panic in Rust is not an Exception.
            from .errors import report

            status = report(error, debug=state.debug, command=state.command)
        sys.exit(status or 0)


@cache
def _tune_process() -> None:
    """Settings that a program may make for its own process, and a library may not."""
    # Arrow's own allocator keeps what each thread has freed, which adds 40 MB to a stream.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # An idle thread of OpenBLAS spins for 2ⁿ cycles. The default of 28 is a tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Full collections during the imports would only walk the libraries' objects.
    gc.set_threshold(*gc.get_threshold()[:2], 100)


@contextmanager
def _orderly_signals() -> Iterator[None]:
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


@cache
def _load(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f".{name}", __name__), name)
    return _debug_option(command)


def _remember_context(context: click.Context, _: click.Parameter, debug: bool) -> None:
    """Called for the group and then for the command, even without ``--debug``."""
    context.obj.command = context.command
    if debug:
        context.obj.debug = True


_debug_option = click.option(
    "--debug",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_remember_context,
    help="Show the traceback of an error.",
)


@click.group(
    "dsgc-fast",
    cls=_Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
@click.version_option(__version__, prog_name="dsgc-fast")
@_debug_option
def main() -> None:
    """Label and group linked documents from a few labels.

    Start with `dsgc-fast demo`. Results go to a file or to standard output, and messages to
    standard error.
    """
