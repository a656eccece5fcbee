"""What the classifier chose, in plain words."""

from typing import Any

import numpy as np

from ..heads.learner import Lesson
from .base import Collection

_NOTICEABLE = 0.05


def describe_blend(lesson: Lesson, walk: Any, collection: Collection, *, texts: bool) -> str:
    """A few sentences on the default head's choices, and its estimated accuracy."""
    by_basis, by_depth = lesson.view_weights.sum(axis=1), lesson.view_weights.sum(axis=0)
    if len(by_depth) == 1:
        sentences = [_fixed_links(walk, collection)]
    else:
        reaches = zip(by_depth[1:], np.cumsum(walk)[1:], strict=True)
        far = " and ".join(f"{share:.0%} for those up to {k} links away" for share, k in reaches)
        verdict = "Links help" if by_depth[0] < 0.5 else "Links say less than the content"
        sentences = [f"{verdict}: the weight is {by_depth[0]:.0%} for a document itself, {far}."]
    if len(by_basis) > 1:
        sentences.append(
            f"Words count {by_basis[0]:.0%} as written and {by_basis[1]:.0%} averaged with "
            "related words."
        )
    elif collection.F is not None:
        sentences.append(f"{'Words' if texts else 'Columns'} are averaged with related ones.")
    if lesson.cluster_weight >= _NOTICEABLE:
        sentences.append(
            f"Clusters among the unlabelled documents make {lesson.cluster_weight:.0%} of the "
            "decision."
        )
    if lesson.accuracy is None:
        sentences.append("Accuracy cannot be estimated until a class has two labels.")
    else:
        # Agresti and Coull's 95% interval, which stays wide when a few labels are all right.
        count = lesson.held_out + 4
        middle = (lesson.accuracy * lesson.held_out + 2) / count
        margin = 1.96 * np.sqrt(middle * (1 - middle) / count)
        sentences.append(
            f"Estimated accuracy: {lesson.accuracy:.0%} (likely {max(0, middle - margin):.0%} to "
            f"{min(1, middle + margin):.0%}), from {lesson.held_out:,} labels hidden in turn."
        )
    return " ".join(sentences)


def describe_perceptron(walk: Any, collection: Collection, n_labels: int) -> str:
    """A few sentences on the paper's head."""
    words = "" if collection.F is None else " Words are averaged with related ones."
    return (
        f"{_fixed_links(walk, collection)}{words} The paper's perceptron was trained on "
        f"{n_labels:,} labels; it gives no estimate of its accuracy."
    )


def _fixed_links(walk: Any, collection: Collection) -> str:
    if not collection.graph.nnz:
        return "There are no links."
    if callable(walk):
        return "Links are used through the given filter."
    if not walk[0]:
        return "Links are not used."
    return f"Each document is averaged with those up to {walk[0]} link{'s' * (walk[0] > 1)} away."
