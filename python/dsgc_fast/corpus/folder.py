"""``OutputFolder``: a folder with a shard for each shard, and the records that let a run resume.

The folder holds only whole shards and a marker, since some readers take every file in it as data.
All else is in a hidden folder beside it, ``.NAME.dsgc-fast``:

    runs/KEY/identity.json   the model and settings of the one run that may write
    runs/KEY/done/KEY        the ``Record`` of each shard, written just before the shard appears
    runs/KEY/partial/        what is being written
    runs/KEY/skipped/        what ``skip_damaged`` left out of each shard
    kept/KEY/content         what ``keep`` stored

There is no lock, which stores lack. A file appears by a rename, and ranks write different files.
"""

import hashlib
import json
import os
import secrets
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ..errors import InputError
from ..io.stores import is_url, is_web, open_store
from ..io.streams import STANDARD_STREAM, FilePath, name_of, naming_errors
from ..tables.shards import UNFINISHED, Shard
from .runner import Runner
from .source import Corpus
from .storage import Drive, Storage, Store, Stored

SUCCESS = "_SUCCESS"
KEPT = "stored plan"
_OTHER_SETTINGS = "another model or other settings"
_BOOKKEEPING, _IDENTITY = ".dsgc-fast", "identity.json"
_READ_BYTES = 2**22


def is_folder(output: FilePath | None) -> bool:
    """Whether it names one: it is one, ends in a slash, or is a new name with no suffix."""
    if output is None or (name := os.fspath(output)) == STANDARD_STREAM:
        return False
    if not is_url(name) and os.path.exists(name):
        return os.path.isdir(name)
    return bool(name) and not os.path.splitext(name_of(name).partition("://")[2] or name)[1]


class Record(NamedTuple):
    """What is known of a finished shard."""

    name: str
    place: str
    version: str
    """Those of its source."""
    size: int | None
    """``None`` if it has no file, because all of its source was skipped."""
    stamp: str
    checksum: int
    totals: Any
    n_skipped: int


class Draft:
    """A file that is being written, with its length and checksum."""

    closed = False

    def __init__(
        self, path: str, shown: str, write: Callable[[bytes], object], close: Callable[[], object]
    ) -> None:
        self.path, self._shown, self._write, self._close = path, shown, write, close
        self.size = self.checksum = 0

    def write(self, data: Any) -> int:
        data = memoryview(data)
        with naming_errors(self._shown):
            self._write(data)
        self.size, self.checksum = self.size + len(data), zlib.crc32(data, self.checksum)
        return len(data)

    def tell(self) -> int:
        return self.size

    def flush(self) -> None:
        """Nothing need reach the disk before ``finish``."""

    def finish(self) -> None:
        with naming_errors(self._shown):
            self._close()


class OutputFolder:
    """A local folder or a URL. After ``claim``, it can be sent to the workers that write to it."""

    def __init__(self, output: FilePath) -> None:
        path = os.fspath(output)
        self.shown = name_of(path)
        self._storage: Storage
        if is_url(path):
            if is_web(path):
                raise InputError(f"cannot write to the web server {self.shown}; name a store")
            self._storage, self.path = Store(path), open_store(path)[1].rstrip("/")
        else:
            self._storage, self.path = Drive(), os.path.realpath(path)
        self._books = f"{self.path}/{_BOOKKEEPING}"
        if self._storage.can_write_beside(self.path) and not self._storage.exists(self._books):
            parent, _, name = self.path.replace(os.sep, "/").rpartition("/")
            self._books = f"{parent}/.{name}{_BOOKKEEPING}"
        self._run = ""

    @property
    def skipped_folder(self) -> str:
        return f"{self._run}/skipped"

    def check(self, shards: Sequence[Shard]) -> dict[str, tuple[str, Stored]]:
        """Refuse files that no run wrote. Returns the others, each with the run that wrote it.

        A hidden file may stay, unless it is in the way of one of ``shards``.
        """
        # A record precedes its file, so in this order each file that another rank adds has one.
        files, books = self._files(), self._storage.list(f"{self._books}/runs")
        runs = {path.partition("/")[0] for path in books if path.endswith(_IDENTITY)}
        paths = [PurePosixPath(shard.name) for shard in shards]
        needed, written = {str(each) for path in paths for each in (path, *path.parents)}, {}
        for name, entry in files.items():
            if run := next((run for run in runs if f"{run}/done/{_key(name)}" in books), None):
                written[name] = f"{self._books}/runs/{run}", entry
            elif name in needed or not _is_hidden(name):
                raise InputError(
                    f"{self.shown} holds {name}, which is no earlier output; name a new or empty "
                    "folder, or move that file"
                )
        return written

    def in_the_way(
        self, identity: Mapping[str, Any], shards: Sequence[Shard], *, overwrite: bool
    ) -> list[str]:
        """The outputs that ``overwrite`` deletes: those of another identity, or of other input.

        Without it they are refused, but other input's may stay under names that ``shards`` lack.
        """
        mine, places = self._run_of(identity), {shard.name: _place(shard) for shard in shards}
        sources, found = {*places.values()}, []
        for run, record, entry in self._written(shards):
            if run == mine and record.place == places.get(record.name):
                continue
            if overwrite:
                self._refuse_edits(record, entry)
                found.append(record.name)
            elif run != mine:
                old, new = self._identity_of(run), json.loads(_as_json(identity))
                changed = [key for key in old | new if old.get(key) != new.get(key)]
                raise self._taken(f"{_OTHER_SETTINGS} (not the same: {', '.join(changed)})")
            elif record.name in places:
                raise self._taken(f"another input's {record.name}")
            elif record.place in sources:
                raise self._taken(f"this input under other names, such as {record.name}")
        return found

    def claim(
        self, identity: Mapping[str, Any], shards: Sequence[Shard], replaced: Collection[str] = ()
    ) -> None:
        """Become the run that may write. One with other settings, and no shard yet, must stop."""
        self._run = self._run_of(identity)
        self._put(f"{self._run}/{_IDENTITY}", _as_json(identity))
        if replaced:
            self.mark(shards, complete=False)
            self.clear(replaced)
        for kind, mine in ("runs", _key(identity)), ("kept", identity.get(KEPT)):
            keys = {path.partition("/")[0] for path in self._storage.list(f"{self._books}/{kind}")}
            # A hidden one is being stored by another rank.
            for key in filterfalse(_is_hidden, keys - {mine}):
                self._storage.remove(f"{self._books}/{kind}/{key}/{_IDENTITY}")
                self._storage.remove_all(f"{self._books}/{kind}/{key}")
        self.check(shards)  # The other run may have added a shard meanwhile.

    def keep(
        self, settings: Mapping[str, Any], corpus: Corpus, runner: Runner, make: Callable[[], bytes]
    ) -> tuple[str, bytes]:
        """What a run with these ``settings`` stored here, such as a model; or else ``make()``.

        Of ranks that start at once, all get the bytes of the first to finish. Once the folder has
        some of the corpus, the bytes that made it hold, even if other shards have changed. They
        come with a key, which the run's identity must have under ``KEPT``.
        """
        kept, prefix = f"{self._books}/kept", _key(settings)
        key = f"{prefix}-{_key([[_place(shard), _version(shard)] for shard in corpus.shards])}"
        if not runner.overwrite and (written := [*self._written(corpus.shards)]):
            key = self._identity_of(written[0][0]).get(KEPT, "")
            if not key.startswith(prefix):
                raise self._taken(_OTHER_SETTINGS)
            if {record.place for _, record, _ in written}.isdisjoint(map(_place, corpus.shards)):
                raise self._taken("another input")
        if not self._storage.exists(path := f"{kept}/{key}/content"):
            content, new = make(), f"{kept}/.{secrets.token_hex(8)}"
            try:
                with naming_errors(self.shown), self._storage.created(f"{new}/content") as write:
                    write(content)
                self._storage.publish(f"{new}/content", path)
            finally:
                self._storage.remove_all(new)
        (content,) = self._storage.read([path])
        return key, content

    def finished(self, shards: Sequence[Shard], *, refuse_edits: bool) -> dict[str, Record]:
        """The records of those ``shards`` whose source and output are as they were written."""
        files, found = self._files(), {}
        records = self._records(self._run, [shard.name for shard in shards])
        for shard in shards:
            if (record := records.get(shard.name)) is None:
                continue
            if (entry := files.get(shard.name)) is None:
                is_whole = record.size is None
            elif refuse_edits:
                self._refuse_edits(record, entry)
                is_whole = True
            else:
                is_whole = self._is_intact(record, entry)
            if is_whole and (record.place, record.version) == (_place(shard), _version(shard)):
                found[shard.name] = record
        return found

    def left_over(self, shards: Iterable[Shard]) -> list[str]:
        """The outputs whose source is none of ``shards``."""
        names = self._files().keys() - {shard.name for shard in shards}
        return sorted(filterfalse(_is_hidden, names))

    def clear(self, names: Iterable[str]) -> None:
        """Remove what earlier runs left of these shards."""
        names = set(names)
        for name in names & self._files().keys():
            self._storage.remove(f"{self.path}/{name}")
        for name in self._storage.list(self.skipped_folder):
            if name.removesuffix(".jsonl") in names:
                self._storage.remove(f"{self.skipped_folder}/{name}")
        self.remove_drafts(names)

    def remove_drafts(self, names: Collection[str]) -> None:
        """Those of these shards, which a process that was killed leaves behind."""
        keys = set(map(_key, names))
        for name in self._storage.list(f"{self._run}/partial"):
            if name.partition(".")[0] in keys:
                self._storage.remove(f"{self._run}/partial/{name}")

    def mark(self, shards: Iterable[Shard], *, complete: bool) -> None:
        """Say in the folder whether every shard is there."""
        content = _no_rows() if any(shard.format == "parquet" for shard in shards) else b""
        # In either direction, a moment with both markers reads as unfinished.
        new, old = (SUCCESS, UNFINISHED) if complete else (UNFINISHED, SUCCESS)
        if not self._storage.exists(f"{self.path}/{new}"):
            self._put(f"{self.path}/{new}", content)
        self._storage.remove(f"{self.path}/{old}")

    @contextmanager
    def drafting(self, name: str) -> Iterator[Draft]:
        """A new file out of readers' sight. Commit it in the block; an error removes it."""
        path = f"{self._run}/partial/{_key(name)}.{secrets.token_hex(8)}"
        shown = f"{self.shown.rstrip('/')}/{name}"
        try:
            with ExitStack() as file:
                with naming_errors(shown, Path(path)):
                    write = file.enter_context(self._storage.created(path))
                yield Draft(path, shown, write, file.close)
        except BaseException:
            with suppress(OSError, InputError):
                self._storage.remove(path)
            raise

    def commit(self, shard: Shard, draft: Draft, totals: Any, n_skipped: int) -> None:
        """Record a shard, and then show it. An empty draft of a damaged one is dropped."""
        draft.finish()
        self.require_claim()
        has_file, path = bool(draft.size or not n_skipped), f"{self.path}/{shard.name}"
        with self._taken_over():
            size, stamp = self._storage.entry(draft.path) if has_file else (None, "")
            source = shard.name, _place(shard), _version(shard)
            record = Record(*source, size, stamp, draft.checksum, totals, n_skipped)
            self._put_record(record)
            if not has_file:
                self._storage.remove(draft.path)
                return
            self._storage.move(draft.path, path)
            if (moved := self._storage.entry(path).stamp) != stamp:  # A store moves by copying.
                self._put_record(record._replace(stamp=moved))

    def commit_skipped(self, shard: Shard, draft: Draft) -> None:
        draft.finish()
        with self._taken_over():
            self._storage.move(draft.path, f"{self.skipped_folder}/{shard.name}.jsonl")

    def require_claim(self) -> None:
        if not self._storage.exists(f"{self._run}/{_IDENTITY}"):
            raise InputError(
                f"{self.shown} is no longer this run's: a run with other settings has taken it "
                "over, or a worker does not see it; give each run a folder of its own, which all "
                "machines share"
            )

    @contextmanager
    def _taken_over(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise InputError(
                f"another run has begun to write the same shards to {self.shown}, so this one "
                "has stopped; to share the work, give each a --rank of --world"
            ) from None

    def _run_of(self, identity: Mapping[str, Any]) -> str:
        return f"{self._books}/runs/{_key(identity)}"

    def _identity_of(self, run: str) -> Any:
        (content,) = self._storage.read([f"{run}/{_IDENTITY}"])
        return json.loads(content)

    def _written(self, shards: Sequence[Shard]) -> Iterator[tuple[str, Record, Stored]]:
        """Each output that passes ``check``, with its run and its record."""
        written = self.check(shards)
        for run in {run for run, _ in written.values()}:
            for name, record in sorted(self._records(run, written).items()):
                yield run, record, written[name][1]

    def _files(self) -> dict[str, Stored]:
        files = self._storage.list(self.path).items()
        return {name: entry for name, entry in files if not name.startswith(f"{_BOOKKEEPING}/")}

    def _records(self, run: str, names: Iterable[str]) -> dict[str, Record]:
        keys = self._storage.list(f"{run}/done").keys() & map(_key, names)
        contents = self._storage.read([f"{run}/done/{key}" for key in keys])
        try:
            records = [Record(**json.loads(content)) for content in contents]
        except (ValueError, TypeError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"the records of {self.shown} are damaged; to start afresh, delete the folder "
                f"and {self._books}"
            ) from error
        return {record.name: record for record in records}

    def _is_intact(self, record: Record, entry: Stored) -> bool:
        if entry.size != record.size:
            return False
        if entry.stamp == record.stamp:
            return True
        checksum = 0
        with self._storage.opened(f"{self.path}/{record.name}") as stream:
            for data in iter(partial(stream.read, _READ_BYTES), b""):
                checksum = zlib.crc32(data, checksum)
        return checksum == record.checksum

    def _refuse_edits(self, record: Record, entry: Stored) -> None:
        if not self._is_intact(record, entry):
            raise InputError(
                f"{record.name} in {self.shown} has changed since it was written, and may hold "
                "your work; move it out of the folder, or delete it, to have it written again"
            )

    def _taken(self, by: str) -> InputError:
        return InputError(
            f"{self.shown} holds the results of {by}; name another folder, or to start afresh, "
            "delete this one or pass --overwrite"
        )

    def _put_record(self, record: Record) -> None:
        path = f"{self._run}/done/{_key(record.name)}"
        self._put(path, _as_json(record._asdict()), record.name)

    def _put(self, target: str, content: bytes, name: str = "") -> None:
        with self._taken_over(), self.drafting(name) as draft:
            draft.write(content)
            draft.finish()
            self._storage.move(draft.path, target)


def _place(shard: Shard) -> str:
    return _key(shard.shown if is_url(shard.path) else shard.path)


def _version(shard: Shard) -> str:
    """What changes with a shard's content, or with the first of its ids."""
    return _key([shard.size, shard.stamp, shard.first_id])


def _is_hidden(name: str) -> bool:
    return any(part[0] in "._" for part in name.split("/"))


def _as_json(value: object) -> bytes:
    return json.dumps(value, sort_keys=True).encode()


def _key(value: object) -> str:
    return hashlib.sha256(_as_json(value)).hexdigest()[:32]


def _no_rows() -> bytes:
    """A Parquet file, for the readers that open a marker as one."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({}), stream := pa.BufferOutputStream())
    return bytes(stream.getvalue())
