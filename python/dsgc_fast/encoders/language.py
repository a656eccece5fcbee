"""Which languages a collection is in."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .. import __version__
from ..linalg.rows import sample_rows
from ..validation.extras import require
from .cache import VectorCache, cache_file
from .passages import as_text

# The English model is the better one for English, but is lost in any other language.
MAX_FOREIGN_SHARE = 0.05
_SAMPLE_TEXTS, _SAMPLE_CHARS = 500, 1000
# Names and product codes look a little like many languages, and stay below this.
_MIN_PROBABILITY = 0.9
_EM_ROUNDS = 30
_NO_LANGUAGE = "zxx"  # ISO 639's code for numbers, markup and the like.


def is_english(texts: Sequence[object]) -> bool:
    """Whether few of the texts show another language."""
    shares = language_shares(texts)
    return sum(share for code, share in shares.items() if code != "en") <= MAX_FOREIGN_SHARE


def is_mixed(texts: Sequence[object]) -> bool:
    """Whether a real share of the texts is outside their commonest language."""
    return sum(list(language_shares(texts).values())[1:]) > MAX_FOREIGN_SHARE


def language_shares(texts: Sequence[object]) -> dict[str, float]:
    """By ISO 639 code, commonest first: the share of a sample that is surely in that language.

    A short text fits many languages, so each is judged with the collection's own mix of languages
    as its prior. Expectation-maximisation finds that mix.
    """
    # A sheet of translations repeats its languages in turn, so even steps could miss some.
    rows = sample_rows(np.arange(len(texts)), _SAMPLE_TEXTS, np.random.default_rng(0))
    sample = [text for row in rows.tolist() if (text := as_text(texts[row])[:_SAMPLE_CHARS])]
    if not sample:
        return {}
    # Loading the model takes longer than a small fit, so the answer is kept beside the vectors.
    cache, key = VectorCache(cache_file(), f"languages {__version__}"), [json.dumps(sample)]
    if (answer := cache.read(key)[0]) is None:
        cache.write(key, [answer := json.dumps(_identify(sample)).encode()])
    return dict(json.loads(answer))


def _identify(sample: list[str]) -> dict[str, float]:
    langid = require("py3langid.langid", extra="encoder")
    # The model takes 100 MB, so it is not kept.
    identifier = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
    ranks = [dict(identifier.rank(text)) for text in sample]
    codes = list(ranks[0])
    likelihood = posterior = np.array([[rank[code] for code in codes] for rank in ranks])
    for _ in range(_EM_ROUNDS):
        posterior = likelihood * posterior.mean(axis=0)
        posterior /= posterior.sum(axis=1, keepdims=True)
    counts = Counter(codes[at] for at in np.nonzero(posterior > _MIN_PROBABILITY)[1])
    del counts[_NO_LANGUAGE]
    return {code: count / len(sample) for code, count in counts.most_common()}
