"""Which language a collection is in, and which passages of a text are encoded."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benches.data import EVERYDAY, GRAPHS
from dsgc_fast.encoders.language import is_english, is_mixed, language_shares
from dsgc_fast.encoders.passages import MAX_PASSAGES, bytes_read, passages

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
def test_a_stray_foreign_text_is_borne_but_a_ninth_of_them_is_not(text):
    assert is_english([*ENGLISH * 10, text])
    assert not is_english([*ENGLISH * 4, text, text, *[""] * 50])


def test_a_language_in_every_other_row_is_seen():
    assert not is_english([ENGLISH[0], FOREIGN[0]] * 300)


def test_titles_with_lookalikes_of_foreign_words():
    titles = ["Men running shoes", "Car phone holder", "Skin care set", "Dog food", "Winter hat"]
    assert is_english([*titles, *ENGLISH * 2])
    assert not is_english(["Karte ist weg", "der Code", "neue Adresse", "ohne Rechnung", "Login"])


def test_the_share_of_each_language():
    texts = [ENGLISH[0]] * 5 + [FOREIGN[0]] * 3 + [FOREIGN[4]] * 2
    assert list(language_shares(texts).items()) == [("en", 0.5), ("de", 0.3), ("th", 0.2)]
    assert language_shares(["", ""]) == {}
    assert is_mixed(texts)
    assert not is_mixed([FOREIGN[0]] * 30 + ENGLISH[:1])


@pytest.mark.parametrize("name", EVERYDAY + GRAPHS)
def test_the_language_of_real_collections(real_graph, name):
    assert is_english(real_graph(name).texts) == (name not in ("intents_ru", "thucnews_zh"))


def test_a_long_text_is_read_whole_and_a_longer_one_evenly():
    words = [f"word{number:04}" for number in range(5000)]
    assert " ".join(passages("\n".join(words[:880]))).split() == words[:880]
    parts = passages(text := " ".join(words))
    starts = [words.index(part.split()[0]) for part in parts]
    assert (len(parts), starts[0], parts[-1].split()[-1]) == (MAX_PASSAGES, 0, words[-1])
    assert np.ptp(np.diff(starts)) <= 1
    assert sum(map(len, parts)) == 2 * bytes_read([text, " " * 900])


@given(st.text("ab 語", max_size=60), st.integers(1, 8))
def test_a_text_that_fits_loses_only_the_characters_at_its_cuts(text, repeats):
    whole, read = (
        "".join(each.split()) for each in (text * repeats, "".join(passages(text * repeats)))
    )
    assert len(read) >= len(whole) - 2


def test_a_collections_languages_are_found_once(monkeypatch, tmp_path):
    monkeypatch.setenv("DSGC_VECTOR_CACHE", str(tmp_path))
    shares = language_shares(texts := [*ENGLISH, *FOREIGN])
    monkeypatch.setattr("dsgc_fast.encoders.language._identify", lambda _: {})
    assert list(language_shares(texts).items()) == list(shares.items()) != []
    assert language_shares(texts[1:]) == {}
