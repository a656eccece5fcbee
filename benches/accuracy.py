"""The classifier's accuracy on the real graphs, as docs/classifier.md reports it.

python -m benches.accuracy TABLE [GRAPH ...]
"""

import argparse

import dsgc_fast as dsgc

from .data import GRAPHS, load_graph

PAPER_VOCABULARY = {"20ng": 11_697, "wiki": 18_316}


def paper_method(name: str) -> dsgc.DSGCClassifier:
    features = dsgc.TextFeatures(max_features=PAPER_VOCABULARY.get(name, 20_000))
    return dsgc.DSGCClassifier(
        node_filter=2, attribute_filter="ppmi", head="mlp", features=features
    )


def paper(name: str) -> dict[str, float]:
    """The paper's perceptron on X, GX, XF and GXF, at 20 and 5 labels a class."""
    texts, labels, adjacency = load_graph(name)
    row = {}
    for count in (20, 5):
        result = dsgc.evaluate(
            texts, labels, adjacency=adjacency, labels_per_class=count, estimator=paper_method(name)
        )
        row |= {f"{z}@{count}": scores.accuracy.mean() for z, scores in result.scores.items()}
    return row


TABLES = {table.__name__: table for table in (paper,)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    arguments = parser.parse_args()
    for name in arguments.graphs:
        cells = TABLES[arguments.table](name).items()
        print(
            f"{name:8}", *(f"{key} {100 * value:.1f}" for key, value in cells), sep="  ", flush=True
        )


if __name__ == "__main__":
    main()
