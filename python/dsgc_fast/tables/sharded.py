"""Opening any input as one table, and reading shards one after another as such a table."""

import logging
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from ..errors import InputError
from ..io.listing import expand
from ..io.stores import StoreError, is_url
from ..io.streams import name_of_all
from ..progress import warn
from .columns import has_column, listing, named_column
from .formats import open_table
from .readers.base import (
    BATCH_CHARS,
    MAX_COLUMNS,
    Batch,
    ReadOptions,
    Request,
    Table,
    name_key,
    too_wide,
)
from .readers.headers import n_expected
from .shards import Shard, ask_each, families, find_shards, first_record, not_a_shard

# How many of the first shards give their columns, if they are small.
_SURVEYED = 64
_log = logging.getLogger(__name__)

_Key = tuple[str, int]
"""A column's name, and how many before it have the same."""


def open_input(paths: Sequence[str], options: ReadOptions, needed: Sequence[str]) -> Table:
    """Open a file, a folder of documents, or shards, which have one of the columns ``needed``."""
    entries = expand(paths)
    if len(entries) == 1 and not entries[0].is_folder:
        return open_table(entries[0].path, options)
    name = name_of_all(paths)
    if shards := find_shards(paths, options, needed):
        return ShardedTable(name, shards, options)
    if len(entries) == 1 and not is_url(entries[0].path):
        return open_table(entries[0].path, options)
    raise not_a_shard(name)


def confirm_columns(table: Table, shards: Sequence[Shard], options: ReadOptions) -> None:
    """Read on until each assumed column has turned up, and refuse one that no shard has.

    A stream writes as it reads, and each of its workers sees only some shards, so it cannot tell.
    """
    if not (unseen := table.assumed):
        return
    known = listing(table, without=unseen)
    _log.info(f"Looking for {min(unseen)!r}, which the first rows of {table.name} lack; {known}.")
    for shard in shards:
        try:
            with warnings.catch_warnings(action="ignore"):  # The real read gives them.
                _strike_found(unseen, open_table(shard.path, options))
        except StoreError:
            raise
        except InputError:  # The real read names the damage.
            pass
        if not unseen:
            return
    raise InputError(f"no row of {table.name} has the column {min(unseen)!r}; {known}")


def _strike_found(unseen: set[str], table: Table) -> None:
    unseen -= {name for name in unseen if has_column(table, name)}
    if unseen and table.open_ended and table.cut:
        for records in table.cut(Request([named_column(table, name, name) for name in unseen])):
            records.parse()
            unseen -= table.seen or set()
            if not unseen:
                return


class ShardedTable(Table):
    """Its columns are those of the first shards, and of the first with each other kind of name.

    A folder of Parquet has those of all its files.
    """

    def __init__(self, name: str, shards: list[Shard], options: ReadOptions) -> None:
        super().__init__(name=name, columns=[], read=self._read, names=options.names)
        self.shards, self._options = shards, replace(options, lenient=True)
        self.text_at: Sequence[int] = ()
        """Each shard with rows must have one of these columns."""
        self._keys: list[_Key] = []
        self._spellings: dict[str, str] = {}
        self._survey()
        if any(shard.format not in ("csv", "tsv") for shard in shards):
            self.typed = {}
        self._shard, self._rows = shards[0], range(0)
        self._table: Table = self

    def _survey(self) -> None:
        shards = self.shards
        opened, records = shards, {}
        if shards[0].first_id is None:
            filled = [shard for shard in shards if shard.size]
            before = accumulate((shard.size for shard in filled[: _SURVEYED - 1]), initial=0)
            opened = filled[: sum(size < BATCH_CHARS for size in before)]
            others = [some[0] for some in families(filled) if some[0] not in opened]
            records = dict(zip(others, ask_each(first_record, others), strict=True))
            opened += [shard for shard, record in records.items() if not record]
            self.open_ended = len(opened) < len(filled)
        keys: dict[_Key, None] = {}
        nested: dict[str, None] = {}
        errors = []
        with warnings.catch_warnings(action="ignore"):  # The real read gives them.
            for table in ask_each(self._header, opened):
                if isinstance(table, InputError):
                    errors.append(table)
                    continue
                self.usual = self.usual if keys else table.usual
                self.open_ended |= table.open_ended
                keys |= dict.fromkeys(self._keys_of(table.columns))
                nested |= dict.fromkeys(table.on_request)
        keys |= dict.fromkeys(key for record in records.values() for key in self._keys_of(record))
        if errors and not keys:
            raise errors[0]
        keys |= {(name, 0): None for shard in shards for name in shard.partitions}
        if len(keys) > MAX_COLUMNS:
            raise too_wide(self.name)
        self._keys, self.columns = list(keys), [name for name, _ in keys]
        self.on_request = [name for name in nested if (name, 0) not in keys]

    def _header(self, shard: Shard) -> Table | InputError:
        """Damage is for the reading to report, where a caller may choose to pass over it."""
        try:
            return open_table(shard.path, self._options)
        except StoreError:
            raise
        except InputError as error:
            return error

    def place(self, number: int) -> str:
        """For a row of the last batch."""
        return f"{self._shard.shown}, {self._table.unit} {number}"

    def last_ids(self) -> list[str]:
        """The ids of the last batch, for where no column has them."""
        if (start := self._shard.first_id) is None:
            return [f"{self._shard.name}:{row}" for row in self._rows]
        return [str(start + row) for row in self._rows]

    def _read(self, positions: Sequence[int]) -> Iterator[Batch]:
        keys = [*self._keys, *((name, 0) for name in self.columns[len(self._keys) :])]
        wanted, known = {at: keys[at] for at in positions}, {name for name, _ in keys}
        names = {name for name, _ in wanted.values()}
        unseen = names.difference(self.on_request, (name for name, _ in self._keys))
        for name in sorted(unseen):
            self._spellings.setdefault(name_key(name), name)
        texts = [keys[at][0] for at in self.text_at]
        faults: dict[str, str] = {}
        for shard in self.shards:
            table = open_table(shard.path, self._options)
            header, table.keeps_all = listing(table), self.keeps_all
            for name in (name for name, _ in self._keys_of(table.columns) if name not in known):
                if self.keeps_all or n_expected([name], self._options.expected):
                    fault = f"its column {name!r} is not read, as the first files lack it; name it"
                    faults.setdefault(f"{fault} as a column, or give this file first", shard.shown)
            self._shard, self._table, self._rows = shard, table, range(0)
            if table.columns:
                yield from self._read_shard(wanted, positions)
            spelt = zip(table.columns, self._keys_of(table.columns), strict=True)
            found = {name for own, (name, _) in spelt if table.seen is None or own in table.seen}
            found.update(shard.partitions)
            unseen -= found
            if not self._rows:
                continue
            if texts and found.isdisjoint(texts):
                raise InputError(
                    f"{shard.shown} has no column {texts[0]!r}; {header}. Every file needs the "
                    "column of text; rename one, or give a glob that leaves this file out"
                )
            if self.peek is dict:
                self.peek = table.peek
            if table.seen is None:  # Any record of JSON may lack a key.
                for name in sorted(names - found):
                    fault = f"it lacks the column {name!r} of the other files"
                    faults.setdefault(f"{fault}, which is read as empty", shard.shown)
        if unseen:
            known_columns = listing(self, without=unseen)
            raise InputError(
                f"no file of {self.name} has the column {min(unseen)!r}; {known_columns}"
            )
        for fault, shown in faults.items():
            warn(f"{shown}: {fault}")

    def _read_shard(self, wanted: dict[int, _Key], positions: Sequence[int]) -> Iterator[Batch]:
        table, partitions, typed = self._table, self._shard.partitions, self.typed or {}
        present = (name for name, _ in self._keys_of(table.columns))
        for name in sorted({name for name, _ in wanted.values()}.difference(present, partitions)):
            if table.open_ended or name in table.on_request:
                table.columns.append(name)
        places = {key: at for at, key in enumerate(self._keys_of(table.columns))}
        own = {at: places[key] for at, key in wanted.items() if key in places}
        if table.typed is not None:
            table.typed.update({own[at]: typed[at] for at in own if at in typed})
        read_at = sorted(set(own.values())) or [0]
        for numbers, columns in table.read(read_at):
            found, cells, size = dict(zip(read_at, columns, strict=True)), {}, len(numbers)
            for at, (name, _) in wanted.items():
                cells[at] = found[own[at]] if at in own else [partitions.get(name, "")] * size
                if at in typed and (at not in own or table.typed is None):
                    typed[at].append([cell or None for cell in cells[at]])
            self._rows = range(self._rows.stop, self._rows.stop + size)
            yield Batch(numbers, [cells[at] for at in positions])

    def _keys_of(self, columns: Collection[str]) -> Iterator[_Key]:
        """A name that differs from an earlier shard's only in case or spacing is spelt as that."""
        counts, own = Counter[str](), set(columns)
        for name in columns:
            first = self._spellings.setdefault(name_key(name) or name, name)
            spelling = name if first in own else first
            yield spelling, counts[spelling]
            counts[spelling] += 1
