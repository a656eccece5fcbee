"""The documents of ``audit``: a table that is held whole, or a corpus that is streamed."""

from dataclasses import replace

import numpy as np

from ..classify.model import Model
from ..corpus import Corpus, Runner, check_targets, is_folder
from ..corpus.auditing import POOL_SIZE, Pool, draw_pool
from ..corpus.passes import has_length, rows_with_ids
from ..errors import InputError
from ..io.streams import is_pipe
from ..pipeline import predict
from ..progress import count
from ..review.auditing import recognise
from ..review.guarantee import with_decisions
from ..tables.answer_file import AnswerFile
from ..tables.documents import Documents
from ..tables.ids import Ids, as_texts
from ..tables.label_files import LabelFile, open_labels, read_answer_file
from ..tables.labels import LabelSet
from ..tables.output import is_workbook
from ..tables.reader import DocumentReader
from ..tables.source import Source
from .messages import note, progress, warn
from .models import stream_predictions, write_predictions


def open_audited(
    model: Model, source: Source, runner: Runner, answers: str | None, output: str | None
) -> "HeldTable | StreamedCorpus":
    """Predict the documents. They are held if they cannot be streamed."""
    reader = DocumentReader(source if answers else source.for_review(), fitted=model)
    if corpus := Corpus.from_reader(reader):
        is_streamed = answers and not is_workbook(output)
        check_targets(corpus, [output if is_streamed else None], runner)
    # The model has the predictions of its own table, which its links and its labels shaped.
    if corpus and model.fitted and has_length(corpus, len(model.fitted.codes), runner):
        corpus = None
    ids = _answered_ids(answers, reader) if corpus and answers else []
    if corpus is None or ids is None:
        return HeldTable(model, reader, runner, output if answers else None)
    return StreamedCorpus(model, reader, corpus, runner, ids)


class HeldTable:
    def __init__(
        self, model: Model, reader: DocumentReader, runner: Runner, output: str | None
    ) -> None:
        if is_folder(output) or runner.needs_shards:
            raise InputError(
                f"{reader.source.name} is audited whole, so -o FOLDER, --scheduler and "
                "--skip-damaged do not apply; they are for shards of new documents with no links"
            )
        self._model, self._source = model, reader.source
        self._documents = documents = reader.read_rows(progress())
        same_texts, had_label = recognise(model, documents)
        if is_fitted := same_texts and as_texts(model.ids) in (None, as_texts(documents.ids)):
            predictions = replace(predict(model), ids=documents.ids)
            had_label = predictions.given
            if reader.source.edges:
                warn("--edges is not read, since the model has the links of its own documents")
        else:
            predictions = predict(model, reader.with_links(documents, progress()))
        self.pool = Pool(predictions, ~had_label, int(had_label.sum()))
        _describe(self.pool, model, documents.origin.name, is_fitted=is_fitted)

    def sample(self, rows: np.ndarray) -> Documents:
        return self._documents.take(rows)

    def answers(self, path: str) -> tuple[dict[int, LabelSet], bool]:
        return _read_answers(path, self._documents, self._source, self._model)

    def write(self, model: Model, output: str) -> None:
        found = self.pool.predictions
        found = found if model.guarantee is None else with_decisions(model.guarantee, found)
        write_predictions(output, found, self._documents)


class StreamedCorpus:
    """Its ``pool`` stands for it. The few rows whose texts are needed take a pass of their own."""

    def __init__(
        self, model: Model, reader: DocumentReader, corpus: Corpus, runner: Runner, ids: list[str]
    ) -> None:
        self._model, self._reader, self._corpus, self._runner = model, reader, corpus, runner
        self.pool, self._answered = draw_pool(model, corpus, runner, ids), ids
        self._ids = as_texts(self.pool.predictions.ids) or []
        _describe(self.pool, model, corpus.name, is_fitted=False)

    def sample(self, rows: np.ndarray) -> Documents:
        if len(rows) > POOL_SIZE and self.pool.size > len(self._ids):
            raise InputError(f"an audit of a corpus draws at most {POOL_SIZE:,} rows; lower -n")
        ids = [self._ids[row] for row in rows.tolist()]
        found = rows_with_ids(self._corpus, ids, self._runner)
        return found.take(Ids.from_column(found.ids or ()).rows(ids, "the sample"))

    def answers(self, path: str) -> tuple[dict[int, LabelSet], bool]:
        """By the rows of the pool."""
        answered, places = set(self._answered), {key: row for row, key in enumerate(self._ids)}
        # Beside a row with no answer, a row of zeros means none of the classes.
        other = [key for key in self._ids if key not in answered][:1]
        found = rows_with_ids(self._corpus.selecting(kept=()), [*answered, *other], self._runner)
        labels, was_drawn = _read_answers(path, found, self._reader.source, self._model)
        ids = as_texts(found.ids) or []
        return {places[ids[row]]: answer for row, answer in labels.items()}, was_drawn

    def write(self, model: Model, output: str) -> None:
        if is_workbook(output):
            documents = self._reader.read(progress())
            return write_predictions(output, predict(model, documents), documents)
        # A warning of drift would only advise this audit.
        stream_predictions(model, self._corpus, output, self._runner, drift=False)


def _answered_ids(path: str, reader: DocumentReader) -> list[str] | None:
    """``None`` if the file has no ids, or cannot be read twice."""
    if is_pipe(path):
        return None
    source = replace(reader.source, label_column=None)
    if isinstance(table := open_labels(path, source), AnswerFile):
        return []
    file = LabelFile(table, source, (), reader.columns.origin)
    return None if file.id_at is None else [key for _, key, _, _ in file.rows() if key]


def _read_answers(
    path: str, documents: Documents, source: Source, model: Model
) -> tuple[dict[int, LabelSet], bool]:
    # Indicators such as [0, 1, 0] follow the order of any --classes.
    order = list(map(str, model.options.classes or model.classes.tolist()))
    return read_answer_file(path, documents, source, order, model.multilabel)


def _describe(pool: Pool, model: Model, name: str, *, is_fitted: bool) -> None:
    if not pool.size:
        cause = "the model has a label for every document of" if pool.n_known else "no rows are in"
        raise InputError(f"{cause} {name}; audit others")
    if is_fitted:
        return note(f"Auditing {count(pool.size, 'unlabelled document')}.")
    left_out = f", besides {pool.n_known:,} whose labels it knows" if pool.n_known else ""
    note(f"Auditing {count(pool.size, 'document')} as new to the model{left_out}.")
    if model.fitted is None and model.labelled_texts is None:
        warn("this model cannot tell which rows it was trained on; leave any such out of NODES")
