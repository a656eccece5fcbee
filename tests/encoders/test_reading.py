"""Which language a collection is in, and which passages of a text are encoded."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benches.data import EVERYDAY, GRAPHS
from benches.defaults.scores import NOT_ENGLISH
from dsgc_fast.encoders.choice import is_english, language_shares
from dsgc_fast.encoders.passages import passages

ENGLISH = ["My card has not arrived", "password reset", "E404", "a naïve question about the café"]
FOREIGN = [
    "Meine Karte wurde nicht geliefert",
    "no puedo entrar en mi cuenta",
    "Je ne peux pas me connecter",
    "saya tidak bisa masuk",
    "ลืมรหัสผ่าน",
    "карта не пришла",
]


@pytest.mark.parametrize("text", FOREIGN)
def test_a_stray_foreign_text_is_borne_but_a_third_of_them_is_not(text):
    assert is_english([*ENGLISH * 5, text])
    assert not is_english([*ENGLISH, text, text, *[""] * 50])


def test_titles_with_lookalikes_of_foreign_words():
    titles = ["Men running shoes", "Car phone holder", "Skin care set", "Dog food", "Winter hat"]
    assert is_english([*titles, *ENGLISH * 2])
    assert not is_english(["Karte ist weg", "der Code", "neue Adresse", "ohne Rechnung", "Login"])


def test_the_share_of_each_language():
    texts = [ENGLISH[0]] * 5 + [FOREIGN[0]] * 3 + [FOREIGN[4]] * 2
    assert list(language_shares(texts).items()) == [("en", 0.5), ("de", 0.3), ("th", 0.2)]
    assert language_shares(["", ""]) == {}


@pytest.mark.parametrize("name", EVERYDAY + GRAPHS)
def test_the_language_of_real_collections(real_graph, name):
    assert is_english(real_graph(name).texts) == (name not in NOT_ENGLISH)


def test_a_long_text_gives_whole_words_from_its_start_middle_and_end():
    words = [f"word{number}" for number in range(1001)]
    start, middle, end = (part.split() for part in passages("\n".join(words)))
    assert (start[0], end[-1]) == (words[0], words[-1])
    assert "word500" in middle
    assert {*start, *middle, *end} <= set(words)


@given(st.text("ab 語", max_size=60), st.integers(1, 8))
def test_a_text_that_fits_loses_only_the_characters_at_its_cuts(text, repeats):
    whole, read = (
        "".join(each.split()) for each in (text * repeats, "".join(passages(text * repeats)))
    )
    assert len(read) >= len(whole) - 2
