"""What is timed. Both kinds of case run in the folder of their ``Inputs``."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import dsgc_fast as dsgc
from dsgc_fast.labelling.answers import AnswerLog
from dsgc_fast.labelling.loop import Loop
from dsgc_fast.pipeline import ClassifierOptions

from .inputs import N_ANSWERS, Inputs

COMMANDS = {
    "classify": "classify nodes.csv",
    "classify --edges": "classify nodes.csv --edges edges.csv",
    "classify --save": "classify nodes.csv --save out.dsgc",
    "classify --suspects": "classify nodes.csv --suspects out.csv",
    "classify -o .xlsx": "classify nodes.csv --keep-columns -o out.xlsx",
    "classify --head network": "classify nodes.csv --edges edges.csv --head network",
    "classify --teacher": (
        "classify nodes.csv --teacher teacher.py:ask --budget 200 --answers out.jsonl"
    ),
    "predict": "predict model.dsgc nodes.csv",
    "predict (topics)": "predict topics.dsgc nodes.csv",
    "filter": "filter nodes.csv --like examples.txt --share 0.1 -o out/",
    "audit": "audit model.dsgc nodes.csv",
    "audit --answers": "audit model.dsgc nodes.csv --answers answers.csv",
    "explain": "explain model.dsgc 0",
    "suggest": "suggest nodes.csv",
    "evaluate": "evaluate nodes.csv --splits 3",
    "report": "report nodes.csv -o out.html",
    "report --paper-panels": "report nodes.csv --paper-panels -o out.html",
    "cluster": "cluster nodes.csv",
    "cluster --page": "cluster nodes.csv --page out.html",
    "embed": "embed nodes.csv -o out.npy",
    "ppmi": "ppmi corpus.txt --top-k 20",
}

Call = Callable[[], object]
Case = Callable[[], Call]
"""Does the preparation, which is not timed, and returns the call."""


def calls(inputs: Inputs) -> dict[str, Case]:
    (texts, classes, A), y, vectors = inputs.graph, inputs.y, inputs.vectors

    def plain(function: Callable[..., object], *arguments: object, **options: object) -> Case:
        return lambda: partial(function, *arguments, **options)

    def on(prepare: Callable[[], object], function: Callable[..., object]) -> Case:
        return lambda: partial(function, prepare())

    def model() -> dsgc.DSGCClassifier:
        return dsgc.DSGCClassifier().fit(texts, y)

    def audited() -> tuple[dsgc.DSGCClassifier, np.ndarray]:
        return (fitted := model()), fitted.audit_sample(N_ANSWERS)

    def writing() -> Call:
        documents = dsgc.read_documents("nodes.csv", keep_columns=True)
        return partial(dsgc.load("model.dsgc").predictions().write, "out.csv", documents)

    def loop() -> Loop:
        """``label`` waits for a person, so its refit after an answer is timed."""
        (
            started := Loop(dsgc.read_documents("nodes.csv"), ClassifierOptions(), AnswerLog())
        ).refit()
        return started

    def topics() -> dsgc.DSGCClustering:
        return dsgc.load("topics.dsgc")

    def filtered() -> object:
        X = (features := dsgc.TextFeatures()).fit_transform(texts)
        F = dsgc.ppmi_graph(texts, vocabulary=features.vocabulary_).filter()
        return dsgc.convolve(X, node_filter=dsgc.filters.random_walk(A), attribute_filter=F)

    sets = [None if code is None else [code, code // 2] for code in y.tolist()]
    classifier, diagnostics = dsgc.DSGCClassifier, dsgc.diagnostics
    filtering = {"like": "examples.txt", "share": 0.1, "output": "out/"}
    return {
        "read_documents()": plain(dsgc.read_documents, "nodes.csv", edges="edges.csv"),
        "iter_documents()": plain(lambda: sum(map(len, dsgc.iter_documents("nodes.csv")))),
        "link_by()": plain(dsgc.link_by, classes),
        "link_ids()": plain(
            dsgc.link_ids,
            pd.DataFrame(np.transpose(A.nonzero()), columns=["source", "target"]),
            range(len(y)),
        ),
        "fit()": plain(model),
        "fit(adjacency)": plain(classifier().fit, texts, y, A),
        "fit(matrix)": plain(classifier().fit, vectors, y),
        "fit(multilabel)": plain(classifier(multilabel=True).fit, texts, sets),
        "predict_proba()": on(model, lambda m: m.predict_proba(texts)),
        "predictions()": on(model, lambda m: m.predictions(texts)),
        "Predictions.write()": writing,
        "explain()": on(model, lambda m: m.explain(0)),
        "top_words()": on(model, classifier.top_words),
        "suspect_labels()": on(model, classifier.suspect_labels),
        "audit()": on(audited, lambda pair: pair[0].audit(pair[1], classes[pair[1]])),
        "save()": on(model, lambda m: m.save("out.dsgc")),
        "load()": plain(dsgc.load, "model.dsgc"),
        "suggest()": on(model, classifier.suggest),
        "Loop.refit()": on(loop, Loop.refit),
        "evaluate()": plain(dsgc.evaluate, texts, y, n_splits=3),
        "predict_corpus()": plain(dsgc.predict_corpus, "model.dsgc", "nodes.csv", output="out.csv"),
        "filter_corpus()": plain(dsgc.filter_corpus, "nodes.csv", **filtering),
        "DSGCClustering.fit()": plain(dsgc.DSGCClustering(inputs.size.classes).fit, texts),
        "DSGCClustering.predict()": on(topics, lambda m: m.predict(texts)),
        "DSGCEmbedding.fit()": plain(dsgc.DSGCEmbedding().fit, texts),
        "Report()": on(model, lambda m: dsgc.report.Report(m, texts).to_html()),
        "TextFeatures.fit_transform()": plain(dsgc.TextFeatures().fit_transform, texts),
        "ppmi_graph()": plain(dsgc.ppmi_graph, texts),
        "cooccurrence()": plain(dsgc.cooccurrence, texts),
        "find_phrases()": plain(dsgc.find_phrases, texts),
        "text_gcn_graph()": plain(dsgc.text_gcn_graph, texts),
        "knn_graph()": plain(dsgc.knn_graph, vectors),
        "knn_search()": plain(dsgc.knn_search, vectors, queries=vectors[::5]),
        "spmm()": plain(dsgc.spmm, A, vectors),
        "convolve()": on(filtered, lambda Z: Z.T @ vectors),
        "class_variance()": on(filtered, lambda Z: diagnostics.class_variance(Z, y)),
        "oversmoothing_curve()": plain(diagnostics.oversmoothing_curve, vectors, A, y),
    }
