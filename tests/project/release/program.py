"""A program written against 0.1.0, on which it passes. Never edit it to suit a later version."""

import csv
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import dsgc_fast as dsgc
from dsgc_fast.cli import main

WORDS = {
    "billing": ["invoice", "refund", "charge", "payment", "receipt", "discount"],
    "login": ["password", "locked", "reset", "token", "signin", "username"],
}
rng = np.random.default_rng(0)
truth = list(WORDS) * 20
texts = [" ".join(rng.choice(WORDS[label], 5)) for label in truth]
y = truth[:8] + [None] * 32
ids, threads = [f"t{row}" for row in range(40)], [row % 8 for row in range(40)]
edges = np.array([np.arange(38), np.arange(2, 40)])
A = sparse.csr_array((np.ones(38), edges), shape=(40, 40))

for adjacency in A, edges, (edges, np.ones(38)), pd.DataFrame(edges), nx.Graph(edges.T.tolist()):
    model = dsgc.DSGCClassifier().fit(texts, y, adjacency)
    assert model.transduction_.tolist() == truth
assert model.classes_.tolist() == list(WORDS)
assert model.label_distributions_.shape == (40, 2)
assert model.labelled_.sum() == 8
assert model.ids_ is None
assert model.score(["refund", "password"], ["billing", "billing"]) == 0.5
assert model.explain(9, 3).label == "login"
assert model.top_words(1)["login"][0] in WORDS["login"]
assert model.suggest(2).min() >= 8

model = clone(model).fit(texts, y, adjacency=dsgc.link_by(threads))
model.save("model.dsgc", ids=ids, groups={"thread": threads})
for again in dsgc.load("model.dsgc"), pickle.loads(pickle.dumps(model)):
    assert again.predict([""], links=dsgc.link_by([1], fitted=[threads])).tolist() == ["login"]
assert list(dsgc.load("model.dsgc").ids_) == ids
assert dsgc.load("model.dsgc").explain(9).label == "login"

paper = dsgc.DSGCClassifier(node_filter=2, attribute_filter="ppmi", head="mlp")
assert paper.fit(texts, y, adjacency=A).transduction_.tolist() == truth
clusters = dsgc.DSGCClustering(2).fit_predict(texts, adjacency=A)
assert len(set(zip(clusters, truth, strict=True))) == len(set(clusters)) == 2
assert make_pipeline(dsgc.DSGCEmbedding(4)).fit_transform(texts).shape == (40, 4)
assert len(set(dsgc.suggest(texts, n=4))) == 4
assert dsgc.evaluate(texts, truth, labels_per_class=4, n_splits=1).scores["XF"].accuracy[0] == 1

features = dsgc.TextFeatures()
X = features.fit_transform(texts)
graph = dsgc.ppmi_graph(texts, vocabulary=features.vocabulary_)
G, F = dsgc.filters.random_walk(A + A.T, order=2), graph.filter()
Z = dsgc.convolve(X, node_filter=G, attribute_filter=F).toarray()
np.testing.assert_allclose(Z, G.toarray() @ dsgc.spmm(X, F.toarray()), atol=1e-6)
assert graph.neighbors("refund", 1)[0][0] in WORDS["billing"]
assert dsgc.cooccurrence(["a a b"]).counts[0, 1] == 1.5
assert (dsgc.knn_search(Z, 3)[0] % 2 == np.arange(40)[:, None] % 2).all()


def command(line):
    """The rows of out.csv."""
    try:
        main([*line.split(), "-q", "-o", "out.csv"])
    except SystemExit as end:
        status = end.code
    assert status == 0
    with open("out.csv", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


pd.DataFrame({"id": ids, "text": texts, "label": y, "thread": threads}).to_csv(
    "nodes.csv", index=False
)
Path("corpus.txt").write_text("\n".join(texts))
for line in "classify nodes.csv --link-by thread --save m.dsgc", "predict m.dsgc nodes.csv":
    rows = command(line)
    assert list(rows[0])[:4] == ["id", "label", "confidence", "source"]
    assert [(row["id"], row["label"]) for row in rows] == list(zip(ids, truth, strict=True))
assert {row["cluster"] for row in command("cluster nodes.csv -k 2")} == {"0", "1"}
assert list(command("embed nodes.csv -d 2")[0]) == ["id", "z0", "z1"]
assert len(command("suggest nodes.csv -n 3")) == 3
assert list(command("ppmi corpus.txt")[0]) == ["source", "target", "weight"]
