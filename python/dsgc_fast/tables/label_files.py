"""Labels in a second file: a table of ids and labels, a corrected output, a sample or answers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..errors import InputError
from .answer_file import AnswerFile, open_answer_file, refuse_several
from .columns import ID, find_column, has_column, named_column, require_column
from .documents import Documents, Origin
from .formats import read_batches
from .ids import Ids
from .label_columns import find_file_labels, open_label_file
from .labels import LabelSet, split_labels
from .readers.base import Table, as_text, name_key
from .review_columns import (
    ACCEPT,
    REVIEW_COLUMNS,
    TEACHER,
    TEXT_CHECK,
    TaughtCell,
    is_earlier_output,
)
from .source import Source
from .texts import is_copy


class FileLabels(NamedTuple):
    sets: dict[int, LabelSet]
    """By row."""
    taught: set[int]
    """The rows whose label is a teacher's."""
    picked: Collection[int]
    """The rows that a model picked for being doubtful."""


def open_labels(path: str, source: Source) -> Table | AnswerFile:
    return open_answer_file(path) or open_label_file(path, source)


def labels_in_answers(file: AnswerFile, documents: Documents, source: Source) -> FileLabels:
    """A skipped row has none."""
    answers = {row: one for row, one in file.latest(documents).items() if one.labels}
    sets = {row: tuple(sorted(set(map(as_text, one.labels)))) for row, one in answers.items()}
    if not source.multi_label:
        refuse_several(answers.values(), file.name)
    taught = {row for row, one in answers.items() if one.source == TEACHER}
    return FileLabels(sets, taught, [row for row, one in answers.items() if one.question.picked])


class LabelFile:
    """An open file of labels for the documents of ``origin``. Its rows can be read once.

    A file of one column labels every row, in order.
    """

    def __init__(
        self, table: Table, source: Source, classes: Collection[str], origin: Origin
    ) -> None:
        self.table, self._source, self._classes = table, source, classes
        self.column = find_file_labels(table, source, classes, origin.text_columns)
        self.id_at = self._find_ids(origin.id_column)

    def _find_ids(self, id_column: str | None) -> int | None:
        table = self.table
        if len(table.columns) == 1:
            return None
        if id_column and has_column(table, id_column) and not has_column(table, ID.name):
            return find_column(table, ID, id_column)
        if id_column and len(table.columns) == 2:
            return 1 - self.column.positions[0]
        return require_column(table, ID)

    def rows(self, others: Sequence[int] = ()) -> Iterator[tuple[int, str, str, list[str]]]:
        """Each row's number, id and cell of labels, and its cells in the columns at ``others``."""
        positions = sorted({*self.column.positions, *others, self.id_at or 0})
        for batch in read_batches(self.table, positions):
            cells = dict(zip(positions, batch.columns, strict=True))
            for at, label in enumerate(self.column.given(cells)):
                key = "" if self.id_at is None else cells[self.id_at][at]
                yield batch.numbers[at], key, label or "", [cells[c][at] for c in others]

    def read(
        self, documents: Documents, known: Collection[str] = (), *, blanks: bool = False
    ) -> FileLabels:
        """With ``blanks``, a row that has an id and no label is there too.

        ``known`` are the labels that the documents have already, which are never split.
        """
        cells = self._cells(documents, blanks)
        gaps = [None] * (len(cells) < len(documents))
        sets = split_labels(
            [*cells.values(), *gaps], self.table, self._source, self._classes, known
        )
        found = {row: sets[cell] for row, cell in cells.items() if sets[cell] or blanks}
        taught = {row for row in found if isinstance(cells[row], TaughtCell)}
        return FileLabels(found, taught, [*found] if has_column(self.table, ACCEPT) else ())

    def _cells(self, documents: Documents, blanks: bool) -> dict[int, str]:
        """Row numbers shift when a table is sorted or cut, so where they are the ids, any texts or
        checksums in this file must agree with the documents'."""
        table, origin, checks = self.table, documents.origin, documents.text_checks
        ids, texts = Ids.from_column(documents.ids or ()), documents.texts or ()
        text_at, check_at, names = [], [], origin.text_columns
        if origin.id_column is None and self.id_at is not None:
            if all(has_column(table, c) and name_key(c) not in REVIEW_COLUMNS for c in names):
                text_at = [named_column(table, name, "--text-column") for name in names]
            elif checks and has_column(table, TEXT_CHECK):
                check_at = [named_column(table, TEXT_CHECK, "--labels")]
        found: dict[int, str] = {}
        n_rows = 0
        for n_rows, (number, key, label, others) in enumerate(self.rows(text_at + check_at), 1):
            if not (label or (blanks and key)):
                continue
            row = n_rows - 1 if self.id_at is None else ids.table.find(key)
            if row is None:
                raise InputError(
                    f"{table.place(number)}: no document has the id {key!r}; "
                    "correct it, or remove the row"
                )
            if text_at and not is_copy(others, texts[row]):
                raise _moved(table.place(number), key, "give this file as NODES")
            if check_at and others[0].removesuffix(".0") not in ("", str(checks[row])):
                remedy = f"if only the texts changed, delete the column {TEXT_CHECK!r}"
                raise _moved(table.place(number), key, remedy)
            if found.setdefault(row, label) != label:
                raise InputError(
                    f"{table.place(number)}: the id {key!r} is labelled both "
                    f"{found[row]!r} and {label!r}; keep one label for each document"
                )
        if self.id_at is None and n_rows != len(documents):
            raise InputError(
                f"{table.name} has {n_rows:,} filled rows for {len(documents):,} documents; "
                "add an id column, so that each label names its document"
            )
        return found


def _moved(place: str, key: str, remedy: str) -> InputError:
    return InputError(
        f"{place}: its text is not that of document {key}. The ids are row numbers, so rows must "
        f"not move; restore the table that this file came from, or {remedy}"
    )


def read_answer_file(
    path: str, documents: Documents, source: Source, classes: Collection[str], multilabel: bool
) -> tuple[dict[int, LabelSet], bool]:
    """An audit's answers by row, and whether their file is a sheet that a command wrote.

    Indicators follow the order of ``classes``. A cell may hold several labels even without
    ``multilabel``: that is no fault of the file's, and the audit scores it as a mistake.
    """
    separator = None if multilabel else ""
    source = replace(source, label_column=None, multi_label=True, label_separator=separator)
    if isinstance(table := open_labels(path, source), AnswerFile):
        raise InputError(
            f"{path} answers the rows that the model was least sure of, so it cannot measure the "
            "accuracy; draw a sample with `audit`, and give that"
        )
    found = LabelFile(table, source, classes, documents.origin).read(documents, blanks=True)
    if found.taught:
        raise InputError(
            f"{path} holds a teacher's labels, which cannot measure the accuracy; have a person "
            "answer the sample, or measure agreement with `classify --teacher --agreement`"
        )
    return found.sets, is_earlier_output(table)
