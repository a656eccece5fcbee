"""From a table's cells of labels to each document's set of classes."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import chain, compress, islice
from typing import TypeAlias

from ..errors import InputError
from ..io.streams import name_of
from ..progress import count, warn
from ..validation.cells import (
    find_separator,
    indicator_classes,
    joined_labels,
    listed,
    read_indicators,
    split_cells,
)
from ..validation.label_sets import Labelling, LabelSets, encode_sets
from ..validation.labels import PRINTED_GAPS, plain_name, read_classes
from .classes import ClassFile
from .label_columns import ZEROS
from .readers.base import Table
from .review_columns import is_earlier_output
from .source import Source

LabelSet: TypeAlias = tuple[str, ...]
"""A document's labels, sorted. It is empty for an unlabelled one."""

NO_CLASS = "(none)"
"""The class of a row whose indicators are all 0, in a table that leaves other rows empty."""
PLACEHOLDERS = frozenset(
    ["-1", "-", "?", "na", "n/a", "nan", "null", "none", "unlabelled", "unlabeled"]
)
"""What people type for no value. In a file each is a value like any other, with a warning."""

_log = logging.getLogger(__name__)


def gap_cells(classes: Collection[str]) -> set[str | None]:
    """The cells with no label: an empty one, or a printed gap that is none of ``classes``."""
    return {None, "", *PRINTED_GAPS.difference(classes)}


def split_labels(
    cells: Iterable[str | None],
    table: Table,
    source: Source,
    classes: Collection[str],
    others: Collection[str] = (),
) -> dict[str | None, LabelSet]:
    """Each distinct cell of a column of labels as the labels that it holds.

    Indicators follow the order of ``classes``. Those, and ``others`` that are known, stay whole.
    """
    every, known = dict.fromkeys(cells), {*classes, *others}
    gaps = gap_cells(known)
    distinct = [cell for cell in every if cell and cell not in gaps]
    lists = _read_indicators(distinct, table, source, classes, others)
    if lists is None:
        lists = _split([cell for cell in distinct if cell != ZEROS], table, source, known)
        lists |= {ZEROS: [ZEROS]} if ZEROS in every else {}
    has_gaps = len(distinct) < len(every) or not all(lists.values())
    if [ZEROS] in lists.values() and not (has_gaps or NO_CLASS in known):
        warn(
            f"in {table.name}, rows with no 1 are read as unlabelled. If they are known to have "
            "none of the classes, leave the unlabelled rows empty, or give them a class"
        )
        gaps.add(ZEROS)
    sets: dict[str | None, LabelSet] = dict.fromkeys(every, ())
    for cell, labels in lists.items():
        labels = [x if x in known else x.rstrip(",; ") or x for x in labels if x not in gaps]
        labels = [NO_CLASS if x == ZEROS else x for x in labels]
        labels = [x for x in labels if x not in source.unlabelled]
        if len(labels) > 1 and not source.multi_label:
            raise InputError(
                f"{table.name}: the cell {cell!r:.80} holds several labels; "
                "add --multi-label, or --label-separator= if it is a class of its own"
            )
        sets[cell] = tuple(sorted(set(labels)))
    return sets


def _split(
    cells: list[str], table: Table, source: Source, known: Collection[str]
) -> dict[str, list[str]]:
    named = source.label_separator
    separators: list[str] | None = []
    if source.multi_label and named is None:
        if found := find_separator((cell for cell in cells if listed(cell) is None), known):
            _log.info(f"In {table.name}, {found!r} separates labels.")
        separators = None
    elif source.multi_label and named:
        # An earlier output has a separator of its own.
        separators = [named, ";"] if is_earlier_output(table) else [named]
    elif named == "" and not source.multi_label:
        known = {cell for cell in cells if len(listed(cell) or ()) > 1}
    return split_cells(cells, separators, known)


def _read_indicators(
    cells: list[str],
    table: Table,
    source: Source,
    classes: Collection[str],
    others: Collection[str],
) -> dict[str, list[str]] | None:
    """The labels of cells such as ``[0, 1, 0]``, or ``None`` if they are of another kind."""
    is_one_class = source.label_separator == "" and not source.multi_label
    names = [name for name in classes if name != NO_CLASS]
    if is_one_class or (flags := read_indicators(cells, [*classes, *others])) is None:
        return None
    width = max(len(some or ()) for some in flags.values())
    numbers = list(map(str, range(width)))
    if not names and not set(others) <= {*numbers, NO_CLASS}:
        raise InputError(
            f"{table.name} has indicators, a 0 or a 1 for each class, but the other labels are "
            "names; list the classes in the indicators' order with --classes"
        )
    if set(names) <= set(numbers):  # A model sorts these as text, with 10 before 2.
        names = numbers
    else:
        names = indicator_classes(width, list(classes) if len(classes) == width else names)
    order = ", ".join(map(repr, names[:5])) + ", ..." * (width > 5)
    _log.info(
        f"The labels of {table.name} are indicators, a 0 or a 1 for each of the classes {order}."
    )
    return {
        cell: [] if some is None else list(compress(names, some)) or [ZEROS]
        for cell, some in flags.items()
    }


def classes_in(sets: Iterable[LabelSet]) -> set[str]:
    return set(chain.from_iterable(set(sets)))


def number_labels(
    sets: list[LabelSet], class_file: ClassFile, source: Source, label_column: str | None
) -> tuple[Labelling, dict[str, list[str]]]:
    """The labels, spelt as any classes are; and those classes, with any that the labels add."""
    (classes, heading), found = class_file, classes_in(sets)
    if heading and plain_name(heading) in map(plain_name, found):
        classes = {heading: []} | classes
    elif heading:
        _log.info(
            f"Skipped the heading {heading!r:.80} of {name_of(str(source.classes))}; "
            "if it is a class, add a line 'Classes' above it."
        )
    _refuse_joined(found, source, classes)
    if classes and NO_CLASS in found and NO_CLASS not in classes:
        classes = classes | {NO_CLASS: []}
    named = read_classes(classes).classes if classes else None
    try:
        return encode_sets(LabelSets.from_rows(sets), source.multi_label, named), classes
    except InputError as error:
        if label_column is None:
            raise
        raise InputError(
            f"{error}. If the column {label_column!r} holds no labels, pass --label-column="
        ) from error


def _refuse_joined(labels: Iterable[str], source: Source, classes: Iterable[str]) -> None:
    """Refuse a label such as ``billing;login``, unless it is said to be one class."""
    if source.multi_label or source.label_separator == "":
        return
    if source.label_separator:
        raise InputError("--label-separator applies to several labels a cell; add --multi-label")
    named = set(classes)
    if joined := joined_labels({*labels, *named}).keys() - named:
        raise InputError(
            f"the label {min(joined)!r:.80} is several of the others; add --multi-label, or "
            "--label-separator= if it is a class of its own"
        )


def check_labels(sizes: Counter[str], n_predicted: int, min_classes: int) -> None:
    """Say what was found. ``n_predicted`` rows held earlier predictions, which are no labels."""
    if n_predicted:
        skipped = f"predictions are not taken as labels: {count(n_predicted, 'row')}"
        if sizes:
            _log.info(f"Earlier {skipped}.")
        else:
            warn(f"earlier {skipped}. To confirm one, change its source from predicted to given")
    if len(sizes) < min_classes:
        found = f"every label is {next(iter(sizes))!r}" if sizes else "no document has a label"
        raise InputError(
            f"{found}; label a few documents of each of two or more classes "
            "(`dsgc-fast suggest` picks good ones), name the column with --label-column, "
            "or give the classes' names with --classes"
        )
    _warn_of_slips(sizes)
    if sizes:
        least, most = min(sizes.values()), max(sizes.values())
        spread = f"{least:,} each" if least == most else f"{least:,} to {most:,}"
        classes = count(len(sizes), "class", "classes")
        _log.info(f"Labels: {sizes.total():,}, in {classes} of {spread}.")


def _warn_of_slips(counts: Counter[str]) -> None:
    """Warn of labels that are probably one class, or no class at all."""
    spellings: dict[str, list[str]] = {}
    for label in counts:
        plain = plain_name(label).replace(" ", "")
        spellings.setdefault(re.sub(r"(?<=\d)\.0$|\.$", "", plain), []).append(label)
    if alike := [group for group in spellings.values() if len(group) > 1]:
        shown = "; ".join(" and ".join(map(repr, group[:4])) for group in alike[:5])
        warn(
            "labels that differ only in case, spacing or a final point are separate classes: "
            f"{shown}. Spell them alike if they are one"
        )
    common = [label for label, size in counts.most_common(200) if size > 2 and len(label) < 100]
    for label, *others in islice((g for g in spellings.values() if counts[g[0]] == 1), 50):
        if not others and (close := get_close_matches(label[:100], common, n=1, cutoff=0.88)):
            warn(f"only one row has the label {label!r}; correct it if it means {close[0]!r}")
    for label in counts:
        if label.casefold() in PLACEHOLDERS:
            warn(
                f"{label!r} is read as a class (rows: {counts[label]:,}); "
                f"if it means that a row has no label, pass --unlabelled={label!r}"
            )
