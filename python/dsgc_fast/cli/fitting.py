"""What a command fits on: the whole of NODES if there is room, and otherwise a sample of it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..classify.model import Model
from ..corpus import Corpus, Mapped, Runner, Scorer, check_targets, is_folder
from ..corpus.labelling import SampledFit, WholeFit, fit_digest
from ..corpus.passes import measure
from ..corpus.sampling import SAMPLE_BYTES, SAMPLE_SIZE, Sample, draw_sample
from ..corpus.source import obstacle_to_streaming
from ..errors import InputError
from ..features.memory import Budget, Size, Targets, count_tokens
from ..pipeline import predict
from ..progress import count
from ..tables.columns import named_column
from ..tables.documents import Documents
from ..tables.reader import DocumentReader
from ..tables.readers.base import name_key
from ..tables.rows import open_source
from ..tables.source import ALL_COLUMNS, Source
from .messages import note, progress
from .models import stream_predictions
from .settings import Settings

if TYPE_CHECKING:
    from ..cluster.model import Topics

# A limit on memory thins a sample to no fewer unlabelled rows than this.
MIN_SAMPLE = 1_000


class _TooLargeError(Exception):
    """Ends the reading of a table that is to be sampled. Its text says what is lacking."""


class Nodes:
    """An open NODES. After ``read``, ``sample`` is set if the documents are a sample of it.

    ``by`` names a column whose cells are wanted too, as ``by_cells``.
    """

    sample: Sample | None = None
    by_cells: Sequence[str] | None = None

    def __init__(
        self,
        source: Source,
        settings: Settings,
        sample_size: int | None = None,
        runner: Runner | None = None,
        *,
        min_classes: int = 0,
        by: str | None = None,
    ) -> None:
        self._asked, self._settings, self._size = source.keep_columns, settings, sample_size
        self._runner = runner or Runner(n_threads=settings.threads, progress=progress())
        table = self._by = None
        if by is not None:
            if source.is_matrix:
                raise InputError(
                    f"{source.name} is a matrix, which has no column for --by; give a table"
                )
            table = open_source(source)
            self._by = table.columns[named_column(table, by, "--by")]
            source = replace(source, keep_columns=(*source.keep_columns, self._by))
        self._source = source
        self._reader = DocumentReader(source, table=table, min_classes=min_classes)
        self._output: tuple[str | None, Sequence[str | None]] | None = None

    @property
    def title(self) -> str:
        """What a page calls the documents."""
        name, sample = Path(self._source.name).name, self.sample
        if sample is None or len(sample) == sample.n_rows:
            return name
        return f"a sample of {len(sample):,} of the {sample.n_rows:,} documents of {name}"

    def check_output(self, output: str | None, others: Sequence[str | None]) -> None:
        """Refuse an output of results that cannot be written. ``others`` are written too."""
        self._output = output, others
        if is_folder(output):
            if obstacle := self._obstacle_to_streaming:
                raise InputError(f"-o {output} is a folder of shards, but {obstacle}")
            check_targets(self._corpus, [output], self._runner, others=others)

    def read(self, estimate: Callable[[Size, Targets], int], *, columns: bool = True) -> Documents:
        """``estimate`` gives the fit's bytes. A sample has kept columns only with ``columns``."""
        budget = self._budget(estimate)
        asked = {
            "--sample-size": self._size,
            "--scheduler": self._runner.scheduler,
            "--skip-damaged": self._runner.skip_damaged,
        }
        if flag := next(filter(asked.get, asked), None):
            if obstacle := self._obstacle_to_sampling:
                raise InputError(f"{flag} fits on a sample, but {obstacle}")
            return self._without_by(self._read_sample(budget, columns=columns))
        try:
            return self._without_by(self._read_whole(budget, must_fit=budget.limit is not None))
        except _TooLargeError as error:
            lack = str(error)
        # Outside the handler, whose traceback holds all that was read.
        if obstacle := self._obstacle_to_sampling:
            raise MemoryError(f"{lack}; raise it. A sample cannot stand in, as {obstacle}")
        note(f"{self._source.name} is too large to hold: {lack}. A sample of it stands in.")
        return self._without_by(self._read_sample(budget, columns=columns))

    def read_whole(self, estimate: Callable[[Size, Targets], int], remedy: str) -> Documents:
        """For a command that needs every row."""
        try:
            return self._read_whole(self._budget(estimate), must_fit=True)
        except _TooLargeError as error:
            raise MemoryError(f"{error}; give a higher --memory-limit, or {remedy}") from None

    def stream(
        self, model: "Model | Topics", output: str | None, max_novelty: float | None = None
    ) -> Mapped | None:
        """Write the results for every row, block by block, after ``model``'s fit on ``read``."""
        fitted = predict(model) if isinstance(model, Model) else model.results
        assert fitted is not None
        names = model.classes.tolist() if isinstance(model, Model) else model.names
        corpus, runner = self._corpus, self._runner
        if ALL_COLUMNS not in self._asked:
            corpus = corpus.selecting(kept=filter(self._was_asked_for, corpus.layout.kept_columns))
        results: WholeFit | SampledFit | None = None
        if self.sample is None:
            results = WholeFit.from_results(fitted, corpus, runner)
        elif isinstance(model, Model):
            scorer = Scorer(model, runner, as_fitted=True)
            results, runner = (
                SampledFit.from_sample(model, corpus, self.sample, scorer),
                scorer.runner,
            )
        return stream_predictions(
            model,
            corpus,
            output,
            runner,
            results=results,
            identity={"model": fit_digest(fitted, names)},
            max_novelty=max_novelty,
        )

    def streams(self, output: str | None) -> bool:
        """Whether the results go to ``output`` through ``stream``."""
        return self.sample is not None or is_folder(output)

    def _budget(self, estimate: Callable[[Size, Targets], int]) -> Budget:
        return Budget(estimate, self._settings.memory_limit, self._settings.encoder is not None)

    def _read_whole(self, budget: Budget, *, must_fit: bool) -> Documents:
        """Without ``must_fit``, a table that cannot be sampled is left to the fit's own warning."""
        source, is_measured = self._source, False
        holds_texts = source.keep_text or ALL_COLUMNS in source.keep_columns

        def check(lack: Callable[[bool], str]) -> None:
            # The texts that are held count only toward sampling, since the fit leaves them out.
            if found := lack(holds_texts):
                can_sample = not self._obstacle_to_sampling
                if can_sample or (must_fit and (found := lack(False))):
                    raise _TooLargeError(found)

        def watch(n_rows: int, n_characters: int) -> None:
            nonlocal is_measured
            check(lambda held: budget.lack_so_far(n_rows, n_characters, holds_texts=held))
            if not is_measured and (n_rows > SAMPLE_SIZE or n_characters > SAMPLE_BYTES):
                is_measured = True
                # This pass is far quicker than the reader, and holds nothing.
                if not (self._obstacle_to_streaming if must_fit else self._obstacle_to_sampling):
                    measure(self._corpus, self._runner, watch)

        documents = self._reader.read_rows(progress(), watch)
        has_links = source.features or source.edges or documents.origin.groups
        if documents.texts is not None and not has_links:
            check(lambda held: _lack(budget, documents, holds_texts=held))
        return self._reader.with_links(documents, progress())

    def _read_sample(self, budget: Budget, *, columns: bool) -> Documents:
        if self._output is not None and not is_folder(self._output[0]):
            check_targets(self._corpus, [self._output[0]], self._runner, others=self._output[1])

        def watch(n_labelled: int, n_bytes: int) -> None:
            if lack := budget.lack_so_far(n_labelled + MIN_SAMPLE, n_bytes, holds_texts=True):
                fewer = ", or keep fewer labels: the fit holds every labelled row" * (
                    n_labelled > 0
                )
                raise MemoryError(
                    f"even with a sample, {lack}; give a higher --memory-limit{fewer}"
                )

        watch(0, 0)
        sample = draw_sample(
            self._corpus,
            self._size or SAMPLE_SIZE,
            self._settings.seed,
            self._runner,
            labels=self._reader,
            columns=columns,
            max_bytes=SAMPLE_BYTES if self._size is None else math.inf,
            watch=watch,
        )
        # The free memory changes from run to run, so only a limit that is given thins the sample.
        if self._size is None and budget.limit is not None:
            sample = _thinned_to_fit(sample, budget)
        self.sample = sample
        n_shards = count(len(sample.shard_rows), "file")
        note(
            f"Found {sample.n_rows:,} documents in {n_shards}, and kept {len(sample):,} to fit on."
        )
        return sample.documents

    def _without_by(self, documents: Documents) -> Documents:
        """Sets ``by_cells``. Their column stays only if it was asked for."""
        if (by := self._by) is None:
            return documents
        if (cells := documents.cells.get(by)) is None:
            raise InputError(
                f"{self._source.name}: the output replaces {by!r}, so --by cannot use it"
            )
        self.by_cells = cells
        return documents.select(x for x in documents.columns if x != by or self._was_asked_for(x))

    def _was_asked_for(self, column: str) -> bool:
        """Whether ``--keep-columns`` names a kept column."""
        if ALL_COLUMNS in self._asked or (self._asked and column != self._by):
            return True
        names = (one for names in self._asked for one in (names, *names.split(",")))
        return name_key(column) in map(name_key, names)

    @cached_property
    def _corpus(self) -> Corpus:
        """Without any links."""
        reader = self._reader
        return Corpus(reader.shards or (), reader.layout, self._source.name, reader)

    @cached_property
    def _obstacle_to_streaming(self) -> str:
        return obstacle_to_streaming(self._reader, links=False)

    @cached_property
    def _obstacle_to_sampling(self) -> str:
        return obstacle_to_streaming(self._reader)


def _lack(budget: Budget, documents: Documents, *, holds_texts: bool) -> str:
    """What a fit on ``documents``, which have no links, lacks."""
    size, labels = Size(len(documents), count_tokens(documents.texts or ())), documents.labels
    n_classes = 0 if labels is None else len(labels.classes)
    targets = Targets(n_classes, int(documents.labelled.sum()), documents.classes is not None)
    return budget.lack(size, targets, holds_texts=holds_texts)


def _thinned_to_fit(sample: Sample, budget: Budget) -> Sample:
    def lacks(size: int) -> bool:
        return bool(_lack(budget, sample.thinned(size).documents, holds_texts=True))

    sizes = range(MIN_SAMPLE, len(sample) + MIN_SAMPLE, MIN_SAMPLE)
    return sample.thinned(sizes[max(bisect_left(sizes, True, key=lacks) - 1, 0)])
