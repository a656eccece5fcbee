"""What the classifier chose, in plain words."""

import numpy as np
from scipy import sparse

from ..model.collection import EMBEDDINGS, Collection
from ..model.views import Views
from ..model.walk import Powers
from .stacking import Stacked

_NOTICEABLE = 0.05
_LISTED = 20
# The distinct words of the median text.
_SHORT_WORDS = 50


def describe_stack(
    stacked: Stacked,
    view_shares: np.ndarray,
    views: Views,
    neighbours: int,
    *,
    texts: bool,
    named: bool,
) -> str:
    """A few sentences on the default head's choices, and its estimated accuracy."""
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
        "ridge": "topics" if texts else "the leading directions",
        "logistic": "single words and their parts" if texts else "single columns",
        "embeddings": "the vectors alone",
        "clusters": "clusters among the unlabelled documents",
        "votes": "the labels of linked documents",
    }
    shares = {words: stacked.decision[kind] for kind, words in scorers.items()}
    if parts := [
        f"{share:.0%} on {words}" for words, share in shares.items() if share >= _NOTICEABLE
    ]:
        sentences.append(f"The decision rests {', '.join(parts)}.")
    if stacked.estimate is None or stacked.estimate.interval is None:
        needed = "every class has a label" if named else "a class has two labels"
        sentences.append(f"Accuracy cannot be estimated until {needed}.")
    else:
        accuracy, (low, high) = stacked.estimate.accuracy, stacked.estimate.interval
        sentences.append(
            f"Estimated accuracy: {accuracy:.0%} (likely {low:.0%} to {high:.0%}), from "
            f"{stacked.n_held_out:,} labels hidden in turn."
        )
    return " ".join(sentences)


def describe_names(classes: np.ndarray, codes: np.ndarray) -> str:
    """Which of the named classes still have no label."""
    lacking = np.delete(classes, codes[codes >= 0]).tolist()
    more = f" and {len(lacking) - _LISTED:,} more" if len(lacking) > _LISTED else ""
    listed = f" No label yet: {', '.join(map(str, lacking[:_LISTED]))}{more}." if lacking else ""
    return f"The classes' names picked further documents to learn from.{listed}"


def advise_encoder(collection: Collection) -> str:
    """For texts that are too short, and too seldom linked, to teach the language themselves."""
    short = np.median(np.diff(sparse.csr_array(collection.X).indptr)) <= _SHORT_WORDS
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
