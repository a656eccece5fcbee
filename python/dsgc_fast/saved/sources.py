"""A ``FeatureSpace``, and the rows that it gave for the fitted documents."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._native.text import Vocabulary
from ..encoders.choice import VERSION as ENCODER_VERSION
from ..encoders.choice import Identity
from ..errors import InputError
from ..features.collection import EMBEDDINGS, NGRAMS, PAIRS, X_SOURCE, Collection, Kind, Rows
from ..features.embeddings import Embeddings
from ..features.neighbours import NEIGHBOURS, Anchors
from ..features.run import Run
from ..features.space import FeatureSpace
from ..features.subwords import NGrams, Pairs
from ..features.texts import TextSources
from ..io.archive import State, saved_array
from ..tables.graph import node_graph
from ..text.placeholders import Placeholders
from ..text.tfidf import Tfidf
from ..text.vocabulary import ordered_words
from ..validation.matrices import Matrix, as_csr, check_finite
from ..validation.options import check_float, check_int
from .parts import array_or_none, as_state, read_basis


def write_space(space: FeatureSpace, *, documents: bool) -> State:
    """A file's ``inputs``. The anchors are the vectors of ``documents``, and go only with those."""
    if (sources := space.texts) is None:
        return {"columns": space.n_columns, "names": space.headings}
    embeddings = sources.embeddings
    if embeddings and not documents:
        embeddings = replace(embeddings, anchors=None)
    optional = {NGRAMS: sources.ngrams, PAIRS: sources.pairs, EMBEDDINGS: embeddings}
    return {
        "features": sources.tfidf.to_state(),
        "opening": sources.opening,
        "placeholders": sources.placeholders.phrases,
        **{name: as_state(source) for name, source in optional.items() if source is not None},
    }


def read_space(state: State) -> FeatureSpace:
    if "features" in state:
        sources = _read_sources(state)
        return FeatureSpace(len(sources.tfidf.idf), sources)
    n_columns, names = check_int("columns", state["columns"]), state["names"]
    if names is not None and len(names) != n_columns:
        raise InputError("the column names do not match the number of columns")
    return FeatureSpace(n_columns, headings=names and tuple(names))


def _read_sources(state: State) -> TextSources:
    features, ngrams, pairs = Tfidf.from_state(state["features"]), None, None
    if NGRAMS in state:
        shortest, longest = (check_int("sizes", n, maximum=30) for n in state[NGRAMS]["sizes"])
        unknown = state[NGRAMS]["unknown_idf"]
        unknown = None if unknown is None else check_float("unknown_idf", unknown, minimum=0)
        ngrams = NGrams((shortest, longest), *_keys_and_idf(state[NGRAMS]), unknown)
    if PAIRS in state:
        pairs = Pairs(*_keys_and_idf(state[PAIRS]))
        if any(side.max(initial=0) >= len(features.idf) for side in pairs.columns()):
            raise InputError("a pair has a word outside the vocabulary")
    embeddings = None
    if EMBEDDINGS in state:
        embeddings = _read_embeddings(state[EMBEDDINGS], len(features.idf))
    opening = check_int("opening", state["opening"])
    placeholders = Placeholders(tuple(map(str, state["placeholders"])))
    return TextSources(features, ngrams, pairs, opening, embeddings, placeholders)


def _keys_and_idf(state: State) -> tuple[np.ndarray, np.ndarray]:
    keys = saved_array(state, "keys", None, dtype="u8", may_be_empty=True)
    return keys, saved_array(state, "idf", len(keys), dtype="f8", may_be_empty=True)


def _read_embeddings(state: State, n_columns: int) -> Embeddings:
    distilled, encoder, anchors = bool(state["distilled"]), state["encoder"], state["anchors"]
    width = n_columns if distilled else None
    if encoder is not None:
        option, probes = encoder["option"], saved_array(encoder, "probes", None, None)
        width = width or probes.shape[1]
        names = str(encoder["name"]), str(encoder["revision"])
        version = check_int("version", encoder.get("version", 1), maximum=ENCODER_VERSION)
        encoder = Identity(None if option is None else str(option), *names, probes, version)
    basis = read_basis(state["basis"], width)
    if anchors is not None:
        points = saved_array(anchors, "points", None, basis.rank)
        if len(points) < NEIGHBOURS:
            raise InputError("there are too few anchors")
        terms = saved_array(anchors, "neighbour_terms", *points.shape)
        originals = array_or_none(anchors, "originals", len(points), None, dtype="f2")
        if originals is not None and originals.shape[1] > len(basis.directions):
            raise InputError("the anchors are wider than their vectors")
        anchors = Anchors(points, terms, originals)
    return Embeddings(basis, encoder, distilled, anchors)


def write_collection(collection: Collection) -> State:
    """The n-grams of the words are left out, since they can be spelled again."""
    state: State = {"graph": collection.graph, "fingerprints": collection.fingerprints}
    for name, rows in collection.whole().sources.items():
        state[name] = sparse.csr_array(rows.terms) if sparse.issparse(rows.terms) else rows.terms
        if rows.words:
            (lexicon,) = rows.words
            state["words"] = lexicon.words()
    return state


def read_collection(state: State, sources: TextSources | None, n_columns: int) -> Collection:
    fingerprints = saved_array(state, "fingerprints", None, dtype="u8")
    n = len(fingerprints)
    rows = {X_SOURCE: Rows(_matrix(state, X_SOURCE, n, n_columns))}
    if sources is not None and sources.ngrams is not None:
        words = Vocabulary(ordered_words(state["words"]))
        terms = sparse.csr_array(_matrix(state, NGRAMS, n, len(words)))
        with Run().job() as job:
            rows[NGRAMS] = sources.ngrams.spelled(terms, words, job)
    if sources is not None and sources.pairs is not None:
        rows[PAIRS] = Rows(_matrix(state, PAIRS, n, len(sources.pairs.keys)))
    if sources is not None and sources.embeddings is not None:
        rows[EMBEDDINGS] = Rows(saved_array(state, EMBEDDINGS, n, sources.embeddings.basis.rank))
    kind = Kind.NUMBERS if sources is None else Kind.COUNTS
    return Collection(rows, kind, node_graph(as_csr(state["graph"], "graph"), n), fingerprints)


def _matrix(state: State, name: str, *shape: int) -> Matrix:
    matrix = state[name]
    if matrix.shape != shape or matrix.dtype != np.float32:
        raise InputError(f"{name} has the wrong shape or type")
    checked = as_csr(matrix, name) if sparse.issparse(matrix) else np.ascontiguousarray(matrix)
    check_finite(checked, name)
    return checked
