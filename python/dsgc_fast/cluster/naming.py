"""A short name for each cluster of each level, from the terms that set it apart."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from .._native.text import tokenize
from ..encoders.passages import as_text
from ..errors import InputError, InputTypeError
from ..features.collection import Collection, Kind
from ..features.run import Run
from ..features.subwords import Pairs
from ..linalg.kmeans import groups_of, members
from ..text.tfidf import TextSettings, Tfidf
from .fitting import Clusters
from .profiles import distinctiveness, top_columns
from .sources import topicality
from .tree import Tree

Namer: TypeAlias = Callable[[list[str], list[str]], str]
"""From a cluster's distinctive terms and its typical texts to its name."""
Keywords: TypeAlias = list[list[list[str]]]
"""For each level and each of its clusters, the terms that set it apart, best first."""

# The texts that are read in all, and at least for each leaf.
SAMPLE, PER_LEAF = 10_000, 10
# How much of each text is read, and the most words that are counted.
CHARACTERS, MAX_WORDS = 1_500, 50_000
# For a cluster: the terms in its name, those that are kept, and those that they are chosen from.
NAME_TERMS, KEYWORDS, CANDIDATES = 3, 10, 40
# A phrase stands for its word if it is in this share of the cluster's texts that have the word.
PHRASE_SHARE = 0.5
# A word with less topicality than this is in no phrase.
FUNCTION_WORD = 0.3
STOCK_CHARACTERS = 40
# Thai, Lao, Myanmar, Khmer, kana and Han: the scripts that do not mark where their words end.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]"
)
_ADDRESSES = re.compile(r"@\S+|https?://\S+")
# Short requests share their phrasing, which lends even these some topicality.
_ENGLISH = frozenset(
    tokenize(
        "a an the is are was were be been am do does did has have had this that these there it its "
        "i me my you your we our he she his her they their of to into and or but because how what "
        "why where which when who can could would should didn doesn don hasn haven isn wasn s t ve "
        "in with for at from by as if so will"
    )
)


@dataclass(frozen=True)
class Terms:
    """The words and two-word phrases that names are made of, in a sample of the texts."""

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


def text_keywords(
    texts: Sequence[object], settings: TextSettings, found: Clusters, distinct: np.ndarray, run: Run
) -> Keywords:
    """From a sample of the ``distinct`` rows, which are those that are no copies."""
    tree, leaves, points = found.tree, found.results.leaves, found.points
    n_leaves, order = tree.paths.shape[1], run.rng.permutation(distinct)
    quota = max(PER_LEAF, SAMPLE // n_leaves)
    rows = np.sort(np.concatenate([order[at[:quota]] for _, at in groups_of(leaves[order])]))
    run.progress("Naming", 0, 0)
    terms = Terms.count([texts[row] for row in rows], settings, run)
    keywords: Keywords = [[[] for _ in range(path.max() + 1)] for path in tree.paths]
    if terms is not None:
        sizes, drawn = (np.bincount(leaves[some], minlength=n_leaves) for some in (distinct, rows))
        scaled = members(leaves[rows], n_leaves) * (sizes / drawn.clip(1))[:, None]
        counts = sparse.csr_array(scaled @ terms.present)
        worth = _worth(terms, tree.wide(points[rows]), run)
        keywords = [_keywords(terms, counts, sizes, path, worth) for path in tree.paths]
    for path, level in zip(tree.paths, keywords, strict=True):
        for cluster in np.setdiff1d(path[tree.first_stock :], path[: tree.first_stock]):
            rows = np.flatnonzero(path[leaves] == cluster)
            _, first, copies = np.unique(leaves[rows], return_index=True, return_counts=True)
            commonest = rows[first[np.argsort(-copies, kind="stable")[:KEYWORDS]]]
            level[cluster] = [
                " ".join(as_text(texts[row]).split())[:STOCK_CHARACTERS] or "(empty)"
                for row in commonest
            ]
    return keywords


def column_keywords(
    collection: Collection, columns: np.ndarray, tree: Tree, leaves: np.ndarray
) -> Keywords:
    """For a matrix, the terms are the names of the ``columns`` that most mark each cluster."""
    sizes = np.bincount(leaves, minlength=tree.paths.shape[1])
    counts = collection.kind is Kind.COUNTS
    sums = members(leaves, len(sizes)) @ collection.X
    usual = sums.sum(axis=0) / len(leaves)

    def terms(cluster_leaves: np.ndarray) -> list[str]:
        inside = sums[cluster_leaves].sum(axis=0) / max(sizes[cluster_leaves].sum(), 1)
        best = top_columns(distinctiveness(inside, usual, counts=counts), KEYWORDS)
        return list(map(str, columns[best]))

    return [[terms(group) for _, group in groups_of(path)] for path in tree.paths]


def renamed(
    names: list[list[str]],
    keywords: Keywords,
    tree: Tree,
    namer: Namer,
    typical: list[list[object]],
) -> list[list[str]]:
    """With the main level named by ``namer``, and so too the same clusters at other levels."""
    written = []
    for cluster, (words, texts) in enumerate(zip(keywords[tree.main], typical, strict=True)):
        if not isinstance(name := namer(list(words), list(map(as_text, texts))), str):
            raise InputTypeError(
                f"namer must return a string; got {name!r:.80} for cluster {cluster}"
            )
        written.append(" ".join(name.split()) or names[tree.main][cluster])
    written = distinct_names(written)
    by_leaves = {(*leaves,): written[at] for at, leaves in groups_of(tree.paths[tree.main])}
    return [
        distinct_names(by_leaves.get((*leaves,), level[at]) for at, leaves in groups_of(path))
        for path, level in zip(tree.paths, names, strict=True)
    ]


def short_names(keywords: Sequence[Sequence[str]]) -> list[str]:
    """The first few keywords of each cluster, and more where an earlier one has the same."""
    taken, names = set[frozenset[str]](), []
    for cluster, words in enumerate(keywords):
        count = NAME_TERMS
        while frozenset(words[:count]) in taken and count < len(words):
            count += 1
        taken.add(frozenset(words[:count]))
        names.append(", ".join(words[:count]) or f"cluster {cluster}")
    return distinct_names(names)


def distinct_names(names: Iterable[str]) -> list[str]:
    """With a number after each repeat, since a name must stand for one cluster."""
    found: dict[str, str] = {}
    for name in names:
        numbered, number = name, 1
        while numbered.casefold() in found:
            numbered = f"{name} ({(number := number + 1)})"
        found[numbered.casefold()] = numbered
    return list(found.values())


def _worth(terms: Terms, points: np.ndarray, run: Run) -> np.ndarray:
    """How well each term would serve in a name. A phrase serves as well as its weaker word."""
    worth = topicality(terms.present[:, : len(terms.words)], points, run)
    lone = np.array([len(word) == 1 for word in terms.words], bool)
    unspaced = np.array([bool(UNSPACED.match(word)) for word in terms.words], bool)
    worth[np.array([word.isdigit() for word in terms.words], bool) | (lone & ~unspaced)] *= 0.3
    worth[np.array([word in _ENGLISH for word in terms.words], bool)] *= 0.01
    phrases = worth[terms.pairs].min(axis=1)
    # Two lone characters may be a word that the dictionary lacks; one beside a word is a particle.
    phrases[(lone & unspaced)[terms.pairs].sum(axis=1) == 1] = 0
    return np.r_[np.where(lone & unspaced, 0, worth), np.where(phrases < FUNCTION_WORD, 0, phrases)]


def _keywords(
    terms: Terms, counts: sparse.csr_array, sizes: np.ndarray, path: np.ndarray, worth: np.ndarray
) -> list[list[str]]:
    """By each term's share of the cluster's texts, against its smoothed share of the others."""
    totals, clusters = counts.sum(axis=0), members(path, path.max() + 1)
    counts, n, found = clusters @ counts, sizes.sum(), []
    for cluster, size in enumerate(clusters @ sizes):
        row = slice(*counts.indptr[cluster : cluster + 2])
        places, inside = counts.indices[row], counts.data[row]
        shares = inside / max(size, 1)
        elsewhere = totals[places] - inside + 1 if size < n else np.ones(len(places))
        others = elsewhere / (n - size + 1 if size < n else n + 1)
        best = top_columns(distinctiveness(shares, others, counts=True) * worth[places], CANDIDATES)
        found.append(_varied(terms, dict(zip(places[best].tolist(), inside[best], strict=True))))
    return found


def _varied(terms: Terms, ranked: dict[int, float]) -> list[str]:
    """The ``ranked`` terms in order, with words as their usual phrases and no near-repeats."""
    phrases = {term: terms.parts(term) for term in ranked if term >= len(terms.words)}
    chosen, seen = [], list[str]()
    for term, count in ranked.items():
        parts = terms.parts(term)
        usual = (p for p in phrases if parts[0] in phrases[p] and ranked[p] >= PHRASE_SHARE * count)
        for option in [*(usual if len(parts) == 1 else ()), term]:
            parts = terms.parts(option)
            if len(set(parts)) == len(parts) and not any(_alike(a, b) for a in parts for b in seen):
                chosen.append(terms.text(option))
                seen += parts
                break
        if len(chosen) == KEYWORDS:
            break
    return chosen


def _alike(one: str, other: str) -> bool:
    """Whether two words are forms of one, as far as their spelling shows in any language."""
    if not one.isascii() and UNSPACED.match(one):
        return one in other or other in one
    if one[0] != other[0]:
        return False
    shorter = min(len(one), len(other))
    stem = next((at for at in range(shorter) if one[at] != other[at]), shorter)
    return one == other or (stem == shorter >= 3) or stem >= max(4, shorter - 2) or stem >= 6
