"""The flags for text and for the method reach the estimator."""

from pathlib import Path

import pytest

import dsgc_fast

FLAGS = {
    "--max-features 9": {"max_features": 9},
    "--min-df 3": {"min_df": 3},
    "--no-keep-digits": {"keep_digits": False},
    "--no-keep-single-letters": {"keep_single_letters": False},
    "--no-fold": {"fold": False},
    "--no-discount-repeats": {"discount_repeats": False},
    "--no-strip-html": {"strip_html": False},
    "--no-sublinear-tf": {"sublinear_tf": False},
    "--no-use-idf": {"use_idf": False},
    "--no-unit-rows": {"normalize": False},
    "--tokenizer whitespace": {"tokenizer": str.split},
}


@pytest.fixture
def features(run, write, tickets):
    write("nodes.csv", [t | {"text": f"{t['text']} the und les e404"} for t in tickets])

    def fit(flags):
        run(f"classify nodes.csv --save model.dsgc {flags}")
        return dsgc_fast.load("model.dsgc").features_

    return fit


def test_each_option_of_text_features_has_a_flag(features):
    expected = {name: value for option in FLAGS.values() for name, value in option.items()}
    options = features(" ".join(FLAGS)).get_params()
    assert {name: options.pop(name) for name in expected} == expected
    assert set(options) == {"stop_words", "n_threads", "progress"}


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("", {"the", "und", "les", "parcel", "e404"}),
        ("--paper", {"und", "les", "parcel"}),
        ("--stop-words de,FR --no-keep-digits", {"the", "parcel"}),
        ("--stop-words none --keep-digits", {"the", "und", "les", "parcel", "e404"}),
        ("--stop-words en --stop-words de --stop-words-file own.txt", {"les", "e404"}),
    ],
)
def test_stop_words(features, flags, kept):
    Path("own.txt").write_text("Parcel\n")
    assert {"the", "und", "les", "parcel", "e404"} & set(features(flags).vocabulary_) == kept


def test_vectors_relate_words_that_never_occur_together(run, write):
    """Only the vectors know that an ``ax`` is like an ``aa``, and a ``bx`` like a ``ba``."""
    words = [first + second for first in "ab" for second in "abcdefghijklmnopqrstuvwxyz"]
    lines = (f"{w} {at // 26 * 100 + at % 26 / 10} 1\n" for at, w in enumerate(words))
    Path("vectors.txt").write_text("".join(lines))
    rows = [{"text": w, "label": w[0] if w[1] in "dmw" else ""} for w in words]
    write("nodes.csv", rows)
    result = run("classify nodes.csv --vectors vectors.txt --min-df 1 --stop-words none")
    assert [row["label"] for row in result.rows] == [word[0] for word in words]


def test_a_saved_word_graph_is_an_attribute_filter(run, tickets):
    run("ppmi nodes.csv --text-column text --stop-words en --save words.dsgc")
    saved = run("embed nodes.csv -d 3 --stop-words en --attribute-filter words.dsgc").out
    assert saved != run("embed nodes.csv -d 3 --attribute-filter none").out
    assert len(saved.splitlines()) == 61


def test_the_network_is_fitted_saved_and_used(run, refused, tickets):
    fitted = run("classify nodes.csv --edges edges.csv --head network --save model.dsgc -o -")
    assert dsgc_fast.load("model.dsgc").to_torch().layers[-1].out_features == 3
    for found in (fitted, run("predict model.dsgc nodes.csv")):
        assert [row["label"] for row in found.rows] == [row["truth"] for row in tickets]
    assert "--head or --paper" in refused("classify nodes.csv --head network --paper")
