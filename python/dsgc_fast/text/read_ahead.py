"""Goes once the command reads with ``read_documents``."""
# ruff: noqa: ANN001, ANN206

from itertools import chain


class ReadAhead:
    @classmethod
    def of(cls, batches, tokenize, watch):
        return list(chain.from_iterable(batches))
