"""The passes of a filter over a corpus: counting its scores, and copying the rows that it keeps."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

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
from .selector import Groups, Selector
from .thresholds import ScoreCounts

# How many texts are shown from each side of the threshold, and how much of each.
N_SHOWN, SHOWN_CHARS = 3, 200

Nearest: TypeAlias = Sequence[tuple[float, str]]
"""The openings of texts, each after its distance from the threshold."""


class Counts(dict[str, Any]):
    """A tally. The texts are not among its items, so that a folder's records hold none."""

    above: Nearest = ()
    below: Nearest = ()

    @classmethod
    def from_tally(cls, tally: Tally) -> "Counts":
        """That of a shard which an earlier run finished has no texts."""
        return tally if isinstance(tally, Counts) else cls(tally)


def count_scores(
    corpus: Corpus, selector: Selector, field: str | None, rate: float, seed: int
) -> ScoreCounts:
    """Of a random share of the rows, which is ``rate``, by their value of ``field``."""
    runner, counts = selector.scorer.runner, ScoreCounts(field)
    score = partial(
        _score_block, selector, field, RowKeys.for_corpus(corpus, f"threshold {seed}"), rate
    )
    with closing(scan(_reading(corpus, field), score, runner, "Scoring")) as results:
        for scores, groups in results:
            counts.add(scores, *groups)
    return counts


def _score_block(
    selector: Selector, field: str | None, keys: RowKeys, rate: float, shard: Shard, raw: RawBlock
) -> tuple[np.ndarray, Groups]:
    rows = np.flatnonzero(keys(shard, raw) < rate * 2.0**64) if rate < 1 else None
    block = selector.scorer.runner.parse(raw, rows)
    return selector.scores(block.documents)[0], _groups(block, field)


def copy_rows(
    corpus: Corpus, selector: Selector, outputs: Sequence[FilePath], identity: dict[str, str]
) -> Mapped:
    """The kept rows to the first output, and the rest to any second, with ``select``'s tally."""
    return map_shards(
        _reading(corpus, selector.field, whole_rows=True),
        partial(_split_block, selector),
        outputs,
        selector.scorer.runner,
        identity=identity,
        merge=_merge,
        stage="Filtering",
    )


def _split_block(
    selector: Selector, _: Shard, block: Block, formats: Sequence[OutputFormat]
) -> tuple[list[Chunk], Tally]:
    kept, tally = select(selector, block.documents, _groups(block, selector.field))
    masks = zip((kept, ~kept), formats, strict=False)
    return [encode_rows(block, mask, format) for mask, format in masks], tally


def select(selector: Selector, documents: Documents, groups: Groups) -> tuple[np.ndarray, Counts]:
    """Whether each row is kept, and what a report says of these rows."""
    kept, margins, uninformed = selector(documents, groups)
    counts, texts = Counts(kept=int(kept.sum())), documents.texts or ()
    counts["uninformed"], nearest = int(uninformed.sum()), []
    for mask, sign in (kept, 1), (~kept, -1):
        rows = np.flatnonzero(mask)
        distances, places = (x[:N_SHOWN] for x in np.unique(sign * margins[rows], True))
        openings = (texts[row][:SHOWN_CHARS] for row in rows[places].tolist())
        nearest.append(list(zip(distances.tolist(), openings, strict=True)))
    counts.above, counts.below = nearest
    if selector.group_thresholds is not None:
        for name, codes in ("rows by value", groups.codes), ("kept by value", groups.codes[kept]):
            sizes = zip(groups.values, np.bincount(codes, None, len(groups.values)), strict=True)
            counts[name] = {
                key: int(n) for key, n in sizes if key in selector.group_thresholds.by_value
            }
    return kept, counts


def _merge(one: Tally, other: Tally) -> Counts:
    merged, parts = Counts(add_tallies(one, other)), list(map(Counts.from_tally, (one, other)))
    merged.above = _nearest(pair for part in parts for pair in part.above)
    merged.below = _nearest(pair for part in parts for pair in part.below)
    return merged


def _nearest(pairs: Iterable[tuple[float, str]]) -> Nearest:
    distinct = {text: distance for distance, text in sorted(pairs, reverse=True)}
    return sorted((distance, text) for text, distance in distinct.items())[:N_SHOWN]


def _reading(corpus: Corpus, field: str | None, *, whole_rows: bool = False) -> Corpus:
    fields = () if field is None else (field,)
    return replace(corpus, layout=replace(corpus.layout, fields=fields, whole_rows=whole_rows))


def _groups(block: Block, field: str | None) -> Groups:
    return Groups.from_cells(None if field is None else block.cells(field), len(block))
