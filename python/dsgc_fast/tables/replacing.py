"""The one rule for a file that a command's output would replace.

It goes only if nobody's work is in it: it is empty, it is a saved model, it has the new content
already, or it is what a command last wrote under that name. Any other is renamed. The rule is
applied at the moment of replacing, since a person may edit the file during the fit.
"""

import hashlib
import json
import os
import re
import shutil
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..io.atomic import partial_name, replacing_with

FINDER_FILE = ".DS_Store"
"""macOS writes it in any folder that is looked at."""


def replace(new: Path, target: Path) -> None:
    """Rename the file or folder ``new`` to ``target``, and lose no edit of an older one."""
    digest = _digest(new)
    if not target.exists():
        new.replace(target)
    elif not _is_disposable(target, new, digest):
        kept = _set_aside(target, new)
        message = f"{_shown(target)} may hold your work, so it was renamed to {_shown(kept)}"
        warnings.warn(message, stacklevel=2)
    elif target.is_dir():
        _swap(target, new, old := partial_name(target))
        shutil.rmtree(old, ignore_errors=True)
    else:
        new.replace(target)
    # Without the record, the next run only keeps a copy that it could have done without.
    with suppress(OSError):
        record = _record(target)
        record.parent.mkdir(0o700, parents=True, exist_ok=True)
        record.write_bytes(digest)


@dataclass
class Snapshot:
    """A file as it is now, for a command that will read it, change it and save it again."""

    path: str
    _content: bytes = field(init=False)

    def __post_init__(self) -> None:
        self._content = _digest(Path(self.path))

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """In this block, refuse to replace the file if another run has saved it since."""
        with replacing_with(self._replace):
            yield

    def _replace(self, new: Path, target: Path) -> None:
        version = _version(target)
        if version is None or _digest(target) != self._content or _version(target) != version:
            raise InputError(
                f"{self.path} was saved again or removed while this command ran, so nothing was "
                "saved over it; start again from the newer file"
            )
        new.replace(target)


def is_model(path: Path) -> bool:
    """Whether it is a file that dsgc-fast saved, of any kind and version."""
    from ..io.archive import FORMAT, MALFORMED, MAX_HEADER_BYTES

    with (
        suppress(zipfile.BadZipFile, *MALFORMED),
        zipfile.ZipFile(path) as archive,
        archive.open("header.json") as header,
    ):
        return bool(json.loads(header.read(MAX_HEADER_BYTES))["format"] == FORMAT)
    return False


def warn_of_kept_copy(path: Path) -> None:
    """Say where the edits are, if an input is a fresh output that took an edited one's name."""
    with suppress(OSError):
        target = path.resolve()
        record = _record(target).read_bytes()
        if (number := _last_kept(target)) and record == _digest(target):
            warnings.warn(
                f"{path} has not been edited since it was written; if you meant the earlier file "
                f"of that name, give {_shown(_kept_name(target, number))}",
                stacklevel=2,
            )


def _is_disposable(target: Path, new: Path, digest: bytes) -> bool:
    with suppress(OSError):
        version = _version(target)
        if is_model(new) and is_model(target):
            return True
        found = _digest(target)
        known = found in (digest, _EMPTY) or found == _record(target).read_bytes()
        # Reading a large file takes long enough for someone to save it.
        return known and _version(target) == version
    return False


def _set_aside(target: Path, new: Path) -> Path:
    number = _last_kept(target) + 1
    while True:
        kept = _kept_name(target, number)
        try:
            # Creating the name claims it, so that two runs cannot pick the same one. A folder
            # needs no claim, as renaming never replaces one that holds files.
            if not target.is_dir():
                kept.touch(exist_ok=False)
            break
        except FileExistsError:
            number += 1
    try:
        _swap(target, new, kept)
    finally:
        if kept.is_file() and not kept.stat().st_size:
            kept.unlink()
    return kept


def _swap(target: Path, new: Path, old: Path) -> None:
    """Move ``target`` to ``old`` and ``new`` to its place, or else neither."""
    try:
        target.replace(old)
        new.replace(target)
    finally:
        if not target.exists():
            old.replace(target)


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


_EMPTY = hashlib.sha256().digest()


def _digest(path: Path) -> bytes:
    """Of a file's content, or of the names and contents in a folder."""
    if path.is_dir():
        names = sorted(set(os.listdir(path)) - {FINDER_FILE})
        entries = (os.fsencode(name) + b"\0" + _digest(path / name) for name in names)
        return hashlib.sha256(b"".join(entries)).digest()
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
