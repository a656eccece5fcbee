"""From examples and a sample of the corpus, to a classifier with the classes drop and keep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ...classify.model import ClassifierOptions, Model
from ...classify.positive_unlabelled import UNINFORMED, Ranker, Ranking, Roles
from ...classify.stack import Stack
from ...classify.summary import Summary
from ...classify.supervision import LabelledTexts
from ...errors import InputError
from ...features.basis import fit_bases
from ...features.collection import Collection
from ...features.embeddings import distil_encoder
from ...features.run import Run
from ...features.space import FeatureSpace, fit_features
from ...features.texts import FeaturePlan, Remarks
from ...features.walk import STILL
from ...tables.documents import Documents
from ...text.tfidf import TextSettings
from ...validation.label_sets import Labelling
from .selector import CERTAIN, DROP, KEEP

# With two logits and a length, a word's row of the folded table is then 64 floats.
RANK = 61
EMPHASIS = 0.2
# How many of the sample's texts an encoder reads, under distil="auto".
ENCODED = 3_000
# With a description or a single example, the rows that are most like it join it, up to this number.
FEEDBACK = 30
# A saved filter has no word of a single document, so the fit must not rely on any.
_TEXT = TextSettings(min_df=2)
_CLASSES = np.array([DROP, KEEP])


class Examples(NamedTuple):
    wanted: Sequence[str] = ()
    unwanted: Sequence[str] = ()
    descriptions: Sequence[str] = ()


@dataclass(frozen=True)
class Learned:
    model: Model
    """The log-odds of ``keep`` are a row's score."""
    held_out: np.ndarray
    """For each distinct example, what a fit that took it for an unread row scored it."""
    foreign_words: Sequence[str]
    """Those that most examples have, and next to none of the sample's best rows."""
    n_alike: int
    """The sample's distinct rows that score as high as the median of ``held_out``."""


@dataclass(frozen=True)
class Learner:
    """The features of some texts, which need no labels, ready for any choice of examples."""

    options: ClassifierOptions
    space: FeatureSpace
    collection: Collection
    ranker: Ranker
    remark: str

    @classmethod
    def from_texts(
        cls, texts: Sequence[str], n_given: int, options: ClassifierOptions, run: Run
    ) -> Self:
        """The first ``n_given`` texts are not of the sample."""
        options = replace(options, features=options.features or _TEXT, unlabelled=None)
        on_words = replace(options, encoder=None, distil="auto")
        found = fit_features(Documents(texts=texts), on_words, run, FeaturePlan(ngrams=True))
        collection, sources, remark = found.collection, found.space.texts, ""
        assert sources is not None
        with run.limits_for(collection.X):
            bases = fit_bases(collection, [(collection.F, RANK)], run, EMPHASIS)
        if options.encoder is not None:
            # The encoder reads no example, or held-out ones would have truer vectors than the rest.
            size = options.texts_to_encode() or len(texts)
            rows = collection.distinct[collection.distinct >= n_given]
            # Fingerprints pick much the same rows for any examples, so the cache has their vectors.
            rows = rows[np.argsort(collection.fingerprints[rows], kind="stable")]
            encoded = rows[: ENCODED if size == "auto" else int(size)]
            read = sources.for_encoder(texts, collection)
            basis, encoder = distil_encoder(
                options.encoder,
                [read[row] for row in encoded],
                collection.X[rows],
                sources.tfidf.words,
                run,
            )
            bases.insert(0, basis)
            remark = f"The encoder {encoder} was distilled from {len(encoded):,} texts."
        with run.limits_for(collection.X):
            return cls(on_words, found.space, collection, Ranker(collection, bases, run), remark)

    def learn(self, roles: Roles, never_kept: np.ndarray | None = None) -> Learned:
        """``never_kept`` are the negatives whose copies are dropped, if not all of them."""
        never_kept = roles.negatives if never_kept is None else never_kept
        return self._conclude(self.rank(roles), roles, never_kept)

    def learn_from_best(self, roles: Roles, never_kept: np.ndarray) -> Learned:
        """For examples that were found among the best rows, and so measure no recall.

        From those, the fit takes too few other rows to be wanted. So only the lower half of the
        unlabelled rows stand in for negatives.
        """
        first = self.rank(roles).scores[roles.unlabelled]
        lower = roles.unlabelled[np.argsort(first, kind="stable")[: (len(first) + 1) // 2]]
        second = self.rank(roles._replace(unlabelled=np.sort(lower)))
        zero = float(np.quantile(second.scores[roles.unlabelled], np.mean(first <= 0)))
        ranking = Ranking(_lowered(second.stack, zero), second.scores - zero, held_out=np.zeros(0))
        return self._conclude(ranking, roles, never_kept)

    def rank(self, roles: Roles) -> Ranking:
        with self.ranker.run.limits_for(self.collection.X):
            ranking = self.ranker.fit(roles)
            if len(roles.examples) > 1:
                return ranking
            ranking = self.ranker.fit(_with_feedback(roles, ranking.scores))
            return replace(ranking, held_out=np.zeros(0))

    def _conclude(self, ranking: Ranking, roles: Roles, never_kept: np.ndarray) -> Learned:
        model = Model(
            options=self.options,
            space=self.space,
            classes=_CLASSES,
            head=ranking.stack,
            bases=self.ranker.bases,
            walk=STILL,
            prior=softmax([0, UNINFORMED]),
            labelled_texts=self._never_kept(never_kept),
            summary=Summary(remarks=Remarks(self.remark, self.remark)),
        )
        if not len(held_out := ranking.held_out):
            return Learned(model, held_out, (), 0)
        scores = ranking.scores[roles.unlabelled]
        n_alike = int(np.sum(scores > np.median(held_out)))
        best = roles.unlabelled[np.argsort(-scores, kind="stable")[: max(n_alike, FEEDBACK)]]
        return Learned(model, held_out, self._foreign_words(roles.examples, best), n_alike)

    def _never_kept(self, rows: np.ndarray) -> LabelledTexts | None:
        """A linear score may stay high for an unwanted text, so its copies are known by hash."""
        if not len(rows):
            return None
        codes = np.full(len(self.collection), -1)
        codes[rows] = 0
        texts = LabelledTexts.from_labels(self.collection, Labelling(_CLASSES, codes))
        return replace(texts, counts=texts.counts * np.float32(CERTAIN))

    def _foreign_words(self, examples: np.ndarray, best: np.ndarray) -> list[str]:
        X = self.collection.X
        ours, theirs = (
            sparse.csr_array(X[rows]).count_nonzero(axis=0) / len(rows) for rows in (examples, best)
        )
        columns = np.flatnonzero((ours > 1 / 2) & (theirs < ours / 10))
        return self.space.column_names[columns[np.argsort(-ours[columns], kind="stable")]].tolist()


def learn(examples: Examples, sample: Sequence[str], options: ClassifierOptions) -> Learned:
    with options.run() as run:
        learner, roles = start_learning(examples, sample, options, run)
        run.progress("Training", 0, 0)
        return learner.learn(roles)


def start_learning(
    examples: Examples,
    sample: Sequence[str],
    options: ClassifierOptions,
    run: Run,
    spies: Sequence[str] = (),
) -> tuple[Learner, Roles]:
    """A text counts once, and a row of ``sample`` that is a copy of an example is that example.

    ``spies`` are taken for unlabelled rows, and stand between the examples and the sample.
    """
    given = [*examples.wanted, *examples.unwanted, *examples.descriptions, *spies]
    kinds = np.repeat(np.arange(4), [*map(len, examples), len(spies) + len(sample)])
    learner = Learner.from_texts([*given, *sample], len(given), options, run)
    roles = _roles(learner.collection, kinds, given)
    X = learner.collection.X
    if not X[np.r_[roles.examples, roles.hints]].sum(0) @ X[roles.unlabelled].sum(0):
        raise InputError(
            "what is wanted has no word in common with the sample of the corpus; give texts "
            "in its language, or raise --sample-size"
        )
    return learner, roles


def shifted(model: Model, threshold: float) -> Model:
    """A learned ``model``, changed to predict ``keep`` for the scores above ``threshold``."""
    assert isinstance(model.head, Stack)
    prior = softmax(np.log(model.prior) - [0, threshold])
    return replace(model, head=_lowered(model.head, threshold), prior=prior)


def _lowered(head: Stack, amount: float) -> Stack:
    return replace(head, offsets=(head.offsets - [0, amount]).astype(np.float32))


def _roles(collection: Collection, kinds: np.ndarray, given: Sequence[str]) -> Roles:
    """``kinds`` numbers the fields of ``Examples`` from 0, and is 3 for a row of the sample."""
    first = collection.first
    if len(both := np.flatnonzero((kinds == 1) & (kinds[first] == 0))):
        raise InputError(
            f"the text {given[both[0]]!r:.80} is an example both of what is wanted and of what is "
            "not; remove it from one of them"
        )
    distinct = collection.distinct[collection.fingerprints[collection.distinct] != 0]
    wanted, unwanted, described, rest = (distinct[kinds[distinct] == kind] for kind in range(4))
    if not len(rest):
        raise InputError(
            "the corpus has no text but the examples, so there is nothing to tell them from"
        )
    return Roles(wanted, described, unwanted, rest)


def _with_feedback(roles: Roles, scores: np.ndarray) -> Roles:
    """With the unlabelled rows that score highest as examples: pseudo-relevance feedback."""
    falling = roles.unlabelled[np.argsort(-scores[roles.unlabelled], kind="stable")]
    best, rest = np.split(falling, [min(FEEDBACK, len(falling) // 20)])
    return Roles(best, np.r_[roles.examples, roles.hints], roles.negatives, np.sort(rest))
