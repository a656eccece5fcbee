"""``fit``, ``classify`` and ``predict``, for a collection that is larger than one machine."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

from .. import pipeline
from ..corpus import Corpus, Runner, Scorer
from ..corpus.sampling import SAMPLE_BYTES, SAMPLE_SIZE, draw_sample
from ..errors import InputTypeError
from ..features.options import generator
from ..io.stores import is_url
from ..loading import load_model
from ..tables.columns import TEXT
from ..tables.documents import Documents, as_documents
from ..tables.predictions import Predictions
from ..tables.source import Source
from ..validation.extras import require
from ..validation.frames import Frame, is_pandas
from ..validation.options import check_int
from .files import label_files
from .frames import Partitions
from .graph import current_client, shared, task
from .results import as_frame, dask_frames, no_rows, task_scorer

if TYPE_CHECKING:
    from ..classifier import DSGCClassifier

Names = str | Iterable[str]


def fit(
    model: "DSGCClassifier",
    documents: Any,
    *,
    text_column: Names | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    sample_size: int | None = None,
) -> "DSGCClassifier":
    """Fit ``model`` on every labelled row and a uniform sample of the others, and return it.

    The current Dask scheduler draws the sample, and this process fits on it. There are no links.

    Parameters
    ----------
    model : DSGCClassifier
        It has the options. Its ``random_state`` also decides the sample. Afterwards its estimate of
        accuracy is for all the unlabelled rows, and its attributes with a row for each document are
        for the fitted ones, which ``ids_`` names.
    documents : Dask data frame or series, or the path of a folder, a glob or a URL of shards
        It is read more than once, so persist a frame that is costly to compute. Shards are read as
        the commands read them, with every cell as text.
    text_column : str, list of str or None
        The text; several are joined. For each kind of column, ``None`` looks for a usual name.
    label_column : str or None
        The labels, as ``DSGCClassifier.fit`` takes them. A model with ``classes`` needs none.
    id_column : str or None
        The ids, which should be distinct, and among the fitted rows must be. With none, or with
        ``""``, they are row numbers from 0, or ``NAME:ROW`` for shards that are not Parquet.
    sample_size : int or None
        How many unlabelled rows to learn from. ``None`` takes 100,000, or 128 MB of longer texts.
    """
    columns = {"text_column": text_column, "label_column": label_column, "id_column": id_column}
    _fit(model, documents, columns, sample_size)
    return model


def classify(
    model: "DSGCClassifier",
    documents: Any,
    *,
    text_column: Names | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    sample_size: int | None = None,
    keep_columns: Names = (),
) -> Any:
    """Fit ``model`` now, as :func:`fit` does, and lazily label every partition.

    ``keep_columns`` are copied to the result, as the command's ``--keep-columns`` copies them.

    Returns
    -------
    A Dask data frame with the columns ``id``, ``label``, ``confidence``, ``source``, the kept ones
    and ``novelty``, in the order of ``documents``. It has their index, unless that is read as a
    column. With ``multilabel``, each label is a list.
    """
    columns = {"text_column": text_column, "label_column": label_column, "id_column": id_column}
    columns["keep_columns"] = keep_columns
    return _fit(model, documents, columns, sample_size)()


def predict(
    model: "DSGCClassifier | str | os.PathLike[str]",
    documents: Any,
    *,
    second_guess: bool = False,
    max_novelty: float | None = None,
) -> Any:
    """Lazily label new documents, without their links, on any Dask scheduler.

    Parameters
    ----------
    model : DSGCClassifier, or the path of a saved one
        It is read here and sent to each worker once, so workers need not see the file.
    documents : Dask bag, series, data frame or array
        A bag or a series holds texts. For a model fitted on a matrix, a frame or a 2-d array holds
        its columns.
    second_guess, max_novelty
        As for ``DSGCClassifier.to_frame``.

    Returns
    -------
    A data frame with the columns of ``DSGCClassifier.to_frame``, in the order and with the
    partitions of ``documents``; for a bag, a bag with a dict of those for each row.
    """
    if isinstance(model, str | os.PathLike):
        fitted = load_model(model)
    else:
        fitted = _classifier(model).model_
    if not require("dask", extra="dask").is_dask_collection(documents):
        raise InputTypeError(
            f"documents must be a Dask bag, series, data frame or array; got a "
            f"{type(documents).__name__}, which model.predict takes"
        )
    options = {"second_guess": second_guess, "max_novelty": max_novelty}
    sent = shared(scorer := task_scorer(fitted))
    meta = as_frame([scorer(Documents(texts=[]))], **options)
    if isinstance(documents, require("dask.bag", extra="dask").Bag):
        return documents.map_partitions(_predicted_records, sent, **options)
    if isinstance(documents, dask_frames().DataFrame | dask_frames().Series):
        meta.index = no_rows(documents).index
        return documents.map_partitions(_predicted_frame, sent, meta=meta, **options)
    blocks = documents.rechunk(dict.fromkeys(range(1, documents.ndim), -1)).to_delayed().ravel()
    tasks = [task(_predicted_frame)(rows, sent, **options) for rows in blocks]
    return dask_frames().from_delayed(tasks, meta)


def _fit(
    model: "DSGCClassifier", documents: Any, columns: Mapping[str, Any], sample_size: int | None
) -> Callable[[], Any]:
    """Fit ``model``, and return what makes the lazy frame of results."""
    rng = generator(state := _classifier(model).random_state)
    # A whole number draws the sample that the command draws with that seed.
    seed = int(state if isinstance(state, Integral) else rng.integers(2**32))
    size, max_bytes = SAMPLE_SIZE, float(SAMPLE_BYTES)
    if sample_size is not None:
        size, max_bytes = check_int("sample_size", sample_size), math.inf
    names = {name: x if isinstance(x, str | None) else list(x) for name, x in columns.items()}
    options = {**names, "classes": model.classes, "multi_label": model.multilabel}
    label: Callable[..., Any]
    if isinstance(documents, dask_frames().Series):
        documents = documents.to_frame(TEXT.name)
    if isinstance(documents, dask_frames().DataFrame):
        source = Source(nodes=()).with_options(options)
        partitions = Partitions.from_frame(documents, source, seed, model.unlabelled)
        sample, label = partitions.sample(size, max_bytes), partitions.label
        y = sample.label_cells
    elif isinstance(documents, str | os.PathLike):
        # A worker has a working directory of its own.
        path = name if is_url(name := os.fsdecode(documents)) else os.path.abspath(name)
        source = Source(nodes=(path,)).with_options({**options, "unlabelled": model.unlabelled})
        corpus = Corpus.open(source, min_classes=2)
        runner = Runner(scheduler=current_client(), progress=model.progress)
        sample = draw_sample(corpus, size, seed, runner, labels=corpus.reader, max_bytes=max_bytes)
        y, label = None, partial(label_files, corpus)
    else:
        raise InputTypeError(
            "documents must be a Dask data frame or series, or the path of a folder of shards; "
            f"got a {type(documents).__name__}. DSGCClassifier.fit takes texts in memory"
        )
    settings = model.options()
    model.model_ = pipeline.fit_classifier(
        settings.read(sample.documents, y), settings, novelty=True
    )
    return partial(label, model.model_, sample)


def _classifier(model: object) -> "DSGCClassifier":
    from ..classifier import DSGCClassifier  # Workers import this module, but not scikit-learn.

    if not isinstance(model, DSGCClassifier):
        raise InputTypeError(
            f"model must be a DSGCClassifier, and come first; got a {type(model).__name__}"
        )
    return model


def _predicted_records(
    texts: Iterable[Any], scorer: Scorer, **options: Any
) -> list[dict[str, Any]]:
    return _predicted(list(texts), scorer).to_frame("pyarrow", **options).to_pylist()


def _predicted_frame(rows: Any, scorer: Scorer, **options: Any) -> Frame:
    frame = as_frame([_predicted(rows, scorer)], **options)
    return frame.set_axis(rows.index) if is_pandas(rows) else frame


def _predicted(X: Any, scorer: Scorer) -> Predictions:
    return scorer(as_documents(X, words=scorer.model.space.words))
