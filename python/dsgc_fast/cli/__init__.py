"""The ``dsgc-fast`` command.

Each command is the function of its own name in the module of its own name. Those modules import
NumPy, scikit-learn and torch only inside functions, so that ``--help`` starts at once.
"""

import errno
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

import click

from .. import __version__
from .messages import one_line, warn

COMMANDS = (
    "demo",
    "classify",
    "predict",
    "audit",
    "explain",
    "suggest",
    "evaluate",
    "report",
    "cluster",
    "embed",
    "ppmi",
)


class _Commands(click.Group):
    """Loads a command when it is named, and turns each refusal into one line and status 2."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in COMMANDS if find_spec(f".{name}", __name__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f".{cmd_name}", __name__), cmd_name)
        return command

    def main(self, *args: Any, **options: Any) -> NoReturn:
        options["standalone_mode"] = False
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: warn(str(message))
                status: Any = super().main(*args, **options)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(2)
        except click.Abort:
            sys.exit(130)
        except (click.ClickException, *_REFUSALS) as error:
            click.echo(f"Error: {one_line(_describe(error))}", err=True)
            sys.exit(2)
        sys.exit(status or 0)


_REFUSALS = (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError)


def _describe(error: Exception) -> str:
    match error:
        case click.UsageError(ctx=click.Context() as context):
            return f"{error.format_message()} See '{context.command_path} --help'."
        case click.ClickException():
            return error.format_message()
        case OSError(strerror=str(cause)):
            advice = "; free some space, or write elsewhere" * (error.errno == errno.ENOSPC)
            return f"{error.filename}: {cause}{advice}" if error.filename else f"{cause}{advice}"
        case MemoryError():
            return f"out of memory: {error}" if str(error) else "out of memory"
    return f"{error}{_flags_for(str(error))}"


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


@click.group(
    "dsgc-fast",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="dsgc-fast")
def main() -> None:
    """Label and group linked documents from a few labels.

    Start with `dsgc-fast demo`. Results go to a file or to standard output, and messages to
    standard error.
    """
