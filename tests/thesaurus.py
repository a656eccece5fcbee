"""A stand-in for a pretrained encoder, and texts that only it can classify."""

import zlib

import numpy as np

TOPICS = ("billing", "login", "shipping")


class Thesaurus:
    """Knows the topic of each word of ``corpus``, and the topics' own names."""

    def __init__(self, seed=0):
        self.seed, self.seen = seed, []

    def encode(self, texts):
        self.seen += texts
        return [sum(map(self._word, text.lower().split())) for text in texts]

    def _word(self, word):
        vector = np.random.default_rng([self.seed, zlib.crc32(word.encode())]).normal(size=24) / 8
        vector[:3] += [sum(word.encode()) % 3 == code and word[0] == "w" for code in range(3)]
        vector[:3] += [word == topic for topic in TOPICS]
        return vector


def corpus(n=300, seed=0, words=3, vocabulary=10**9):
    """Texts and their topics. A word's bytes add up to its topic, which no spelling gives away."""
    rng, texts = np.random.default_rng(seed), []
    for row in range(n):
        drawn = (f"w{number:x}" for number in rng.integers(vocabulary, size=60 * words))
        texts.append(
            " ".join([word for word in drawn if sum(word.encode()) % 3 == row % 3][:words])
        )
    return texts, np.array(TOPICS, object)[np.arange(n) % 3]


def first(labels, n=6):
    """``labels`` with all but the first ``n`` hidden."""
    return np.where(np.arange(len(labels)) < n, labels, None)
