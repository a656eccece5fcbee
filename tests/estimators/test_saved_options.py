"""A loaded model has its options, so a refit or a report gives what it gave before saving."""

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.report import Report
from tests.reference.classifier import planted

DATA = planted(120, labels=8)
GRAPH = dsgc.ppmi_graph(planted(200, seed=1).texts)
OPTIONS = {
    "features": dsgc.TextFeatures(max_features=150, stop_words=["balx"], use_idf=False),
    "attribute_filter": GRAPH,
    "node_filter": 1,
    "random_state": 7,
}


def reloaded(model, folder):
    model.fit(DATA.texts, DATA.y, adjacency=DATA.adjacency).save(folder / "model")
    return dsgc.load(folder / "model")


@pytest.mark.parametrize(
    ("model", "result"),
    [
        (dsgc.DSGCClassifier(class_weight={"art": 9}, **OPTIONS), "label_distributions_"),
        (dsgc.DSGCClassifier(), "label_distributions_"),
        (dsgc.DSGCClustering(3, **OPTIONS), "margins_"),
        (dsgc.DSGCEmbedding(4, **OPTIONS), "singular_values_"),
    ],
    ids=["classifier", "defaults", "clustering", "embedding"],
)
def test_a_refit_gives_the_same_result(model, result, tmp_path):
    again = reloaded(model, tmp_path).fit(DATA.texts, DATA.y, adjacency=DATA.adjacency)
    np.testing.assert_array_equal(getattr(again, result), getattr(model, result))


@pytest.mark.parametrize("options", [{}, OPTIONS], ids=["defaults", "options"])
def test_a_report_gives_the_same_figures(options, tmp_path):
    model = dsgc.DSGCClassifier(**options)
    after, before = (
        Report(each, DATA.texts, adjacency=DATA.adjacency, map_size=0)
        for each in (reloaded(model, tmp_path), model)
    )
    assert (after.accuracies, after.variances) == (before.accuracies, before.variances)


@pytest.mark.parametrize(
    ("name", "function"),
    [("node_filter", dsgc.filters.random_walk), ("attribute_filter", lambda words: GRAPH)],
)
def test_a_function_is_asked_for_by_name(name, function, tmp_path):
    model = dsgc.DSGCClassifier(**{name: function})
    loaded = reloaded(model, tmp_path)
    with pytest.raises(ValueError, match=rf"set_params\({name}="):
        loaded.fit(DATA.texts, DATA.y, DATA.adjacency)
    loaded.set_params(**{name: function}).fit(DATA.texts, DATA.y, DATA.adjacency)
    np.testing.assert_array_equal(loaded.label_distributions_, model.label_distributions_)
