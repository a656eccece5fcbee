"""Labels in files: in the table of documents, in a second file, or in a corrected output."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice

from ..errors import InputError
from ..io.streams import FilePath
from ..validation.classes import plain_name
from .columns import ID, LABEL, find_column, has_column, named_column, require_column
from .flags import LABEL_FLAGS
from .formats import open_table, read_batches, require_header
from .readers.base import ReadOptions, Table, name_key
from .review_columns import REVIEW_COLUMNS, LabelColumn
from .text_check import TEXT_CHECK, is_copy

PLACEHOLDERS = frozenset(
    ["-1", "-", "?", "na", "n/a", "nan", "null", "none", "unlabelled", "unlabeled"]
)
"""What people type for no value. In a file each is a value like any other, with a warning."""


def open_labels(path: FilePath, options: ReadOptions, named: Collection[str] = ()) -> Table:
    """Open a file of ids and labels."""
    expected = [*named, *ID.names, *LABEL.names]
    return require_header(open_table(path, replace(options, expected=expected, names=LABEL_FLAGS)))


def find_label_ids(table: Table, labels: LabelColumn, id_column: str | None) -> int | None:
    """The position of the ids in a file of labels, or ``None`` if it has only one column."""
    if len(table.columns) == 1:
        return None
    if id_column and has_column(table, id_column) and not has_column(table, ID.name):
        return find_column(table, ID, id_column)
    if id_column and len(table.columns) == 2:
        return 1 - labels.positions[0]
    return require_column(table, ID)


def read_labels(
    table: Table,
    labels: LabelColumn,
    row_of: Mapping[str, int],
    *,
    id_column: str | None = None,
    text_columns: Sequence[str] = (),
    texts: Sequence[str] = (),
    checks: Sequence[int] = (),
    blanks: bool = False,
) -> dict[int, str]:
    """The labels of a second file, by row. A file of one column labels every row, in order.

    ``id_column`` is the documents' own, or ``None`` if their ids are row numbers. Those shift
    when a table is sorted or cut, so a file with the ``text_columns`` must agree with ``texts``,
    and one with their checksums must agree with ``checks``.
    With ``blanks``, a row that has an id and no label is kept, with an empty one.
    """
    id_at = find_label_ids(table, labels, id_column)
    text_at, check_at = [], []
    if id_column is None and id_at is not None:
        if all(has_column(table, c) and name_key(c) not in REVIEW_COLUMNS for c in text_columns):
            text_at = [named_column(table, name, "--text-column") for name in text_columns]
        elif checks and has_column(table, TEXT_CHECK):
            check_at = [named_column(table, TEXT_CHECK, "--labels")]
    positions = sorted({*labels.positions, *text_at, *check_at, id_at or 0})
    found: dict[int, str] = {}
    n_rows = 0
    for batch in read_batches(table, positions):
        cells = dict(zip(positions, batch.columns, strict=True))
        for at, label in enumerate(labels.given(cells)):
            key, label = "" if id_at is None else cells[id_at][at], label or ""
            if not (label or (blanks and key)):
                continue
            row = n_rows + at if id_at is None else row_of.get(key)
            if row is None:
                raise InputError(
                    f"{table.place(batch.numbers[at])}: no document has the id {key!r}; "
                    "correct it, or remove the row"
                )
            if text_at and not is_copy([cells[c][at] for c in text_at], texts[row]):
                raise _moved(table.place(batch.numbers[at]), key, "give this file as NODES")
            if any(cells[c][at].removesuffix(".0") not in ("", str(checks[row])) for c in check_at):
                remedy = f"if only the texts changed, delete the column {TEXT_CHECK!r}"
                raise _moved(table.place(batch.numbers[at]), key, remedy)
            if found.setdefault(row, label) != label:
                raise InputError(
                    f"{table.place(batch.numbers[at])}: the id {key!r} is labelled both "
                    f"{found[row]!r} and {label!r}; keep one label for each document"
                )
        n_rows += len(batch.numbers)
    if id_at is None and n_rows != len(row_of):
        raise InputError(
            f"{table.name} has {n_rows:,} filled rows for {len(row_of):,} documents; "
            "add an id column, so that each label names its document"
        )
    return found


def _moved(place: str, key: str, remedy: str) -> InputError:
    return InputError(
        f"{place}: its text is not that of document {key}. The ids are row numbers, so rows must "
        f"not move; restore the table that this file came from, or {remedy}"
    )


def warn_of_slips(labels: Iterable[str | None]) -> None:
    """Warn of labels that are probably one class, or no class at all."""
    counts = Counter(label for label in labels if label is not None)
    spellings: dict[str, list[str]] = {}
    for label in counts:
        plain = plain_name(label).replace(" ", "")
        spellings.setdefault(re.sub(r"(?<=\d)\.0$|\.$", "", plain), []).append(label)
    if alike := [group for group in spellings.values() if len(group) > 1]:
        shown = "; ".join(" and ".join(map(repr, group[:4])) for group in alike[:5])
        warnings.warn(
            "labels that differ only in case, spacing or a final point are separate classes: "
            f"{shown}. Spell them alike if they are one",
            stacklevel=2,
        )
    common = [label for label, size in counts.most_common(200) if size > 2 and len(label) < 100]
    for label, *others in islice((g for g in spellings.values() if counts[g[0]] == 1), 50):
        if not others and (close := get_close_matches(label[:100], common, n=1, cutoff=0.88)):
            warnings.warn(
                f"only one row has the label {label!r}; correct it if it means {close[0]!r}",
                stacklevel=2,
            )
    for label in counts:
        if label.casefold() in PLACEHOLDERS:
            warnings.warn(
                f"{label!r} is read as a class (rows: {counts[label]:,}); "
                f"if it means that a row has no label, pass --unlabelled={label!r}",
                stacklevel=2,
            )
