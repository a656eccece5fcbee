"""A model's state less its rare words: those that just one of the fitted documents has.

Such a word may be a password or an account number. A hash would not hide it, since short words can
be tried one by one, and so can the character n-grams that spell a long one. So its column is
removed from every table, and the saved model reads it as it reads any unknown word.
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._native.text import Vocabulary, tokenize
from ..features.collection import EMBEDDINGS, LARGE, NGRAMS, PAIRS, X_SOURCE, Collection
from ..features.subwords import NGrams
from ..io.archive import State
from ..job import start_job

# For each source, whether each of its columns stays.
Kept = dict[str, np.ndarray]
# A vocabulary cannot be empty, so this stands in, with weights of 0. No text gives such a token.
_NO_WORD = " "


def without_rare_words(state: State, fitted: Collection | None = None) -> State:
    """For the ``state`` of any estimator, written without its documents.

    Given the ``fitted`` documents, an n-gram also stays if rare words of two of them have it.
    """
    if (features := state["inputs"].get("features")) is None:
        return state
    inputs, kept = _inputs(state["inputs"], fitted)
    words = set(inputs["features"]["vocabulary"])
    changed: State = {"inputs": inputs, "options": _options(state["options"], words)}
    if "head" in state:
        return state | changed | {"head": _head(state["head"], kept)}
    changed |= _projection(state, kept[X_SOURCE])
    if "names" in state:
        changed["contrasts"] = _rows(state["contrasts"], kept[X_SOURCE])
        changed["names"] = _names(state, _Spelling(features, words))
    return state | changed


def _inputs(inputs: State, fitted: Collection | None) -> tuple[State, Kept]:
    features = inputs["features"]
    shared = ~features["rare"]
    if not shared.any():
        warnings.warn(
            "no two of the fitted documents are known to share a word, so the saved model knows "
            "no word; save it with the documents, or fit on more",
            stacklevel=4,
        )
    words = tuple(features["vocabulary"][column] for column in np.flatnonzero(shared))
    fewer: State = {key: _rows(features[key], shared) for key in ("idf", "rare")}
    fewer["vocabulary"] = words or (_NO_WORD,)
    inputs, kept = inputs | {"features": features | fewer}, {X_SOURCE: shared}
    if ngrams := inputs.get(NGRAMS):
        kept[NGRAMS] = stays = _shared_ngrams(ngrams, features, fitted)
        inputs[NGRAMS] = ngrams | {"keys": ngrams["keys"][stays], "idf": ngrams["idf"][stays]}
    if pairs := inputs.get(PAIRS):
        sides = np.array(np.divmod(pairs["keys"], np.uint64(2**32)), np.intp)
        kept[PAIRS] = stays = shared[sides].all(axis=0)
        first, second = _places(shared)[sides[:, stays]].astype(np.uint64)
        inputs[PAIRS] = {"keys": first * np.uint64(2**32) + second, "idf": pairs["idf"][stays]}
    if (embeddings := inputs.get(EMBEDDINGS)) and embeddings["distilled"]:
        inputs[EMBEDDINGS] = embeddings | {"basis": _basis(embeddings["basis"], shared)}
    return inputs, kept


def _shared_ngrams(ngrams: State, features: State, fitted: Collection | None) -> np.ndarray:
    """Whether each n-gram is known to be in two documents."""
    source = NGrams(tuple(ngrams["sizes"]), ngrams["keys"], ngrams["idf"], None)
    rare = features["rare"]
    with start_job(progress=False) as job:
        spelled = source.spell(Vocabulary(features["vocabulary"]), job)
    shared = spelled[~rare].count_nonzero(axis=0) > 0
    if fitted is not None and rare.any():
        X = sparse.csr_array(fitted.X[fitted.distinct[:LARGE]])
        shared |= (X[:, rare] @ spelled[rare]).count_nonzero(axis=0) > 1
    return shared


def _rows(table: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Those of the shared words, in a ``table`` that has one for each word."""
    return table[shared] if shared.any() else np.zeros_like(table[:1])


def _places(stays: np.ndarray) -> np.ndarray:
    """The new number of each column that stays."""
    return np.cumsum(stays, dtype=np.int64) - 1


def _options(options: State, words: set[str]) -> State:
    """A word graph may have been counted from the same documents. Only a refit needs it."""
    match options["attribute_filter"]:
        case {"word_graph": graph} if not words.issuperset(graph["vocabulary"]):
            return options | {"attribute_filter": {"lost": True}}
    return options


def _basis(basis: State, shared: np.ndarray) -> State:
    return basis | {"directions": _rows(basis["directions"], shared)}


def _head(head: State, kept: Kept) -> State:
    if head["kind"] == "perceptron":
        return head | {"weights": _rows(head["weights"], kept[X_SOURCE])}
    bases = [_basis(basis, kept[X_SOURCE]) for basis in head["bases"]]
    return head | {"bases": bases, "scorers": [_scorer(each, kept) for each in head["scorers"]]}


def _scorer(scorer: State, kept: Kept) -> State:
    if "sources" not in scorer:
        return scorer
    sources = dict(scorer["sources"])
    for name in kept.keys() & sources.keys():
        features, weights = sources[name]["features"], sources[name]["weights"]
        stays = kept[name][features]
        sources[name] = {
            "features": _places(kept[name])[features[stays]],
            "weights": weights[stays],
        }
    return scorer | {"sources": sources}


def _projection(state: State, shared: np.ndarray) -> State:
    if (joined := state["joined"]) is None:
        return {"weights": _rows(state["weights"], shared)}
    return {
        "joined": joined | {"bases": [_basis(basis, shared) for basis in joined["bases"]]},
        "direct": None if state["direct"] is None else _rows(state["direct"], shared),
    }


class _Spelling:
    """Tells whether a text, such as a topic's keyword, may spell out a rare word."""

    def __init__(self, features: State, shared: set[str]) -> None:
        self.shared, self.fold = shared, bool(features["fold"])
        self.rare = set(features["vocabulary"]) - shared
        most = features["max_features"] or np.inf
        self.has_every_word = features["min_df"] < 2 and len(features["vocabulary"]) < most

    def is_shared(self, text: str) -> bool:
        """Whether all its words are in two documents."""
        return self._all(text, self.shared.__contains__)

    def is_not_rare(self, text: str) -> bool:
        """As ``is_shared``, but a word that is known to be in no document will do too."""
        if not self.has_every_word:
            return self.is_shared(text)
        return self._all(text, lambda word: word not in self.rare)

    def _all(self, text: str, passes: Callable[[str], bool]) -> bool:
        # A user's own tokens may hold capitals and punctuation.
        return text in self.shared or all(
            piece in self.shared
            or (piece not in self.rare and all(map(passes, tokenize(piece, self.fold))))
            for piece in text.split()
        )


def _names(state: State, spelling: _Spelling) -> list[State]:
    """A name that a user gave stays. So does that of a stock answer, which many rows have."""
    from ..cluster.naming import distinct_names, short_names  # A classifier need not load them.

    paths, n_stock = state["tree"]["paths"], len(state["tree"]["stock"])
    has_namer, levels = state["options"].get("namer") is not None, []
    for level, path in zip(state["names"], paths, strict=True):
        topics = set(path[: len(path) - n_stock].tolist())
        before = [words.splitlines() for words in level["keywords"]]
        after = [
            list(filter(spelling.is_shared, words)) if cluster in topics else words
            for cluster, words in enumerate(before)
        ]
        names = list(level["names"])
        for at, (old, new) in enumerate(zip(short_names(before), short_names(after), strict=True)):
            if names[at] == old:
                names[at] = new
            elif has_namer:
                names[at] = " ".join(filter(spelling.is_not_rare, names[at].split())) or new
        if after != before or has_namer:
            names = distinct_names(names)
        levels.append(level | {"names": tuple(names), "keywords": tuple(map("\n".join, after))})
    return levels
