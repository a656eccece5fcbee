"""``ReadAhead``: texts that were tokenised as they were read, and then dropped."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Self, overload

from .._native.text import Tokens
from .placeholders import Placeholders
from .resources import Job

if TYPE_CHECKING:
    from .vectorizer import Vectorizer

# The first texts are kept, up to about this many characters, to find placeholders and to quote.
KEPT_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class ReadAhead(Sequence[str | None]):
    """Stands for the texts in one fit with the same tokeniser. A dropped text is ``None``."""

    tokens: Tokens
    first: list[str]
    length: int
    placeholders: Placeholders
    """Those that the first texts show. They are left out of ``tokens`` and ``first``."""

    @classmethod
    def of(
        cls,
        batches: Iterable[list[str]],
        features: "Vectorizer",
        job: Job,
        watch: Callable[[int, int], None],
    ) -> Self:
        """``watch`` hears how many texts and characters have been read."""
        length = characters = 0

        def noted() -> Iterator[list[str]]:
            nonlocal length, characters
            for batch in batches:
                length, characters = length + len(batch), characters + sum(map(len, batch))
                watch(length, characters)
                yield batch

        first: list[str] = []
        for batch in (rest := noted()):
            first += batch
            if characters >= KEPT_CHARACTERS:
                break
        placeholders = Placeholders.find(first, features, job)
        first = list(placeholders.apply(first, features))
        later = chain.from_iterable(placeholders.apply(batch, features) for batch in rest)
        tokens = features._read(chain(first, later), job, min_names=1)
        return cls(tokens, first, length, placeholders)

    def __len__(self) -> int:
        return self.length

    @overload
    def __getitem__(self, row: int) -> str | None: ...
    @overload
    def __getitem__(self, row: slice) -> list[str | None]: ...
    def __getitem__(self, row: int | slice) -> str | list[str | None] | None:
        if isinstance(at := range(self.length)[row], range):
            return [self[each] for each in at]
        return self.first[at] if at < len(self.first) else None
