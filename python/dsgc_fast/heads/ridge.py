"""Ridge regression on class indicators, with every class weighing the same in all."""

from typing import Any

import numpy as np

# The penalty, as a multiple of a row's mean squared distance from the centre.
PENALTY = 1.5
WORD_PENALTY = 1.0
WORD_ITERATIONS = 12
WORD_TOLERANCE = 0.05


def balanced_weights(targets: np.ndarray) -> np.ndarray:
    """A weight for each row, with a mean of 1 and the same total in each class."""
    counts = np.bincount(targets)
    return (len(targets) / np.count_nonzero(counts) / counts[targets]).astype(np.float32)


def indicators(targets: np.ndarray, n_classes: int) -> np.ndarray:
    """One row for each target, with a 1 in its column."""
    return (targets[:, None] == np.arange(n_classes)).astype(np.float32)


def dense_ridge(rows: np.ndarray, targets: np.ndarray, n_classes: int) -> tuple[np.ndarray, ...]:
    """The weights and the bias, solved on the shorter side of ``rows``."""
    shares = balanced_weights(targets)
    centre = shares @ rows / len(rows)
    roots = np.sqrt(shares)[:, None]
    design = (rows - centre) * roots
    wanted = (indicators(targets, n_classes) - np.float32(1 / n_classes)) * roots
    wide = len(design) < design.shape[1]
    gram = design @ design.T if wide else design.T @ design
    gram[np.diag_indices_from(gram)] += max(PENALTY * np.trace(gram) / len(rows), 1e-6)
    # NumPy's solver, since SciPy's would wake a second pool of BLAS threads.
    solved = np.linalg.solve(gram, wanted if wide else design.T @ wanted)
    weights = design.T @ solved if wide else np.ascontiguousarray(solved)
    return weights, -centre @ weights


def lazy_ridge(Z: Any, targets: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the bias for rows that are known only by their products.

    Conjugate gradients run on all classes at once, and stop early, which also regularises.
    """
    shares = balanced_weights(targets)[:, None]
    centre = (Z.T @ (shares / len(targets)))[:, 0].astype(np.float32)
    probe = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (Z.shape[1], 8))
    length = float(np.sqrt(np.square(Z @ probe - centre @ probe, dtype=np.float64).mean())) or 1.0

    def backward(image: np.ndarray) -> np.ndarray:
        image = image * shares
        return (Z.T @ (image - shares * image.mean(axis=0))).astype(np.float32) / length

    residual = backward(indicators(targets, n_classes))
    weights, direction = np.zeros_like(residual), residual.copy()
    size = np.einsum("ij,ij->j", residual, residual) + 1e-30
    enough = WORD_TOLERANCE**2 * size.sum()
    for _ in range(WORD_ITERATIONS):
        image = backward(Z @ direction / length) + WORD_PENALTY * direction
        step = size / (np.einsum("ij,ij->j", direction, image) + 1e-30)
        weights += step * direction
        residual -= step * image
        size, previous = np.einsum("ij,ij->j", residual, residual) + 1e-30, size
        if size.sum() < enough:
            break
        direction = residual + size / previous * direction
    weights /= length
    return weights, -centre @ weights
