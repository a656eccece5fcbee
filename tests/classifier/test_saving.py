import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.io.archive import read_archive, write_archive
from tests.reference.classifier import planted

DATA = planted(90, labels=15)
IDS = [f"private-{row:03}" for row in range(90)]
SAVED = Path(__file__).parent


def fit(y=DATA.y, **options):
    return dsgc.DSGCClassifier(**options).fit(DATA.texts, y, DATA.adjacency)


@pytest.fixture(scope="module", params=["auto", "network", "mlp"])
def model(request):
    return fit(head=request.param)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model", ids=IDS, groups={"team": ["a", "b"] * 45})
    return tmp_path / "model"


def test_a_loaded_model_answers_alike(model, path):
    loaded = dsgc.load(path)
    texts, links = DATA.texts[:5], DATA.adjacency[:5]
    np.testing.assert_array_equal(
        loaded.predict_proba(texts, links=links), model.predict_proba(texts, links=links)
    )
    np.testing.assert_array_equal(loaded.transduction_, model.transduction_)
    np.testing.assert_array_equal(loaded.suggest(3), model.suggest(3))
    assert (loaded.explain(50), loaded.summary_) == (model.explain(50), model.summary_)
    loaded.save(path)
    assert (dsgc.load(path).ids_, list(loaded.groups_)) == (tuple(IDS), ["team"])


def test_the_documents_can_be_left_out(model, path):
    dsgc.load(path).save(path, documents=False)
    loaded = dsgc.load(path)
    assert b"private" not in path.read_bytes()
    assert read_archive(path)[1]["documents"] is None
    rare = set(model.features_.vocabulary_) - set(loaded.features_.vocabulary_)
    changes = np.abs(loaded.predict_proba(DATA.texts) - model.predict_proba(DATA.texts))
    assert changes[[rare.isdisjoint(text.split()) for text in DATA.texts]].max() < 1e-6
    assert changes.max() < 1e-2
    with pytest.raises(ValueError, match="documents=True"):
        loaded.predict(DATA.texts, links=DATA.adjacency)


@pytest.mark.parametrize("classes", [[False, True], [-5, 2**63 + 1], [1.0, 2.0], ["<b>", "é\n"]])
def test_classes_keep_their_type(classes, tmp_path):
    fit(classes + [None] * 88).save(tmp_path / "model")
    loaded = dsgc.load(tmp_path / "model").classes_.tolist()
    assert (loaded, type(loaded[0])) == (classes, type(classes[0]))


def test_a_function_as_node_filter_is_asked_for_again(tmp_path):
    model = fit(node_filter=dsgc.filters.random_walk)
    model.save(tmp_path / "model")
    loaded = dsgc.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(DATA.texts), model.predict(DATA.texts))
    with pytest.raises(ValueError, match="set_params"):
        loaded.predict(DATA.texts, DATA.adjacency)
    loaded.set_params(node_filter=dsgc.filters.random_walk)
    np.testing.assert_array_equal(
        *(each.predict_proba(DATA.texts, DATA.adjacency) for each in (loaded, model))
    )


@pytest.mark.parametrize(("ids", "message"), [(IDS[1:], "89 values"), (["a"] * 90, "repeats")])
def test_bad_ids_leave_the_older_file(model, path, ids, message):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        model.save(path, ids=ids)
    assert path.read_bytes() == before


@pytest.mark.parametrize("head", ["auto", "mlp"])
def test_files_of_the_first_format_still_open(head):
    model = dsgc.load(SAVED / f"{head}-0.1.dsgc")
    expected = json.loads((SAVED / "expected-0.1.json").read_text())
    links = np.array([[0, 1], [0, 0]])
    found = model.predict_proba(expected["texts"], links=links)
    np.testing.assert_allclose(found, expected[head], atol=1e-4)
    assert model.ids_[:2] == ("0", "1")


def test_a_cut_file_and_a_pickle_are_refused(model, path):
    whole = path.read_bytes()
    for content in (b"", whole[:100], whole[: len(whole) // 2], whole[:-1], pickle.dumps(model)):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            dsgc.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": ', b'"version": 9', "upgrade"),
        (b"'shape': (3,), }" + b" " * 12, b"'shape': (1000000000000,), }", "damaged"),
    ],
)
def test_a_newer_version_and_a_huge_claim_are_refused(path, old, new, message):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))
    with pytest.raises(ValueError, match=message):
        dsgc.load(path)


def arrays(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(value, np.ndarray):
            yield node, key
        elif isinstance(value, dict | list):
            yield from arrays(value)


def test_every_array_is_checked(path):
    kind, state = read_archive(path)
    for node, key in arrays(state):
        right = node[key]
        for wrong in (right[:-1], np.full(right.shape, np.nan, np.result_type(right, "f4"))):
            node[key] = wrong
            write_archive(path, kind, state)
            with pytest.raises(ValueError, match="damaged"):
                dsgc.load(path)
        node[key] = right


@pytest.mark.parametrize(
    "change",
    [
        {"walk": {"orders": [10**12]}},
        {"walk": {"orders": []}},
        {"classes": ("a", "a", "b")},
        {"options": {"code": "x"}},
    ],
)
def test_hostile_settings_are_refused(path, change):
    kind, state = read_archive(path)
    write_archive(path, kind, state | change)
    with pytest.raises(ValueError, match="damaged"):
        dsgc.load(path)
