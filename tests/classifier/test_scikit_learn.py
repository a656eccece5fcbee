import pickle
from functools import partial

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import dsgc_fast as dsgc
from dsgc_fast.report.tsne import tsne_map
from tests.reference.classifier import planted


# One check has a class named -1, which by default marks a row with no label.
@parametrize_with_checks([dsgc.DSGCClassifier(unlabelled=None)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline_passes_the_links_on_and_pickles():
    data = planted()
    pipeline = clone(make_pipeline(dsgc.TextFeatures(), dsgc.DSGCClassifier()))
    pipeline.fit(data.texts, data.y, dsgcclassifier__adjacency=data.adjacency)
    assert data.accuracy(pipeline[-1].transduction_) > 0.9
    again = pickle.loads(pickle.dumps(pipeline))
    predicted = again.predict(data.texts, adjacency=data.adjacency)
    np.testing.assert_array_equal(predicted[15:], pipeline[-1].transduction_[15:])


@pytest.mark.parametrize("missing", [None, "", -1, np.nan])
def test_score_ignores_unlabelled_rows(missing):
    model = dsgc.DSGCClassifier().fit(["refund", "password"], ["bill", "login"])
    texts, y = ["refund", "password", "password"], ["bill", missing, "bill"]
    assert model.score(texts, y) == 0.5
    assert model.score(texts, y, sample_weight=[3, 9, 1]) == 0.75
    with pytest.raises(ValueError, match="nothing to score"):
        model.score(texts, [missing] * 3)


def test_score_ignores_rows_with_none_of_several_labels():
    model = dsgc.DSGCClassifier(multilabel=True).fit(["refund", "password"], [["bill"], ["login"]])
    assert model.score(["refund"] * 4, [["bill"], [], None, ["bill", "login"]]) == 0.5


def test_cross_validation_scores_the_labelled_rows_and_refuses_links():
    data = planted(90, on_topic=0.9)
    y = np.where(np.arange(90) < 30, np.arange(90) % 3, -1)
    validate = partial(cross_val_score, dsgc.DSGCClassifier(), data.texts, y, cv=2)
    assert validate().min() > 0.9
    for links, advice in (data.adjacency, "evaluate"), (np.array([[0], [89]]), "not a row"):
        with pytest.raises(ValueError, match=advice):
            validate(params={"adjacency": links}, error_score="raise")


def test_the_switch_to_pandas_output_changes_only_dense_results():
    data = planted(90)

    def results():
        pipeline = make_pipeline(dsgc.TextFeatures(), dsgc.DSGCClassifier())
        vectors = dsgc.DSGCEmbedding(4).fit_transform(data.texts)
        return (
            vectors,
            pipeline.fit(data.texts, data.y).predict_proba(data.texts),
            dsgc.DSGCClustering(3).fit_predict(data.texts),
            dsgc.DSGCClustering(3, head="normalized_spectral").fit_predict(data.texts),
            dsgc.KNNTransformer().fit_transform(vectors).toarray(),
            tsne_map(np.array(vectors)[:8], 0)[:, 0],
        )

    with config_context(transform_output="pandas"):
        switched = results()
    assert switched[0].columns[0] == "dsgcembedding0"
    for one, other in zip(switched, results(), strict=True):
        np.testing.assert_array_equal(one, other)
    pipeline = make_pipeline(dsgc.TextFeatures(), dsgc.DSGCEmbedding(4))
    assert pipeline.set_output(transform="pandas").fit_transform(data.texts).iloc[0].size == 4
