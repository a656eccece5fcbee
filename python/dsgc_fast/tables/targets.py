"""Keeping an output from harming another file, or anyone's work in the file that it replaces.

``check_outputs`` refuses what it can before any work. ``replace`` judges the older file at the last
moment, since a person may edit it during the fit.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import combinations, count, product
from pathlib import Path

from ..errors import InputError
from ..io.archive import is_saved_file
from ..io.listing import NoMatchError, could_match, expand, is_glob
from ..io.stores import is_url
from ..io.streams import (
    STANDARD_STREAM,
    format_suffix,
    naming_errors,
    open_binary,
    partial_name,
    replacing_with,
)
from ..progress import warn
from ..validation.extras import require
from .output import OUTPUT_SUFFIXES, is_parquet

_PAGE_SUFFIXES = (".html", ".htm")

_EMPTY_DIGEST = hashlib.sha256().digest()


def check_outputs(
    inputs: Iterable[str | None],
    output: str | None = None,
    model: str | None = None,
    *,
    table: str | None = None,
    page: str | None = None,
    vectors: str | None = None,
    answers: str | None = None,
    suffixes: Sequence[str] = OUTPUT_SUFFIXES,
) -> None:
    """Check all that a command will write against all that it reads.

    ``output`` has one of the ``suffixes``, and ``table`` is a second table. One of those two and
    ``vectors`` may be ``-``, for standard output.
    """
    prints_output = output == STANDARD_STREAM or not (output or vectors)
    if prints_output and STANDARD_STREAM in (table, vectors):
        raise InputError("only one output can be printed; name a file with -o")
    sources = [os.fspath(source) for source in inputs if source and not is_url(source)]
    output, table, vectors = (None if x == STANDARD_STREAM else x for x in (output, table, vectors))
    targets = [Path(name) for name in (output, table, page, model, vectors, answers) if name]
    for one, other in combinations(targets, 2):
        if _identity(one) == _identity(other):
            raise InputError(f"two outputs are named {one}; give each a file of its own")
    for target, source in product(targets, sources):
        check_apart(target, source)
    for name, allowed in (output, suffixes), (table, OUTPUT_SUFFIXES), (page, _PAGE_SUFFIXES):
        if name:
            _check_format(Path(name), allowed)
    if model:
        _check_kind(Path(model), is_saved_file, "a model that dsgc-fast saved")
    if vectors:
        _check_kind(Path(vectors), _is_word2vec, "a file of word vectors")
    for target in filter(_is_stored, targets):
        if target.is_dir():
            raise InputError(f"{target} is a folder; name a file to write")
        _check_writable(target)
    for source in sources:
        _warn_of_kept_copy(Path(source))


def _is_stored(target: Path) -> bool:
    """Whether it is no device or pipe, which is written directly and replaces nothing."""
    return not target.exists() or target.is_file() or target.is_dir()


def _identity(path: Path) -> tuple[int, int] | str:
    """What all the names of one file have in common, even if it does not exist yet."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check_apart(target: Path, source: str) -> None:
    """Refuse an output that would replace the input ``source``, or become a part of it."""
    if is_url(source) or not _is_stored(target):
        return
    if is_glob(source):
        if could_match(source, target, is_folder=target.is_dir() or not target.suffix):
            raise InputError(
                f"{target} matches the input {source}, so the next run could read it as input; "
                "write the output elsewhere"
            )
        with suppress(NoMatchError):
            for entry in expand([source]):  # A match may be a link to the target.
                check_apart(target, entry.path)
    if _is_input(target, source):
        raise InputError(f"{target} is also an input; write the output under another name")
    if source == STANDARD_STREAM or not os.path.isdir(source):
        return
    # If the name is a link, both its own place and the file's count.
    real, folder = Path(os.path.realpath(target)), target.parent.resolve()
    places = set(map(_identity, (real, *real.parents, folder, *folder.parents)))
    if not places.isdisjoint(map(_identity, _reached(Path(source), set()))):
        raise InputError(
            f"{target} is in the input folder {source}, where the next run could read it as "
            "input; write the output elsewhere"
        )


def _is_input(target: Path, source: str) -> bool:
    if source != STANDARD_STREAM:
        return target.exists() and _identity(target) == _identity(Path(source))
    with suppress(OSError, AttributeError):  # Standard input may be closed.
        return os.path.samestat(os.fstat(sys.stdin.fileno()), target.stat())
    return False


def _reached(path: Path, seen: set[str]) -> Iterator[Path]:
    """``path``, and whatever the visible links under it lead to, since readers follow them."""
    if (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    yield Path(real)
    folders = [real]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                if entry.is_symlink():
                    yield from _reached(Path(entry.path), seen)
                elif entry.is_dir():
                    folders.append(entry.path)


def _check_format(target: Path, suffixes: Sequence[str]) -> None:
    if target.exists() and not target.is_file():
        return
    if format_suffix(target) not in suffixes:
        raise InputError(
            f"cannot tell which format to write {target} in; end its name in {', '.join(suffixes)}"
        )
    if is_parquet(target):
        require("pyarrow")


def _check_kind(target: Path, is_kind: Callable[[Path], bool], kind: str) -> None:
    """For an output that may have any name, so that a slip can name any file."""
    if target.is_file() and target.stat().st_size and not is_kind(target):
        raise InputError(f"{target} exists, and is not {kind}; save under another name")


def _is_word2vec(path: Path) -> bool:
    with open_binary(path) as stream:
        return re.fullmatch(rb"\d+ \d+\s+", stream.readline(64)) is not None


def _check_writable(target: Path) -> None:
    """Only a trial tells, on Windows and on network drives."""
    folder = target.resolve().parent
    if not folder.is_dir():
        raise InputError(f"cannot write {target}: the folder {target.parent} does not exist")
    trial = partial_name(folder / target.name)
    try:
        with naming_errors(target, trial):
            trial.touch(exist_ok=False)
    except PermissionError:
        raise InputError(f"cannot write {target}: no permission to write in {folder}") from None
    finally:
        with suppress(OSError):
            trial.unlink()
    if not target.exists():
        return
    # Renaming would replace a read-only file, and root has access to any.
    if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise InputError(
            f"cannot write {target}: it is read-only; make it writable, or write the output "
            "under another name"
        )
    if target.is_file():
        try:
            target.open("r+b").close()
        except PermissionError:
            raise InputError(
                f"cannot write {target}: it is open in another program, such as Excel; close it, "
                "or write the output under another name"
            ) from None


def replace(new: Path, target: Path) -> None:
    """Rename the file ``new`` to ``target``, and lose no edit of an older one.

    That goes only if it is empty, is a saved model, has the new content already, or is what a
    command last wrote under its name. Any other is renamed.
    """
    digest = _digest(new)
    if target.exists() and not _is_disposable(target, new, digest):
        kept = _set_aside(target, new)
        warn(f"{_shown(target)} may hold your work, so it was renamed to {_shown(kept)}")
    else:
        new.replace(target)
    # Without the record, the next run only keeps a copy that it could have done without.
    with suppress(OSError):
        record = _record(target)
        record.parent.mkdir(0o700, parents=True, exist_ok=True)
        record.write_bytes(digest)


def unless_changed(path: str) -> AbstractContextManager[None]:
    """A block in which a save is refused, if another run has saved ``path`` since this call."""
    content = _digest(Path(path))

    def replace_unchanged(new: Path, target: Path) -> None:
        version = _version(target)
        if version is None or _digest(target) != content or _version(target) != version:
            raise InputError(
                f"{path} was saved again or removed while this command ran, so nothing was "
                "saved over it; start again from the newer file"
            )
        new.replace(target)

    return replacing_with(replace_unchanged)


def _warn_of_kept_copy(path: Path) -> None:
    """Say where the edits are, if an input is a fresh output that took an edited one's name."""
    with suppress(OSError):
        target = path.resolve()
        record = _record(target).read_bytes()
        if (number := _last_kept(target)) and record == _digest(target):
            warn(
                f"{path} has not been edited since it was written; if you meant the earlier file "
                f"of that name, give {_shown(_kept_name(target, number))}"
            )


def _is_disposable(target: Path, new: Path, digest: bytes) -> bool:
    with suppress(OSError):
        version = _version(target)
        if is_saved_file(new) and is_saved_file(target):
            return True
        found = _digest(target)
        known = found in (digest, _EMPTY_DIGEST) or found == _record(target).read_bytes()
        # Reading a large file takes long enough for someone to save it.
        return known and _version(target) == version
    return False


def _set_aside(target: Path, new: Path) -> Path:
    """Rename ``target``, and move ``new`` to its place; or else neither."""
    for number in count(_last_kept(target) + 1):
        kept = _kept_name(target, number)
        # Creating the name claims it, so that two runs cannot pick the same one.
        with suppress(FileExistsError):
            kept.touch(exist_ok=False)
            break
    try:
        target.replace(kept)
        new.replace(target)
    finally:
        if not target.exists():
            kept.replace(target)
        elif not kept.stat().st_size:
            kept.unlink()
    return kept


def _kept_name(target: Path, number: int) -> Path:
    return target.with_name(f"kept-{number}-{target.name}")


def _last_kept(target: Path) -> int:
    """The highest number among the kept copies, or 0."""
    pattern = re.compile(rf"kept-([0-9]+)-{re.escape(target.name)}")
    matches = filter(None, map(pattern.fullmatch, os.listdir(target.parent)))
    return max((int(match[1]) for match in matches), default=0)


def _record(target: Path) -> Path:
    """The file with the digest of what was last written to ``target``. It spells out no name."""
    from platformdirs import user_state_path

    key = hashlib.sha256(os.fsencode(target)).hexdigest()
    return user_state_path("dsgc-fast", appauthor=False) / "outputs" / key


def _digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _version(path: Path) -> tuple[int, int, int] | None:
    """What changes whenever a file is saved."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _shown(path: Path) -> Path:
    """Without the working folder, as the user would type it."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path
