"""How options are declared, gathered into one argument, and shown under headings."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Option(click.Option):
    def __init__(self, *args: Any, section: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self.section = section


class Command(click.Command):
    """Lists options by section, with the command's own first, and loses no file to an output."""

    def invoke(self, ctx: click.Context) -> Any:
        from ..io.streams import replacing_with
        from ..tables.targets import replace

        with replacing_with(replace):
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def section(title: str) -> Callable[..., Decorator]:
    """A ``click.option`` whose options stand under ``title`` in the help."""
    return functools.partial(click.option, cls=_Option, section=title)


def gather(name: str, kind: Any, *options: Decorator, **fixed: Any) -> Decorator:
    """Add ``options`` to a command, which receives them as one dataclass ``kind``, ``name``.

    ``fixed`` has the values of fields that no option sets.
    """
    fields = [field.name for field in dataclasses.fields(kind)]

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(**values: Any) -> Any:
            given = {field: values.pop(field) for field in fields if field in values}
            return function(**values, **{name: kind(**given, **fixed)})

        command: Callable[..., Any] = call
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class Whole(click.IntRange):
    """A whole number, which the help calls N."""

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "N"


class AutoOr(click.ParamType):
    """A whole number, or one of a few words such as ``auto``. ``none`` becomes ``None``."""

    name = "value"

    def __init__(self, *words: str, minimum: int) -> None:
        self.words, self.minimum = ("auto", *words), minimum

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "|".join([*self.words, "N"])

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).lower()
        if text in self.words:
            return None if text == "none" else text
        if not text.isdecimal() or int(text) < self.minimum:
            words = ", ".join(self.words)
            self.fail(
                f"{value!r} is not {words} or a whole number from {self.minimum} up.", param, ctx
            )
        return int(text)


def _not_nan(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value != value:
        raise click.BadParameter("give a number from 0 to 1.")
    return value


output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write a .csv, .tsv, .xlsx, .jsonl or .parquet file. The default is to print CSV.",
)
by_option = click.option(
    "--by", metavar="COLUMN", help="Give each group's share by this column's categories or dates."
)
moved_encoder_option = click.option(
    "--encoder", metavar="NAME|DIR", help="Where the model's encoder is, if it has moved."
)
max_novelty_option = click.option(
    "--max-novelty",
    metavar="X",
    type=click.FloatRange(0, 1),
    callback=_not_nan,
    help="Leave a row without a class if its novelty is above X, such as 0.95.",
)


def _remember_quiet(context: click.Context, _: click.Parameter, quiet: bool) -> None:
    context.meta["quiet"] = quiet


quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_remember_quiet,
    help="Show only warnings and errors.",
)
