"""``fit`` and ``classify`` on a cluster of real processes."""

import subprocess
import sys

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import dsgc_fast as dsgc
from benches.on_dask import losing_a_worker, write_folder
from dsgc_fast.distributed import frames
from tests.reference.classifier import planted
from tests.thesaurus import Thesaurus, corpus, first

DATA = planted(900, length=40)
# The labelled rows lie in every partition.
TABLE = pd.DataFrame({"id": [f"d{row}" for row in range(900)], "text": DATA.texts})
TABLE = TABLE.assign(label=DATA.y, truth=DATA.truth).sample(frac=1, random_state=0)
FREE = TABLE["label"].isna().to_numpy()


def classify(documents, model=None, **options):
    return dsgc.distributed.classify(model or dsgc.DSGCClassifier(), documents, **options)


def accuracy(labels):
    return (np.asarray(labels) == TABLE["truth"].to_numpy())[FREE].mean()


def test_a_killed_worker_changes_no_result_and_a_sample_loses_no_point(cluster, tmp_path):
    folder, model = write_folder(tmp_path / "in", TABLE, 6), dsgc.DSGCClassifier()
    calm = classify(folder, model, sample_size=300).compute()
    assert list(calm) == ["id", "label", "confidence", "source", "novelty"]
    assert calm["id"].tolist() == TABLE["id"].tolist()
    assert (calm["source"] == "predicted").tolist() == FREE.tolist()
    assert calm["label"][~FREE].tolist() == TABLE["label"].dropna().tolist()
    assert (len(model.ids_), model.labelled_.sum()) == (315, 15)
    assert "300 of the 885 unlabelled" in model.summary_
    whole = dsgc.DSGCClassifier().fit(TABLE["text"], TABLE["label"])
    assert accuracy(calm["label"]) >= accuracy(whole.transduction_) - 0.01 > 0.9
    with losing_a_worker(cluster, "label", 3):
        again = classify(folder, sample_size=300).compute()
    pd.testing.assert_frame_equal(again, calm, check_exact=True)


def test_workers_run_the_encoder(cluster):
    texts, truth = corpus(150)
    frame = dd.from_pandas(pd.DataFrame({"body": texts, "topic": first(truth, 9)}), 3)
    model = dsgc.DSGCClassifier(encoder=(encoder := Thesaurus()))
    found = classify(frame, model, sample_size=60).compute()
    assert len(set(encoder.seen) & set(texts)) == 69
    assert found["id"].tolist() == list(range(150))
    assert (found["label"] == truth).mean() > 0.95


@pytest.fixture
def in_process():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.usefixtures("in_process")
class TestInProcess:
    def test_the_sample_is_uniform_and_follows_the_ids_and_the_seed(self):
        def drawn(table, n_partitions, seed=0):
            frame = dd.from_pandas(table.reset_index(drop=True), n_partitions)
            model = dsgc.DSGCClassifier(random_state=seed)
            return dsgc.distributed.fit(model, frame, sample_size=300).ids_

        found = drawn(TABLE, 2)
        assert found == drawn(TABLE[::-1], 7)
        assert 70 < len(set(found) & set(drawn(TABLE, 2, seed=1))) < 160
        thirds = TABLE["id"].isin(found).to_numpy().reshape(3, -1).sum(axis=1)
        assert thirds.min() > 80

    def test_a_frame_keeps_its_index_its_types_and_an_empty_partition(self, monkeypatch):
        monkeypatch.setattr(frames, "SCORED_ROWS", 70)
        table = pd.DataFrame({"text": DATA.texts, "source": np.arange(900.0)})
        table["label"] = np.where(table.index < 15, table.index % 3, -1)
        frame = dd.from_pandas(table, 3).query("not 300 <= source < 600")
        lazy = classify(frame, sample_size=200, keep_columns="source")
        found = lazy.compute()
        assert found.dtypes.to_dict() == lazy.dtypes.to_dict()
        assert found.index.tolist() == found["input_source"].tolist()
        assert found.index.tolist() == [*range(300), *range(600, 900)]
        assert (found["label"] == found.index % 3).mean() > 0.95

    def test_several_labels_stay_lists(self, tmp_path):
        lists = [["art", "old"] if y == "art" else [y] if y else [] for y in DATA.y[:90]]
        table = pd.DataFrame({"text": DATA.texts[:90], "label": lists})
        found = classify(
            write_folder(tmp_path / "in", table, 3), dsgc.DSGCClassifier(multilabel=True)
        )
        found.to_parquet(tmp_path / "out")
        written = pd.read_parquet(tmp_path / "out", dtype_backend="pyarrow")
        assert written["label"].tolist()[:15] == lists[:15]

    def test_a_folder_with_no_ids_has_row_numbers_and_is_read_as_text(self, tmp_path):
        table = pd.DataFrame({"text": DATA.texts[:90], "novelty": range(90)})
        table["label"] = np.where(table.index < 15, table.index % 3, -1)
        lazy = classify(write_folder(tmp_path / "in", table, 3), keep_columns="novelty")
        found = lazy.compute()
        assert found.dtypes.to_dict() == lazy.dtypes.to_dict()
        assert list(found) == ["id", "label", "confidence", "source", "novelty", "model_novelty"]
        assert found["id"].tolist() == found.index.tolist() == list(range(90))
        assert found["novelty"].tolist() == list(map(str, range(90)))
        assert set(found["label"]) == {"0", "1", "2"}

    def test_the_tasks_need_no_scikit_learn(self):
        model = dsgc.DSGCClassifier(features=dsgc.TextFeatures(max_features=500))
        frame = dd.from_pandas(TABLE, 2)
        lazy = classify(frame, model), dsgc.distributed.predict(model, frame["text"])
        worker = (
            "import dask, pickle, sys; "
            "frames = dask.compute(*pickle.load(sys.stdin.buffer), scheduler='sync'); "
            "print(*map(len, frames), *{'sklearn', 'torch'} & set(sys.modules))"
        )
        printed = subprocess.check_output(
            [sys.executable, "-c", worker], input=cloudpickle.dumps(lazy)
        )
        assert printed.split() == [b"900", b"900"]

    def test_a_series_is_labelled_from_names(self):
        texts = pd.Series(["a wrong bill", "lost password", None, "bill too high"] * 5)
        model = dsgc.DSGCClassifier(classes=["bill", "password"])
        found = classify(dd.from_pandas(texts, 2), model).compute()
        assert found["label"][:2].tolist() == ["bill", "password"]

    @pytest.mark.parametrize(
        ("table", "options", "message"),
        [
            (TABLE.replace({"id": {"d1": "d2"}}), {}, "the id 'd2' is on several rows"),
            (TABLE.replace({"id": {"d1": None}}), {}, "an id is empty"),
            (TABLE.drop(columns="label"), {}, "Name one with label_column"),
            (TABLE, {"text_column": "label"}, "would give them away"),
            (TABLE, {"label_column": "label,truth"}, "label_column is one column"),
            (TABLE, {"keep_columns": "absent"}, "no column 'absent' for keep_columns"),
            (TABLE, {"sample_size": 0}, "sample_size"),
            (TABLE[:0], {}, "has no rows"),
        ],
    )
    def test_bad_input_is_refused(self, table, options, message):
        with pytest.raises(ValueError, match=message):
            classify(dd.from_pandas(table, 5), **options)

    def test_files_that_change_during_the_run_are_refused(self, tmp_path):
        lazy = classify(folder := write_folder(tmp_path / "in", TABLE[:300], 1))
        TABLE[300:600].to_parquet(folder / "part-00.parquet", index=False)
        with pytest.raises(ValueError, match="other rows than when it was first read"):
            lazy.compute()


def test_printed_gaps_in_a_folder_do_not_all_join_the_sample(cluster, tmp_path):
    folder = write_folder(tmp_path / "in", TABLE.assign(label=TABLE["label"].fillna("nan")), 2)
    model = dsgc.distributed.fit(dsgc.DSGCClassifier(), folder, sample_size=100)
    assert (len(model.ids_), model.labelled_.sum()) == (115, 15)
