"""Reading any kind of corpus, once, into the Rust tokeniser."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from .._native.text import Encoder
from ..errors import InputError, InputTypeError
from ..io.streams import FilePath, file_position, open_binary
from ..tables.readers.rich_text import visible_texts
from ..validation.frames import frame_columns, is_dataset
from .files import FileOptions

Tokenizer = Callable[[str], Iterable[str]]
Corpus = FilePath | Iterable[Any]
Watcher = Callable[[int, int], None]
"""Called now and then with the bytes of input read, and their total or else 0."""

_NAMES_CHECKED = _LISTS_CHECKED = 100
# A token is a text if it has four words, or ten characters of Chinese or Japanese in a row.
_TEXT = re.compile(r" [^ ]*+ [^ ]*+ |[\u3040-\u9fff]{10}")


def check_tokenizer(tokenizer: object) -> None:
    if tokenizer is not None and not callable(tokenizer):
        raise InputTypeError(
            f"tokenizer must be None or a function from text to tokens, such as str.split; "
            f"got {tokenizer!r}"
        )


class Reader:
    """Feeds one corpus to an encoder."""

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None,
        options: FileOptions,
        watch: Watcher,
        *,
        strip_html: bool = False,
    ) -> None:
        check_tokenizer(tokenizer)
        self.encoder, self.tokenizer, self.options, self.watch = encoder, tokenizer, options, watch
        self.strip_html = strip_html
        self.done = self.total = 0

    def read(self, corpus: Corpus, *, min_names: int = 1) -> None:
        """``min_names`` strings that all name files are taken for a mistake, not for documents."""
        if isinstance(corpus, str | os.PathLike):
            corpus = [corpus if isinstance(corpus, os.PathLike) else _Name(corpus)]
        if isinstance(corpus, list | tuple) and all(isinstance(x, os.PathLike) for x in corpus):
            files = [file for path in corpus for file in self.options.find(path)]
            if all(file.is_file() and not self._as_strings(file) for file, _ in files):
                self.total = sum(file.stat().st_size for file, _ in files)
            self._files(files)
        else:
            self._documents(_checked(_text_column(corpus, self.options.text_column), min_names))
        self.encoder.flush()

    def _report(self, position: int = 0) -> None:
        self.watch(self.done + position if self.total else self.encoder.n_bytes, self.total)

    def _as_strings(self, file: Path) -> bool:
        return self.tokenizer is not None or self.options.is_table(file)

    def _documents(self, documents: Iterator[Any]) -> None:
        documents = visible_texts(documents) if self.strip_html else documents
        while (unusual := self.encoder.pull(documents, self.tokenizer)) is not None:
            for item in unusual:
                if isinstance(item, os.PathLike):
                    self._files(self.options.find(item))
                else:
                    self.encoder.pull(iter([_plain(item)]), self.tokenizer)
            self._report()

    def _files(self, files: list[tuple[Path, bool]]) -> None:
        for file, by_line in files:
            if self.options.is_table(file):
                self._documents(self.options.column(file))
            elif self.tokenizer is not None:
                self._documents(self.options.texts(file, by_line))
            else:
                self._text_file(file, by_line)

    def _text_file(self, file: Path, by_line: bool) -> None:
        with open_binary(file) as stream:
            for piece in self.options.utf8(stream, str(file)):
                with _naming(file):
                    self.encoder.push(piece, by_line)
                self._report(file_position(stream) if self.total else 0)
        with _naming(file):
            self.encoder.end(by_line)
        self.done += file.stat().st_size


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    """The kernel's errors give the line, but it does not know the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


class _Name(os.PathLike[str]):
    """A string as a path. ``Path`` would turn "" into the current folder."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __fspath__(self) -> str:
        return self.name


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


def _checked(corpus: Any, min_names: int) -> Iterator[Any]:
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
        if len(names) == _NAMES_CHECKED:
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
    for item in islice(documents, _LISTS_CHECKED):
        if not isinstance(item, list | tuple | np.ndarray):
            first.append(item)
            break
        first.append(list(item))  # A generator may refill one list.
        for token in item[:_LISTS_CHECKED]:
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
