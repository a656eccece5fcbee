"""The estimate of a fit's memory allows for its classes."""

import tracemalloc

import pytest

import dsgc_fast as dsgc
from dsgc_fast.features.memory import Size, Targets, classifier_bytes, count_tokens
from tests.reference.classifier import planted

TEXTS = ["word " * 20] * 20_000
NAMES = [f"c{code}" for code in range(600)]
Y = NAMES * 5 + [None] * 17_000


def never(_):
    raise AssertionError


OPTIONS = {"memory_limit": "0.65GB", "features": dsgc.TextFeatures(tokenizer=never)}


@pytest.mark.parametrize(
    "call",
    [
        lambda: dsgc.DSGCClassifier(**OPTIONS).fit(TEXTS, Y),
        lambda: dsgc.DSGCClassifier(**OPTIONS, multilabel=True).fit(TEXTS, Y),
        lambda: dsgc.DSGCClassifier(**OPTIONS, classes=NAMES).fit(TEXTS),
        lambda: dsgc.DSGCClassifier(**OPTIONS, head="mlp").fit(TEXTS[:2], Y[:2]),
        lambda: dsgc.DSGCClustering(600, **OPTIONS).fit(TEXTS),
        lambda: dsgc.evaluate(
            TEXTS, Y, labels_per_class=4, estimator=dsgc.DSGCClassifier(**OPTIONS)
        ),
    ],
)
def test_many_classes_or_torch_are_refused_before_a_text_is_read(call):
    with pytest.raises(MemoryError, match=r"memory_limit is 0\.65 GB"):
        call()


def test_the_estimate_grows_with_the_classes_as_the_peak_does():
    texts = planted(900).texts
    size, peaks, estimates = Size(len(texts), count_tokens(texts)), [], []
    for n_classes in 60, 3:
        y = [row % n_classes for row in range(300)] + [None] * 600
        dsgc.DSGCClassifier().fit(texts[::37], y[::37])  # So that imports are left out.
        tracemalloc.start()
        dsgc.DSGCClassifier().fit(texts, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        estimates.append(classifier_bytes(size, Targets(n_classes, 300)))
    assert 1 < (estimates[0] - estimates[1]) / (peaks[0] - peaks[1]) < 5
