import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import dsgc_fast as dsgc
from tests.reference.classifier import planted

DATA, NEW = planted(), [*planted(30, seed=1).texts, ""]


@pytest.fixture(scope="module")
def model():
    return dsgc.DSGCClassifier().fit(DATA.texts, DATA.y, DATA.adjacency)


def check(found, model, X):
    expected = model.to_frame(X)
    assert list(found) == list(expected)
    for name, column in expected.items():
        assert found[name].tolist() == pytest.approx(column.tolist(), abs=1e-5)


def test_a_saved_model_labels_a_bag_on_a_worker_process(cluster, model, tmp_path):
    model.save(tmp_path / "model")
    bag = db.from_sequence([*NEW, None], partition_size=31).filter(lambda text: text is not None)
    lazy = dsgc.distributed.predict(tmp_path / "model", bag)
    (tmp_path / "model").unlink()
    check(pd.DataFrame(lazy.compute()), model, NEW)


def test_a_series_keeps_its_index(model):
    series = pd.Series(NEW, index=np.arange(31) * 2)
    found = dsgc.distributed.predict(model, dd.from_pandas(series, 3)).compute()
    assert found.index.tolist() == series.index.tolist()
    check(found, model, NEW)


def test_an_array_is_labelled_whatever_its_chunks():
    X = np.random.default_rng(0).normal(size=(300, 4))
    model = dsgc.DSGCClassifier().fit(X, X[:, 0] > 0)
    check(dsgc.distributed.predict(model, da.from_array(X, (110, 3))).compute(), model, X)


def test_an_audited_model_marks_the_rows_as_it_does_in_one_process():
    data = planted(600, on_topic=0.5, labels=20)
    model = dsgc.DSGCClassifier().fit(data.texts, data.y)
    rows = model.audit_sample()
    model.audit(rows, data.truth[rows], precision=0.9)
    new = [*data.texts[100:130], "???"]
    expected = model.to_frame(new)["audit_decision"].tolist()
    assert "accept" in expected
    assert expected[-1] == "review"
    lazy = dsgc.distributed.predict(model, dd.from_pandas(pd.Series(new), 3))
    check(found := lazy.compute(), model, new)
    assert found.dtypes.to_dict() == lazy.dtypes.to_dict()
    bag = dsgc.distributed.predict(model, db.from_sequence(new, partition_size=10))
    check(pd.DataFrame(bag.compute(scheduler="sync")), model, new)


def test_numbered_classes_keep_one_type_where_only_some_partitions_have_gaps():
    labels = [None if y is None else sorted(set(DATA.truth)).index(y) for y in DATA.y]
    model = dsgc.DSGCClassifier().fit(DATA.texts, labels)
    options = {"second_guess": True, "max_novelty": 0.9999}
    lazy = dsgc.distributed.predict(model, dd.from_pandas(pd.Series(NEW), 3), **options)
    found = lazy.compute()
    assert found.dtypes.to_dict() == lazy.dtypes.to_dict()
    assert found["source"].tolist() == ["predicted"] * 30 + ["novel"]
    expected = model.predictions(NEW).to_frame("pyarrow", **options)
    assert found["label"][:30].tolist() == expected["label"].to_pylist()[:30]
    assert found["second_guess"].tolist() == expected["second_guess"].to_pylist()


def test_a_list_is_refused(model):
    with pytest.raises(TypeError, match=r"model\.predict takes"):
        dsgc.distributed.predict(model, NEW)
