"""Stock phrases beside a text make no topic."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc
from benches.synthetic import Planted
from dsgc_fast.job import start_job
from dsgc_fast.text.placeholders import Placeholders
from dsgc_fast.text.tfidf import TextSettings

PLANTED = Planted(400, 7, 300, 0, classes=4, topical_words=0.6)
TITLES, CLASSES = list(PLANTED.texts()), PLANTED.labels()
LACKING = np.random.default_rng(0).random(400) < 0.35
FILLER = "[No abstract available]"


def beside(form, rows=LACKING):
    return [form.format(title) if row else title for title, row in zip(TITLES, rows, strict=True)]


def found(texts):
    with start_job(1, False, None) as job:
        return Placeholders.find(texts, TextSettings(), job)


@pytest.mark.parametrize(
    "form",
    [
        f"{{}}\n{FILLER}",
        f"{{}} {FILLER}",
        "{}. No abstract available.",
        "{} - kein Abstract",
        "(no subject) {}",
        "N/A\n{}\nN/A",
        "{}\nnone\n(blank)",
        "{}\n暂无摘要",
    ],
)
def test_a_stock_phrase_is_removed_wherever_it_stands(form):
    texts = beside(form)
    placeholders = found(texts)
    assert [placeholders.removed_from(text).rstrip(".") for text in texts] == TITLES


def test_a_text_that_is_nothing_else_stays_and_so_do_the_same_words_within_a_sentence():
    placeholders = found(beside("{}\nnone"))
    for text in ("None", "none\nnone", "none of the cards work\nI have none"):
        assert placeholders.removed_from(text) == text


def test_a_phrase_that_tells_of_the_subject_stays():
    assert not found(beside("Password reset\n{}", LACKING & (CLASSES == 0))).phrases


def test_a_column_of_categories_stays():
    assert not found(
        [f"{text}\n{['good', 'bad'][row]}" for text, row in zip(TITLES, 1 * LACKING, strict=True)]
    ).phrases


def test_removal_only_shortens_any_text():
    rng, placeholders = np.random.default_rng(0), Placeholders(("n/a", "none"))
    parts = ["N/A", "none", "word", " ", "\n", ". ", "[", "]", "(", ")", " - ", "。", "İ", "\r"]
    for size in rng.integers(0, 12, 2_000):
        text = "".join(rng.choice(parts, size))
        rest = placeholders.removed_from(text)
        assert rest.count("word") == text.count("word")
        assert placeholders.removed_from(rest) == rest


def test_a_placeholder_makes_no_topic():
    clean, messy = (
        dsgc.DSGCClustering("auto").fit(texts) for texts in (TITLES, beside(f"{{}}\n{FILLER}"))
    )
    assert adjusted_rand_score(clean.labels_, messy.labels_) == 1
    assert messy.level_names_ == clean.level_names_
    assert "'no abstract available'" in messy.summary_


def test_a_saved_model_leaves_its_placeholders_out_of_new_texts(tmp_path):
    dsgc.DSGCEmbedding(4).fit(beside(f"{{}}\n{FILLER}")).save(tmp_path / "model")
    model, new = dsgc.load(tmp_path / "model"), [f"{title} {FILLER}" for title in TITLES[:50]]
    np.testing.assert_array_equal(model.transform(new), model.transform(TITLES[:50]))


@pytest.mark.parametrize("form", ["[Bug] {}", "{}. Please call me back.", "{}\nUrgent"])
def test_a_classifier_learns_from_a_stock_phrase(form):
    y = np.where(np.arange(400) < 100, LACKING, -1)
    assert np.mean(dsgc.DSGCClassifier().fit(beside(form), y).transduction_ == LACKING) > 0.95
