"""Label and group linked documents from a few labels, with 2-D graph convolution Z = G X F."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _runtime

if TYPE_CHECKING:
    from . import diagnostics as diagnostics
    from . import distributed as distributed
    from . import filters as filters
    from . import nn as nn
    from . import report as report
    from .convolution import convolve as convolve
    from .estimators.classifier import DSGCClassifier as DSGCClassifier
    from .estimators.clustering import DSGCClustering as DSGCClustering
    from .estimators.embedding import DSGCEmbedding as DSGCEmbedding
    from .estimators.neighbors import KNNTransformer as KNNTransformer
    from .estimators.suggestion import suggest as suggest
    from .evaluation import evaluate as evaluate
    from .filters import Filter as Filter
    from .graphs.counts import CooccurrenceCounts as CooccurrenceCounts
    from .graphs.embedding import embedding_graph as embedding_graph
    from .graphs.groups import link_by as link_by
    from .graphs.knn import knn_graph as knn_graph
    from .graphs.knn import knn_search as knn_search
    from .graphs.ppmi import cooccurrence as cooccurrence
    from .graphs.ppmi import ppmi_graph as ppmi_graph
    from .graphs.recall import knn_recall as knn_recall
    from .graphs.text_gcn import text_gcn_graph as text_gcn_graph
    from .graphs.word_graph import WordGraph as WordGraph
    from .loading import load as load
    from .sparse import spmm as spmm
    from .text.features import TextFeatures as TextFeatures
    from .text.phrases import find_phrases as find_phrases
    from .validation.documents import WithVectors as WithVectors

# Names load on first use, so that the kernels and `--help` import neither scikit-learn nor torch.
_SUBMODULES = ("convolution", "diagnostics", "distributed", "filters", "nn", "report")
_HOMES = {
    "CooccurrenceCounts": "graphs.counts",
    "DSGCClassifier": "estimators.classifier",
    "DSGCClustering": "estimators.clustering",
    "DSGCEmbedding": "estimators.embedding",
    "Filter": "filters",
    "KNNTransformer": "estimators.neighbors",
    "TextFeatures": "text.features",
    "WithVectors": "validation.documents",
    "WordGraph": "graphs.word_graph",
    "convolve": "convolution",
    "cooccurrence": "graphs.ppmi",
    "embedding_graph": "graphs.embedding",
    "evaluate": "evaluation",
    "find_phrases": "text.phrases",
    "knn_graph": "graphs.knn",
    "knn_recall": "graphs.recall",
    "knn_search": "graphs.knn",
    "link_by": "graphs.groups",
    "load": "loading",
    "ppmi_graph": "graphs.ppmi",
    "spmm": "sparse",
    "suggest": "estimators.suggestion",
    "text_gcn_graph": "graphs.text_gcn",
}

__version__ = "0.1.0"
__all__ = [*_HOMES, "filters"]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        globals()[name] = value = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_SUBMODULES})


_runtime.configure()
