"""``Desk``: what the page may do with a ``Loop``, and what it is told, as JSON's types."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from heapq import nsmallest
from itertools import chain
from typing import Any, TypeAlias

from ...errors import InputError
from ...tables.documents import Label
from ...validation.labels import PRINTED_GAPS, plain_name
from ..answers import Answer, Question
from ..loop import Loop
from .search import Query

Json: TypeAlias = dict[str, Any]

# The rows of a search that are listed, and so can be labelled in one step.
HITS = 100


class Desk:
    """For one thread, and any number of tabs. Each tab is asked about a row of its own."""

    def __init__(self, loop: Loop) -> None:
        documents = loop.documents
        assert documents.texts is not None
        assert documents.labels is not None
        self._loop, self._texts = loop, documents.texts
        sets = enumerate(documents.labels.to_list())
        self._given = {row: tuple(sorted(labels)) for row, labels in sets if labels is not None}
        self._open: dict[int, Question] = {}
        """The questions that tabs are showing."""
        self._guesses: dict[int, list[tuple[Label, float]]] = {}
        """Those that a row was asked with. After an undo, the model still knows its answer."""

    def question(self, shown: int | None) -> Json | None:
        """For a tab that shows the row ``shown``: that question if it is open, or else the next."""
        if shown not in self._open:
            # In the end only those are left that other tabs show, and such a tab may be closed.
            found = self._loop.questions(1, exclude=self._open.keys()) or [*self._open.values()]
            if not found:
                return None
            shown = found[0].row
            self._open[shown], self._guesses[shown] = found[0], self._loop.guesses(shown)
        assert shown is not None
        ids = self._loop.documents.ids
        return {
            "row": shown,
            "id": str(shown if ids is None else ids[shown]),
            "text": self._texts[shown],
            "guess": self._open[shown].guess,
            "guesses": self._guesses.get(shown, []),
        }

    def answer(self, rows: Sequence[int], labels: Sequence[Label]) -> None:
        """Give each of ``rows`` the ``labels``, in one step. With none, the rows are skipped."""
        documents, classes = self._loop.documents, self._loop.classes
        if not all(type(row) is int and 0 <= row < len(documents) for row in rows):
            raise InputError(f"rows are numbered from 0 to {len(documents) - 1}")
        if unknown := [label for label in labels if label not in classes]:
            raise InputError(f"{unknown[0]!r:.80} is no class; add it first")
        if len(labels) > 1 and not documents.multilabel:
            raise InputError("a row takes one label; for several, start again with --multi-label")
        # A skip must not wipe out the label that a row got in another tab.
        kept = () if labels else self._labels()
        questions = [self._open.get(row, Question(row)) for row in rows if row not in kept]
        if questions:
            self._loop.log.add([Answer(question, tuple(labels)) for question in questions])
        for row in rows:
            self._open.pop(row, None)

    def undo(self, shown: int | None) -> tuple[Json, int | None]:
        """What was taken back, and the row that the tab now shows: that step's, if it has one."""
        step = self._loop.log.undo()
        if len(step) == 1 and (question := step[0].question).row not in self._labels():
            if shown is not None:
                self._open.pop(shown, None)
            shown, self._open[question.row] = question.row, question
        return {"n_rows": len(step), "labels": step[0].labels if step else ()}, shown

    def add_class(self, name: str, description: str) -> Label:
        """The class's name. One that differs from another only in case or spacing is that class."""
        name, description = (
            unicodedata.normalize("NFC", " ".join(text.split())) for text in (name, description)
        )
        has_controls = any(unicodedata.category(x) in ("Cc", "Cs") for x in name + description)
        if not name or name in PRINTED_GAPS or has_controls:
            raise InputError(f"a table could not hold the class {name!r:.80}; name it otherwise")
        for known in self._loop.classes:
            if plain_name(known) == plain_name(name):
                return known
        if not all(isinstance(known, str) for known in self._loop.classes):
            raise InputError("these classes are numbers; to add one, list them all in --classes")
        self._loop.log.add_class(name, [description] if description else [])
        return name

    def search(self, text: str, last: Collection[int] = ()) -> Json:
        """The first rows that match: the unlabelled ones, then those of ``last``, then the rest."""
        query, labels, last = Query(text), self._labels(), set(last)
        found = query.find(self._texts)
        hits = [
            {
                "row": row,
                "pieces": query.passage(self._texts[row]),
                "labels": labels.get(row, ()),
                "guess": next((name for name, _ in self._loop.guesses(row)), None),
            }
            for row in nsmallest(HITS, found, key=lambda row: (row in labels, row in last))
        ]
        n_unlabelled = sum(row not in labels for row in found)
        return {"n_found": len(found), "n_unlabelled": n_unlabelled, "hits": hits}

    def check_enough(self) -> None:
        """Refuse too little to fit on, in the page's terms."""
        used = set(chain.from_iterable(self._labels().values()))
        if len(used) < 2 and self._loop.documents.classes is None:
            raise InputError("a model needs two classes or more; label a row of each first")

    def progress(self) -> Json:
        status, labels = self._loop.status(), self._labels()
        sizes = Counter(chain.from_iterable(labels.values()))
        return {
            "classes": [
                {"name": name, "descriptions": descriptions, "count": sizes[name]}
                for name, descriptions in self._loop.classes.items()
            ],
            "n_labelled": len(labels),
            "n_rows": len(self._texts),
            "measure": "Agreement" if status.by_teacher else "Accuracy",
            "interval": status.accuracy and (status.accuracy.low, status.accuracy.high),
            "can_stop": status.can_stop,
            "advice": str(status),
        }

    def _labels(self) -> dict[int, tuple[Label, ...]]:
        answers = self._loop.log.current().items()
        return self._given | {row: answer.labels for row, answer in answers if answer.labels}
