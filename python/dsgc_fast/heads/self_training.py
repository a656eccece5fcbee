"""Moving each class to the cluster of unlabelled documents near it, as far as the labels allow."""

import numpy as np
from scipy.special import softmax

from .ridge import indicators

ROUNDS = 5
SHARPNESS = 3.0
# The penalty on the covariance, as a share of its trace.
SHRINKAGE = 0.01
MAX_TRUST = 0.6


def cluster_model(
    sample: np.ndarray, probabilities: np.ndarray, labelled: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The weights and bias of the clusters' scores, with a spread of 1, and the trust they earn."""
    centre = sample.mean(axis=0)
    sample = sample - centre
    weights = _cluster_weights(sample, probabilities)
    scores = sample @ weights
    trust = _trust(scores, (labelled - centre) @ weights, targets)
    weights /= np.sqrt(scores.var(axis=1).mean()) + 1e-12
    return weights, -centre @ weights, trust


def _cluster_weights(sample: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The weights of soft, whitened k-means on the centred ``sample``, from ``probabilities``."""
    covariance = sample.T @ sample / len(sample)
    covariance[np.diag_indices_from(covariance)] += SHRINKAGE * np.trace(covariance) + 1e-12
    whiten = np.linalg.inv(covariance)
    for _ in range(ROUNDS):
        means = sample.T @ (probabilities / (probabilities.sum(axis=0) + 1e-6))
        weights = whiten @ means
        weights /= np.sqrt(np.abs(np.einsum("ij,ij->j", weights, means))) + 1e-12
        scores = sample @ weights
        probabilities = softmax(scores * (SHARPNESS / (scores.std() + 1e-12)), axis=1)
    return weights


def _trust(sample_scores: np.ndarray, labelled_scores: np.ndarray, targets: np.ndarray) -> float:
    """The share of the decision that the clusters get.

    If the clusters are the classes, a class's labelled documents are a random draw from its
    cluster, and their mean misses the cluster's by sampling error alone. The share falls quickly
    as the ratio of the squared miss to that error passes 1.
    """
    n_classes = sample_scores.shape[1]
    members = softmax(sample_scores * (SHARPNESS / (sample_scores.std() + 1e-12)), axis=1)
    centres = (members / (members.sum(axis=0) + 1e-6)).T @ sample_scores
    counts = np.bincount(targets)[:, None]
    means = indicators(targets, n_classes).T @ labelled_scores / counts
    if len(targets) == n_classes:
        return MAX_TRUST / 2
    within = np.square(labelled_scores - means[targets]).sum() / (len(targets) - n_classes)
    between = (counts * np.square(means - centres)).sum() / n_classes
    return MAX_TRUST * float(within / max(between, within, 1e-12)) ** 4
