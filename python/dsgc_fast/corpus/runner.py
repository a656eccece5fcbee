"""``Runner``: where the work on a corpus runs, and what it does about damage."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..io.stores import StoreError
from ..validation.options import check_int

if TYPE_CHECKING:
    from ..tables.blocks import Block, RawBlock

DAMAGE_ADVICE = "To go on without what is damaged, pass --skip-damaged"


class DamagedError(InputError):
    """A shard or a record cannot be read, and another try would fail too."""

    def __str__(self) -> str:
        return f"{self.args[0]}. {DAMAGE_ADVICE}"


@contextmanager
def as_damage() -> Iterator[None]:
    """Around reading a shard. A store's failure is no damage, since it may pass."""
    try:
        yield
    except StoreError:
        raise
    except InputError as error:
        raise DamagedError(str(error)) from error


@dataclass(frozen=True, kw_only=True)
class Runner:
    """``predict_corpus`` describes the options. None of them changes a byte of the output."""

    n_threads: int | None = None
    scheduler: Any = None
    """The address of a Dask scheduler, or a client."""
    rank: int = 0
    world: int = 1
    skip_damaged: bool = False
    overwrite: bool = False
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.n_threads is not None:
            check_int("n_threads", self.n_threads)
        if check_int("rank", self.rank, minimum=0) >= check_int("world", self.world):
            raise InputError(
                f"--rank {self.rank} is not below --world {self.world}; ranks count from 0, and "
                "--world is the number of jobs"
            )
        if self.overwrite and self.world > 1:
            raise InputError(
                "--overwrite does not go with --world, since one job could delete another's "
                "work; delete the folder before the jobs start"
            )
        if isinstance(self.scheduler, str) and not self.scheduler.strip():
            raise InputError("--scheduler needs an address, such as tcp://HOST:8786")

    @property
    def needs_shards(self) -> bool:
        """Whether it asks for anything that input which is read whole cannot give."""
        return self.scheduler is not None or self.world > 1 or self.skip_damaged

    def __getstate__(self) -> dict[str, Any]:
        """A worker's copy starts no tasks, and a client cannot be pickled."""
        return vars(self) | {"scheduler": None}

    def parse(self, raw: "RawBlock", rows: np.ndarray | None = None) -> "Block":
        """``raw.parse``, which refuses a damaged record unless those are skipped."""
        with as_damage():
            block = raw.parse(rows)
        if block.damaged and not self.skip_damaged:
            raise DamagedError(block.damaged[0].message)
        return block
