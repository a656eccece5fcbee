"""Opening the model that a command names."""

from ..estimators.classifier import DSGCClassifier
from ..loading import load


def load_classifier(path: str) -> DSGCClassifier:
    """The classifier in a saved file, and no other kind of object."""
    model = load(path)
    if not isinstance(model, DSGCClassifier):
        raise ValueError(
            f"{path} holds a {type(model).__name__}, not a classifier; "
            "make one with `dsgc-fast classify --save`"
        )
    return model
