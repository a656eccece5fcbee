"""The saved-file format: a ZIP of ``header.json``, ``.npy`` arrays and JSON lists of strings.

An object saves its *state*, a tree of dicts and lists whose leaves are JSON scalars, numeric
arrays, CSR arrays, or tuples of strings. ``docs/formats.md`` describes the layout.
"""

import json
import math
import os
import tokenize
import zipfile
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..validation.matrices import check_finite
from .streams import FilePath, atomic_write

FORMAT = "dsgc-fast"
VERSION = 3
MAX_HEADER_BYTES = 16 * 2**20

State = dict[str, Any]


def write_archive(path: FilePath, kind: str, state: State) -> None:
    """Write ``state`` atomically. ``kind`` tells :func:`dsgc_fast.load` which class reads it."""
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        header = {"format": FORMAT, "version": VERSION, "kind": kind}
        text = json.dumps(header | {"state": _pack(state, archive)})
        if len(text) > MAX_HEADER_BYTES:
            raise InputError(f"cannot save: the header would pass {MAX_HEADER_BYTES:,} bytes")
        archive.writestr(zipfile.ZipInfo("header.json"), text)


def _pack(node: Any, archive: zipfile.ZipFile) -> Any:
    """Move the large leaves of ``node`` into members, and return the rest as JSON values."""
    if isinstance(node, dict):
        return {key: _pack(value, archive) for key, value in node.items()}
    if isinstance(node, list):
        return [_pack(value, archive) for value in node]
    if isinstance(node, sparse.csr_array):
        parts = [node.data, node.indices, node.indptr, list(node.shape)]
        return {"$csr": _pack(parts, archive)}
    if isinstance(node, tuple):
        name = f"{len(archive.filelist)}.json"
        archive.writestr(zipfile.ZipInfo(name), json.dumps(node))
        return {"$strings": name}
    if isinstance(node, np.ndarray):
        name = f"{len(archive.filelist)}.npy"
        with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
            np.lib.format.write_array(member, node, version=(1, 0), allow_pickle=False)
        return {"$array": name}
    return node.item() if isinstance(node, np.generic) else node


def read_archive(path: FilePath) -> tuple[str, State]:
    """Return the kind and the state of a saved file, as it was written."""
    return read_versioned(path)[1:]


def read_versioned(path: FilePath) -> tuple[int, str, State]:
    """Return the format version, the kind and the state of a saved file. Nothing in it is run.

    Members are stored uncompressed and read once each, so memory is bounded by the file's size.
    """
    with open(path, "rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                reader = _Reader(archive, os.fstat(stream.fileno()).st_size)
                header = _header(archive)
                if (version := header["version"]) <= VERSION:
                    return version, str(header["kind"]), dict(reader.unpack(header["state"]))
        except MALFORMED as error:
            raise unreadable(path, error) from error
    raise InputError(
        f"{os.fspath(path)} has format version {version}, and this dsgc-fast reads up to "
        f"{VERSION}; upgrade dsgc-fast"
    )


def is_saved_file(path: FilePath) -> bool:
    """Whether dsgc-fast saved it, whatever its kind and version."""
    with suppress(*MALFORMED), zipfile.ZipFile(path) as archive:
        return bool(_header(archive))
    return False


def _header(archive: zipfile.ZipFile) -> Any:
    if archive.getinfo("header.json").file_size > MAX_HEADER_BYTES:
        raise InputError(f"its header is over the limit of {MAX_HEADER_BYTES:,} bytes")
    with archive.open("header.json") as member:
        header = json.loads(member.read(MAX_HEADER_BYTES))
    if header["format"] != FORMAT:
        raise InputError("its header names another format")
    return header


# What zipfile, json, numpy and the classes' own checks raise on content of the wrong shape.
MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
)


def unreadable(path: FilePath, cause: Exception) -> InputError:
    """The error for a file that cannot be loaded."""
    return InputError(
        f"{os.fspath(path)} is damaged, or is not a file that dsgc-fast saved ({cause}); "
        "save or copy it again"
    )


def saved_array(
    state: State, name: str, *shape: int | None, dtype: str = "f4", may_be_empty: bool = False
) -> np.ndarray:
    """A finite array of a saved file. ``None`` in ``shape`` stands for any length."""
    array = state[name]
    sizes = zip(array.shape, shape, strict=True)
    if (
        array.dtype != dtype
        or not (array.size or may_be_empty)
        or any(size not in (found, None) for found, size in sizes)
    ):
        raise InputError(f"{name} has the wrong shape or type")
    check_finite(array, name)
    return np.ascontiguousarray(array)


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, file_size: int) -> None:
        self.archive = archive
        self.unread = {info.filename: info for info in archive.infolist()}
        if any(info.compress_type != zipfile.ZIP_STORED for info in self.unread.values()):
            raise InputError("it has compressed members")
        if sum(info.file_size for info in self.unread.values()) > file_size:
            raise InputError("it claims more bytes than it holds")

    def unpack(self, node: Any) -> Any:
        match node:
            case {"$array": name}:
                return self.array(self.unread.pop(name))
            case {"$strings": name}:
                strings = json.loads(self.archive.read(self.unread.pop(name)))
                if not isinstance(strings, list) or not set(map(type, strings)) <= {str}:
                    raise InputError(f"{name} is not a list of strings")
                return tuple(strings)
            case {"$csr": parts}:
                data, indices, indptr, shape = self.unpack(parts)
                matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
                matrix.check_format(full_check=True)
                # SciPy skips this test when the last pointer is zero.
                if (np.diff(matrix.indptr) < 0).any():
                    raise InputError("a sparse matrix has falling row pointers")
                return matrix
            case dict():
                return {key: self.unpack(value) for key, value in node.items()}
            case list():
                return [self.unpack(value) for value in node]
        return node

    def array(self, info: zipfile.ZipInfo) -> np.ndarray:
        with self.archive.open(info) as member:
            if np.lib.format.read_magic(member) != (1, 0):
                raise InputError(f"{info.filename} is not a version 1.0 .npy array")
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
            size = math.prod(shape) * dtype.itemsize
            if dtype.kind not in "biuf" or member.tell() + size != info.file_size:
                raise InputError(f"{info.filename} does not hold the numbers that it claims")
            member.seek(0)
            array: np.ndarray = np.lib.format.read_array(member, allow_pickle=False)
        return array
