"""``ReadAhead``: texts that were tokenised as they were read, and then dropped."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self, overload

from .._native.text import Tokens

# The first texts are kept, up to about this many characters, so that a summary can quote one.
KEPT_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class ReadAhead(Sequence[str | None]):
    """Stands for the texts in one fit with the same tokeniser. A dropped text is ``None``."""

    tokens: Tokens
    first: list[str]
    length: int

    @classmethod
    def of(
        cls,
        batches: Iterable[list[str]],
        tokenize: Callable[[Iterable[str]], Tokens],
        watch: Callable[[int, int], None],
    ) -> Self:
        """``watch`` hears how many texts and characters have been read."""
        first: list[str] = []
        length = characters = 0

        def noted() -> Iterator[list[str]]:
            nonlocal length, characters
            for batch in batches:
                first.extend(batch if characters < KEPT_CHARACTERS else ())
                length, characters = length + len(batch), characters + sum(map(len, batch))
                watch(length, characters)
                yield batch

        return cls(tokenize(chain.from_iterable(noted())), first, length)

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
