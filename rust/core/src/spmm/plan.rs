//! The strategy for one product. It depends on the operands and the instruction set, and never on
//! the number of threads, so the order of the additions does not either.

use std::ops::Range;

use super::kernel::{Kernel, MAX_VECTORS};
use crate::csr::{Csr, Index, Value};
use crate::memory::CACHE_LINE;
use crate::simd;

/// The sizes, in bytes, at which the strategy changes. Tests lower them to reach every strategy.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// A block of B that stays in the second-level cache, beside a task's output rows.
    pub block: usize,
    /// A panel past this size is mostly outside the last-level cache.
    pub far: usize,
    /// A smaller B is not worth a copy, or a sort of the rows.
    pub small: usize,
    /// Output rows at least this long are as fast to write in any order.
    pub long_row: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        // Every processor with AVX-512 for servers has at least 1 MB of second-level cache a core.
        let block = if simd::selected().0 == "avx512" {
            384
        } else {
            192
        };
        Self {
            block: block << 10,
            far: 16 << 20,
            small: 128 << 10,
            long_row: 1 << 10,
        }
    }
}

/// A copy of B pays once each of its rows is read this often.
const READS_TO_PACK: usize = 12;
/// Visiting a block pays for a row with this many entries in it, on average.
const ENTRIES_TO_BLOCK: usize = 24;
/// The bytes of B that are on their way from memory, when its rows are prefetched.
const BYTES_IN_FLIGHT: usize = 4096;

pub struct Plan {
    pub kernel: Kernel,
    /// The columns of each panel of B.
    pub panels: Vec<Range<usize>>,
    /// Whether each panel in turn is copied to aligned, adjacent rows, for a pass over all of A.
    /// If not, a few rows of A at a time pass over every panel.
    pub pack: bool,
    /// Whether rows of A that start at the same column run together, to share rows of B in cache.
    pub reorder: bool,
    /// The rows of B in one block.
    pub block_rows: usize,
    /// Rows of A with at least this many entries take B a block at a time.
    pub long: usize,
    /// How many entries ahead to prefetch B's rows; 0 for none.
    pub lookahead: usize,
}

impl Plan {
    pub fn new<T: Value, I: Index>(
        a: Csr<T, I>,
        b: &[T],
        width: usize,
        kernel: Kernel,
        tuning: Tuning,
    ) -> Self {
        let vectors = width.div_ceil(kernel.lanes);
        let count = vectors.div_ceil(MAX_VECTORS);
        let edge = |panel: usize| (panel * vectors / count * kernel.lanes).min(width);
        let panel_row = vectors.div_ceil(count) * kernel.lanes * size_of::<T>();
        let (panel, row) = (panel_row * a.n_cols(), width * size_of::<T>());

        let large = size_of_val(b) >= tuning.small;
        let reused = a.nnz() / a.n_cols() >= READS_TO_PACK;
        let aligned = (b.as_ptr().addr() | row).is_multiple_of(CACHE_LINE);
        let realign = !aligned && panel_row.is_multiple_of(CACHE_LINE);
        let reorder = large && !reused && row >= tuning.long_row;

        let far = panel > tuning.far;
        let block_rows = (tuning.block / panel_row).max(1);
        let blocked = !far && !reorder && panel > 2 * tuning.block;
        let blocks = a.n_cols().div_ceil(block_rows);
        Self {
            kernel,
            panels: (0..count)
                .map(|panel| edge(panel)..edge(panel + 1))
                .collect(),
            pack: large && reused && (count > 1 || realign),
            reorder,
            block_rows,
            long: if blocked {
                blocks * ENTRIES_TO_BLOCK
            } else {
                usize::MAX
            },
            lookahead: if far && !reorder {
                BYTES_IN_FLIGHT / panel_row.max(2 * CACHE_LINE)
            } else {
                0
            },
        }
    }
}
