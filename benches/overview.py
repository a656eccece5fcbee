"""Draw the README's picture: what G and F each add on 20 Newsgroups.

    python -m benches.overview

Each map is t-SNE on the same random messages, coloured by their true newsgroup. Each accuracy is
the paper's method at five labels a class, over the ten standard splits.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import dsgc_fast as dsgc
from dsgc_fast.report.maps import COLOURS
from dsgc_fast.report.tsne import tsne_map

from .data import load_graph

OUTPUT = Path(__file__).parents[1] / "docs" / "images" / "overview.png"
MESSAGES = 3000
TITLES = {
    "X": "X: the words alone",
    "GX": "GX: + linked documents",
    "XF": "XF: + related words",
    "GXF": "GXF: + both",
}


def main() -> None:
    texts, labels, adjacency = load_graph("20ng")
    paper = dsgc.DSGCClassifier(node_filter=2, attribute_filter="ppmi", head="mlp")
    scores = dsgc.evaluate(
        texts, labels, adjacency=adjacency, labels_per_class=5, estimator=paper
    ).scores
    features = dsgc.TextFeatures.paper()
    X = features.fit_transform(texts)
    F = dsgc.ppmi_graph(texts, vocabulary=features.vocabulary_).filter()
    G = dsgc.filters.random_walk(adjacency)
    rows = np.random.default_rng(0).permutation(len(texts))[:MESSAGES]

    figure = Figure((12, 3.75), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(1, 4), TITLES.items(), strict=True):
        Z = dsgc.convolve(
            X, node_filter=G if "G" in name else None, attribute_filter=F if "F" in name else None
        )
        axes.scatter(*tsne_map(Z[rows], 0).T, c=np.array(COLOURS)[labels[rows]], s=5, lw=0)
        axes.set_title(f"{title}\n{scores[name].accuracy.mean():.0%} right", fontsize=14)
        axes.set_axis_off()
    figure.supxlabel(
        "20 Newsgroups from five labels a class, with the paper's method. "
        f"t-SNE of {MESSAGES:,} messages, coloured by their true newsgroup.",
        fontsize=11,
        color="#566170",
    )
    OUTPUT.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(OUTPUT, dpi=140)
    Image.open(OUTPUT).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(OUTPUT)


if __name__ == "__main__":
    main()
