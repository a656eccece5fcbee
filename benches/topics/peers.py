"""BERTopic with its defaults, and k-means, on the vectors of the product's encoder."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from dsgc_fast.encoders.choice import Machine, choose
from dsgc_fast.progress import Progress

from ..data import CACHE, load_graph


def encoded(texts: Sequence[str]) -> np.ndarray:
    return choose("auto", texts, Machine(None, 2, True)).vectors(texts, Progress(False))


def k_means(name: str, seed: int) -> np.ndarray:
    texts, labels, _ = load_graph(name)
    return KMeans(labels.max() + 1, n_init=3, random_state=seed).fit_predict(encoded(texts))


def bertopic(name: str, seed: int) -> np.ndarray:
    """Its noise, -1, counts as one more cluster. The result is kept, since it is slow."""
    path = CACHE / f"bertopic-{name}-{seed}.npy"
    if not path.exists():
        from bertopic import BERTopic

        texts, model = load_graph(name).texts, BERTopic()
        model.umap_model.set_params(random_state=seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, model.fit_transform(texts, encoded(texts))[0])
    return np.load(path)
