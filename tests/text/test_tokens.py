"""The default tokeniser, wherever the text is cut into blocks."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dsgc_fast as dsgc
from dsgc_fast._native.text import tokenize
from dsgc_fast.text import stop_words
from tests.reference import words as reference

AWKWARD = (
    "aZ_9 \t\n\r\0\x01.'-éÉe\u0301\u0323ßİΣσ是のカ한\u1112\u1161ह\u093f\u094d²😀\u200d\ufeff\u2028"
)
texts = st.lists(st.text(AWKWARD) | st.sampled_from(["x" * 15, "x" * 16, "y" * 70])).map("".join)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("是不是", ["是", "不", "是"]),
        ("Straße", ["straße"]),
        ("caf\u00e9 cafe\u0301", ["caf\u00e9"] * 2),
        ("ΟΔΟΣ", ["οδος"]),
        ("カタカナとひら", ["カタカナ", "と", "ひ", "ら"]),
        ("snake_case, E-42!", ["snake_case", "e", "42"]),
        ("cut\ud800short", ["cut", "short"]),
    ],
)
def test_other_scripts(text, tokens):
    assert tokenize(text) == tokens


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts)
def test_tokens_equal_the_definition(text):
    assert tokenize(text) == reference.tokenize(text)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(texts, st.integers(1, 200))
def test_block_ends_do_not_change_the_tokens(text, repeats):
    text = f"{text}," * repeats + "end"
    result = dsgc.cooccurrence([text], window=1, memory_limit="1MB")
    found = dict(zip(result.vocabulary, result.word_counts, strict=True))
    assert found == Counter(reference.tokenize(text))


@pytest.mark.parametrize("document", ["x" * (2**20 + 1), ["x" * (2**20 + 1)]], ids=["text", "list"])
def test_a_token_past_the_limit_is_refused(document):
    assert len(dsgc.cooccurrence(["x" * 2**20]).vocabulary[0]) == 2**20
    with pytest.raises(ValueError, match="longer than the limit of 1048576 bytes"):
        dsgc.cooccurrence([document])


def test_stop_words_of_several_languages():
    graph = dsgc.ppmi_graph(["The Hund und l'arbre"], stop_words="en, de,french")
    assert graph.vocabulary == ("arbre", "hund")


def test_given_stop_words_match_in_the_tokenisers_form():
    assert stop_words.resolve(["The", "don't", "new york"]) >= {"The", "the", "don", "t"}
    assert "york" not in stop_words.resolve(["new york"])


def test_a_list_of_languages_draws_a_warning():
    with pytest.warns(UserWarning, match="pass the string 'en,de'"):
        stop_words.resolve(["en", "de"])


@pytest.mark.parametrize(
    ("code", "text", "kept"),
    [
        ("el", "Η κάρτα της είναι για το ταξίδι", "κάρτα ταξίδι"),
        ("spanish", "la cuenta de mi trabajo", "cuenta trabajo"),
        ("fr", "l'état de la pièce", "état pièce"),
        ("pt", "o valor da conta", "valor conta"),
        ("it", "il nome del lavoro", "nome lavoro"),
        ("ru", "время и жизнь", "время жизнь"),
        ("cs", "email a design", "email design"),
        ("fi", "apu ja kortti", "apu kortti"),
        ("tr", "şu kart nasıl", "kart"),
        ("hu", "ők a kártya előtt", "kártya"),
    ],
)
def test_a_stop_list_drops_only_function_words(code, text, kept):
    assert set(dsgc.ppmi_graph([text], stop_words=code).vocabulary) == set(kept.split())


@pytest.mark.parametrize(
    ("code", "words", "characters"),
    [("zh", "上海 的 同学 呢", "上海的同学"), ("ja", "私立 の はし を", "私立のはし")],
)
def test_a_stop_list_takes_no_character_out_of_a_word(code, words, characters):
    with pytest.warns(UserWarning, match="each character is a token"):
        assert set(dsgc.ppmi_graph([words], stop_words=code).vocabulary) == set(characters)
    split = dsgc.ppmi_graph([words], stop_words=code, tokenizer=str.split)
    assert set(split.vocabulary) == set(words.split()[::2])
