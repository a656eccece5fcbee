"""Reading a matrix from ``.npy``, ``.npz`` or Matrix Market, without trusting its header."""

import codecs
import io
import math
import os
import re
import zipfile
import zlib
from typing import IO, Any

import numpy as np
import scipy
from scipy import sparse

from ..errors import InputError
from ..io.archive import MALFORMED
from ..io.streams import FilePath, codec_of, format_suffix, name_of, open_binary
from ..validation.matrices import as_csr, as_dense, check_finite, float_dtype

MAX_DIMENSION = 2**27
# Deflate shrinks data about a thousandfold at most.
_MAX_COMPRESSION = 1100


def is_matrix_file(path: FilePath) -> bool:
    return format_suffix(path) in _READERS


def read_matrix(path: FilePath) -> np.ndarray | sparse.csr_array:
    """A finite matrix: an integer array as it is, and anything else as floats."""
    name, suffix = name_of(path), format_suffix(path)
    if suffix not in _READERS:
        raise InputError(f"{name_of(path)}: a matrix must be a file named .npy, .npz or .mtx")
    with open_binary(path) as file:
        stream = io.BytesIO(file.read()) if codec_of(path) or not file.seekable() else file
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        try:
            matrix = _READERS[suffix](stream, size)
            _check_shape(matrix.shape)
            float_dtype(matrix.dtype, "it")
        except (*MALFORMED, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{name} cannot be read as a {suffix} matrix ({error}); save it again with "
                "numpy.save, scipy.sparse.save_npz or scipy.io.mmwrite"
            ) from error
    if sparse.issparse(matrix):
        matrix = as_csr(matrix, name)
    elif matrix.dtype.kind not in "iu":
        matrix = as_dense(matrix, name)
    check_finite(matrix, name)
    return matrix


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(f"its shape is {shape}, not rows by columns")
    if not min(shape):
        raise InputError(f"its shape, {shape}, holds nothing")
    if max(shape) > MAX_DIMENSION:
        raise InputError(f"its shape, {shape}, is over the limit of {MAX_DIMENSION:,} a side")


def _check_npy(stream: IO[bytes], size: int) -> None:
    """NumPy would allocate whatever the header claims."""
    npy = np.lib.format
    version = npy.read_magic(stream)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, not numbers")
    if math.prod(shape) * dtype.itemsize > size:
        raise InputError(f"it claims the shape {shape}, but is too short for that")


def _read_npy(stream: IO[bytes], size: int) -> Any:
    _check_npy(stream, size)
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def _read_npz(stream: IO[bytes], size: int) -> Any:
    with zipfile.ZipFile(stream) as archive:
        names = archive.namelist()
        for info in archive.infolist():
            with archive.open(info) as member:
                _check_npy(member, min(info.file_size, size * _MAX_COMPRESSION))
    stream.seek(0)
    if "format.npy" in names:
        return sparse.load_npz(stream)
    if len(names) != 1:
        raise InputError(f"it holds {len(names)} arrays, not one")
    with np.load(stream, allow_pickle=False) as arrays:
        return arrays[arrays.files[0]]


def _read_matrix_market(stream: IO[bytes], size: int) -> Any:
    """SciPy's parser, behind checks for what it would misread or crash on.

    It reads ``1,5`` as 1, runs past a NUL or a last line with no end, and trusts a symmetric array.
    """
    content = stream.read().removeprefix(codecs.BOM_UTF8) + b"\n"
    # The parser seeks in its stream when it is destroyed, so each call gets one that stays open.
    n_rows, n_columns, n_entries, layout, field, symmetry = scipy.io.mminfo(io.BytesIO(content))
    _check_shape((n_rows, n_columns))
    if n_entries > size:
        raise InputError(f"it claims {n_entries:,} entries, but is too short for that")
    sizes = re.search(rb"^[ \t]*+[^%\s].*", content, re.M)
    body = content[sizes.end() :] if sizes else b""
    allowed = b"0123456789+- \t\r\n" + (b"" if "integer" in field else b".eE")
    if stray := body.translate(None, allowed):
        line = content.count(b"\n", 0, len(content) - len(body) + body.index(stray[0])) + 1
        raise InputError(f"line {line} holds {chr(stray[0])!r}, in place of plain {field} numbers")
    if symmetry != "general":
        n_stored = n_rows * (n_rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2
        if n_rows != n_columns or (layout == "array" and len(body.split()) != n_stored):
            raise InputError(f"it does not hold the half of a square that {symmetry!r} promises")
    return scipy.io.mmread(io.BytesIO(content))


_READERS = {".npy": _read_npy, ".npz": _read_npz, ".mtx": _read_matrix_market}
