//! The kernel on `f32` and `f64`: `tile` multiplies, `scan` scores the pairs that pass, and `rank`
//! matches points with cells.

mod rank;
mod scan;
mod tile;

use pulp::Arch;

use self::rank::Rank;
use self::scan::Scan;
use self::tile::Columns;
use super::job::{Block, Kernel};
use super::lists::Key;
use super::points::{Coordinate, Points, Score};
use super::select::Seen;
use crate::Result;

impl<T: Coordinate> Kernel for T {
    type Arch = Arch;
    type Columns = Columns<T>;

    const CELL_SCALE: f64 = 5.0;

    fn mean(_: Arch, points: Points<T>, ids: &[u32]) -> Vec<T> {
        points.mean(ids)
    }

    fn pack(arch: Arch, score: Score, points: Points<T>, ids: &[u32]) -> Columns<T> {
        Columns::pack(arch, score, points, ids)
    }

    fn nearest(
        columns: &Columns<T>,
        points: Points<T>,
        rows: &[u32],
        count: usize,
        seen: Seen,
    ) -> Vec<Key> {
        columns.arch.dispatch(Rank {
            columns,
            points,
            rows,
            count,
            seen,
        })
    }

    fn scan(block: &Block<T>, rows: &[u32]) -> Result<()> {
        block.job.arch.dispatch(Scan(block, rows, false))
    }

    fn scan_first(block: &Block<T>, rows: &[u32]) -> Result<()> {
        block.job.arch.dispatch(Scan(block, rows, block.job.mutual))
    }
}
