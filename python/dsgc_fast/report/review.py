"""What the reviewer of a classifier's labels should look at first."""

from typing import Any

import numpy as np

from ..classify.model import Model
from ..pipeline import predict
from ..review.novelty import HIGH
from ..review.suspects import find_suspects
from ..tables.predictions import joined_names

N_LISTED = 10
# Suspect labels take five more fits, which a page waits for up to this many documents.
MAX_REFITTED = 50_000


class Review:
    """A fitted classifier's estimates, and the rows that most need a person's eye."""

    def __init__(self, model: Model) -> None:
        collection = model.require_fitted("a report").collection
        self.predictions = found = predict(model)
        self.estimate, self.guarantee = model.estimate, model.guarantee
        self.n_links, self.n_given = (
            collection.graph.nnz // 2,
            found.indicators[found.given].sum(axis=0),
        )
        self.n_accepted = (
            0 if found.accepted is None else int(np.sum(found.accepted & ~found.given))
        )

        self.novel = rows = collection.distinct[:0]
        if found.novelty is not None:
            rows = collection.distinct[(found.novel(HIGH) & ~found.uninformed)[collection.distinct]]
            self.novel = rows[np.argsort(-found.novelty[rows], kind="stable")[:N_LISTED]]

        self.too_large = len(found) > MAX_REFITTED
        self.suspects, self.guesses = rows[:0], list[str]()
        """Given labels that look wrong, and what a fit that did not see each one gives its row."""
        if model.bases and found.given.any() and not self.too_large:
            rows, guesses, _ = find_suspects(model).contradicted(found)
            self.suspects = rows[:N_LISTED]
            self.guesses = [joined_names(model.classes[some]) for some in guesses[:N_LISTED]]

    def table(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """A record for each of ``rows``: its number, and its columns of the results."""
        columns = self.predictions.take(rows).columns(second_guess=True, spelling=joined_names)
        columns["row"] = rows
        values = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, record, strict=True)) for record in values]
