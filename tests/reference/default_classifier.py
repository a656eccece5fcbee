"""The default classifier in dense float64, with exact solvers, for a small collection.

It leaves out what only saves time on large ones: samples, caps and the thinning of words. Two
things that the classifier draws at random are arguments: each label's fold, and the links' share.
So is the expected accuracy, to which the confidence is scaled.
"""

from collections import Counter

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from . import words as word_graphs


def unit(rows):
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def counted(items, features):
    return np.array([[each[feature] for feature in features] for each in map(Counter, items)])


def idf(n, frequencies):
    return 1 + np.log((1 + n) / (1 + np.minimum(frequencies, n)))


def tfidf(counts, weights):
    return unit(np.where(counts > 0, 1 + np.log(counts.clip(1)), 0) * weights)


def spell(word):
    marked = f"<{word}>"
    return [marked[at : at + n] for n in (3, 4) for at in range(len(marked) - n + 1)]


def sources(documents):
    """The vocabulary, and the rows of the words and of their n-grams."""
    n, words = len(documents), word_graphs.vocabulary(documents)
    counts = counted(documents, words)
    frequencies = (counts > 0).sum(axis=0)
    X = tfidf(counts, idf(n, frequencies))
    parts = counted(map(spell, words), sorted({part for word in words for part in spell(word)}))
    ngrams = X @ tfidf(parts, idf(n, frequencies @ (parts > 0)))
    return words, X, ngrams


def attribute_filter(documents, words):
    A = word_graphs.ppmi(word_graphs.counts(documents, words, weighting="uniform"))
    return A / np.sqrt(np.outer(A.sum(axis=1), A.sum(axis=1)))


def vectors(Z, rank, emphasis):
    """Rows at unit length in the leading subspace, on principal axes that stress broad topics."""
    rows = unit(Z @ np.linalg.svd(Z, full_matrices=False)[2][:rank].T)
    rows -= rows.mean(axis=0)
    variances, axes = np.linalg.eigh(rows.T @ rows)
    return unit(rows @ axes * (variances.clip(0) / variances[-1]) ** emphasis)


def label_costs(Y):
    """No class weighs more than the median one, or under a tenth. Unlabelled rows of Y are 0."""
    counts = Y.sum(axis=0)
    median = np.sort(counts)[(len(counts) - 1) // 2]
    return Y @ (np.clip(counts, median / 10, median) / counts)


def view_shares(views, Y, prior):
    """MacKay's fixed point for a Gaussian process with one kernel for each view."""
    rows, k = Y.any(axis=1), Y.shape[1] - 1
    Y = Y[rows] - Y[rows].mean(axis=0)
    Y *= np.sqrt(len(Y) * k / np.square(Y).sum())
    centred = [view[rows] - view[rows].mean(axis=0) for view in views]
    kernels = np.array([*(view @ view.T for view in centred), np.eye(len(Y))])
    w = start = np.append(prior, 0.5)
    for _ in range(12):
        inverse = np.linalg.inv(np.tensordot(w, kernels, 1))
        fit = w**2 * [np.trace(Y.T @ inverse @ K @ inverse @ Y) for K in kernels]
        w = (fit + start / 2) / (k * w * [np.trace(inverse @ K) for K in kernels] + 1 / 2)
        w[-1] = max(w[-1], 0.01)
    return w[:-1] / w[:-1].sum()


def ridge(Z, Y, penalty):
    costs = label_costs(Y)
    Z = Z - costs @ Z / costs.sum()
    gram = Z.T @ (costs[:, None] * Z)
    gram += penalty * np.trace(gram) / costs.sum() * np.eye(len(gram))
    return Z @ np.linalg.solve(gram, Z.T @ (costs[:, None] * (Y - 1 / Y.shape[1])))


def logistic(X, Y, costs):
    """The W that minimises ½‖W‖² − Σ costs[i] ln softmax(X[i] W)[y[i]]."""

    def loss(flat):
        W = flat.reshape(X.shape[1], -1)
        logs = log_softmax(X @ W, axis=1)
        slopes = W + X.T @ (costs[:, None] * (np.exp(logs) - Y))
        return flat @ flat / 2 - costs @ (logs * Y).sum(axis=1), slopes.ravel()

    start = np.zeros(X.shape[1] * Y.shape[1])
    return minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-12).x.reshape(X.shape[1], -1)


def soften(scores, tau, log_sizes=0):
    scores = scores - scores.mean(axis=1, keepdims=True)
    return softmax(tau * scores / np.sqrt(np.square(scores).mean()) + log_sizes, axis=1)


def self_train(Z, free, scores):
    """Soft spherical k-means on the whitened ``free`` rows, started from linear ``scores``."""
    Z = Z - Z[free].mean(axis=0)
    covariance = Z[free].T @ Z[free] / free.sum()
    precision = np.linalg.inv(covariance + 0.003 * np.trace(covariance) * np.eye(Z.shape[1]))
    members = soften(scores[free] - scores[free].mean(axis=0), 2)
    for _ in range(4):
        means = Z[free].T @ members / members.sum(axis=0)
        scores = Z @ precision @ means / np.sqrt(np.diag(means.T @ precision @ means))
        members = soften(scores[free], 3.5, np.log(members.sum(axis=0)))
    return scores


def agreement(scores, Y):
    """The sampling error of the classes' mean scores, over how far they miss their clusters'."""
    free, k = ~Y.any(axis=1), Y.shape[1]
    members = soften(scores[free], 3.5)
    centres, means = (
        M.T @ S / M.sum(0)[:, None] for M, S in [(members, scores[free]), (Y, scores)]
    )
    within = np.square(scores - Y @ means)[~free].sum() / (Y.sum() - k)
    between = label_costs(Y) @ Y @ np.square(means - centres).sum(axis=1) / k
    return min(1, within / between)


def votes(G, Y):
    gathered = G @ (Y / Y.sum(axis=0)) * 2 * len(Y) / Y.shape[1]
    return gathered / (gathered.sum(axis=1, keepdims=True) + 1)


def posterior_mode(loss, mean, spreads, bounds=None):
    def penalised(x):
        return loss(x) + np.square((x - mean) / spreads).sum() / 2

    return minimize(penalised, mean, method="L-BFGS-B", bounds=bounds, tol=1e-12).x


def stack(learners, Y, folds, expected, recipe):
    """The logits, from learners × fits × documents × classes."""
    held, free = np.flatnonzero(Y.any(axis=1)), ~Y.any(axis=1)
    learners = learners - learners.mean(axis=3, keepdims=True)
    means = learners[:, :, free].sum(axis=2, keepdims=True) / (free.sum() + 20)
    squares = np.square(learners - means)[:, :, free].sum(axis=(2, 3))
    squares += np.square(learners[:, folds[held], held]).sum(axis=(1, 2))[:, None]
    spreads = np.sqrt(squares / Y.size)[..., None, None].clip(1e-9)
    costs, counts = label_costs(Y), Y.sum(axis=0)

    def blend(point):
        return np.tensordot(point[:-1], (learners - point[-1] * means) / spreads, 1)

    def loss(logits):
        logs = log_softmax(logits[folds[held], held] + np.log(costs @ Y), axis=1)
        return -costs[held] @ (logs * Y[held]).sum(axis=1)

    unevenness = 1 - 1 / (counts.mean() * (1 / counts).mean())
    grid = np.geomspace(0.01, 6, 32)
    posterior = softmax([-loss(t * blend(np.append(expected, unevenness))) for t in grid])
    tau = posterior @ grid
    point = posterior_mode(
        lambda point: loss(blend(point)),
        np.append(tau * expected, unevenness),
        np.append(np.full(len(expected), recipe.coefficient_spread * max(tau, 0.4)), 0.3),
        [(0, None)] * len(expected) + [(0, 1)],
    )
    logits, spread = blend(point), recipe.offset_spread * tau
    offsets = posterior_mode(lambda b: loss(logits + b), 0 * counts, spread)
    return logits[-1] + offsets


def class_shares(probabilities, counts, rounds):
    def to_the(power):
        return counts**power / (counts**power).sum()

    mean = probabilities.mean(axis=0)
    explained = probabilities.var(axis=0).sum() / (1 - mean @ mean)
    power = max(np.linspace(0, 1, 5), key=lambda p: np.log(probabilities @ to_the(p)).sum())
    shares = start = to_the(power / (1 + (0.3 * (1 / counts).mean() / explained) ** 2))
    for _ in range(rounds):
        shares = (probabilities * shares / (probabilities @ shares)[:, None]).mean(axis=0)
    shares = start * (shares / start) ** (1 / (1 + 0.15 / (explained * counts.mean())))
    n = len(probabilities)
    return (n * shares / shares.sum() + counts.sum() * start) / (n + counts.sum())


def classify(documents, codes, adjacency, folds, link_share, recipe):
    """Each document's logits. Either every document has a link, or ``adjacency`` is None."""
    words, X, ngrams = sources(documents)
    own = [
        vectors(X, recipe.rank_without_f, recipe.emphasis),
        vectors(X @ attribute_filter(documents, words), recipe.rank, recipe.emphasis),
    ]
    walks, prior = [np.eye(len(X))], [1.0]
    if adjacency is not None:
        P = adjacency + np.eye(len(X))
        P /= P.sum(axis=1, keepdims=True)
        walks = [np.linalg.matrix_power(P, order) for order in np.cumsum(recipe.orders)]
        prior = [1 - link_share, link_share / 2, link_share / 2]
    views = [unit(G @ each) for each in own for G in walks]

    Y, free = (codes[:, None] == np.arange(codes.max() + 1)).astype(float), codes < 0
    shares = view_shares(views, Y, np.tile(prior, 2) / 2)
    Z = np.hstack([view * np.sqrt(share) for view, share in zip(views, shares, strict=True)])
    fits = [Y * (folds != fold)[:, None] for fold in range(folds.max() + 2)]
    ridges = [ridge(Z, fit, recipe.ridge_penalty) for fit in fits]
    learners = [ridges, [self_train(Z, free, scores) for scores in ridges]]
    cluster_share = recipe.self_training_share * (agreement(learners[1][-1], Y) * free.mean()) ** 2

    blocks = {"X": X, "ngrams": ngrams, "vectors": own[1] - own[1][~free].mean(0)}
    scaled = [
        blocks[name] * np.sqrt(size / np.square(blocks[name][~free]).sum(axis=1).mean())
        for name, size in recipe.logistic
    ]
    rows = np.hstack([*scaled, np.full((len(X), 1), 0.1**0.5)])
    costs = [recipe.logistic_cost * label_costs(fit) for fit in fits]
    learners.append([rows @ logistic(rows[~free], Y[~free], cost[~free]) for cost in costs])
    of_logistic = recipe.logistic_share * shares[:: len(walks)].sum()
    expected = [
        (1 - cluster_share) * (1 - of_logistic),
        cluster_share,
        (1 - cluster_share) * of_logistic,
    ]
    if adjacency is not None:
        learners += [[votes(G, fit) for fit in fits] for G in walks]
        # At the first depth a document is alone, and no label but its own could vote.
        expected += [0, *recipe.vote_share * shares.reshape(2, -1).sum(axis=0)[1:]]

    logits = stack(np.array(learners), Y, folds, np.array(expected) / sum(expected), recipe)
    shares = class_shares(softmax(logits[free], axis=1), Y.sum(axis=0), recipe.share_rounds)
    return logits + np.log(shares)
