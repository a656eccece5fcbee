"""``Summary``: the facts of a fit, which render as prose."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..features.collection import EMBEDDINGS, Collection, Kind
from ..features.texts import Remarks
from ..features.walk import Powers, Walk
from .estimate import LEAST_LABELS, Estimate

# The least share of the decision for which a scorer is mentioned.
_NOTICEABLE = 0.05
# The most classes that are listed by name.
_LISTED = 20
# The width from which the estimate's range counts as wide.
_WIDE = 0.25
# A collection's texts are short if the median one, among _SAMPLE, has so few distinct words.
_SHORT_WORDS, _SAMPLE = 50, 5_000
# The network is named from this many labels on a graph; for counts of words, also from this share
# of the documents. ``python -m benches.network labels`` shows no steady gain below them.
_MANY_LABELS, _MANY_SHARE = 500, 0.1


@dataclass(frozen=True, kw_only=True)
class StackFacts:
    """What the default head chose."""

    walk: Walk
    has_links: bool
    neighbours: int
    depth_shares: Sequence[float]
    scorer_shares: Mapping[str, float]
    on_texts: bool
    multilabel: bool
    estimate: Estimate | None
    taught: bool
    n_labels: int
    n_held_out: int
    unlabelled_classes: Sequence[str] | None
    """The named classes that have no label; ``None`` if the fit had no names."""

    def __str__(self) -> str:
        return " ".join([*self._links(), *self._scorers(), *self._accuracy(), *self._names()])

    def _links(self) -> Iterator[str]:
        if self.neighbours:
            yield f"Each row is linked to the {self.neighbours} most like it."
        itself, *deeper = self.depth_shares
        if not (deeper and isinstance(self.walk, Powers)):
            yield describe_walk(self.walk, has_links=self.has_links)
            return
        if "network" in self.scorer_shares:
            most = sum(self.walk.orders)
            yield f"A network reads the documents and the labels up to {most} links away."
            return
        reaches = zip(deeper, np.cumsum(self.walk.orders)[1:], strict=True)
        far = " and ".join(f"{share:.0%} for those up to {k} links away" for share, k in reaches)
        verdict = "Links help" if itself < 0.5 else "Links say less than the content"
        yield f"{verdict}: the weight is {itself:.0%} for a document itself, {far}."

    def _scorers(self) -> Iterator[str]:
        wording = {
            "ridge": "related words" if self.on_texts else "the leading directions",
            "logistic": "single words and their parts" if self.on_texts else "single columns",
            "embeddings": "the embeddings",
            "clusters": "clusters among the unlabelled documents",
            "votes": "the labels of linked documents",
            "network": "the network",
        }
        shares = ((self.scorer_shares.get(kind, 0), words) for kind, words in wording.items())
        if parts := [f"{share:.0%} on {words}" for share, words in shares if share >= _NOTICEABLE]:
            yield f"The predictions rest {', '.join(parts)}."

    def _accuracy(self) -> Iterator[str]:
        measure = "agreement with the teacher" if self.taught else "accuracy"
        if self.estimate is None or self.estimate.interval is None:
            yield (
                f"Too few labels to estimate the {measure}: label at least {LEAST_LABELS} "
                "different documents of each class, or run an audit."
            )
            return
        accuracy, (low, high) = self.estimate.accuracy, self.estimate.interval
        yield (
            f"Estimated {measure}: {low:.0%} to {high:.0%} (best guess {accuracy:.0%}), from "
            f"{self.n_held_out:,} labels hidden in turn."
        )
        if self.multilabel:
            yield "A document is right only if all its classes are."
        if high - low > _WIDE:
            yield "More labels narrow that range, and so does an audit."

    def _names(self) -> Iterator[str]:
        if (lacking := self.unlabelled_classes) is None:
            return
        yield "It learned from the documents that best match each class's name."
        if lacking:
            more = f" and {len(lacking) - _LISTED:,} more" if len(lacking) > _LISTED else ""
            # A topic's name has commas of its own.
            separator = "; " if any("," in name for name in lacking) else ", "
            yield f"No label yet: {separator.join(lacking[:_LISTED])}{more}."
        if not self.n_labels:
            yield "With no labels, the confidence is rough."


@dataclass(frozen=True, kw_only=True)
class Summary:
    """``str()`` gives the prose. A loaded model has only that, as its ``remarks``."""

    head: StackFacts | str = ""
    remarks: Remarks = Remarks("", "")  # noqa: RUF009
    advises_encoder: bool = False
    advises_network: bool = False
    n_unlabelled: int = 0
    n_left_out: int = 0
    """The unlabelled rows of the collection that the fit's sample left out."""

    def __str__(self) -> str:
        return self.prose(quotes=True)

    def prose(self, *, quotes: bool) -> str:
        """Without ``quotes``, it holds no passage of any document."""
        parts = [str(self.head), self.remarks.full if quotes else self.remarks.unquoted]
        if self.n_left_out:
            parts.insert(
                0,
                f"The fit saw every labelled row, and a uniform sample of {self.n_unlabelled:,} "
                f"of the {self.n_unlabelled + self.n_left_out:,} unlabelled ones.",
            )
        if self.advises_encoder:
            parts.append(
                "The texts are short and have few links, so a pretrained encoder is likely to "
                'help: add --encoder auto, or encoder="auto".'
            )
        if self.advises_network:
            parts.append(
                "With links and this many labels, a network is likely to do better: add "
                '--head network, or head="network".'
            )
        return " ".join(filter(None, parts))


def needs_encoder(texts: Collection) -> bool:
    """Whether they are too short, and too seldom linked, to teach the language themselves."""
    if EMBEDDINGS in texts.sources or texts.has_links.mean() > 0.5:
        return False
    sample = sparse.csr_array(texts.X[:: 1 + len(texts) // _SAMPLE])
    return bool(np.median(np.diff(sample.indptr)) <= _SHORT_WORDS)


def needs_network(documents: Collection, walk: Walk, n_labels: int) -> bool:
    """Whether most have links of their own that the fit is free to weigh, and labels are many."""
    has_links = walk.n_depths > 1 and documents.has_links.mean() > 0.5
    share = _MANY_SHARE if documents.kind is Kind.COUNTS else 0
    return bool(has_links and n_labels >= max(_MANY_LABELS, share * len(documents)))


def describe_walk(walk: Walk, *, has_links: bool) -> str:
    """A sentence on a walk of one depth."""
    if not has_links:
        return "There are no links."
    if not isinstance(walk, Powers):
        return "Links are used through the given filter."
    if not (order := walk.orders[0]):
        return "Links are not used."
    return f"Each document is averaged with those up to {order} link{'s' * (order > 1)} away."
