"""``Documents`` in place of X, y, the links and the ids."""

import numpy as np
import pandas as pd
import pytest

import dsgc_fast as dsgc
from tests.reference.classifier import planted

DATA = planted(labels=8)
IDS = [f"d{row}" for row in range(300)]


def read(folder, labels, **options):
    pd.DataFrame({"id": IDS, "text": DATA.texts, "label": labels}).to_csv(
        folder / "t.csv", index=False
    )
    return dsgc.read_documents(folder / "t.csv", **options)


def test_documents_give_what_their_columns_do(tmp_path):
    documents = read(tmp_path, DATA.y)
    model, plain = dsgc.DSGCClassifier().fit(documents), dsgc.DSGCClassifier()
    plain.fit(DATA.texts, DATA.y, ids=IDS)
    pd.testing.assert_frame_equal(model.to_frame(), plain.to_frame())
    pd.testing.assert_frame_equal(model.to_frame(documents), plain.to_frame(DATA.texts, ids=IDS))
    assert model.text_columns_ == ("text",)
    assert model.score(documents) == plain.score(DATA.texts, DATA.y)
    assert dsgc.suggest(documents).tolist() == plain.suggest().tolist()
    assert str(dsgc.evaluate(documents, n_splits=2)) == str(
        dsgc.evaluate(DATA.texts, DATA.y, n_splits=2)
    )


def test_a_tables_minus_one_stays_a_class_when_it_is_scored(tmp_path):
    documents = read(tmp_path, np.array(["-1", "0", "1"])[np.arange(300) % 3])
    model = dsgc.DSGCClassifier().fit(documents)
    assert model.classes_.tolist() == ["-1", "0", "1"]
    assert model.score(DATA.texts[:2], ["0", "-1"]) == 0
    assert model.score(DATA.texts[:2], ["-1", "-1"]) == pytest.approx(0.5)


def test_a_saved_model_keeps_the_several_labels_that_its_documents_had(tmp_path):
    cells = [label and f"{label}; extra" if row % 2 else label for row, label in enumerate(DATA.y)]
    model = dsgc.DSGCClassifier().fit(read(tmp_path, cells, multi_label=True))
    model.save(tmp_path / "model")
    assert dsgc.load(tmp_path / "model").multilabel
