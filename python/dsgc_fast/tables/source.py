"""``Source``: which files to read, and how. Each field is the command's option of its name."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypedDict

from ..errors import InputError, InputTypeError
from ..io.stores import is_url
from ..io.streams import FilePath, name_of_all
from .readers.base import ReadOptions, as_text

ALL_COLUMNS, NO_COLUMN = "*", ""

# The flags that apply to each input, for the readers' advice.
_COLUMNS = {role: f"--{role}-column" for role in ("id", "text", "label")}
NODE_FLAGS = _COLUMNS | {
    "link": "--link-by",
    "keep": "--keep-columns",
    "labels": "--labels",
    "classes": "--classes",
    "encoding": "--encoding",
    "separator": "--separator",
    "quotes": "--no-quotes",
    "sheet": "--sheet",
}
LABEL_FLAGS = _COLUMNS | {"encoding": "--labels-encoding"}


class SourceOptions(TypedDict, total=False):
    """The keywords of ``read_documents``: the fields of ``Source``, as a caller may give them."""

    text_column: str | Sequence[str] | None
    id_column: str | None
    features: FilePath | None
    keep_columns: bool | str | Sequence[str] | None
    labels: FilePath | Sequence[FilePath] | None
    classes: FilePath | Iterable[str] | Mapping[str, Any] | None
    label_column: str | None
    multi_label: bool
    label_separator: str | None
    labels_encoding: str
    unlabelled: str | float | Sequence[str | float] | None
    edges: FilePath | Sequence[FilePath] | None
    link_by: str | Sequence[str] | None
    link_separator: str | None
    source_column: str | None
    target_column: str | None
    weight_column: str | None
    drop_unknown_edges: bool
    encoding: str
    separator: str | None
    no_quotes: bool
    sheet: str | None


@dataclass(frozen=True, kw_only=True)
class Source:
    nodes: tuple[str, ...]
    """Files, folders, globs or URLs."""
    text_column: tuple[str, ...] = ()
    id_column: str | None = None
    features: str | None = None
    keep_columns: tuple[str, ...] = ()
    keep_text: bool = False
    """Whether to keep the columns of text, where ``keep_columns`` names none."""
    labels: tuple[str, ...] = ()
    classes: str | Iterable[str] | Mapping[str, Any] | None = None
    """A file, or what the classifier takes as ``classes``."""
    label_column: str | None = None
    multi_label: bool = False
    label_separator: str | None = None
    labels_encoding: str = "utf-8"
    unlabelled: tuple[str, ...] = ()
    edges: tuple[str, ...] = ()
    link_by: tuple[str, ...] = ()
    link_separator: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    drop_unknown_edges: bool = False
    encoding: str = "utf-8"
    separator: str | None = None
    no_quotes: bool = False
    sheet: str | None = None

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """With a caller's keywords. An option that can be repeated takes one value or several."""
        defaults, changes = {field.name: field.default for field in fields(self)}, {}
        for name, value in options.items():
            if name not in (known := SourceOptions.__annotations__):
                raise InputTypeError(f"{name!r} is no option; they are {', '.join(known)}")
            if name == "keep_columns" and isinstance(value, bool):
                value = ALL_COLUMNS if value else None
            if value is None:
                value = defaults[name]
            elif isinstance(defaults[name], tuple):
                several = isinstance(value, list | tuple | set)
                value = tuple(_text(name, one) for one in (value if several else [value]))
            elif isinstance(defaults[name], bool):
                if value not in (True, False):
                    raise InputTypeError(f"{name} must be True or False; got {value!r}")
            elif name != "classes" or isinstance(value, os.PathLike):
                value = _text(name, value)
            changes[name] = value
        return replace(self, **changes)

    @property
    def name(self) -> str:
        """What a message calls NODES."""
        return name_of_all(self.nodes)

    @property
    def local_nodes(self) -> tuple[str, ...]:
        return tuple(path for path in self.nodes if not is_url(path))

    @property
    def is_matrix(self) -> bool:
        from .matrices import is_matrix_file  # It loads SciPy, which `--help` can do without.

        return len(self.nodes) == 1 and is_matrix_file(self.nodes[0])

    @property
    def paths(self) -> list[str | None]:
        """The files that an output must not replace."""
        classes = self.classes if isinstance(self.classes, str) else None
        return [*self.nodes, self.features, classes, *self.edges, *self.labels]

    def for_review(self) -> Self:
        """For a sheet that is passed on, which holds just the text unless columns are asked for."""
        return replace(self, keep_text=not self.keep_columns)

    @property
    def node_options(self) -> ReadOptions:
        separator = "\t" if self.separator in ("tab", r"\t") else self.separator
        if separator is not None and (len(separator) != 1 or separator in '"\r\n '):
            raise InputError("--separator takes one character, such as ';' or '|', or the word tab")
        return ReadOptions(
            encoding=self.encoding,
            separator=separator,
            quotes=not self.no_quotes,
            sheet=self.sheet,
            names=NODE_FLAGS,
        )


def _text(name: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if not isinstance(value, str | int | float):
        raise InputTypeError(
            f"{name} takes text, such as the name of a column or a file; got a "
            f"{type(value).__name__}. Data in memory goes to an estimator's fit"
        )
    return as_text(value)
