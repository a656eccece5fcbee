"""The words and two-word phrases that names are made of, counted in a sample of the texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from .._native.text import tokenize
from ..encoders.passages import as_text
from ..errors import InputError
from ..features.run import Run
from ..features.subwords import Pairs
from ..text.tfidf import TextSettings, Tfidf

CHARACTERS = 1_500
MAX_WORDS = 50_000
# Thai, Lao, Myanmar, Khmer, kana and Han: the scripts that do not mark where their words end.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]"
)
_ADDRESSES = re.compile(r"@\S+|https?://\S+")


@dataclass(frozen=True)
class Terms:
    words: list[str]
    pairs: np.ndarray
    """Phrases × 2: the places of their words."""
    present: sparse.csr_array
    """Texts × terms, the words and then the phrases: 1 where the text has the term."""

    @classmethod
    def count(cls, texts: Sequence[object], like: TextSettings, run: Run) -> Self | None:
        """Read as ``like`` does, but with a dictionary for unspaced scripts. ``None``: no word."""
        settings = replace(like, max_features=MAX_WORDS, min_df=1, use_idf=False, normalize=False)
        documents = [_document(text, split=like.tokenizer is None) for text in texts]
        with run.job() as job:
            try:
                tfidf, tokens, usage = Tfidf.fit(settings, documents, job)
            except InputError:
                return None
            rows, pairs = tfidf.rows(tokens, job)[:], Pairs.fit(tokens, usage, job)
            # A word of a signature weighs less than 1 here.
            parts = [rows >= 0.99, pairs.rows(tokens, job).terms[:] > 0]
        words = list(tfidf.words)
        if like.fold and like.tokenizer is None:
            words = _unfolded(words, documents)
        present = sparse.hstack(parts, format="csr", dtype=np.float32)
        return cls(words, np.column_stack([*pairs.columns()]), present)

    def parts(self, term: int) -> list[str]:
        places = [term] if term < len(self.words) else self.pairs[term - len(self.words)]
        return [self.words[place] for place in places]

    def text(self, term: int) -> str:
        parts = self.parts(term)
        return ("" if all(map(UNSPACED.match, parts)) else " ").join(parts)


def _document(text: object, *, split: bool) -> object:
    if isinstance(text, list | tuple):
        return text[: CHARACTERS // 5]
    whole = as_text(text)
    opening = whole if len(whole) <= CHARACTERS else whole[:CHARACTERS].rsplit(" ", 1)[0]
    opening = _ADDRESSES.sub(" ", opening) if "@" in opening or "://" in opening else opening
    if not split or opening.isascii() or not UNSPACED.search(opening):
        return opening
    from icu4py.breakers import WordBreaker

    pieces = WordBreaker(opening.encode(errors="replace").decode().lower(), "und")
    return [piece for piece in pieces if piece[0].isalnum()]


def _unfolded(words: list[str], documents: Sequence[object]) -> list[str]:
    """The words as they were written, where folding changed them: "straße", and not "strasse"."""
    text = " ".join(d for d in documents if isinstance(d, str) and not d.isascii())
    spellings = sorted(set(tokenize(text.encode(errors="replace").decode())))
    written = {" ".join(tokenize(word, True)): word for word in spellings if not word.isascii()}
    return [written.get(word, word) for word in words]
