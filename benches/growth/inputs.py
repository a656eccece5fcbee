"""The generated input of one size, as arrays and as files. Each part is made on first use."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.tables.output import write_table

from ..data import Graph
from ..synthetic import Planted

N_ANSWERS = 300
TEACHER = """
import csv
with open("nodes.csv") as file:
    CLASSES = {row["text"]: row["class"] for row in csv.DictReader(file)}
def ask(texts):
    return [CLASSES[text] for text in texts]
"""


class Size(NamedTuple):
    rows: int = 5_000
    classes: int = 10
    labels: int = 400
    length: int = 30
    """Words in a document."""

    def tenfold(self, axis: str) -> "Size":
        return self._replace(**{axis: 10 * getattr(self, axis)})


@dataclass
class Inputs:
    size: Size
    folder: Path

    @cached_property
    def planted(self) -> Planted:
        rows, classes, _, length = self.size
        return Planted(rows, length, edges_per_document=5, classes=classes, topical_words=0.3)

    @cached_property
    def graph(self) -> Graph:
        return self.planted.graph()

    @cached_property
    def y(self) -> np.ndarray:
        return np.where(self.planted.given(self.size.labels), self.graph.labels, None)

    @cached_property
    def vectors(self) -> np.ndarray:
        rng = np.random.default_rng(0)
        centres = rng.standard_normal((self.size.classes, 64), np.float32)
        return centres[self.graph.labels] + rng.standard_normal((self.size.rows, 64), np.float32)

    def write(self) -> None:
        """The files that the cases read."""
        self.planted.write(self.folder, self.size.labels / self.size.rows)
        texts, classes, _ = self.graph
        (self.folder / "teacher.py").write_text(TEACHER)
        (self.folder / "corpus.txt").write_text("\n".join(texts))
        examples = (texts[row] for row in np.flatnonzero(classes == 0)[: self.size.labels // 10])
        (self.folder / "examples.txt").write_text("\n".join(examples))
        model = dsgc.DSGCClassifier().fit(dsgc.read_documents(self.folder / "nodes.csv"))
        model.save(self.folder / "model.dsgc")
        rows = model.audit_sample(N_ANSWERS)
        write_table(self.folder / "answers.csv", {"id": rows, "label": classes[rows]})
        dsgc.DSGCClustering(self.size.classes).fit(texts).save(self.folder / "topics.dsgc")
