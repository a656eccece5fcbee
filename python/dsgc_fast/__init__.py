"""Label and group linked documents from a few labels, with 2-D graph convolution Z = G X F."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _runtime

if TYPE_CHECKING:
    from . import filters as filters
    from .convolution import convolve as convolve
    from .sparse import spmm as spmm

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
    "WordGraph": "graphs.word_graph",
    "convolve": "convolution",
    "cooccurrence": "graphs.ppmi",
    "embedding_graph": "graphs.embedding",
    "evaluate": "evaluation",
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
