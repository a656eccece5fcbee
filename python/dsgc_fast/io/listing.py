"""The files that some paths stand for. A path is a file, a folder or a glob, here or in a store."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..errors import InputError
from .stores import is_url, is_web, open_store, public_url, stamp_of, store_errors
from .streams import FilePath, name_of

# What Windows, macOS, Office, Spark, Hadoop, Apple Mail and Thunderbird leave in a folder.
_LITTER = re.compile(
    r"[.].*|~\$.*|(eh)?thumbs\.db|desktop\.ini|__macosx|icon\r|\$recycle\.bin|table_of_contents"
    r"|_(success|unfinished|(common_|spark_)?metadata|temporary|(started|committed)_\d+)|.*_\$folder\$"
    r"|.*\.msf",
    re.IGNORECASE | re.DOTALL,
)


class NoMatchError(InputError):
    """A glob matches nothing."""


class File(NamedTuple):
    path: str
    """A local path that starts as the user wrote it, or a URL."""
    parts: tuple[str, ...]
    """Its path below the folder that all the files share, or below a glob's fixed part."""
    identity: str
    """What all the names of one file have in common."""
    is_named: bool = False
    """Whether a path names or matches the file itself, and not a folder that holds it."""
    is_litter: bool = False
    """Whether it is hidden, or left by a system. It may then be a folder, which is not listed."""
    info: Mapping[str, Any] | None = None
    """What a store's listing says of it."""

    def size_and_stamp(self) -> tuple[int, str]:
        """The stamp changes whenever the file does."""
        if (info := self.info) is None:
            status = os.stat(self.path)
            return status.st_size, str(status.st_mtime_ns)
        if info.get("size") is None:  # A web server's listing has only names.
            store, path = open_store(self.path)
            with store_errors(self.path):
                info = store.info(path)
        return info["size"] or 0, stamp_of(info)


class Entry(NamedTuple):
    """A file or a folder that exists."""

    path: str
    is_folder: bool
    info: Mapping[str, Any] | None = None
    n_matched: int = 0
    """How many of the last parts of its path lie below the fixed part of a glob."""


def expand(paths: Iterable[FilePath]) -> list[Entry]:
    """Each path itself, or if nothing has its name, what it matches as a glob, in sorted order."""
    return [entry for path in paths for entry in _expand(os.fspath(path))]


def _expand(path: str) -> list[Entry]:
    if is_url(path):
        entries = _expand_url(path)
    elif is_glob(path):
        root, pattern = _split_glob(path)
        found = glob.glob(pattern, root_dir=root or None, recursive=True)
        matches = {os.path.join(root, name): len(PurePath(name).parts) for name in found}
        entries = [Entry(x, os.path.isdir(x), n_matched=n) for x, n in matches.items()]
    else:
        return [Entry(path, os.path.isdir(path))]
    if path.endswith("**"):  # It matches the files in each folder too.
        entries = [entry for entry in entries if not entry.is_folder]
    if not entries:
        raise NoMatchError(
            f"no file matches {name_of(path)}; * stands for a part of one name, and **/ for any "
            "depth of folders"
        )
    return sorted(entries, key=lambda entry: _parts(entry.path))


def is_glob(path: str) -> bool:
    """For a local path. A file's own name wins, whatever characters it has."""
    return glob.has_magic(path) and not os.path.lexists(path)


def _split_glob(path: str) -> tuple[str, str]:
    """The deepest folder of a local glob that exists as it is spelt, and the pattern below it."""
    whole = PurePath(os.path.expanduser(path))
    root = next((folder for folder in whole.parents if os.path.isdir(folder)), PurePath())
    return os.fspath(root) if root.parts else "", os.fspath(whole.relative_to(root))


def could_match(pattern: str, path: FilePath, *, is_folder: bool) -> bool:
    """Whether a local glob would take in ``path``, or a file in it, once that exists."""

    def matches(names: Sequence[str], wanted: Sequence[str]) -> bool:
        if not (names and wanted):
            return is_folder or not wanted
        if wanted[0] == "**":
            return matches(names, wanted[1:]) or matches(names[1:], wanted)
        return fnmatch(names[0], wanted[0]) and matches(names[1:], wanted[1:])

    root, below = _split_glob(pattern)
    real, real_root = Path(path).resolve(), Path(root).resolve()
    if not real.is_relative_to(real_root):
        return False
    return matches(real.relative_to(real_root).parts, PurePath(below).parts)


def _expand_url(url: str) -> list[Entry]:
    store, path = open_store(url)
    with store_errors(url):
        # A web server has no other way to tell a folder from a page, or a glob from a query.
        if is_web(url) and url.endswith("/"):
            return [Entry(url, True)]
        is_pattern = "*" in public_url(url) if is_web(url) else glob.has_magic(path)
        if not is_pattern or (not is_web(url) and store.exists(path)):
            return [Entry(url, (info := store.info(path))["type"] == "directory", info)]
        root = re.sub(r"[^/]*[*?[].*", "", path)
        if not (found := store.glob(path, detail=True)):
            store.ls(root)  # A glob hides a refusal.
    # Unlike a shell's wildcards, those of fsspec match hidden names.
    hidden = re.compile(r"(^|/)\.")
    is_meant = hidden.search(path.removeprefix(root))
    return [
        _entry(url, path, name, info)._replace(n_matched=below.rstrip("/").count("/") + 1)
        for name, info in found.items()
        if not hidden.search(below := name.removeprefix(root)) or is_meant
    ]


def _entry(url: str, path: str, name: str, info: Mapping[str, Any]) -> Entry:
    """The entry ``name`` of the store in which ``url`` is ``path``, with that URL's login."""
    before, found, _ = url.rpartition(path)
    child = before + name if found and path else open_store(url)[0].unstrip_protocol(name)
    return Entry(child, info["type"] == "directory", info)


def list_files(entries: Sequence[Entry]) -> list[File]:
    """The files of each entry in turn, with those of a folder in sorted order."""
    places = [_parts(entry.path) for entry in entries]
    # A file keeps its name as a glob comes to match others, so that a later run finds its output.
    cuts = (max(entry.n_matched, not entry.is_folder) for entry in entries)
    folders = [at[: len(at) - cut] for at, cut in zip(places, cuts, strict=True)]
    levels = zip(*folders, strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    files = []
    for (path, is_folder, info, _), place in zip(entries, places, strict=True):
        parts = place[depth:]
        # A shell expands * to litter such as _SUCCESS too, but never to a hidden name.
        is_litter = any(part[0] != "." and _LITTER.fullmatch(part) for part in parts)
        if is_litter or not is_folder:
            identity = path if is_url(path) else os.path.realpath(path)
            files.append(File(path, parts, identity, True, is_litter, info))
        elif is_url(path):
            files += _walk_store(path, parts)
        else:
            files += _walk(path, parts, (os.path.realpath(path),))
    return files


def _parts(path: str) -> tuple[str, ...]:
    if not is_url(path):
        anchor, *parts = PurePath(os.path.abspath(path)).parts
        return "local", *re.findall(r"[\w.$-]+", anchor), *parts
    url = unquote(public_url(path)) if is_web(path) else public_url(path)
    # An output is named after these, and must stay in its folder.
    return tuple(part for part in re.split(r":?[/\\]", url) if part not in ("", ".", ".."))


def _walk(folder: str, parts: tuple[str, ...], above: tuple[str, ...]) -> Iterator[File]:
    """``above`` has the real path of each folder on the way. A link back to one is not followed."""
    maildir = is_maildir(folder)
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        name, is_link = entry.name, entry.is_symlink()
        real = os.path.realpath(entry) if is_link else os.path.join(above[-1], name)
        if maildir:  # Its subfolders are hidden, and all else is the server's own.
            is_litter = name not in ("cur", "new") and not is_maildir(entry)
        else:
            is_litter = _LITTER.fullmatch(name) is not None
        if is_litter or os.path.isfile(entry) or not os.path.exists(entry):
            yield File(entry.path, (*parts, name), real, is_litter=is_litter)
        elif entry.is_dir() and real not in above:
            yield from _walk(entry.path, (*parts, name), (*above, real))


def _walk_store(url: str, parts: tuple[str, ...]) -> Iterator[File]:
    """It lists one folder at a time, since ``find`` passes over one that it may not read."""
    store, path = open_store(url)
    with store_errors(url):
        found = store.ls(path, detail=True)
    depth = len(_parts(url))
    entries = (_entry(url, path, info["name"], info) for info in found)
    for child, is_folder, info, _ in sorted(entries, key=lambda entry: _parts(entry.path)):
        # A store may list the folder itself, and an index page has links that only sort it.
        if below := _parts(child)[depth:]:
            is_litter = any(map(_LITTER.fullmatch, below))
            if is_litter or not is_folder:
                yield File(child, parts + below, child, False, is_litter, info)
            else:
                yield from _walk_store(child, parts + below)


def visible_paths(folder: Entry) -> list[str]:
    """The files at any depth in sorted order, without hidden ones and litter such as Thumbs.db."""
    paths = (file.path for file in list_files([folder]) if not file.is_litter)
    return [path for path in paths if is_url(path) or os.path.exists(path)]


def visible_files(folder: Path) -> list[Path]:
    return list(map(Path, visible_paths(Entry(os.fspath(folder), True))))


def is_maildir(folder: FilePath) -> bool:
    return all(os.path.isdir(os.path.join(folder, name)) for name in ("cur", "new", "tmp"))
