"""Truncated singular value decomposition of a matrix that is known only by its products."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import device as device_of
from array_api_compat import is_numpy_array
from scipy import linalg

from ..devices import namespace, to_device, to_numpy
from ..errors import InputError

OVERSAMPLING = 8
# A slice of so many rows stays in the cache.
SLICE_ROWS = 1_024
# A basis costs the square of its columns, and then their cube, which up to this many is little.
CHEAP_BASIS = 1_100
# The passes that fill a capped basis.
NARROW_PASSES = 24

Map = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]


class SVD(NamedTuple):
    """``Z ≈ left @ diag(values) @ right.T``, where ``Z @ right == left * values``.

    Past the rank of Z, the values and both vectors are zero.
    """

    left: np.ndarray
    values: np.ndarray
    right: np.ndarray

    @property
    def rank(self) -> int:
        """The number of singular values that are not zero."""
        return int(np.count_nonzero(self.values))


def truncated_svd(
    operator: Any,
    k: int,
    *,
    max_passes: int = 8,
    tol: float = 1e-3,
    random_state: int | np.random.Generator | None = 0,
    device: Any = None,
    progress: Callable[[str, int, int], None] | None = None,
    with_left: bool = True,
) -> SVD:
    """The ``k`` leading singular triplets of Z, by block Lanczos iteration on ZᵀZ.

    A pass multiplies ``k + 8`` columns by Z and by Zᵀ. The iteration ends after ``max_passes``, or
    once a pass moves no singular value by more than the share ``tol``, so its time is bounded
    whatever the spectrum. The basis lives on Z's shorter side; the longer side holds one block.

    For a large ``k`` the basis is capped at ``(2 + max_passes / 8) k`` columns, and filled by more
    passes of a narrower block, which get more out of each column.

    ``operator`` has ``shape``, ``dtype``, ``@`` and ``.T``. The work is in float64 if the operator
    is, and otherwise in float32, which resolves values down to about 10⁻³ of the largest. With a
    torch ``device``, the operator takes and returns tensors on it and the iteration stays there.
    The result is always NumPy arrays; the largest entry of each right vector is positive.
    Without ``with_left``, the left vectors have no rows.
    """
    dtype = np.float64 if str(operator.dtype).endswith("float64") else np.float32
    wide = operator.shape[0] < operator.shape[1]
    tall = operator.T if wide else operator
    rng, side = np.random.default_rng(random_state), tall.shape[1]

    def lanczos(width: int, passes: int, tol: float) -> tuple[Any, np.ndarray]:
        start = rng.random((side, min(width, side)), dtype=dtype) - dtype(0.5)
        block = _orthonormal(to_device(start, device))
        return _leading_subspace(tall, block, k, passes, tol, progress)

    right, cap = None, max(CHEAP_BASIS, 2 * k + max_passes * k // 8)
    if cap < min(max_passes * (k + OVERSAMPLING), side):
        width = -(-cap // NARROW_PASSES)
        right, squares = lanczos(width, NARROW_PASSES, 0)
        if _may_lack_repeats(squares, width):
            right = None
    if right is None:
        right, _ = lanczos(k + OVERSAMPLING, max_passes, tol)
    if wide and right.shape[1]:
        right = _orthonormal(_orthonormal(tall @ right))
    if not right.shape[1]:
        rows, columns = operator.shape[0] * with_left, operator.shape[1]
        return SVD(np.zeros((rows, k), dtype), np.zeros(k, dtype), np.zeros((columns, k), dtype))
    parts = _triplets(operator @ right, right, np.finfo(dtype).eps, with_left)
    parts = tuple(to_numpy(part[..., :k]) for part in parts)
    if missing := k - len(parts[1]):
        parts = tuple(np.pad(p, [(0, 0)] * (p.ndim - 1) + [(0, missing)]) for p in parts)
    return SVD(*parts)


def iterate(
    operator: Any, start: np.ndarray, passes: int, device: Any = None, map_slices: Map = map
) -> np.ndarray:
    """Orthogonal columns that span ``(ZᵀZ)^passes @ start``, scaled so that Z maps them to about 1.

    These are the passes of :func:`truncated_svd` with no basis kept, which is subspace iteration
    (Halko, Martinsson and Tropp, 2011). Directions that Z lacks are dropped, down to one of zeros.
    ``map_slices`` may spread the dense work over threads.
    """
    block, scale = to_device(start, device), 1.0
    for _ in range(passes):
        image = operator @ block
        if not (scale := _largest(image)):
            return np.zeros_like(start[:, :1])
        image /= scale  # keeps ZᵀZ inside the range of float32
        block = _orthonormal(operator.T @ image, map_slices=map_slices)
    block /= scale
    return to_numpy(block)


def positive_inverse(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a positive definite matrix, in a third of the time of NumPy's ``inv``."""
    factor = linalg.cholesky(matrix.T, check_finite=False)
    upper, _ = linalg.get_lapack_funcs("potri", [factor])(factor, overwrite_c=True)
    inverse = np.add(upper, upper.T, order="C")
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse


def _leading_subspace(
    tall: Any,
    block: Any,
    k: int,
    max_passes: int,
    tol: float,
    progress: Callable[[str, int, int], None] | None,
) -> tuple[Any, np.ndarray]:
    """Orthonormal estimates of up to ``k`` leading right singular vectors, and the squares of their
    values, scaled and rising. There are none if Z is zero."""
    transposed, (side, width) = tall.T, block.shape
    # Its rows are the vectors, so that those found so far are contiguous.
    room = namespace(block).empty(
        (min(width * max_passes, side + width), side), dtype=block.dtype, device=device_of(block)
    )
    before = size = 0
    # The upper triangle of basis ZᵀZ basisᵀ.
    projected = np.zeros((len(room), len(room)), to_numpy(block[:0]).dtype)
    previous: np.ndarray = np.zeros(0)
    for done in range(max_passes):
        if progress is not None:
            progress("Finding singular vectors", done, max_passes)
        if done == 0:
            image = tall @ block
            scale = _largest(image)  # keeps ZᵀZ inside the range of float32
            if scale == 0:
                return block[:, :0], previous
            image = image / scale
        else:
            image = tall @ (block / scale)
        image = (transposed @ image) / scale
        start, size = size, size + block.shape[1]
        room[start:size] = block.T
        # But for rounding, the image is orthogonal to all blocks before the last two.
        basis, recent = room[:size], room[before:size]
        overlap = recent @ image
        projected[before:size, start:size], before = to_numpy(overlap), start
        if done == max_passes - 1:
            break
        if tol > 0:
            squares = np.linalg.eigvalsh(projected[:size, :size], UPLO="U")[-k:]
            slack = 2 * tol * squares + 1e-6 * squares[-1]
            if len(previous) == len(squares) and (squares - previous <= slack).all():
                break
            previous = squares
        block = _orthonormal(image - recent.T @ overlap)
        # What a second projection shortens by half was rounding error, not a new direction.
        block = _orthonormal(block - basis.T @ (basis @ block), shortest=0.5)
        if not block.shape[1]:
            break
    # NumPy's would take twice as long, in float64, for entries that are no more exact.
    squares, vectors = linalg.eigh(projected[:size, :size], lower=False, driver="evd")
    return basis.T @ _like(vectors[:, -k:], basis), squares[-k:]


def _may_lack_repeats(squares: np.ndarray, width: int) -> bool:
    """Whether a value repeats ``width`` times, which is the most that such a block can find."""
    highest, lowest = squares[width - 1 :], squares[: max(0, len(squares) - width + 1)]
    return bool(((highest - lowest <= 1e-3 * highest) & (highest > 1e-6 * squares[-1:])).any())


def _triplets(image: Any, right: Any, eps: Any, with_left: bool) -> tuple[Any, ...]:
    """Rotate ``right`` so that the columns of ``image = Z @ right`` become orthogonal."""
    xp = namespace(image)
    scale = _largest(image)
    image = image / scale
    squares, rotation = xp.linalg.eigh(-xp.asarray(image.T @ image, dtype=xp.float64))
    kept = -squares > -squares[0] * max(float(100 * eps) ** 2, 1e-14)
    values = _like(xp.sqrt(-squares[kept]), right)
    rotation = _like(rotation[:, kept], right)
    right = right @ rotation
    signs = xp.sign(xp.diagonal(right[abs(right).argmax(0)]))
    left = (image if with_left else image[:0]) @ (rotation * (signs / values))
    return left, values * scale, right * signs


def _orthonormal(block: Any, shortest: float = 0.0, map_slices: Map = map) -> Any:
    """A basis of the directions of ``block`` longer than ``shortest`` and than rounding error.

    Whitening by the Gram matrix is two matrix products, several times faster than Householder QR.
    It overwrites ``block``.
    """
    if not block.shape[1]:
        return block
    # A slice at a time stays in the cache, where a float64 copy of the whole would not.
    xp, step = namespace(block), SLICE_ROWS if is_numpy_array(block) else len(block)
    slices = [block[at : at + step] for at in range(0, len(block), step)]

    def gram(rows: Any) -> Any:
        rows = xp.asarray(rows, dtype=xp.float64)
        return rows.T @ rows

    squares, vectors = xp.linalg.eigh(sum(map_slices(gram, slices)))
    kept = squares > max(shortest**2, float(squares[-1]) * 1e-14)
    whitening, rank = _like(vectors[:, kept] / xp.sqrt(squares[kept]), block), int(kept.sum())

    def whiten(rows: Any) -> None:
        rows[:, :rank] = rows @ whitening

    list(map_slices(whiten, slices))
    return block[:, :rank]


def _largest(block: Any) -> float:
    largest = max(float(block.max()), -float(block.min()))
    if not np.isfinite(largest):
        raise InputError("the products with X are not finite; scale its values down")
    return largest


def _like(array: Any, other: Any) -> Any:
    return namespace(other).asarray(array, dtype=other.dtype, device=device_of(other))
