"""Documents of no class: new ones, fitted ones, and whole files that have drifted."""

import numpy as np
from sklearn.metrics import roc_auc_score

import dsgc_fast as dsgc
from dsgc_fast.classify.novelty import HIGH, Survey
from dsgc_fast.encoders.choice import Machine, choose
from dsgc_fast.progress import Progress
from dsgc_fast.review.evaluation import protocol_splits
from dsgc_fast.review.survey import survey

from ..data import load_graph
from ..trials import SPLITS, Trials

OTHER_DOMAINS = ("stackoverflow", "mr")


def fitted_without(
    name: str, seed: int, encoder: str | None
) -> tuple[dsgc.DSGCClassifier, np.ndarray, np.ndarray, np.ndarray]:
    """A fit without a quarter of the classes and a fifth of the rows, at 10 labels a class.

    Returns it with its texts, that fifth, and whether each of those is of an unseen class.
    """
    texts, labels, _ = load_graph(name)
    texts, rng, k = np.array(texts, object), np.random.default_rng(seed), labels.max() + 1
    unseen = np.isin(labels, rng.permutation(k)[: max(k // 4, int(k > 2))])
    late = rng.random(len(labels)) < 0.2
    codes = np.unique(labels[fitted := ~unseen & ~late], return_inverse=True)[1]
    y = list(protocol_splits(codes, 10, seed + 1))[-1]
    model = dsgc.DSGCClassifier(encoder=encoder).fit(texts[fitted], y)
    return model, texts[fitted], texts[late], unseen[late]


def unseen_classes(name: str) -> dict[str, dict[str, float]]:
    """The AUROC for unseen classes, and for text from other domains.

    The peer is the mean distance to the five nearest fitted rows, in the encoder's space.
    """
    others = [text for other in OTHER_DOMAINS for text in load_graph(other).texts[:500]]
    encoder = choose("auto", others, Machine(None, 1, True), for_labels=True)
    areas: dict[str, list[list[float]]] = {"words": [], "encoder": [], "peer": []}
    for seed in range(SPLITS):
        scores = {}
        for method, option in {"words": None, "encoder": "auto"}.items():
            model, fitted, late, unseen = fitted_without(name, seed, option)
            scores[method] = model.novelty([*late, *others])
        new, old = (encoder.vectors(list(t), Progress(False)) for t in ([*late, *others], fitted))
        scores["peer"] = -np.partition(new @ old.T, -5, axis=1)[:, -5:].mean(axis=1)
        kinds = np.r_[unseen, np.full(len(others), 2)]
        for method, each in scores.items():
            pairs = (kinds != 2, kinds != 1)
            areas[method].append([roc_auc_score(kinds[rows], each[rows]) for rows in pairs])
    return {
        method: dict(zip(("classes", "domain"), 100 * np.mean(values, axis=0), strict=True))
        for method, values in areas.items()
    }


def missing_class(name: str, splits: int = 5) -> dict[str, dict[str, float]]:
    """On words, at 5 and 20 labels a class, with one class of at least the median size unlabelled:
    the AUROC of ``novelty_``, how often a reported group is mostly that class, and how often a
    group is reported when no class is missing."""
    trials = Trials(*load_graph(name)).changed(calibrate=False)
    labels, row = trials.labels, {}
    sizes = np.bincount(labels)

    def surveyed(shown: np.ndarray) -> Survey:
        trials.probabilities(shown)
        return survey(trials.model, trials.trainer.views)

    for count in (5, 20):
        rows = []
        for seed, shown in enumerate(trials.protocol(count, splits)):
            lost = labels == np.random.default_rng(seed).choice(
                np.flatnonzero(sizes >= np.median(sizes))
            )
            area = named = np.nan
            if len(sizes) > 2:
                found = surveyed(shown & ~lost)
                area = roc_auc_score(lost, found.scores)
                named = any(lost[group.rows].mean() > 0.5 for group in found.missing)
            rows.append([area, named, bool(surveyed(shown).missing)])
        names = "AUROC", "reported", "false alarms"
        row[str(count)] = dict(zip(names, 100 * np.mean(rows, axis=0), strict=True))
    return row


def drift(name: str, splits: int = 3) -> dict[str, float]:
    """On words, how often ``predict`` warns: of like documents, of a file in which a quarter of the
    classes are unseen, of one with those classes alone, and of one from another domain."""
    other, rows = load_graph("hwu64" if name == "mr" else "mr").texts[:500], []
    for seed in range(splits):
        model, _, late, unseen = fitted_without(name, seed, None)
        files = late[~unseen], late, late[unseen], other
        new = (model.predictions(list(texts)) for texts in files)
        novelty = survey(model.model_).novelty
        counts = [((p.novelty > HIGH).sum(), p.indicators.sum(axis=0)) for p in new]
        rows.append([bool(novelty.drift(*each)) for each in counts])
    names = "alike", "some unseen", "all unseen", "another domain"
    return dict(zip(names, 100 * np.mean(rows, axis=0), strict=True))
