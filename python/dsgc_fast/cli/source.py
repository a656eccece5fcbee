"""The options that say which files to read, and how."""

import click

from ..tables.source import ALL_COLUMNS, NO_COLUMN, Source
from .options import Decorator, gather, section

_document, _label, _link, _file = map(section, ("Documents", "Labels", "Links", "Reading files"))

_DOCUMENTS = (
    click.argument("nodes", nargs=-1, required=True),
    _document(
        "--text-column",
        metavar="NAME",
        multiple=True,
        help="The column of text. Repeat it to join several, such as a subject and a body.",
    ),
    _document(
        "--id-column",
        metavar="NAME",
        help="The column of ids. With none, or with --id-column=, they are row numbers from 0, "
        "or NAME:ROW for shards.",
    ),
    _document(
        "--features",
        metavar="FILE",
        help="A matrix (.npy, .npz or .mtx) with a row for each document: in place of text, or "
        "beside it if --text-column is given.",
    ),
)
_KEEP = _document(
    "--keep-columns",
    metavar="[A,B]",
    multiple=True,
    is_flag=False,
    flag_value=ALL_COLUMNS,
    help="Copy the table's other columns to the output: all of them, or those listed.",
)
_LABELS = (
    _label(
        "--label-column",
        metavar="NAME",
        help="The column of labels, or A,B,C for a column of 0 and 1 for each class. "
        "--label-column= reads only those of --labels.",
    ),
    _label(
        "--labels",
        metavar="FILE",
        multiple=True,
        help="A table of ids and labels, which add to those in NODES. Repeatable; the last wins.",
    ),
    _label(
        "--classes",
        metavar="FILE",
        help="The classes' names, each with any description, keywords or examples.",
    ),
    _label(
        "--multi-label",
        is_flag=True,
        help="A document may have several labels: a list, or values separated by ; | # or a comma.",
    ),
    _label(
        "--label-separator",
        metavar="TEXT",
        help="What separates those, if it is guessed wrong. With no TEXT after =, nothing does.",
    ),
    # Apart from --encoding, because these are often earlier outputs, and those are UTF-8.
    _label(
        "--labels-encoding",
        metavar="NAME",
        default="utf-8",
        help="The encoding of the --labels and --classes files, if not UTF-8.",
    ),
    _label(
        "--unlabelled",
        metavar="VALUE",
        multiple=True,
        help="A value that also means no label, such as -1 or n/a. Repeatable.",
    ),
)
_LINKS = (
    _link(
        "--edges",
        metavar="FILE",
        multiple=True,
        help="Pairs of linked ids, with weights or without, or an adjacency matrix. Repeatable.",
    ),
    _link(
        "--link-by",
        metavar="COLUMN",
        multiple=True,
        help="Link the rows that share a value, such as a thread or a customer. Repeatable. "
        "Mail is linked by its threads, unless this is given, even as --link-by=.",
    ),
    _link(
        "--link-separator",
        metavar="TEXT",
        help="What separates several values in such a cell, if not ; or |. With no TEXT after =, "
        "nothing does.",
    ),
    _link("--source-column", metavar="NAME", help="The column of each edge's first id."),
    _link("--target-column", metavar="NAME", help="The column of each edge's second id."),
    _link(
        "--weight-column",
        metavar="NAME",
        help="The column of weights. --weight-column= ignores them.",
    ),
    _link("--drop-unknown-edges", is_flag=True, help="Drop the edges that name an unknown id."),
)
_FILES = (
    _file(
        "--encoding",
        metavar="NAME",
        default="utf-8",
        help="The encoding of NODES and the edges, if not UTF-8: cp1252, utf-16...",
    ),
    _file(
        "--separator",
        metavar="CHAR",
        help="The separator in NODES, if not a comma, a semicolon or a tab.",
    ),
    _file("--no-quotes", is_flag=True, help="Read quotes in NODES as ordinary characters."),
    _file("--sheet", metavar="NAME", help="The sheet to read, if NODES is a workbook."),
)


# For a command that copies whole rows: NODES, its text, and how to read all but a workbook.
reading_options = gather("source", Source, *_DOCUMENTS[:2], *_FILES[:-1])


def source_options(*, labels: bool = True, keep_columns: bool = True) -> Decorator:
    """Add the argument NODES and the options of the input files, passed on as ``source``."""
    keep = [_KEEP] if keep_columns else []
    if labels:
        return gather("source", Source, *_DOCUMENTS, *keep, *_LABELS, *_LINKS, *_FILES)
    return gather("source", Source, *_DOCUMENTS, *keep, *_LINKS, *_FILES, label_column=NO_COLUMN)
