"""Corpora of any size, a block at a time: on threads, on Dask, or in the jobs of an array."""

from .folder import is_folder
from .parts import Mapped
from .runner import Runner
from .scoring import Scorer
from .source import Corpus
from .targets import check_targets

__all__ = ["Corpus", "Mapped", "Runner", "Scorer", "check_targets", "is_folder"]
