"""Corpora of any size, a block at a time: on threads, on Dask, or in the jobs of an array."""

from .folder import OutputFolder, is_folder
from .mapping import Mapped, add_tallies, map_shards, scan
from .predicting import write_predictions
from .runner import Runner
from .scoring import Scorer, model_digest
from .source import Corpus
from .targets import check_targets

__all__ = [
    "Corpus",
    "Mapped",
    "OutputFolder",
    "Runner",
    "Scorer",
    "add_tallies",
    "check_targets",
    "is_folder",
    "map_shards",
    "model_digest",
    "scan",
    "write_predictions",
]
