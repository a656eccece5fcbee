"""``dsgc-fast filter``."""

from typing import TYPE_CHECKING, Any

import click

from .messages import note, show, writing
from .options import AutoOr, Command, Whole, quiet_option, section
from .runner import runner_options
from .settings import threads_option
from .source import Source, reading_options
from .teacher import TeacherOptions, teacher_options

if TYPE_CHECKING:
    from ..corpus.runner import Runner

_wanted, _threshold, _fit = map(section, ("What is wanted", "How much to keep", "Learning"))


@click.command(cls=Command, short_help="Keep the rows of a corpus that are like a few examples.")
@click.option(
    "-o",
    "--output",
    metavar="FOLDER",
    help="Write the kept rows here, with a shard for each shard. Without it, a sample is shown.",
)
@click.option("--rest", metavar="FOLDER", help="Write the other rows here.")
@click.option("--save", metavar="FILE", help="Save the filter with its threshold, for --model.")
@_wanted(
    "--like",
    metavar="FILE",
    help="Examples of what is wanted: a .txt file with one a line, a table or a folder.",
)
@_wanted("--unlike", metavar="FILE", help="Examples of what is not. None are needed.")
@_wanted("--about", metavar="TEXT", multiple=True, help="A description of it. Repeatable.")
@_wanted("--model", metavar="FILE", help="Apply a saved filter, or any saved classifier.")
@_wanted("--class", "keep_class", metavar="NAME", help="That model's wanted class. [default: keep]")
@_threshold(
    "--recall",
    metavar="R",
    type=float,
    help="Keep at least this share of the wanted rows. 0.9 takes 29 examples.",
)
@_threshold("--share", metavar="S", type=float, help="Keep this share of the rows, such as 0.05.")
@_threshold("--within", metavar="FIELD", help="Keep that share for each value of this field.")
@_threshold(
    "--min-score", metavar="X", type=float, help="Keep the rows that score over X, of 0 to 1."
)
@_fit(
    "--examples-column",
    metavar="NAME",
    multiple=True,
    help="The column of text in a table of examples. Repeatable.",
)
@_fit(
    "--examples-encoding",
    metavar="NAME",
    default="utf-8",
    help="The encoding of the examples, if not UTF-8.",
)
@_fit(
    "--encoder",
    metavar="auto|none|NAME|DIR",
    callback=lambda _, __, value: None if value == "none" else value,
    help="Distil a pretrained sentence encoder into the filter. It is downloaded on first use.",
)
@_fit(
    "--distil",
    type=AutoOr("none", minimum=1),
    default="auto",
    help="Encode N rows of the sample. 'auto' is 3000, and 'none' is all.",
)
@_fit("--sample-size", type=Whole(1), help="Learn from N random rows. [default: 20000]")
@_fit("--seed", "random_state", type=Whole(0, 2**32 - 1), default=0)
@teacher_options(agreement=False)
@reading_options
@runner_options()
@threads_option
@quiet_option
def filter(
    source: Source,
    runner: "Runner",
    teaching: TeacherOptions,
    about: tuple[str, ...],
    threads: int | None,
    **options: Any,
) -> None:
    """Copy the rows of NODES that are like a few examples, byte for byte.

    NODES is a corpus of any size: files, folders or globs of JSON Lines, CSV or Parquet. Say what
    is wanted with --like, --about or --model, and how much to keep with --recall, --share or
    --min-score. A run that was stopped resumes at the shards that it had not finished.

    \b
    Examples:
      dsgc-fast filter crawl --like examples.txt --recall 0.9
      dsgc-fast filter crawl --like examples.txt --recall 0.9 -o kept --save filter.dsgc
      dsgc-fast filter crawl --about "recipes and cooking" --share 0.01 --within language -o kept
      dsgc-fast filter crawl --about "recipes" --share 0.01 --teacher MODEL --teacher-url URL
      dsgc-fast filter next-crawl --model filter.dsgc -o next-kept
    """
    from .. import filter_corpus

    given = {name: value for name, value in options.items() if value is not None}
    given |= vars(runner) | {"n_threads": threads, "distil": options["distil"]}
    given |= {"teacher": teaching.load(), "budget": teaching.budget, "answers": teaching.answers}
    outputs = options["output"], options["rest"]
    if teaching.dry_run:
        show(str(filter_corpus(source, about=about or None, dry_run=True, **given)))
    elif outputs[0] is None:
        show(str(filter_corpus(source, about=about or None, **given)))
        note("No row was copied. To copy them, add -o FOLDER.")
    else:
        with writing("-" if "-" in outputs else outputs[0]):
            note(str(filter_corpus(source, about=about or None, **given)))
