"""What makes a class of this package an estimator of scikit-learn."""

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ..text.features import TextFeatures
from .base import GraphEstimator


class ScikitEstimator(BaseEstimator, GraphEstimator):
    """Its ``features_`` are a ``TextFeatures``."""

    _vectorizer_type = TextFeatures

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
