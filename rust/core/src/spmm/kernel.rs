//! The inner loop: one panel of an output row stays in registers while its sparse row streams by.

use std::ops::Range;

use bytemuck::Zeroable;
use pulp::{Arch, Scalar, Simd, WithSimd};

use super::Real;
use crate::csr::Index;
use crate::memory::{CACHE_LINE, prefetch};

/// The most vectors in a panel. Eight sums and one weight fit the 16 registers of AVX2.
pub const MAX_VECTORS: usize = 8;
/// The entries in one turn of the unrolled loop.
const GROUP: usize = 4;
/// How many entries ahead the arrays of A are prefetched.
const STREAM_AHEAD: usize = 256;

/// An output row, with the stored entries that it has yet to take in.
pub struct Cursor<'a, T> {
    pub out: &'a mut [T],
    pub entries: Range<usize>,
}

/// Some adjacent columns of B, at least one vector wide.
///
/// Where they are not a whole number of vectors, the last vector overlaps the one before, so that
/// no load or store needs a mask.
#[derive(Clone)]
pub struct Panel<'a, T> {
    pub columns: Range<usize>,
    /// The rows, `stride` apart, each with its last vector at the offset `last`.
    pub values: &'a [T],
    pub stride: usize,
    pub last: usize,
}

/// One pass of some rows of A over one panel.
pub struct Sweep<'a, T, I> {
    pub indices: &'a [I],
    pub data: &'a [T],
    pub panel: &'a Panel<'a, T>,
    /// A cursor stops at its first entry whose column is not below this.
    pub limit: usize,
    /// Whether to add to the output, or else replace it.
    pub resume: bool,
    /// Whether the cursors' entries lie apart, where the processor's own prefetcher loses them.
    pub scattered: bool,
    /// How many entries ahead to prefetch the panel's rows; 0 for none.
    pub lookahead: usize,
}

/// The kernel for one instruction set, at the widest vector that fits in a row of B.
#[derive(Clone, Copy)]
pub struct Kernel {
    arch: Arch,
    pub lanes: usize,
}

impl Kernel {
    pub fn new<T>(arch: Arch, width: usize) -> Self {
        let sizes: &[usize] = match arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) => &[64, 32, 16],
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) => &[32, 16],
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => &[16],
            _ => &[],
        };
        let mut lanes = sizes.iter().map(|bytes| bytes / size_of::<T>());
        let lanes = lanes.find(|&lanes| lanes <= width).unwrap_or(1);
        Self { arch, lanes }
    }

    /// Advances every cursor to the sweep's limit.
    pub fn run<T: Real, I: Index>(self, sweep: &Sweep<T, I>, cursors: &mut [Cursor<T>]) {
        let vectors = sweep.panel.columns.len().div_ceil(self.lanes);
        // Each pair is a number of vectors, and the independent sets of sums that hide the latency
        // of a multiply-add.
        macro_rules! unrolled {
            ($simd:expr) => {
                unrolled!($simd, (1, 4), (2, 4), (3, 2), (4, 2), (5, 1), (6, 1), (7, 1), (8, 1))
            };
            ($simd:expr, $(($n:literal, $sets:literal)),+) => {
                match vectors {
                    $($n => Simd::vectorize($simd, Unrolled::<_, T, I, $n, $sets>($simd, sweep, cursors)),)+
                    _ => unreachable!("no panel has {vectors} vectors"),
                }
            };
        }
        match (self.arch, self.lanes * size_of::<T>()) {
            #[cfg(target_arch = "x86_64")]
            (Arch::V4(simd), 64) => unrolled!(simd),
            #[cfg(target_arch = "x86_64")]
            (Arch::V4(simd), 16 | 32) => {
                let arch = Arch::V3(*simd);
                Self { arch, ..self }.run(sweep, cursors);
            }
            #[cfg(target_arch = "x86_64")]
            (Arch::V3(simd), 32) => unrolled!(simd),
            #[cfg(target_arch = "x86_64")]
            (Arch::V3(simd), 16) => unrolled!(pulp::x86::V3_128b(simd), (1, 4), (2, 4)),
            #[cfg(target_arch = "aarch64")]
            (Arch::Neon(simd), 16) => unrolled!(simd),
            _ => unrolled!(Scalar),
        }
    }
}

/// A sweep over a panel of `N` vectors, with `SETS` entries in flight.
struct Unrolled<'a, 'b, S, T, I, const N: usize, const SETS: usize>(
    S,
    &'a Sweep<'a, T, I>,
    &'a mut [Cursor<'b, T>],
);

impl<S: Simd, T: Real, I: Index, const N: usize, const SETS: usize> WithSimd
    for Unrolled<'_, '_, S, T, I, N, SETS>
{
    type Output = ();

    /// The token that pulp passes may be wider than the one held, which is the one to use.
    #[inline(always)]
    #[expect(
        clippy::needless_range_loop,
        reason = "constant ranges unroll into registers"
    )]
    fn with_simd<Widest: Simd>(self, _: Widest) {
        let Self(simd, sweep, cursors) = self;
        let Sweep {
            indices,
            data,
            panel,
            limit,
            lookahead,
            ..
        } = *sweep;
        let Panel {
            ref columns,
            values,
            stride,
            last,
        } = *panel;
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        let offset =
            |vector: usize, last: usize| if vector + 1 < N { vector * lanes } else { last };

        let reach = (last + lanes).max((N - 1) * lanes);
        let rows_held = values
            .len()
            .checked_sub(reach)
            .map_or(0, |rest| rest / stride + 1);
        assert!(limit <= rows_held && columns.len() >= lanes.max((N - 1) * lanes));
        assert!(indices.len() == data.len());

        // A closure would not inherit the target features, so this is a macro.
        macro_rules! add_row {
            ($sums:expr, $row:expr, $weight:expr) => {
                let weight = T::splat(simd, $weight);
                for vector in 0..N {
                    // SAFETY: each use follows a check that `$row < limit`, and the assertion above
                    // puts every vector of those rows inside `values`.
                    let x = unsafe {
                        let start = values.as_ptr().add($row * stride).add(offset(vector, last));
                        start.cast::<T::Vector<S>>().read_unaligned()
                    };
                    $sums[vector] = T::mul_add(simd, [weight, x, $sums[vector]]);
                }
            };
        }

        for position in 0..cursors.len() {
            let Range { start: mut at, end } = cursors[position].entries;
            let mut ahead = STREAM_AHEAD;
            if sweep.scattered
                && let Some(next) = cursors.get(position + 1)
            {
                let out = next.out.as_ptr().wrapping_add(columns.start);
                prefetch_span(out, N * lanes, columns.len());
                ahead = next.entries.start.wrapping_sub(at);
            }
            let cursor = &mut cursors[position];
            let out = cursor.out[columns.clone()].as_mut_ptr();
            let slot = |vector| {
                out.wrapping_add(offset(vector, columns.len() - lanes))
                    .cast::<T::Vector<S>>()
            };
            let mut sums = [[T::Vector::<S>::zeroed(); N]; SETS];
            if sweep.resume {
                for vector in 0..N {
                    // SAFETY: every slot is inside `columns`, as asserted above.
                    sums[0][vector] = unsafe { slot(vector).read_unaligned() };
                }
            }

            if lookahead == 0 {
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
                    for entry in 0..GROUP {
                        add_row!(sums[entry % SETS], rows[entry], weights[entry]);
                    }
                    at += GROUP;
                }
            }
            for (column, &weight) in indices[at..end].iter().zip(&data[at..end]) {
                let row = column.position();
                if row >= limit {
                    break;
                }
                if lookahead > 0
                    && let Some(column) = indices.get(at + lookahead)
                {
                    let row = values
                        .as_ptr()
                        .wrapping_add(column.position().wrapping_mul(stride));
                    prefetch_span(row, N * lanes, reach);
                }
                add_row!(sums[0], row, weight);
                at += 1;
            }
            cursor.entries.start = at;

            for vector in 0..N {
                let mut sum = sums[0][vector];
                for set in 1..SETS {
                    sum = T::add(simd, [sum, sums[set][vector]]);
                }
                // SAFETY: every slot is inside `columns`, as asserted above.
                unsafe { slot(vector).write_unaligned(sum) };
            }
        }
    }
}

/// Prefetches `len` values. `most` is a constant bound on `len`, which unrolls the loop.
#[inline(always)]
fn prefetch_span<T>(start: *const T, most: usize, len: usize) {
    for line in 0..(most * size_of::<T>()).div_ceil(CACHE_LINE) {
        prefetch(start.wrapping_byte_add(line * CACHE_LINE));
    }
    prefetch(start.wrapping_add(len).wrapping_sub(1));
}
