"""The classifier's path, as plain functions: ``Documents`` to a ``Model``, and to ``Predictions``.

``DSGCClassifier``, the command and Dask all call these. Nothing here imports scikit-learn.
"""

from dataclasses import replace

import numpy as np

from .classify.export import split_network, torch_features
from .classify.model import ClassifierOptions, Model
from .classify.novelty import Distances, Landmarks
from .classify.training import Trainer
from .errors import InputError
from .features.memory import Targets
from .features.options import cpu_if_card_fills
from .features.run import Run
from .paper.perceptron import PaperTrainer
from .review.evaluation import Evaluation, compare_methods, plan_splits
from .review.guarantee import with_decisions
from .review.picking import pick_next, pick_uncertain
from .review.survey import survey
from .tables.documents import Documents, Graph, Origin
from .tables.predictions import Predictions
from .validation.label_sets import Labelling
from .validation.labels import class_weights
from .validation.options import check_choice, check_int

_TRAINERS = {"auto": Trainer, "network": Trainer, "mlp": PaperTrainer}


@cpu_if_card_fills
def fit_classifier(
    documents: Documents,
    options: ClassifierOptions,
    *,
    novelty: bool = False,
    saves_documents: bool = False,
) -> Model:
    """Learn from the labels, the classes' names and the links that ``documents`` carry.

    ``novelty`` works that out now, which is quicker than later, since the views are at hand.
    ``saves_documents`` makes the limit on memory cover a save with the documents too.
    """
    documents, labels, weights = _labelled(documents, options)
    with options.run() as run:
        trainer = make_trainer(documents, options, run, labels, saves_documents=saves_documents)
        model = replace(trainer.train(labels, weights), ids=documents.ids, origin=documents.origin)
        if novelty:
            survey(model, trainer.views)
    return model


def predict(
    model: Model, documents: Documents | None = None, links: Graph = None, *, novelty: bool = True
) -> Predictions:
    """For new ``documents``, whose ``links`` go to the fitted ones; or else for the fitted ones.

    Without ``novelty`` there is no audit's decision either, since that rests on it.
    """
    if documents is None:
        if links is not None:
            raise InputError("links would describe new documents; pass those too")
        found = model.require_fitted("a prediction with no X").predictions
        if novelty and (surveyed := survey(model)):
            found = replace(found, novelty=surveyed.scores)
    elif not len(documents):
        found = _no_predictions(model, novelty=novelty)
    else:
        surveyed = survey(model) if novelty else None
        landmarks = (None, None) if surveyed is None else surveyed.landmarks
        found, distances = _from_table(model, documents, links, landmarks) or _from_views(
            model, documents, links, landmarks
        )
        if surveyed is not None:
            found = replace(found, novelty=surveyed.score(distances, found))
    if novelty and model.guarantee is not None:
        found = with_decisions(model.guarantee, found)
    named = model if documents is None else documents
    return replace(found, ids=named.ids, index=named.origin.index)


def network_features(
    model: Model, documents: Documents | None = None, links: Graph = None
) -> np.ndarray:
    """What the module of ``torch_module`` takes, for the documents that ``predict`` would."""
    split_network(model)  # Refuses any other head before the work starts.
    if documents is None:
        fitted = model.require_fitted("torch_features with no X")
        return torch_features(model, model.views(fitted.collection), fitted.codes, 0)
    views, codes = model.new_views(documents, links)
    return torch_features(model, views, codes, len(codes))


def for_new_documents(model: Model, *, as_fitted: bool = False) -> Model:
    """A copy to send to workers, with only what predictions without links need.

    ``as_fitted`` is for the rest of a collection whose sample ``model`` has just been fitted on:
    their novelty is then measured as that of the fitted documents is.
    """
    found = survey(model)
    return replace(
        model,
        options=replace(model.options, node_filter="auto", attribute_filter="auto", progress=False),
        fitted=model.fitted if model.neighbours else None,
        ids=None,
        origin=Origin(text_columns=model.origin.text_columns),
        stored_survey=found and replace(found, scores=None, missing=(), as_fitted=as_fitted),
    )


def can_fit(documents: Documents) -> bool:
    """Whether they have the names of classes, or labels of two."""
    labels = documents.labels
    has_two = labels is not None and len(labels.classes) > 1 and bool(documents.labelled.any())
    return has_two or documents.classes is not None


@cpu_if_card_fills
def suggest(
    documents: Documents, options: ClassifierOptions, n: int
) -> tuple[np.ndarray, Model | None]:
    """The ``n`` rows to label next, and the model that chose them if there is enough to fit on."""
    check_int("n", n)
    documents = options.read(documents, min_classes=0)
    if can_fit(documents):
        model = fit_classifier(documents, options)
        return pick_next(model, n), model
    with options.run() as run:
        trainer = make_trainer(documents, options, run, None)
        labelled, first = documents.labelled, trainer.collection.first
        return pick_uncertain(trainer.embed, None, labelled, first, n, options.random_state), None


@cpu_if_card_fills
def evaluate(
    documents: Documents,
    options: ClassifierOptions,
    *,
    labels_per_class: int | str | None = "auto",
    n_splits: int = 10,
) -> Evaluation:
    """Hide labels and predict them. :func:`dsgc_fast.evaluate` describes the arguments."""
    documents, labels, weights = _labelled(documents, options)
    splits, shown = plan_splits(labels, labels_per_class, n_splits), labels
    if splits is not None:
        # A distilled encoder reads the labelled texts, so here it must not know which they are.
        documents = replace(documents, labels=labels._replace(codes=np.full(len(documents), -1)))
        shown = labels._replace(codes=splits.shown[0])
    with options.run() as run:
        trainer = make_trainer(documents, options, run, shown)
        return compare_methods(trainer, labels, weights, splits, n_splits)


def _labelled(
    documents: Documents, options: ClassifierOptions
) -> tuple[Documents, Labelling, np.ndarray | None]:
    """With their labels and the classes' weights. Refuses too little to fit on."""
    documents = options.read(documents)
    labels = documents.labels
    assert labels is not None
    return documents, labels, class_weights(options.class_weight, labels.classes)


def make_trainer(
    documents: Documents,
    options: ClassifierOptions,
    run: Run,
    labels: Labelling | None,
    *,
    saves_documents: bool = False,
) -> Trainer:
    """The trainer of ``options.head``, with its features fitted. It will be given ``labels``."""
    kind = _TRAINERS[check_choice("head", options.head, tuple(_TRAINERS))]
    counts = (0, 0) if labels is None else (len(labels.classes), int(np.sum(labels.codes >= 0)))
    targets = Targets(*counts, named=documents.classes is not None)
    return kind.from_documents(documents, options, run, targets, saved=saves_documents)


def _from_table(
    model: Model, documents: Documents, links: Graph, landmarks: Landmarks
) -> tuple[Predictions, Distances] | None:
    """For texts without links, in one pass; ``None`` for anything else."""
    has_links = links is not None or documents.links is not None
    has_links |= documents.adjacency is not None and documents.adjacency.nnz > 0
    if has_links or documents.texts is None or documents.matrix is not None:
        return None
    folded = model.folded
    if not (found := folded and folded.score(documents.texts, model.options.threads(), *landmarks)):
        return None
    return model.conclude(found.logits, found.known, found.fingerprints), found.distances


def _from_views(
    model: Model, documents: Documents, links: Graph, landmarks: Landmarks
) -> tuple[Predictions, Distances]:
    views, codes = model.new_views(documents, links)
    found = model.predict(views, codes).take(slice(len(codes), None))
    rows = np.arange(len(codes), len(views.collection))
    return found, Distances.from_views(views, rows, *landmarks)


def _no_predictions(model: Model, *, novelty: bool) -> Predictions:
    table, no_rows = np.zeros((0, len(model.classes))), np.zeros(0, bool)
    return Predictions(
        model.classes,
        table,
        confidence=np.zeros(0),
        uninformed=no_rows,
        linked=no_rows,
        given=no_rows,
        chosen=table > 0 if model.multilabel else None,
        copies=None if model.labelled_texts is None else no_rows,
        novelty=np.zeros(0) if novelty and survey(model) else None,
    )
