"""``Recipe``: the default classifier's stages and constants. An ablation is ``replace`` on it."""

from dataclasses import dataclass, replace
from typing import Self

from ..features.collection import NGRAMS, X_SOURCE

# A block of a logistic scorer's features, besides the sources: the vectors of the last basis.
VECTORS = "vectors"

Blocks = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Recipe:
    rank: int = 96
    """Of the basis of X F, or of X where there is no F."""
    rank_without_f: int = 48
    """Of the basis of X beside X F, under ``attribute_filter="auto"``. It is for collections in
    which rare words decide."""
    emphasis: float = 0.2
    """For both bases; see ``fit_bases``. It helps most with one or two labels a class."""
    orders: tuple[int, ...] = (0, 2, 6)
    """The steps from one depth to the next: the document itself, then 2 and 8 links away."""
    view_evidence: bool = True
    """Whether the labels weigh the views, or the links' evidence alone does."""

    ridge_penalty: float = 1.2
    """As a multiple of a row's mean squared distance from the centre."""
    logistic: Blocks = ((NGRAMS, 0.45), (X_SOURCE, 0.35), (VECTORS, 0.2))
    """The logistic scorer's blocks of features, and each one's share of a row's squared length.
    The vectors help on short texts in many classes, and the words once labels are many."""
    logistic_cost: float = 30.0
    """C, the inverse of the penalty."""

    logistic_share: float = 0.3
    """What the logistic scorer is expected to count for, against ridge regression."""
    embeddings_share: float = 0.3
    """What a logistic scorer on any embeddings is expected to count for, against those two."""
    vote_share: float = 0.1
    """What the linked labels' votes are expected to count for, besides the rest. They help once
    labels are many."""
    network_share: float = 0.0
    """What a network is expected to count for, besides the rest; with 0 there is none."""
    self_training_share: float = 0.6
    """What self-training is expected to count for, where the clusters are the classes."""
    coefficient_spread: float = 0.25
    """How far a base learner's share is expected to be from that; 0 fixes the shares."""
    offset_spread: float = 0.4
    """The expected size of a class's offset, against the spread of the scores."""
    recentre: bool = True
    """Whether to take out the lead that a class's scores gain from having more labels."""
    share_rounds: int = 3
    """Rounds of EM on the classes' shares. Run to the end, it feeds on the scores' own errors."""
    calibrate: bool = True
    """Whether to refit without each fold, for the confidence and the estimate alone."""

    names_weight: float = 20.0
    """With an encoder, how many labels the names count for together, if labels bear them out."""
    name_spelling_share: float = 0.15
    """What a name's spelling counts for, against its meaning."""

    @classmethod
    def for_head(cls, head: str) -> Self:
        """A network can tell what is one, two and three links away apart, so it gets each, besides
        the default's deepest view."""
        return cls(orders=(0, 1, 1, 1, 5), network_share=0.5) if head == "network" else cls()

    def for_label_sets(self) -> Self:
        """For several classes a document. Each then stands alone against all the rest, and needs
        weaker penalties to be found if it is rare. Clusters, which share no document, are no guide.
        """
        return replace(
            self,
            ridge_penalty=self.ridge_penalty / 10,
            logistic_cost=self.logistic_cost * 5,
            self_training_share=0.0,
            names_weight=0.0,
        )
