"""Several shards as one table."""

from collections.abc import Callable, Iterator, Sequence

from ..shards import Shard
from .base import Batch, Table


def open_shards(name: str, shards: Sequence[Shard], open_one: Callable[[Shard], Table]) -> Table:
    first = open_one(shards[0])
    columns = list(first.columns)

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        for table in map(open_one, shards):
            table.columns += [columns[at] for at in positions if columns[at] not in table.columns]
            yield from table.read([table.columns.index(columns[at]) for at in positions])

    return Table(name=name, columns=columns, read=read, on_request=first.on_request)
