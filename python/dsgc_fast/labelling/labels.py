"""From answers to the labels of a fit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..tables.documents import Documents, Label
from ..tables.review_columns import TEACHER
from ..validation.label_sets import LabelSets, encode_sets
from ..validation.labels import read_classes
from .answers import Answer


def with_answers(
    documents: Documents, answers: Mapping[int, Answer], added: Mapping[Label, list[str]]
) -> Documents:
    """``documents`` with the labels of ``answers`` too.

    If they have names of classes, each other class that an answer has joins those, with any
    descriptions in ``added``.
    """
    labels = documents.labels
    assert labels is not None
    given = np.flatnonzero(documents.labelled)
    sets = labels.take(given).to_list()
    by_row = {row: tuple(each or ()) for row, each in zip(given.tolist(), sets, strict=True)}
    taught = np.zeros(len(documents), bool) if labels.taught is None else labels.taught.copy()
    for row, answer in answers.items():
        is_outranked = answer.source == TEACHER and row in by_row and not taught[row]
        if answer.labels and not is_outranked:
            by_row[row], taught[row] = answer.labels, answer.source == TEACHER
    lists, found, *_ = LabelSets.from_rows(list(by_row.values()))
    places = np.full(len(documents), len(lists))
    places[list(by_row)] = found
    # An empty list is a row with none of the classes. The last one is for the rows with no label.
    rows = LabelSets([*lists, ()], places, np.array([*(not each for each in lists), False]))
    named = documents.classes
    if named is not None:
        used = {label for each in lists for label in each}
        named = named | {label: added.get(label, []) for label in sorted(used - named.keys())}
    classes = None if named is None else read_classes(named).classes
    n_picked = len(given) * labels.picked
    n_picked += sum(answer.question.picked for answer in answers.values() if answer.labels)
    labels = encode_sets(rows, documents.multilabel, classes).with_taught(taught)
    return replace(documents, labels=labels.with_picked(n_picked), classes=named)
