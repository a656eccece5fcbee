"""``Reading``: any kind of corpus, read once, into the Rust tokeniser."""

import errno
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from .._native.text import Encoder, Stream, Vocabulary
from ..errors import InputError, InputTypeError
from ..io.listing import Entry, NoMatchError, expand, is_glob, visible_paths
from ..io.stores import is_url
from ..io.streams import (
    FilePath,
    as_text_stream,
    file_position,
    format_suffix,
    iter_lines,
    name_of,
    name_of_all,
    open_binary,
    read_lines,
    text_codec,
)
from ..job import Job
from ..tables.blocks import read_blocks
from ..tables.columns import TEXT, find_column, listing
from ..tables.formats import TABLE_SUFFIXES, open_table, read_batches, require_header
from ..tables.reader import DocumentReader
from ..tables.readers.base import ReadOptions, Table
from ..tables.readers.rich_text import visible_text, visible_texts
from ..tables.sharded import ShardedTable
from ..tables.shards import find_shards
from ..tables.source import NO_COLUMN, Source
from ..tables.strings import Strings
from ..validation.frames import frame_columns, is_dataset
from ..validation.options import check_choice
from .vocabulary import Rule

Tokenizer = Callable[[str], Iterable[str]]
CorpusLike: TypeAlias = "FilePath | Files | Iterable[Any]"
Trial = Callable[[Stream], None]
"""Sees growing prefixes of a large corpus, and raises if the result would not fit."""
_Part: TypeAlias = Table | tuple[str, bool]
"""Shards as one table; or a file, with whether its lines are documents."""

# The text read before the first trial of the result's size, and the factor between trials.
FIRST_TRIAL_BYTES = 2**30
TRIAL_FACTOR = 8
# The growth of the temporary file from which its final size is projected.
PROJECTION_BYTES = 2**26
_PIECE_BYTES, _LINE_CHARS = 2**20, 2**10
# How many documents at the start of a corpus are checked for a common mistake.
_CHECKED = 100
# A token is a text if it has four words, or ten characters of Chinese or Japanese in a row.
_TEXT = re.compile(r" [^ ]*+ [^ ]*+ |[\u3040-\u9fff]{10}")


@dataclass(frozen=True)
class FileOptions:
    """How the files of a corpus are found, and read as UTF-8 or as documents."""

    documents: str | None = None
    text_column: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        check_choice("documents", self.documents, (None, "lines", "files"))
        if self.text_column is not None and self.documents is not None:
            raise InputError("text_column makes each row a document; leave documents as None")
        text_codec(self.encoding)

    def is_table(self, file: str) -> bool:
        named = self.documents is None and format_suffix(file) in TABLE_SUFFIXES
        return named or self.text_column is not None

    def find(self, paths: Sequence[str]) -> list[_Part]:
        """What to read, in order."""
        entries = [entry for path in paths for entry in _existing(path)]
        if self.documents is None and (len(entries) > 1 or entries[0].is_folder):
            # Unless a column is named, a text file beside tables is a part of the corpus too.
            only_tables = self.text_column is not None and len(paths) == 1
            options, needed = self._for_tables, self._for_tables.expected or TEXT.names
            if shards := find_shards(paths, options, (*needed,), beside_documents=only_tables):
                return [ShardedTable(name_of_all(paths), shards, options)]
        found: list[_Part] = []
        for entry in entries:
            if not entry.is_folder:
                found.append((entry.path, self.documents != "files"))
            elif files := visible_paths(entry):
                found += [(file, self.documents == "lines") for file in files]
            else:
                name = name_of(entry.path)
                raise InputError(f"the folder {name} holds no files, so no documents")
        return found

    @property
    def _for_tables(self) -> ReadOptions:
        expected = [] if self.text_column is None else [self.text_column]
        return ReadOptions(encoding=self.encoding, expected=expected)

    def column(self, source: Table | str) -> Iterator[tuple[Sequence[str], int]]:
        """The texts of shards or of a table's file in batches, with the shards' bytes so far."""
        options = self._for_tables
        table = require_header(open_table(source, options) if isinstance(source, str) else source)
        position = find_column(table, TEXT, self.text_column)
        if position is None:
            raise InputError(
                f"{table.name} is named like a table, and {listing(table)}; name the one to count "
                "with text_column, or pass documents='lines' to read it as plain text"
            )
        only_text = Source(
            nodes=(source,) if isinstance(source, str) else (),
            text_column=(table.columns[position],),
            id_column=NO_COLUMN,
            label_column=NO_COLUMN,
            link_by=(NO_COLUMN,),
        )
        if (reader := DocumentReader(only_text, table=table)).shards is None:
            yield from ((batch.columns[0], 0) for batch in read_batches(table, [position]))
            return
        layout, finished = replace(reader.layout, options=options), 0
        for shard in reader.shards:
            for raw in read_blocks(shard, layout):
                if (block := raw.parse()).damaged:
                    raise InputError(block.damaged[0].message)
                yield block.documents.texts or (), finished + raw.position
            finished += shard.size

    def texts(self, file: str, by_line: bool) -> Iterator[str]:
        """The documents of a text file as strings, for a custom tokenizer."""
        lines = iter_lines(file, self.encoding)
        return (line.rstrip("\r\n") for line in lines) if by_line else iter(["".join(lines)])

    def utf8(self, stream: BinaryIO, name: str) -> Iterator[bytes]:
        """A text file in pieces. UTF-8 passes through as it is, for the kernel to check."""
        if text_codec(self.encoding) != "utf-8":
            with as_text_stream(stream, self.encoding) as text:
                lines = read_lines(text, name, _LINE_CHARS)
                while piece := "".join(islice(lines, _PIECE_BYTES // _LINE_CHARS)):
                    yield piece.encode(errors="replace")
            return
        first = stream.read(_PIECE_BYTES)
        if 4 * first.count(0) > len(first):  # UTF-16 of ASCII text would pass as UTF-8.
            raise InputError(
                f"{name}, line 1 is full of zero bytes, so this is not UTF-8 text; "
                "if it is UTF-16, say so with the encoding option"
            )
        yield first
        yield from iter(lambda: stream.read(_PIECE_BYTES), b"")


@dataclass(frozen=True)
class Files:
    """A corpus in paths that are read together, such as those to which a shell expands a glob."""

    paths: tuple[str, ...]
    options: FileOptions | None = None
    """In place of those of the call."""


def with_column(corpus: CorpusLike, name: str | None) -> CorpusLike:
    """The texts in the column ``name`` of a table's files, a data frame or any records."""
    if name is not None and isinstance(corpus, str | os.PathLike):
        return Files((os.fspath(corpus),), FileOptions(text_column=name))
    return _text_column(corpus, name)


@dataclass(frozen=True)
class EncodedCorpus:
    """A corpus that has been tokenised."""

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
        self, corpus: CorpusLike, job: Job, *, trial: Trial | None = None, min_names: int = 1
    ) -> Encoder:
        """``min_names`` strings that all name files are taken for a mistake, not for documents."""
        if self.tokenizer is not None and not callable(self.tokenizer):
            raise InputTypeError(
                f"tokenizer must be None or a function from text to tokens, such as str.split; "
                f"got {self.tokenizer!r}"
            )
        if isinstance(corpus, str | os.PathLike):
            corpus = Files((os.fspath(corpus),))
        files = corpus.options if isinstance(corpus, Files) else None
        reader = _Reader(replace(self, files=files or self.files), job, trial)
        if isinstance(corpus, Files):
            reader.read_paths([corpus.paths])
        elif isinstance(corpus, list | tuple) and all(isinstance(x, os.PathLike) for x in corpus):
            reader.read_paths([os.fspath(path)] for path in corpus)
        else:
            reader.read_documents(
                checked_documents(_text_column(corpus, self.files.text_column), min_names)
            )
        reader.encoder.flush()
        return reader.encoder

    def encode(self, corpus: CorpusLike, job: Job, *, trial: Trial | None = None) -> EncodedCorpus:
        """Read the corpus and choose its vocabulary. A corpus with no word left is an error."""
        encoder, rule = self.tokenize(corpus, job, trial=trial), self.rule
        words, removed = (rule.fixed, []) if rule.fixed else encoder.select(rule, job)
        stream = encoder.finish(words, rule.stop_words, job)
        if not stream.word_counts().any():
            raise rule.no_match() if rule.fixed and stream.n_tokens else rule.nothing_left(removed)
        return EncodedCorpus(stream, words)


class _Reader:
    """Feeds one corpus to an encoder, with early warning of a job that will not fit."""

    def __init__(self, reading: Reading, job: Job, trial: Trial | None) -> None:
        self.reading, self.job, self.trial = reading, job, trial
        self.encoder = Encoder(
            job.n_threads, job.memory_limit, job.temp_dir, reading.whole_documents, reading.fold
        )
        self.total = 0  # The bytes of input, where they are known.
        self.finished = 0  # Those of the files that have been read.
        self.next_trial = FIRST_TRIAL_BYTES
        self.first_spill: tuple[int, int] | None = None

    def read_paths(self, groups: Iterable[Sequence[str]]) -> None:
        options = self.reading.files
        parts = [part for paths in groups for part in options.find(paths)]
        if self.reading.tokenizer is None:
            self.total = _total_bytes(parts, options)
        for part in parts:
            self._read_part(part)

    def read_documents(self, documents: Iterator[Any]) -> None:
        tokenizer = self.reading.tokenizer
        documents = visible_texts(documents) if self.reading.strip_html else documents
        while (unusual := self.encoder.pull(documents, tokenizer)) is not None:
            for item in unusual:
                if isinstance(item, os.PathLike):
                    for part in self.reading.files.find([os.fspath(item)]):
                        self._read_part(part)
                else:
                    self.encoder.pull(iter([_plain(item)]), tokenizer)
            self._watch(self.encoder.n_bytes)

    def _read_part(self, part: _Part) -> None:
        options = self.reading.files
        if isinstance(part, Table):
            self._read_column(options.column(part))
        elif options.is_table(part[0]):
            self._read_column(options.column(part[0]))
        elif self.reading.tokenizer is not None:
            self.read_documents(options.texts(*part))
        else:
            self._read_text(*part)

    def _read_column(self, batches: Iterable[tuple[Sequence[str], int]]) -> None:
        for texts, done in batches:
            if isinstance(texts, Strings) and self.reading.tokenizer is None:
                self.encoder.push_all(texts, visible_text if self.reading.strip_html else None)
                self._watch(done if self.total else self.encoder.n_bytes)
            else:
                self.read_documents(iter(texts))

    def _read_text(self, file: str, by_line: bool) -> None:
        with open_binary(file) as stream:
            for piece in self.reading.files.utf8(stream, name_of(file)):
                with _naming(file):
                    self.encoder.push(piece, by_line)
                self._watch(
                    self.finished + file_position(stream) if self.total else self.encoder.n_bytes
                )
        with _naming(file):
            self.encoder.end(by_line)
        if self.total:
            self.finished += os.path.getsize(file)

    def _watch(self, done: int) -> None:
        encoder, rule = self.encoder, self.reading.rule
        self.job.progress("Reading", done, self.total)
        if self.total and encoder.disk_bytes:
            self._check_disk(done, encoder.disk_bytes)
        if self.trial and encoder.n_bytes >= self.next_trial:
            self.next_trial *= TRIAL_FACTOR
            # A trial copies the ids, and saves little once half of the corpus is read.
            if not 0 < self.total < 2 * done and self._free_disk() > 2 * encoder.n_bytes:
                words = rule.fixed or encoder.select(rule, self.job)[0]
                self.trial(encoder.prefix(words, rule.stop_words, self.job))

    def _free_disk(self) -> int:
        return shutil.disk_usage(self.job.temp_dir).free

    def _check_disk(self, done: int, used: int) -> None:
        """Refuse once the temporary file grows at a rate that the disk cannot hold to the end."""
        self.first_spill = done_then, used_then = self.first_spill or (done, used)
        if used - used_then < PROJECTION_BYTES or done == done_then:
            return
        more = (used - used_then) / (done - done_then) * (self.total - done)
        if more > (free := self._free_disk()):
            raise OSError(
                errno.ENOSPC,
                f"the temporary file will need about {(used + more) / 1e9:.1f} GB, but "
                f"{self.job.temp_dir} has room for {(used + free) / 1e9:.1f} GB; choose another "
                "temp_dir, raise memory_limit, or count the corpus in parts and add the counts",
            )


def _total_bytes(parts: Sequence[_Part], options: FileOptions) -> int:
    """The stored size of shards or of text files. It is 0 where the reading has no measure."""
    if len(parts) == 1 and isinstance(parts[0], ShardedTable):
        return sum(shard.size for shard in parts[0].shards)
    files = (part[0] for part in parts if isinstance(part, tuple))
    plain = [file for file in files if os.path.isfile(file) and not options.is_table(file)]
    return sum(map(os.path.getsize, plain)) if len(plain) == len(parts) else 0


def _existing(path: str) -> list[Entry]:
    """A text in place of a path is a common mistake, and may well hold a wildcard such as ``?``."""
    is_pattern = not is_url(path) and is_glob(path)
    if is_url(path) or os.path.exists(path) or (is_pattern and "\0" not in path):
        with suppress(NoMatchError) if is_pattern else nullcontext():
            return expand([path])
    raise InputError(f"corpus {path[:200]!r}: No such file; to pass one document, put it in a list")


@contextmanager
def _naming(file: str) -> Iterator[None]:
    """The kernel's errors give the line, but it does not know the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name_of(file)}: {error}") from error


def _text_column(corpus: Any, name: str | None) -> Any:
    """The column ``name`` of a data frame, or of records such as those of a ``Dataset``."""
    if name is None:
        return corpus
    if (columns := corpus if isinstance(corpus, Mapping) else frame_columns(corpus)) is not None:
        return _field(columns, name)
    if is_dataset(corpus) and name in (corpus.column_names or ()):
        corpus = corpus.select_columns(name).with_format(None)  # Plain records of one field.
    if isinstance(corpus, bytes) or not isinstance(corpus, Iterable):
        return corpus
    return (_field(item, name) if isinstance(item, Mapping) else item for item in corpus)


def _field(record: Mapping[Any, Any], name: str) -> Any:
    if name not in record:
        raise InputError(
            f"corpus has no column {name!r} for text_column; its columns are {list(record)!r:.200}"
        )
    return record[name]


def checked_documents(corpus: Any, min_names: int) -> Iterator[Any]:
    """An iterator over the documents, unless ``corpus`` is a common mistake."""
    if hasattr(corpus, "columns") or is_dataset(corpus) or isinstance(corpus, Mapping):
        raise InputTypeError(
            f"corpus must hold documents; got a whole {type(corpus).__name__}, "
            "so pass its column of texts, or its values"
        )
    if isinstance(corpus, bytes) or not isinstance(corpus, Iterable):
        raise InputTypeError(
            "corpus must be a path, or an iterable of strings, token lists or paths; "
            f"got {type(corpus).__name__}"
        )
    documents, names = _check_tokens(iter(corpus)), []
    for item in documents:
        names.append(item)
        if not (isinstance(item, str) and len(item) < 4096 and os.path.exists(item)):
            return chain(names, documents)
        if len(names) == _CHECKED:
            break
    if len(names) >= min_names and any(map(os.path.isfile, names)):
        raise InputError(
            f"corpus is a list of file names, such as {names[0]!r}, but a string in a list is a "
            "document; to read the files, pass [pathlib.Path(name) for name in names]"
        )
    return chain(names, documents)


def _check_tokens(documents: Iterator[Any]) -> Iterator[Any]:
    """``documents``, unless the first ones are lists whose tokens are mostly whole texts."""
    first, sizes = [], Counter[bool]()
    for item in islice(documents, _CHECKED):
        if not isinstance(item, list | tuple | np.ndarray):
            first.append(item)
            break
        first.append(list(item))  # A generator may refill one list.
        for token in item[:_CHECKED]:
            if isinstance(token, str):
                sizes[_TEXT.search(token) is not None] += len(token)
    if sizes[True] > sizes[False]:
        raise InputError(
            "the documents are lists of whole texts, but a list is read as a document's tokens; "
            "join each into one string, as [' '.join(row) for row in rows] does"
        )
    return chain(first, documents)


def _plain(item: Any) -> Any:
    """A string or a token list for an item that is neither. A missing text is empty."""
    if hasattr(item, "as_py"):
        item = item.as_py()
    is_nan = isinstance(item, float | np.floating) and item != item
    if item is None or is_nan or type(item).__name__ == "NAType":
        return []
    if isinstance(item, str):
        return item
    if isinstance(item, Iterable) and not isinstance(item, bytes | bytearray | Mapping):
        return list(item)
    advice = ", so decode it" if isinstance(item, bytes | bytearray) else ""
    raise InputTypeError(
        f"a document must be a string, a token list or a path; got {type(item).__name__}{advice}"
    )
