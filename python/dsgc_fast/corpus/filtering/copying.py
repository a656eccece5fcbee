"""The passes of a filter over a corpus: counting its scores, and copying the rows that it keeps."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from ...io.streams import FilePath
from ...tables.blocks import Block, RawBlock, encode_rows
from ...tables.chunks import Chunk, OutputFormat
from ...tables.documents import Documents
from ...tables.shards import Shard
from ..mapping import map_shards
from ..parts import Mapped, Tally, add_tallies
from ..sampling import RowKeys
from ..scanning import scan
from ..source import Corpus
from .lines import ScoreCounts
from .sieve import Groups, Sieve

# How many texts are shown from each side of the line, and how much of each.
N_SHOWN, SHOWN_CHARS = 3, 200
_SIDES = "above", "below"


def count_scores(
    corpus: Corpus, sieve: Sieve, field: str | None, rate: float, seed: int
) -> ScoreCounts:
    """Of a random share of the rows, which is ``rate``, by their value of ``field``."""
    runner, counts = sieve.scorer.runner, ScoreCounts(field)
    score = partial(_score_block, sieve, field, RowKeys.for_corpus(corpus, f"line {seed}"), rate)
    with closing(scan(_reading(corpus, field), score, runner, "Scoring")) as results:
        for scores, groups in results:
            counts.add(scores, *groups)
    return counts


def _score_block(
    sieve: Sieve, field: str | None, keys: RowKeys, rate: float, shard: Shard, raw: RawBlock
) -> tuple[np.ndarray, Groups]:
    rows = np.flatnonzero(keys(shard, raw) < rate * 2.0**64) if rate < 1 else None
    block = sieve.scorer.runner.parse(raw, rows)
    return sieve.scores(block.documents)[0], _groups(block, field)


def copy_rows(
    corpus: Corpus, sieve: Sieve, outputs: Sequence[FilePath], identity: dict[str, str]
) -> Mapped:
    """The kept rows to the first output, and the rest to any second, with ``sift``'s tally."""
    return map_shards(
        _reading(corpus, sieve.field, whole_rows=True),
        partial(_split_block, sieve),
        outputs,
        sieve.scorer.runner,
        identity=identity,
        merge=_merge,
        stage="Filtering",
    )


def _split_block(
    sieve: Sieve, _: Shard, block: Block, formats: Sequence[OutputFormat]
) -> tuple[list[Chunk], Tally]:
    kept, tally = sift(sieve, block.documents, _groups(block, sieve.field))
    masks = zip((kept, ~kept), formats, strict=False)
    return [encode_rows(block, mask, format) for mask, format in masks], tally


def sift(sieve: Sieve, documents: Documents, groups: Groups) -> tuple[np.ndarray, Tally]:
    """Whether each row is kept; and the counts, with the texts that are nearest to the line."""
    kept, margins = sieve(documents, groups)
    texts = documents.texts or ()
    tally: Tally = {"kept": int(kept.sum()), "rows by value": {}, "kept by value": {}}
    for side, mask, sign in ("above", kept, 1), ("below", ~kept, -1):
        rows = np.flatnonzero(mask)
        distances, places = (x[:N_SHOWN] for x in np.unique(sign * margins[rows], True))
        nearest = zip(distances.tolist(), rows[places].tolist(), strict=True)
        tally[side] = [[distance, texts[row][:SHOWN_CHARS]] for distance, row in nearest]
    if sieve.group_lines is not None:
        for name, codes in ("rows by value", groups.codes), ("kept by value", groups.codes[kept]):
            counts = zip(groups.values, np.bincount(codes, None, len(groups.values)), strict=True)
            tally[name] = {key: int(n) for key, n in counts if key in sieve.group_lines.by_value}
    return kept, tally


def _merge(one: Tally, other: Tally) -> Tally:
    merged = add_tallies(one, other)
    for side in _SIDES:
        distinct = {text: distance for distance, text in sorted(one[side] + other[side])[::-1]}
        merged[side] = sorted([distance, text] for text, distance in distinct.items())[:N_SHOWN]
    return merged


def _reading(corpus: Corpus, field: str | None, *, whole_rows: bool = False) -> Corpus:
    fields = () if field is None else (field,)
    return replace(corpus, layout=replace(corpus.layout, fields=fields, whole_rows=whole_rows))


def _groups(block: Block, field: str | None) -> Groups:
    return Groups.from_cells(None if field is None else block.cells(field), len(block))
