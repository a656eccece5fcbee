"""Moved to ``documents``."""

from .documents import edges_of as edges_of
from .documents import is_data as is_data
from .documents import labels_of as labels_of
