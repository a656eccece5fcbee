"""A quick check of what the links and the word graph are worth, made without the model."""

import numpy as np
from scipy import linalg
from sklearn.preprocessing import normalize

PENALTY = 0.1


def held_out_hits(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether ridge regression on all the other rows gets each row's class right.

    A row that is alone in its class cannot be right, and is left out. The variance ratio is no
    substitute for this: links across classes can lower the ratio and the accuracy together.
    """
    rows = normalize(rows)
    inverse = linalg.inv(rows @ rows.T + PENALTY * np.eye(len(rows)))
    wanted = codes[:, None] == np.arange(codes.max() + 1)
    scores = wanted - inverse @ wanted / inverse.diagonal()[:, None]
    # A tie, as for a row that resembles no other, is a miss.
    hits = scores[wanted] > np.where(wanted, -np.inf, scores).max(1) + 1e-9
    return hits[np.bincount(codes)[codes] > 1]
