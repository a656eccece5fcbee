"""Stock phrases beside a text make no topic, and teach no class."""

import csv

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc
from benches.synthetic import Planted
from dsgc_fast.cli import main
from dsgc_fast.text.placeholders import Placeholders
from dsgc_fast.text.resources import Resources

PLANTED = Planted(400, 7, 300, 0, classes=4, topical_words=0.6)
TITLES, CLASSES = list(PLANTED.texts()), PLANTED.labels()
LACKING = np.random.default_rng(0).random(400) < 0.35
FILLER = "[No abstract available]"


def beside(form, rows=LACKING):
    return [form.format(title) if row else title for title, row in zip(TITLES, rows, strict=True)]


def found(texts):
    with Resources(1, False, None).job() as job:
        return Placeholders.find(texts, dsgc.TextFeatures(discount_repeats=True), job)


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


def test_a_placeholder_teaches_no_class_in_the_command_or_in_its_saved_model(tmp_path):
    # The labels of one class all have it, and no other label does.
    rows = [np.flatnonzero((c == CLASSES) & ((c == 0) == LACKING))[:3] for c in range(4)]
    y = np.where(np.isin(np.arange(400), rows), CLASSES.astype(str), "")
    with open(tmp_path / "in.csv", "w", newline="") as file:
        cells = zip(TITLES, np.where(LACKING, FILLER, ""), y, strict=True)
        csv.writer(file).writerows([("title", "abstract", "label"), *cells])
    columns = ["--text-column", "title", "--text-column", "abstract"]
    paths = [str(tmp_path / name) for name in ("in.csv", "out.csv", "model.dsgc")]
    with pytest.raises(SystemExit, match="0"):
        main(["classify", paths[0], *columns, "-o", paths[1], "--save", paths[2]])
    model, clean = dsgc.load(paths[2]), dsgc.DSGCClassifier().fit(TITLES, y)
    np.testing.assert_array_equal(model.transduction_, clean.transduction_)
    new = [f"{title} {FILLER}" for title in TITLES[:50]]
    np.testing.assert_array_equal(model.predict_proba(new), model.predict_proba(TITLES[:50]))
