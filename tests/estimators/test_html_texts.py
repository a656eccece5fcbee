"""An estimator reads HTML as its visible text, for its words, its encoder and its names."""

import html
from pathlib import Path

import numpy as np
import pytest

import dsgc_fast as dsgc

TOPICS = "late parcel lost courier", "reset password login locked"
SIGNATURE = "Sent with kind regards from the customer service desk of our shop"
PLAIN = [
    f"{' '.join(np.random.default_rng(row).choice(TOPICS[row % 2].split(), 3))} k{row} {SIGNATURE}"
    for row in range(40)
]
RICH = [
    f'<div class="a"><span hidden>preheader</span><b>{html.escape(text)}</b></div>'
    for text in PLAIN
]
LABELS = ["parcel", "login"] * 3 + [None] * 34


class Recorder:
    def __init__(self):
        self.texts = []

    def encode(self, texts, **_):
        self.texts += texts
        return np.array([[text.count(letter) for letter in "aeiolprs"] for text in texts], float)


def test_a_classifier_treats_html_as_its_text_even_after_saving(tmp_path):
    plain, rich = (dsgc.DSGCClassifier().fit(texts, LABELS) for texts in (PLAIN, RICH))
    assert rich.features_.vocabulary_ == plain.features_.vocabulary_
    assert rich.summary_ == plain.summary_
    rich.save(path := tmp_path / "a.dsgc")
    assert np.array_equal(dsgc.load(path).predict_proba(RICH), rich.predict_proba(PLAIN))


def test_an_encoder_gets_the_visible_text():
    plain, rich = Recorder(), Recorder()
    for encoder, texts in (plain, PLAIN), (rich, RICH):
        dsgc.DSGCClassifier(encoder=encoder).fit(texts[:30], LABELS[:30]).predict(texts[30:])
    assert rich.texts == plain.texts != []


def test_a_namer_gets_the_visible_text():
    names = dsgc.DSGCClustering(2, namer=lambda _, texts: texts[0]).fit(RICH).names_
    assert set(names) <= set(PLAIN)


@pytest.mark.parametrize("strip", [False, True])
def test_text_features_strip_html_unless_told_not_to(strip):
    features = dsgc.TextFeatures(**{} if strip else {"strip_html": False}).fit(RICH)
    assert ("preheader" in features.vocabulary_) != strip


def test_a_model_of_an_earlier_release_still_reads_the_markup():
    models = map(dsgc.load, (Path(__file__).parents[1] / "saved" / "v2").glob("*.dsgc"))
    features = [model.features_ for model in models if getattr(model, "features_", None)]
    assert features
    for own in features:
        word = next(word for word in own.vocabulary_ if word.isalpha())
        assert own.transform([f"<p hidden>{word}</p>"]).nnz
