"""What the three estimators share: between their attributes and the values that fits take."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from .errors import InputError, InputTypeError
from .features.options import FeatureOptions
from .features.space import FeatureSpace
from .text.features import TextFeatures

Options = TypeVar("Options", bound=FeatureOptions)


def get_options(estimator: Any, kind: type[Options]) -> Options:
    """The estimator's parameters as a ``kind``, whose fields have the same names."""
    if not isinstance(features := estimator.features, TextFeatures | None):
        raise InputTypeError(
            f"features must be a dsgc_fast.TextFeatures or None; got {features!r}. "
            "To use another vectoriser, pass its matrix as X"
        )
    given = {field.name: getattr(estimator, field.name) for field in fields(kind)}
    given["features"] = None if features is None else features.settings
    return kind(**given)


def get_parameters(options: FeatureOptions) -> dict[str, Any]:
    """The reverse: the arguments of an estimator with these ``options``."""
    features = options.features and TextFeatures(**vars(options.features))
    return vars(options) | {"features": features}


def set_input_attributes(estimator: Any, space: FeatureSpace) -> None:
    """Set ``features_`` and, after a matrix, ``n_features_in_`` and ``feature_names_in_``."""
    for stale in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(stale, None)
    if space.texts is not None:
        machine = {"n_threads": estimator.n_threads, "progress": estimator.progress}
        estimator.features_ = TextFeatures.from_fitted(space.texts.tfidf, **machine)
        return
    estimator.features_, estimator.n_features_in_ = None, space.n_columns
    if space.headings is not None:
        estimator.feature_names_in_ = np.array(space.headings, object)


def check_no_new_documents(**arguments: object) -> None:
    """Refuse the arguments that mean nothing without ``X``."""
    if given := [name for name, value in arguments.items() if value is not None]:
        raise InputError(f"{' and '.join(given)} would describe new documents; pass those as X")
