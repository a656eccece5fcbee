import pickle

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import dsgc_fast as dsgc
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
