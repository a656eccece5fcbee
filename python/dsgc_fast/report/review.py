"""What the reviewer of a classifier's labels should look at first."""

from typing import Any

import numpy as np


class Review:
    def __init__(self, model: Any) -> None:
        self.accuracy, self.interval = model.estimated_accuracy_, model.accuracy_interval_
        self.n_links = model._documents.collection.graph.nnz // 2
        self._classes, self._probabilities = model.classes_, model.label_distributions_

    def label(self, row: int) -> str:
        return str(self._classes[self._probabilities[row].argmax()])

    def runner_up(self, row: int) -> str:
        return str(self._classes[np.argsort(-self._probabilities[row], kind="stable")[1]])
