"""The folding tokeniser gives one token for the many ways that a word is written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dsgc_fast as dsgc
from dsgc_fast._native.text import tokenize


@pytest.mark.parametrize(
    "spellings",
    [
        (
            "office",
            "o\ufb03ce",
            "of\u00adfice",
            "of-\nfice",
            "ｏｆｆｉｃｅ",
            "of\u200dfice",
            "𝐨𝐟𝐟𝐢𝐜𝐞",
        ),
        ("Straße", "STRASSE", "STRAẞE"),
        ("istanbul", "İSTANBUL", "İstanbul"),
        ("ışık", "IŞIK"),
        ("οδός", "ΟΔΟΣ", "Οδός"),
        ("caf\u00e9", "CAFE\u0301"),
        ("カード", "ｶｰﾄﾞ"),
        ("كتاب", "كتـاب"),
    ],
    ids=lambda spellings: spellings[0],
)
def test_the_spellings_of_a_word_are_one_column(spellings):
    features = dsgc.TextFeatures.paper(fold=True, min_df=len(spellings), stop_words=None)
    assert features.fit_transform(spellings).toarray().tolist() == [[1]] * len(spellings)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("C++, C# and F#.", "c++ c# and f#"),
        ("a+b issue#12 #tag", "a b issue 12 tag"),
        ("well-known", "well known"),
        ("great👍 Acme™", "great 👍 acme ™"),
        ("是不是", "是 是不 不 不是 是"),
        ("มานี ๆ", "มา านี ๆ"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text, True) == tokens.split()


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.text(st.characters(exclude_characters="\n\r")), min_size=2, max_size=2))
def test_a_space_separates_any_two_texts(texts):
    assert tokenize(" ".join(texts), True) == tokenize(texts[0], True) + tokenize(texts[1], True)


def test_a_stop_list_is_folded_as_the_text_is():
    features = dsgc.TextFeatures.paper(fold=True, min_df=1, stop_words=["daß", "Für"])
    assert list(features.fit(["dass für DASS Haus"]).vocabulary_) == ["haus"]
