"""The paper's perceptron on 20ng with G and the embedding filter, as docs/knn.md reports it.

python -m benches.embedding_filter
"""

import numpy as np

import dsgc_fast as dsgc
from dsgc_fast.review.evaluation import protocol_splits

from .data import load_graph
from .paper_method import paper_method
from .vectors import GLOVE


def main() -> None:
    texts, labels, adjacency = load_graph("20ng")
    model = paper_method("20ng")
    features = model.features
    X = features.fit_transform(texts)
    F = dsgc.embedding_graph(GLOVE, features.vocabulary_).filter()
    model.set_params(features=None, attribute_filter=F)
    for count in (20, 5):
        accuracies = []
        for shown in protocol_splits(labels, count, 10):
            predicted = model.fit(X, shown, adjacency=adjacency).transduction_
            accuracies.append(100 * (predicted == labels)[shown < 0].mean())
        print(f"{count} labels: {np.mean(accuracies):.1f} ± {np.std(accuracies):.1f}", flush=True)


if __name__ == "__main__":
    main()
