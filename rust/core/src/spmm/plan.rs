//! The strategy for one product. No choice that depends on B's address changes the order of a
//! cell's additions, and none depends on the number of threads.

use super::narrow;
use super::panel::Panel;
use super::prefetching::Trial;
use crate::csr::{Csr, Index, Value};
use crate::memory::CACHE_LINE;

/// The sizes, in bytes, at which the strategy changes. Tests lower them to reach every strategy.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// A panel past this size misses the second-level cache often.
    pub near: usize,
    /// A panel past this size misses the last-level cache often.
    pub far: usize,
    /// An output past this size has left the caches before anything reads it.
    pub stream: usize,
    /// Output rows at least this long are as fast to write in any order.
    pub long_row: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            near: 256 << 10,
            far: 4 << 20,
            stream: 32 << 20,
            long_row: 1 << 10,
        }
    }
}

/// A copy of B pays once each of its rows is read this often.
pub const READS_TO_PACK: usize = 12;
/// Blocks pay once one cell of A in this many is stored.
const SPARSITY_TO_BLOCK: usize = 24;
/// The bytes of B that are on their way, when its rows are prefetched.
const BYTES_IN_FLIGHT: usize = 3072;

pub struct Plan {
    /// Whether rows go through [`narrow::Narrow`], which prefetches no row of B.
    pub narrow: bool,
    /// Whether each panel in turn is copied, for a pass over all of A. If not, a few rows of A at a
    /// time pass over every panel.
    pub pack: bool,
    /// Whether rows of A that start at the same column run together, to share rows of B in cache.
    pub reorder: bool,
    /// Whether the output is written past the caches.
    pub stream: bool,
    /// The rows of B that a batch of A's rows takes at a time.
    pub block_rows: usize,
    /// How many entries ahead to prefetch B's rows, if that may help, and what decides how.
    pub prefetch: Option<(usize, &'static Trial)>,
}

impl Plan {
    pub fn new<T: Value, I: Index>(
        a: Csr<T, I>,
        panels: &[Panel<T>],
        lanes: usize,
        tuning: Tuning,
    ) -> Self {
        let first = &panels[0];
        let count = first.columns.len().div_ceil(lanes);
        let (row, panel_row) = (
            first.stride * size_of::<T>(),
            count * lanes * size_of::<T>(),
        );
        let panel = panel_row * a.n_cols();

        let large = row * a.n_cols() > tuning.near;
        let reads = a.nnz() / a.n_cols();
        let aligned = (first.values.as_ptr().addr() | row).is_multiple_of(CACHE_LINE);
        let realign = !aligned && panel_row.is_multiple_of(CACHE_LINE);
        let reorder = large && reads < READS_TO_PACK && row >= tuning.long_row;
        // Narrow rows arrive fast enough from the last-level cache; prefetching only adds work.
        let waits = panel
            > if panel_row >= 2 * CACHE_LINE {
                tuning.near
            } else {
                tuning.far
            };
        // The sums of a lone vector are split by position in the row, which blocks would shift.
        let blocked = waits && count > 1 && reads * SPARSITY_TO_BLOCK >= a.n_rows();
        let narrow = narrow::takes::<T>(first.stride, lanes) && !waits;
        // The narrow kernel cannot read a copy, unless that has the same layout.
        let realign = realign && (!narrow || row == panel_row);
        Self {
            narrow,
            pack: large && reads >= READS_TO_PACK && (panels.len() > 1 || realign),
            reorder,
            stream: row * a.n_rows() > tuning.stream && row.is_multiple_of(CACHE_LINE),
            block_rows: if blocked {
                (3 * tuning.near / 2).div_ceil(panel_row)
            } else {
                a.n_cols()
            },
            prefetch: (waits && !reorder).then(|| {
                let lookahead = BYTES_IN_FLIGHT / panel_row.max(CACHE_LINE);
                (lookahead, Trial::of(panel, count, blocked))
            }),
        }
    }
}
