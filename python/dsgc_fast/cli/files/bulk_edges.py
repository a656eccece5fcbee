"""Reading a large, regular file of edges with Arrow, which makes no Python object for a cell."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...io.readers.base import Table
from ...io.streams import open_binary
from ...progress import Progress

# Each search hashes the documents' ids afresh, so it takes many edges at once.
_BLOCK_BYTES = 2**26


def read_in_bulk(
    table: Table,
    positions: Sequence[int],
    skipped: int,
    row_of: Mapping[str, int],
    bar: Progress,
) -> tuple[np.ndarray, np.ndarray | None] | None:
    """The 2 x m row numbers and any weights, from the lines of a UTF-8 file after ``skipped``.

    The result is ``None`` unless each line holds two known ids and any weight, and nothing else.
    Such a file has one meaning. Any other is for the general reader, which can name its faults.
    """
    if sorted(positions) != list(range(len(table.columns))) or not os.path.isfile(table.name):
        return None
    names = ["source", "target", "weight"][: len(positions)]
    ids, rows = pa.array(row_of, pa.large_string()), np.fromiter(row_of.values(), np.int32)
    ends, weights, n_read = [], [], 0
    with open_binary(table.name) as stream:
        try:
            batches = pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=_BLOCK_BYTES,
                    skip_rows=skipped,
                    column_names=[names[positions.index(at)] for at in range(len(names))],
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=table.separator, quote_char=table.separator != " " and '"'
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
            for batch in batches:
                found = pc.index_in(pa.chunked_array([batch["source"], batch["target"]]), ids)
                if found.null_count:
                    return None
                ends.append(rows[found.to_numpy()].reshape(2, -1))
                if "weight" in names:
                    weights.append(batch["weight"].cast(pa.float64()).to_numpy())
                n_read += batch.num_rows
                bar("Reading edges", n_read, 0)
        except pa.ArrowInvalid:
            return None
    if not ends:
        return None
    return np.concatenate(ends, axis=1), np.concatenate(weights) if weights else None
