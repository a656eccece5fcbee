"""The measurements behind the paper's panels, which compare X, GX, XF and GXF without the model."""

from dataclasses import dataclass, field

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_limits

from .. import diagnostics
from ..features.collection import Collection
from ..features.links import LinkEvidence, weigh_links
from ..features.options import FeatureOptions
from ..features.run import Run
from ..features.walk import PAPER_WALK, node_filter
from ..linalg.rows import unit_rows
from ..progress import Progress
from ..review.evaluation import paper_variants
from .tsne import tsne_map

MAX_TRIAL_LABELS, PENALTY = 1_000, 0.1
# Variances are exact up to twice this many labels, and past that come from so many probes.
N_PROBES = 256
# Fewer links between labelled documents than this say too little to print.
ENOUGH_LINKS = 20


@dataclass
class Panels:
    """Each dict has an entry for each of the paper's variants."""

    on_given: bool = False
    """Whether the variances rest on the given labels, and not on the model's results."""
    variances: dict[str, diagnostics.ClassVariance] = field(default_factory=dict)
    hits: dict[str, np.ndarray] = field(default_factory=dict)
    maps: dict[str, np.ndarray] = field(default_factory=dict)
    curve: diagnostics.SmoothingCurve | None = None
    link_evidence: list[str] = field(default_factory=list)


def measure_panels(
    collection: Collection,
    given: np.ndarray,
    found: np.ndarray,
    options: FeatureOptions,
    map_rows: np.ndarray,
    rng: np.random.Generator,
    seed: int,
) -> Panels:
    """``given`` is each document's given class, or -1, and ``found`` its group in the model."""
    n_threads, graph = options.n_threads, collection.graph
    run = Run(n_threads=n_threads)
    variants = paper_variants(collection, options.walk() or PAPER_WALK)
    operators = {
        name: run.convolve(variant.X, node_filter(walk, variant.graph), variant.F)
        for name, (variant, walk) in variants.items()
    }
    # Predictions flatter the filters that made them, so they serve only where labels cannot.
    panels = Panels(on_given=_measurable(given))
    y = given if panels.on_given else found if _measurable(found) else None
    if (evidence := weigh_links(collection, run.seeded(seed))) is not None:
        panels.link_evidence = _describe_links(collection, given, evidence)
    if graph.nnz:
        panels.curve = diagnostics.oversmoothing_curve(
            operators.get("XF", operators["X"]),
            graph,
            y,
            n_probes=N_PROBES,
            unbiased=True,
            random_state=seed,
            n_threads=n_threads,
            progress=options.progress,
        )
    # One row of each text, so that a copy cannot vouch for its twin.
    labelled = np.flatnonzero(given >= 0)
    labelled = labelled[np.sort(np.unique(collection.first[labelled], return_index=True)[1])]
    tried = rng.permutation(labelled)[:MAX_TRIAL_LABELS]
    with Progress(options.progress) as bar, threadpool_limits(n_threads):
        for done, (name, Z) in enumerate(operators.items()):
            bar("Mapping", done, len(operators))
            if y is not None:
                probes = N_PROBES if (y >= 0).sum() > 2 * N_PROBES else None
                panels.variances[name] = diagnostics.class_variance(
                    Z, y, n_probes=probes, n_threads=n_threads, unbiased=True, random_state=seed
                )
            if _measurable(given[tried]):
                panels.hits[name] = held_out_hits(Z[tried], given[tried])
            if len(map_rows):
                panels.maps[name] = tsne_map(Z[map_rows], seed)
    return panels


def held_out_hits(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether ridge regression on all the other rows gets each row's class right.

    A row that is alone in its class cannot be right, and is left out. The variance ratio is no
    substitute for this: links across classes can lower the ratio and the accuracy together.
    """
    rows = unit_rows(rows)
    inverse = linalg.inv(rows @ rows.T + PENALTY * np.eye(len(rows)))
    wanted = codes[:, None] == np.arange(codes.max() + 1)
    scores = wanted - inverse @ wanted / inverse.diagonal()[:, None]
    # A tie, as for a row that resembles no other, is a miss.
    hits = scores[wanted] > np.where(wanted, -np.inf, scores).max(1) + 1e-9
    return hits[np.bincount(codes)[codes] > 1]


def _describe_links(collection: Collection, given: np.ndarray, evidence: LinkEvidence) -> list[str]:
    """What can be said of the links without the model's predictions."""
    sizes = np.bincount(diagnostics.connected_components(collection.graph))
    found = [
        f"Connected groups of two or more documents: {np.count_nonzero(sizes > 1):,}, the largest "
        f"with {sizes[0]:,}. Documents with no link: {np.count_nonzero(sizes == 1):,}.",
        f"{evidence}.",
    ]
    if (same := diagnostics.same_class_edges(collection.graph, given)).n_edges >= ENOUGH_LINKS:
        found.append(
            f"Of the {same.n_edges:,} links between labelled documents, {same.share:.0%} stay "
            f"inside a class; chance would give {same.chance:.0%}."
        )
    return found


def _measurable(codes: np.ndarray) -> bool:
    """Whether there are two classes, and one of them has two members."""
    sizes = np.bincount(codes[codes >= 0])
    return bool(np.count_nonzero(sizes) > 1 and sizes.max() > 1)
