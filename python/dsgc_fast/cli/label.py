"""``dsgc-fast label``."""

import threading
import webbrowser
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from ..errors import InputError
from ..progress import count
from ..tables.source import ALL_COLUMNS
from ..validation.extras import require
from .errors import describe
from .messages import note, show
from .options import Command, Whole
from .settings import Settings, class_weight_option, head_option, settings_options
from .source import Source, source_options

if TYPE_CHECKING:
    from ..classify.model import Model


@click.command(cls=Command, short_help="Label documents in a page that learns as you answer.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Where the page writes the labelled table. [default: NAME.labelled.xlsx or the like]",
)
@click.option(
    "--save", metavar="FILE", help="Where it saves the model. [default: NAME.labelled.dsgc]"
)
@click.option(
    "--answers",
    metavar="FILE",
    help="Where each answer is kept, to resume from. [default: NAME.answers.jsonl]",
)
@click.option("--port", type=Whole(0, 65535), default=0, help="0 picks a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the page's link.")
@source_options()
@class_weight_option
@head_option
@settings_options
def label(
    source: Source,
    settings: Settings,
    output: str | None,
    save: str | None,
    answers: str | None,
    port: int,
    no_browser: bool,
    class_weight: Literal["balanced"] | None,
) -> None:
    """Open a page that asks about the documents of NODES whose labels help the most.

    It needs no labels and no classes to start. Each answer is saved at once, so stop with Ctrl-C,
    and run the same command to go on. The page's buttons write the labelled table, with all the
    columns of NODES, and the model. Only this computer can open the page, and only by its link.

    \b
    Example:
      dsgc-fast label tickets.xlsx --encoder auto --classes categories.txt
    """
    require("aiohttp", extra="label")
    from ..labelling.answers import AnswerLog, default_path
    from ..labelling.loop import Loop
    from ..labelling.page.server import Export, PageServer, listen
    from ..pipeline import predict
    from ..saved.classifier import save_classifier
    from ..tables.output import check_size
    from ..tables.targets import check_outputs
    from .fitting import Nodes
    from .models import note_saved, write_predictions

    if "-" in (output, save):
        raise click.UsageError("The page writes files; name one in place of -.")
    labelled = Path(default_path(source.nodes, "labelled"))
    table = output or str(labelled.with_suffix(_table_suffix(source)))
    saved = save or str(labelled.with_suffix(".dsgc"))
    answers = answers or default_path(source.nodes)
    check_outputs([*source.paths, *settings.paths], table, saved)
    for target in table, saved:
        if Path(target).resolve() == Path(answers).resolve():
            raise InputError(f"{target} keeps the answers; write the output under another name")
    if source.is_matrix or (source.features and not source.text_column):
        raise InputError("the page shows texts; give a table as NODES, and name its --text-column")

    def write_table(model: "Model") -> None:
        write_predictions(table, predict(model), documents)

    def save_model(model: "Model") -> None:
        check_outputs([], model=saved)
        save_classifier(model, saved)
        note_saved(model, saved, documents=True)

    with listen(port) as listener:
        nodes = Nodes(replace(source, keep_columns=source.keep_columns or (ALL_COLUMNS,)), settings)
        remedy = "label a part of NODES, and give its model to `predict`"
        documents = nodes.read_whole(settings.classifier_bytes(saved=True), remedy)
        check_size(table, len(documents))
        with AnswerLog.open(answers, documents) as log:
            loop = Loop(documents, settings.classifier_options(documents, class_weight), log)
            loop.refit()
            exports = {"table": Export(table, write_table), "model": Export(saved, save_model)}
            server = PageServer(loop, listener, nodes.title, exports, explain=describe)
            note(f"Each answer is saved to {answers}. Stop with Ctrl-C. The page is at:")
            with suppress(KeyboardInterrupt):
                show(server.link())
                if not no_browser:  # Some browsers return only when they are closed.
                    link = server.link(single_use=True)
                    threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
                server.run()
            n_answers = count(loop.status().n_answered, "answer")
            note(f"{answers} holds {n_answers}. Run this again to go on, or give it as --labels.")


def _table_suffix(source: Source) -> str:
    """That of NODES if it can be written, and otherwise a workbook's."""
    from ..io.streams import format_suffix
    from ..tables.output import OUTPUT_SUFFIXES

    suffix = format_suffix(source.nodes[0])
    return suffix if suffix in OUTPUT_SUFFIXES else ".xlsx"
