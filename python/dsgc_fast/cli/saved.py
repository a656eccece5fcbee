"""Opening the model that a command names."""

from typing import Any

from ..classifier import DSGCClassifier
from ..clustering import DSGCClustering
from ..errors import InputError
from ..io.streams import format_suffix
from ..loading import load
from ..tables.output import OUTPUT_SUFFIXES


def load_classifier(path: str, *, or_clustering: bool = False) -> Any:
    """The classifier in a saved file, and no other kind of object unless that is asked for."""
    try:
        model = load(path)
    except ValueError as error:
        if format_suffix(path) not in OUTPUT_SUFFIXES:
            raise
        raise InputError(
            f"{path} is not a model; give the file from `dsgc-fast classify --save` first"
        ) from error
    kinds = (DSGCClassifier, DSGCClustering) if or_clustering else DSGCClassifier
    if not isinstance(model, kinds):
        raise InputError(
            f"{path} holds a {type(model).__name__}, not a classifier; "
            "make one with `dsgc-fast classify --save`"
        )
    return model
