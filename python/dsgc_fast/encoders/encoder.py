"""``Encoder``: from texts to unit vectors, through the cache. ``Ensemble`` joins several."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy import sparse

from ..devices import to_numpy
from ..errors import InputError
from ..linalg.rows import unit_rows
from ..progress import Progress
from .cache import VectorCache
from .passages import MAX_PASSAGES, passages

# A few seconds of work for a model of unknown size.
CHUNK_BYTES = 32_000
# Every vector is rounded to this, so that one from the cache is the one that was first used.
STORED = np.dtype("<f2")
# Between the names, or the revisions, of an ensemble's members. No name on the Hub has it.
JOINER = "+"


@dataclass(frozen=True)
class Machine:
    """Where an encoder runs."""

    device: str | None
    """A torch device, or ``None`` for the CPU."""
    n_threads: int
    quiet: bool


@dataclass(frozen=True)
class Encoder:
    name: str
    revision: str
    """A commit of the Hub, a digest of a folder's files, or empty for an object."""
    run: Callable[[list[str]], object]
    """The model, which is loaded only once a text is not in the cache."""
    cache: VectorCache
    chunk_bytes: int = CHUNK_BYTES
    """How much text is encoded between two writes to the cache, and so is lost to a stop."""
    max_passages: int = MAX_PASSAGES
    unquantised: "Encoder | None" = None
    """The same model in float32, if this one runs in int8."""

    def vectors(
        self, texts: Sequence[str], progress: Progress, *, first: Iterable[int] = ()
    ) -> np.ndarray:
        """For each text, the mean direction of its passages; zero for a blank text.

        The texts at the places ``first`` are encoded before the others.
        """
        parts = [passages(text, self.max_passages) for text in texts]
        places: dict[str, int] = {}
        columns = [places.setdefault(part, len(places)) for part in chain.from_iterable(parts)]
        if not places:
            return np.zeros((len(texts), self.vectors(["."], progress).shape[1]), np.float32)
        starts = np.cumsum([0, *map(len, parts)])
        members = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts))
        urgent = {part for place in first for part in parts[place]}
        vectors = members @ self._passages(list(places), urgent, progress)
        return unit_rows(vectors, out=vectors)

    def read_only(self) -> "Encoder":
        """This encoder, adding nothing to the cache."""
        cache, unquantised = replace(self.cache, read_only=True), self.unquantised
        return replace(self, cache=cache, unquantised=unquantised and unquantised.read_only())

    def _passages(self, texts: list[str], urgent: set[str], progress: Progress) -> np.ndarray:
        found = dict(zip(texts, self.cache.read(texts), strict=True))
        missing = [text for text in texts if found[text] is None]
        chunks = self._chunks(text for text in missing if text in urgent)
        chunks += self._chunks(text for text in missing if text not in urgent)
        done = 0
        for chunk in chunks:
            progress("Encoding", done, len(missing))
            done += len(chunk)
            vectors = [vector.tobytes() for vector in self._encode(chunk)]
            self.cache.write(chunk, vectors)
            found.update(zip(chunk, vectors, strict=True))
        stored = np.frombuffer(b"".join(filter(None, found.values())), STORED)
        return stored.reshape(len(texts), -1).astype(np.float32)

    def _chunks(self, texts: Iterable[str]) -> list[list[str]]:
        """Texts of like length go together. The chunks are shuffled, so the bar moves evenly."""
        chunks: dict[int, list[str]] = {}
        n_bytes = 0
        for text in sorted(texts, key=len):
            chunks.setdefault(n_bytes // self.chunk_bytes, []).append(text)
            n_bytes += len(text.encode())
        return [chunks[key] for key in np.random.default_rng(0).permutation(list(chunks))]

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


@dataclass(frozen=True)
class Ensemble:
    """Several encoders' vectors side by side, each times its weight, at unit length in all.

    The members' vectors have one width.
    """

    members: Sequence[Encoder]
    weights: Sequence[float]

    @property
    def name(self) -> str:
        return JOINER.join(member.name for member in self.members)

    @property
    def revision(self) -> str:
        return JOINER.join(member.revision for member in self.members)

    @property
    def unquantised(self) -> "Ensemble":
        return replace(self, members=[each.unquantised or each for each in self.members])

    def vectors(
        self, texts: Sequence[str], progress: Progress, *, first: Iterable[int] = ()
    ) -> np.ndarray:
        urgent, parts = list(first), []
        for member, weight in zip(self.members, self.weights, strict=True):
            parts.append(weight * member.vectors(texts, progress, first=urgent))
            progress.close()  # Each has a bar with its own total.
        vectors = np.hstack(parts)
        return unit_rows(vectors, out=vectors)

    def read_only(self) -> "Ensemble":
        return replace(self, members=[member.read_only() for member in self.members])
