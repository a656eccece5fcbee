"""What the classifier chose, in plain words."""

import numpy as np
from scipy import sparse

from ..features.collection import EMBEDDINGS, Collection
from ..features.views import Views
from ..features.walk import Powers
from .estimate import LEAST_LABELS, Estimate
from .folds import Folds
from .stacking import Stacked
from .supervision import Supervision

_NOTICEABLE = 0.05
_LISTED = 20
_WIDE = 0.25
_SAMPLE = 5_000
# The distinct words of the median text.
_SHORT_WORDS = 50


def describe_stack(
    stacked: Stacked,
    view_shares: np.ndarray,
    views: Views,
    neighbours: int,
    texts: bool,
) -> str:
    """A few sentences on the default head's choices."""
    sentences = [f"Each row is linked to the {neighbours} most like it."] if neighbours else []
    by_depth = view_shares.sum(axis=0)
    if isinstance(views.walk, Powers) and len(by_depth) > 1:
        reaches = zip(by_depth[1:], np.cumsum(views.walk.orders)[1:], strict=True)
        far = " and ".join(f"{share:.0%} for those up to {k} links away" for share, k in reaches)
        verdict = "Links help" if by_depth[0] < 0.5 else "Links say less than the content"
        sentences.append(
            f"{verdict}: the weight is {by_depth[0]:.0%} for a document itself, {far}."
        )
    else:
        sentences.append(_fixed_links(views))
    scorers = {
        "ridge": "related words" if texts else "the leading directions",
        "logistic": "single words and their parts" if texts else "single columns",
        "embeddings": "the embeddings",
        "clusters": "clusters among the unlabelled documents",
        "votes": "the labels of linked documents",
    }
    shares = {words: stacked.decision[kind] for kind, words in scorers.items()}
    if parts := [
        f"{share:.0%} on {words}" for words, share in shares.items() if share >= _NOTICEABLE
    ]:
        sentences.append(f"The predictions rest {', '.join(parts)}.")
    return " ".join(sentences)


def describe_estimate(estimate: Estimate | None, folds: Folds) -> str:
    """The estimated accuracy, or how to get one."""
    if estimate is None or estimate.interval is None:
        return (
            f"Too few labels to estimate the accuracy: label at least {LEAST_LABELS} different "
            "documents of each class, or run an audit."
        )
    accuracy, (low, high) = estimate.accuracy, estimate.interval
    several = folds.labels.sets is not None
    exact = " A document is right only if all its classes are." if several else ""
    wide = " More labels narrow that range, and so does an audit." if high - low > _WIDE else ""
    return (
        f"Estimated accuracy: {low:.0%} to {high:.0%} (best guess {accuracy:.0%}), from "
        f"{len(folds.held):,} labels hidden in turn.{exact}{wide}"
    )


def describe_names(classes: np.ndarray, labels: Supervision) -> str:
    """Which of the named classes still have no label."""
    lacking = list(map(str, classes[labels.counts(labels.given) == 0].tolist()))
    more = f" and {len(lacking) - _LISTED:,} more" if len(lacking) > _LISTED else ""
    # A topic's name has commas of its own.
    separator = "; " if any("," in name for name in lacking) else ", "
    listed = f" No label yet: {separator.join(lacking[:_LISTED])}{more}." if lacking else ""
    ranks = "" if labels.given.any() else " With no labels, the confidence is rough."
    return f"It learned from the documents that best match each class's name.{listed}{ranks}"


def advise_encoder(collection: Collection) -> str:
    """For texts that are too short, and too seldom linked, to teach the language themselves."""
    sample = sparse.csr_array(collection.X[:: 1 + len(collection) // _SAMPLE])
    short = np.median(np.diff(sample.indptr)) <= _SHORT_WORDS
    if EMBEDDINGS in collection.sources or not short or collection.has_links.mean() > 0.5:
        return ""
    return (
        "The texts are short and have few links, so a pretrained encoder is likely to help: "
        'add --encoder auto, or encoder="auto".'
    )


def describe_perceptron(views: Views, n_labels: int) -> str:
    """A few sentences on the paper's head."""
    words = "" if views.collection.F is None else " Words are averaged with related ones."
    return (
        f"{_fixed_links(views)}{words} The paper's perceptron was trained on "
        f"{n_labels:,} labels; it gives no estimate of its accuracy."
    )


def _fixed_links(views: Views) -> str:
    if not views.collection.graph.nnz:
        return "There are no links."
    if not isinstance(views.walk, Powers):
        return "Links are used through the given filter."
    if not (order := views.walk.orders[0]):
        return "Links are not used."
    return f"Each document is averaged with those up to {order} link{'s' * (order > 1)} away."
