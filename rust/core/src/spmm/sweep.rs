//! The inner loop on CSR: one panel of an output row stays in registers while its sparse row
//! streams by.

use std::ops::Range;

use bytemuck::Zeroable;
use pulp::Simd;

use super::Real;
use super::dispatch::PanelJob;
use super::panel::{Panel, offset};
use crate::csr::Index;
use crate::memory::{CACHE_LINE, Streaming, prefetch, prefetch_bytes};

/// The entries in one turn of the unrolled loop.
const GROUP: usize = 4;
/// How many entries ahead the arrays of A are prefetched.
pub const STREAM_AHEAD: usize = 256;

/// An output row, with the stored entries that it has yet to take in.
pub struct Cursor<'a, T> {
    pub out: &'a mut [T],
    pub entries: Range<usize>,
}

/// What becomes of the values in the output.
#[derive(Clone, Copy)]
pub enum Store<'a> {
    Replace,
    Add,
    /// Replace them with non-temporal stores.
    Stream(WriteOnce<'a>),
}

/// The promise that lets a sweep use non-temporal stores.
#[derive(Clone, Copy)]
pub struct WriteOnce<'a>(&'a Streaming);

impl<'a> WriteOnce<'a> {
    /// # Safety
    ///
    /// Nothing may read or write the output columns of a sweep that is given this value, after that
    /// sweep and before `streaming` is dropped.
    pub unsafe fn new(streaming: &'a Streaming) -> Self {
        Self(streaming)
    }
}

/// One pass of some rows of A over one panel.
pub struct Sweep<'a, 'o, T, I> {
    pub indices: &'a [I],
    pub data: &'a [T],
    pub panel: &'a Panel<'a, T>,
    pub cursors: &'a mut [Cursor<'o, T>],
    /// A cursor stops at its first entry whose column is not below this.
    pub limit: usize,
    pub store: Store<'a>,
    /// Whether the cursors' entries lie apart, where the processor's own prefetcher loses them.
    pub scattered: bool,
    /// How many entries ahead to prefetch the panel's rows; 0 for none.
    pub lookahead: usize,
    pub every_line: bool,
}

impl<T: Real, I: Index> PanelJob for Sweep<'_, '_, T, I> {
    type Output = ();

    #[inline(always)]
    #[expect(
        clippy::needless_range_loop,
        reason = "constant ranges unroll into registers"
    )]
    fn run<S: Simd, const N: usize>(self, simd: S) {
        let Self {
            indices,
            data,
            panel,
            cursors,
            limit,
            store,
            scattered,
            lookahead,
            every_line,
        } = self;
        let Panel {
            ref columns,
            values,
            stride,
            last,
        } = *panel;
        let (lanes, bytes) = (T::lanes::<S>(), N * size_of::<T::Vector<S>>());
        // A lone vector needs several sums to hide the latency of a multiply-add.
        let sets = if N == 1 { GROUP } else { 1 };

        let reach = (last + lanes).max((N - 1) * lanes);
        let rows_held = values
            .len()
            .checked_sub(reach)
            .map_or(0, |rest| rest / stride + 1);
        assert!(limit <= rows_held && columns.len() >= lanes.max((N - 1) * lanes));
        assert!(indices.len() == data.len());
        // Hiding how the two are related saves two instructions for each entry.
        let (head, tail) = (
            values.as_ptr(),
            std::hint::black_box(values[last..].as_ptr()),
        );

        macro_rules! add_row {
            ($sums:expr, $row:expr, $weight:expr) => {
                let weight = T::splat(simd, $weight);
                for vector in 0..N {
                    // SAFETY: each use follows a check that `$row < limit`, and the assertion above
                    // puts every vector of those rows inside `values`.
                    let x = unsafe {
                        let start = if vector + 1 < N {
                            head.add(vector * lanes)
                        } else {
                            tail
                        };
                        start
                            .add($row * stride)
                            .cast::<T::Vector<S>>()
                            .read_unaligned()
                    };
                    $sums[vector] = T::mul_add(simd, [weight, x, $sums[vector]]);
                }
            };
        }
        let prefetch_row = |column: &I| {
            let start = column.position().wrapping_mul(stride);
            if every_line && N > 1 {
                prefetch_bytes(head.wrapping_add(start), bytes);
                return prefetch(tail.wrapping_add(start).wrapping_add(lanes - 1));
            }
            for pair in 0..bytes.div_ceil(2 * CACHE_LINE) {
                prefetch(
                    head.wrapping_add(start)
                        .wrapping_byte_add(pair * 2 * CACHE_LINE),
                );
            }
            if N > 1 && !bytes.is_multiple_of(4 * CACHE_LINE) {
                prefetch(tail.wrapping_add(start).wrapping_add(lanes - 1));
            }
        };

        for position in 0..cursors.len() {
            let Range { start: mut at, end } = cursors[position].entries;
            let mut ahead = STREAM_AHEAD;
            if scattered && let Some(next) = cursors.get(position + 1) {
                if !matches!(store, Store::Stream(_)) {
                    prefetch_bytes(next.out.as_ptr().wrapping_add(columns.start), bytes);
                }
                ahead = next.entries.start.wrapping_sub(at);
            }
            let cursor = &mut cursors[position];
            let out = cursor.out[columns.clone()].as_mut_ptr();
            let slot = |vector| {
                out.wrapping_add(offset::<N>(vector, lanes, columns.len() - lanes))
                    .cast::<T::Vector<S>>()
            };
            let mut sums = [[T::Vector::<S>::zeroed(); N]; GROUP];
            if let Store::Add = store {
                for vector in 0..N {
                    // SAFETY: every slot is inside `columns`, as asserted above.
                    sums[0][vector] = unsafe { slot(vector).read_unaligned() };
                }
            }

            let groups = indices[at..end].as_chunks::<GROUP>().0.iter();
            'groups: for (group, weights) in groups.zip(data[at..end].as_chunks::<GROUP>().0) {
                prefetch(group.as_ptr().wrapping_add(ahead));
                prefetch(weights.as_ptr().wrapping_add(ahead));
                let rows = group.map(I::position);
                for row in rows {
                    if row >= limit {
                        break 'groups;
                    }
                }
                if lookahead > 0
                    && let Some(later) = indices.get(at + lookahead..at + lookahead + GROUP)
                {
                    later.iter().for_each(prefetch_row);
                }
                for entry in 0..GROUP {
                    add_row!(sums[entry % sets], rows[entry], weights[entry]);
                }
                at += GROUP;
            }
            for (column, &weight) in indices[at..end].iter().zip(&data[at..end]) {
                let row = column.position();
                if row >= limit {
                    break;
                }
                if lookahead > 0 {
                    indices
                        .get(at + lookahead)
                        .inspect(|later| prefetch_row(later));
                }
                add_row!(sums[0], row, weight);
                at += 1;
            }
            cursor.entries.start = at;

            for set in 1..sets {
                sums[0][0] = T::add(simd, [sums[0][0], sums[set][0]]);
            }
            if let Store::Stream(WriteOnce(streaming)) = store
                && out.addr().is_multiple_of(16)
                && columns.len() == N * lanes
            {
                for vector in 0..N {
                    // SAFETY: the slots are inside `columns`, aligned and apart, and `WriteOnce`
                    // promises that they rest until the fence.
                    unsafe { streaming.write(slot(vector), sums[0][vector]) };
                }
            } else {
                for vector in 0..N {
                    // SAFETY: every slot is inside `columns`, as asserted above.
                    unsafe { slot(vector).write_unaligned(sums[0][vector]) };
                }
            }
        }
    }
}
