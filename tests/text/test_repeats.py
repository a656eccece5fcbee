"""Copies of a document, and passages that many documents repeat."""

import numpy as np
import pytest

import dsgc_fast as dsgc
from tests.reference.classifier import planted

TEXTS = planted(60).texts
FOOTER = "this message is meant for its named recipient alone so please delete any stray copy"


def features(**options):
    plain = {"min_df": 1, "stop_words": None, "use_idf": False, "normalize": False}
    return dsgc.TextFeatures.paper(discount_repeats=True, **plain | options)


def footer_length(fitted, text):
    columns = [fitted.vocabulary_[word] for word in FOOTER.split()]
    return np.linalg.norm(fitted.transform([text]).toarray()[0, columns])


def test_copies_count_once_in_the_vocabulary_and_the_idf():
    once = features(use_idf=True).fit(TEXTS)
    often = features(use_idf=True).fit(TEXTS + [TEXTS[0].upper()] * 50)
    assert often.vocabulary_ == once.vocabulary_
    np.testing.assert_array_equal(often.idf_, once.idf_)


def test_a_repeated_passage_counts_for_less_than_one_word_even_after_saving(tmp_path):
    features().fit([f"{text} {FOOTER}" for text in TEXTS]).save(tmp_path / "features")
    loaded = dsgc.load(tmp_path / "features")
    assert 0.03 < footer_length(loaded, f"{FOOTER} {TEXTS[0]}") < 0.08
    assert footer_length(loaded, "please delete") == pytest.approx(2**0.5)


def test_a_phrase_that_two_signatures_share_is_part_of_both():
    ends = [
        "kind regards from all of us here at the yard",
        "so long and do call again when you can",
    ]
    middle = "we are at no 1 to 9 of a b c"
    texts = [f"{text} {FOOTER} {middle} {ends[0]}" for text in TEXTS[:15]]
    texts += [f"{text} {ends[1]} at any hour {middle} {FOOTER[::-1]}" for text in TEXTS[15:]]
    fitted = features(keep_digits=True).fit(texts)
    assert fitted.transform(texts)[:, [fitted.vocabulary_["9"]]].max() < 0.1


def test_a_passage_that_few_documents_have_counts_in_full():
    fitted = features().fit([f"{text} {FOOTER}" for text in TEXTS[:9]] + TEXTS[9:])
    assert footer_length(fitted, FOOTER) == pytest.approx(15**0.5)


def test_a_common_turn_of_phrase_counts_in_full():
    fitted = features().fit([f"{text} how do i get my new card" for text in TEXTS])
    assert fitted.transform(["how do i get my new card"]).sum() == 6


def test_threads_change_nothing():
    texts = [f"{text} {FOOTER}" for text in planted(6000).texts]
    one, two = (features(n_threads=n, fold=True).fit_transform(texts) for n in (1, 2))
    assert (one != two).nnz == 0
