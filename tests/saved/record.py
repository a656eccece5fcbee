"""Saves small models, and their answers, as the fixtures of the installed format version.

    python -m tests.saved.record FOLDER

Any release can run it: one that lacks an option leaves out the models that need it.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import sparse

import dsgc_fast as dsgc
from tests.thesaurus import Thesaurus

WORDS = [
    "bill",
    "card",
    "refund",
    "fee",
    "login",
    "reset",
    "locked",
    "code",
    "parcel",
    "late",
    "lost",
    "box",
    "the",
    "not",
    "C++",
    "5G",
]
FOOTER = " sent from the help desk of a shop, which never asks for your password by mail"
N = 60
SENDERS = {"sender": [f"user{row % 7}@example.org" for row in range(N)]}
SAVED_WITH = {
    "senders": {"groups": SENDERS},
    "no-documents": {"documents": False},
    "clustering-no-documents": {"documents": False},
}


def texts(n, seed):
    rng = np.random.default_rng(seed)
    own = np.arange(n)[:, None] % 3 * 4 + rng.integers(4, size=(n, 5))
    words = np.where(rng.random((n, 5)) < 0.5, own, rng.integers(len(WORDS), size=(n, 5)))
    return [
        " ".join(WORDS[w] for w in row) + FOOTER * (at % 4 == 0) for at, row in enumerate(words)
    ]


def numbers(n, seed):
    return np.random.default_rng(seed).normal(size=(n, 3)) + 2 * np.eye(3)[np.arange(n) % 3]


def answers(model):
    """What a model says of new documents, without links and with them."""
    on_texts = model.features_ is not None
    new = [*texts(4, 1), "Reﬁnd, 退款 C++", texts(N, 0)[1], ""] if on_texts else numbers(7, 1)
    answer = getattr(model, "predict_proba", None) or getattr(model, "predict", None)
    answer = answer or model.transform
    links = sparse.eye_array(7, len(getattr(model, "labelled_", range(N))), k=2, format="csr")
    if groups := getattr(model, "groups_", None):
        links = dsgc.link_by(SENDERS["sender"][:7], fitted=[groups["sender"]])
    elif not any(hasattr(model, name) for name in ("labelled_", "labels_", "singular_values_")):
        return [answer(new).tolist()]  # It was saved without its documents.
    return [answer(new).tolist(), answer(new, links=links).tolist()]


def fitted():
    def labels(n, known):
        return np.where(np.arange(n) < known, np.arange(n) % 3, -1)

    rows, A = texts(N, 0), sparse.eye_array(N, k=3) + sparse.eye_array(N, k=25)
    small = dsgc.TextFeatures.paper(max_features=12, keep_digits=True)
    weighted = dsgc.DSGCClassifier(features=small, class_weight={0: 3}, attribute_filter=None)
    models = {
        "few-labels": dsgc.DSGCClassifier().fit(rows, labels(N, 9), A),
        "many-labels": dsgc.DSGCClassifier().fit(rows, labels(N, 54), A),
        "options": weighted.fit(rows, labels(N, 9)),
        "numbers": dsgc.DSGCClassifier().fit(numbers(4 * N, 0), labels(4 * N, 60)),
        "perceptron": dsgc.DSGCClassifier(head="mlp", features=small).fit(rows, labels(N, 9), A),
        "clustering": dsgc.DSGCClustering(3).fit(rows, adjacency=A),
        "embedding": dsgc.DSGCEmbedding(3, node_filter=2).fit(rows, adjacency=A),
    }
    with_rare = [f"{text} only{row}" for row, text in enumerate(rows)]
    models["senders"] = dsgc.DSGCClassifier().fit(rows, labels(N, 9), A)
    models["no-documents"] = dsgc.DSGCClassifier().fit(with_rare, labels(N, 54))
    models["clustering-no-documents"] = dsgc.DSGCClustering(3).fit(with_rare)
    if "encoder" in weighted.get_params():
        options, classes = {"encoder": Thesaurus(), "distil": 30}, dict(enumerate(WORDS[:12:4]))
        named = dsgc.DSGCClassifier(classes=classes, **options)
        models["distilled"] = named.fit(texts(4 * N, 0), labels(4 * N, 2))
        models["distilled-clustering"] = dsgc.DSGCClustering(3, **options).fit(rows, adjacency=A)
    if "multilabel" in weighted.get_params():
        lists = [[n % 3, 2][: 1 + n % 2] if n < 30 else None for n in range(N)]
        models["several-labels"] = several = dsgc.DSGCClassifier(multilabel=True).fit(
            rows, lists, A
        )
        several.audit(range(30, N), several.transduction_[30:], precision=0.8)
    if "namer" in dsgc.DSGCClustering().get_params():
        models["topics"] = dsgc.DSGCClustering("auto").fit([*texts(N - 12, 0), *texts(1, 1) * 12])
    if hasattr(weighted, "to_torch"):
        models["network"] = dsgc.DSGCClassifier(head="network").fit(numbers(N, 0), labels(N, 45), A)
    return models


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    models = fitted()
    for name, model in models.items():
        model.save(folder / f"{name}.dsgc", **SAVED_WITH.get(name, {}))
    # A model without its documents has lost their rare words, so the file's answers are recorded.
    models |= {name: dsgc.load(folder / f"{name}.dsgc") for name in SAVED_WITH.keys() & models}
    (folder / "answers.json").write_text(json.dumps({n: answers(m) for n, m in models.items()}))
