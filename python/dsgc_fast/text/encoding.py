"""From a corpus to word ids, with early warning of a job that will not fit."""

import errno
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from .._native.text import Encoder, Stream, Vocabulary
from ..job import Job
from .corpus import Corpus, Reader, Tokenizer
from .files import FileOptions
from .vocabulary import Rule

# The text read before the first trial of the result's size, and the factor between trials.
FIRST_TRIAL_BYTES = 2**30
TRIAL_FACTOR = 8
# The growth of the temporary file from which its final size is projected.
PROJECTION_BYTES = 2**26


@dataclass(frozen=True)
class EncodedCorpus:
    """A corpus that has been tokenised. ``ppmi_graph`` and ``cooccurrence`` take it as it is."""

    stream: Stream
    vocabulary: Vocabulary


@dataclass(frozen=True)
class Reading:
    """How a corpus becomes tokens of a vocabulary."""

    rule: Rule
    tokenizer: Tokenizer | None = None
    files: FileOptions = field(default_factory=FileOptions)
    whole_documents: bool = False
    """Needed for document counts; without it, one document may be larger than the memory."""
    fold: bool = False
    """The folding tokeniser, which needs ``whole_documents``."""
    strip_html: bool = False

    def tokenize(
        self,
        corpus: Corpus,
        job: Job,
        *,
        trial: Callable[[Stream], None] | None = None,
        min_names: int = 1,
    ) -> Encoder:
        """Read the corpus. ``trial`` sees growing prefixes of a large one, and may refuse it."""
        encoder = Encoder(
            job.n_threads, job.memory_limit, job.temp_dir, self.whole_documents, self.fold
        )
        check_disk, next_trial = _DiskWatch(encoder, job), FIRST_TRIAL_BYTES

        def watch(done: int, total: int) -> None:
            nonlocal next_trial
            job.progress("Reading", done, total)
            check_disk(done, total)
            if trial and encoder.n_bytes >= next_trial:
                next_trial *= TRIAL_FACTOR
                # A trial copies the ids, and saves little once half of the corpus is read.
                if not 0 < total < 2 * done and check_disk.free() > 2 * encoder.n_bytes:
                    words = self.rule.fixed or encoder.select(self.rule, job)[0]
                    trial(encoder.prefix(words, self.rule.stop_words, job))

        reader = Reader(encoder, self.tokenizer, self.files, watch, strip_html=self.strip_html)
        reader.read(corpus, min_names=min_names)
        return encoder

    def encode(
        self, corpus: Corpus, job: Job, *, trial: Callable[[Stream], None] | None = None
    ) -> EncodedCorpus:
        """Read the corpus and choose its vocabulary. A corpus with no word left is an error."""
        encoder, rule = self.tokenize(corpus, job, trial=trial), self.rule
        words, removed = (rule.fixed, []) if rule.fixed else encoder.select(rule, job)
        stream = encoder.finish(words, rule.stop_words, job)
        if not stream.word_counts().any():
            raise rule.no_match() if rule.fixed and stream.n_tokens else rule.nothing_left(removed)
        return EncodedCorpus(stream, words)


class _DiskWatch:
    """Refuses once the temporary file grows at a rate that the disk cannot hold to the end."""

    def __init__(self, encoder: Encoder, job: Job) -> None:
        self.encoder, self.folder = encoder, job.temp_dir
        self.first_spill: tuple[int, int] | None = None

    def free(self) -> int:
        return shutil.disk_usage(self.folder).free

    def __call__(self, done: int, total: int) -> None:
        if not total or not (used := self.encoder.disk_bytes):
            return
        self.first_spill = done_then, used_then = self.first_spill or (done, used)
        if used - used_then < PROJECTION_BYTES or done == done_then:
            return
        more = (used - used_then) / (done - done_then) * (total - done)
        if more > (free := self.free()):
            raise OSError(
                errno.ENOSPC,
                f"the temporary file will need about {(used + more) / 1e9:.1f} GB, but "
                f"{self.folder} has room for {(used + free) / 1e9:.1f} GB; choose another "
                "temp_dir, raise memory_limit, or count the corpus in parts and add the counts",
            )
