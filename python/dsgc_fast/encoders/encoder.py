"""``Encoder``: from texts to unit vectors, through the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from ..devices import to_numpy
from ..errors import InputError
from ..linalg.rows import unit_rows
from ..progress import Progress
from .cache import VectorCache
from .passages import passages

# A stopped run loses at most this many passages.
CHUNK = 2_048
# Every vector is rounded to this, so that one from the cache is the one that was first used.
STORED = np.dtype("<f2")


@dataclass(frozen=True)
class Encoder:
    name: str
    revision: str
    """A commit of the Hub, a digest of a folder's files, or empty for an object."""
    run: Callable[[list[str]], object]
    """The model, which is loaded only once a text is not in the cache."""
    cache: VectorCache

    def vectors(self, texts: Sequence[str], progress: Progress) -> np.ndarray:
        """For each text, the mean direction of its passages; zero for a blank text."""
        parts = [passages(text) for text in texts]
        places: dict[str, int] = {}
        columns = [places.setdefault(part, len(places)) for part in chain.from_iterable(parts)]
        if not places:
            return np.zeros((len(texts), self.vectors(["."], progress).shape[1]), np.float32)
        starts = np.cumsum([0, *map(len, parts)])
        members = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts))
        vectors = members @ self._passages(list(places), progress)
        return unit_rows(vectors, out=vectors)

    def _passages(self, texts: list[str], progress: Progress) -> np.ndarray:
        found = dict(zip(texts, self.cache.read(texts), strict=True))
        missing = sorted((text for text in texts if found[text] is None), key=len)
        # Texts of like length go together, but in the chunks' shuffled order the bar moves evenly.
        starts = np.random.default_rng(0).permutation(range(0, len(missing), CHUNK))
        for done, start in enumerate(starts):
            progress("Encoding", done * CHUNK, len(missing))
            chunk = missing[start : start + CHUNK]
            vectors = [vector.tobytes() for vector in self._encode(chunk)]
            self.cache.write(chunk, vectors)
            found.update(zip(chunk, vectors, strict=True))
        stored = np.frombuffer(b"".join(filter(None, found.values())), STORED)
        return stored.reshape(len(texts), -1).astype(np.float32)

    def _encode(self, texts: list[str]) -> np.ndarray:
        vectors = np.asarray(to_numpy(self.run(texts)), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise InputError(
                f"the encoder {self.name} must give a vector for each text; "
                f"got shape {vectors.shape} for {len(texts):,} texts"
            )
        if not np.isfinite(vectors).all():
            raise InputError(f"the encoder {self.name} gave a vector with NaN or infinity")
        return unit_rows(vectors).astype(STORED)
