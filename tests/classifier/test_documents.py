"""``Documents`` in place of X, y, the links and the ids."""

import numpy as np
import pandas as pd
import pytest

import dsgc_fast as dsgc
from dsgc_fast import pipeline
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


def test_rows_are_taken_by_a_mask_a_slice_or_their_numbers(tmp_path):
    documents = read(tmp_path, DATA.y)
    predictions = dsgc.DSGCClassifier().fit(documents).predictions()
    mask = np.arange(300) >= 298
    for whole in documents, predictions:
        for rows in mask, mask.tolist(), pd.Series(mask), slice(298, None), (298, -1):
            assert list(whole.take(rows).ids) == IDS[298:]
        assert not len(whole.take([]))
        for rows in [300], [1.5], mask[1:]:
            with pytest.raises(dsgc.InputError, match="rows must be"):
                whole.take(rows)


def test_some_rows_that_lack_a_class_are_fitted_without_it(tmp_path):
    labels = np.array(["a", "b", "c", "", ""])[np.arange(300) % 5]
    some = read(tmp_path, labels).take(labels != "b")
    assert dsgc.DSGCClassifier().fit(some).classes_.tolist() == ["a", "c"]
    fitted = pipeline.fit_classifier(some, pipeline.ClassifierOptions())
    assert fitted.classes.tolist() == ["a", "c"]
    with pytest.raises(dsgc.InputError, match="no labels"):
        dsgc.DSGCClassifier().fit(read(tmp_path, labels, multi_label=True).take(labels == ""))


def test_multilabel_splits_the_cells_of_documents_as_it_does_those_of_y(tmp_path):
    documents = read(tmp_path, np.array(["a", "b", "a;x", "", ""])[np.arange(300) % 5])
    model = dsgc.DSGCClassifier(multilabel=True).fit(documents)
    assert model.classes_.tolist() == ["a", "b", "x"]
    assert model.score(documents) == model.score(
        dsgc.read_documents(tmp_path / "t.csv", multi_label=True)
    )


def test_the_plain_functions_follow_the_options_on_labels(tmp_path):
    documents = read(tmp_path, np.array(["a", "b", "skip", ""])[np.arange(300) % 4])
    classes = dict(zip("abc", DATA.texts, strict=False))
    options = pipeline.ClassifierOptions(classes=classes, multilabel=True, unlabelled="skip")
    for model in (
        pipeline.fit_classifier(documents, options),
        pipeline.suggest(read(tmp_path, ""), options, 3)[1],
    ):
        assert (model.classes.tolist(), model.multilabel) == (["a", "b", "c"], True)


def test_a_slip_in_writing_leaves_the_table_alone(tmp_path):
    documents, table = read(tmp_path, DATA.y), tmp_path / "t.csv"
    predictions, before = dsgc.DSGCClassifier().fit(documents).predictions(), table.read_bytes()
    with pytest.raises(dsgc.InputError, match="also an input"):
        predictions.write(table, documents)
    with pytest.raises(dsgc.InputError, match="to_frame"):
        predictions.write(table, pd.read_csv(table))
    with pytest.raises(dsgc.InputError, match="max_novelty"):
        predictions.write(tmp_path / "out.csv", documents, max_novelty=95)
    assert table.read_bytes() == before


def test_labels_in_memory_do_not_make_documents():
    with pytest.raises(dsgc.InputError, match="to fit"):
        dsgc.Documents(texts=DATA.texts, labels=DATA.y)
