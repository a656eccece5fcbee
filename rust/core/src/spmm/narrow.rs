//! Products with so few columns that the work around each row would cost more than its entries.

use std::ops::Range;

use crate::csr::{Csr, Index, Value};
use crate::memory::prefetch;

/// The widest B that is taken here.
pub const MAX_WIDTH: usize = 3;
/// The entries in flight, each with its own sums.
const GROUP: usize = 4;

/// Writes some rows of `a @ b`. Returns `None` for a column out of range.
pub fn multiply<T: Value, I: Index>(
    a: Csr<T, I>,
    rows: Range<usize>,
    b: &[T],
    width: usize,
    out: &mut [T],
) -> Option<()> {
    match width {
        1 => unrolled::<T, I, 1>(a, rows, b, out),
        2 => unrolled::<T, I, 2>(a, rows, b, out),
        _ => unrolled::<T, I, MAX_WIDTH>(a, rows, b, out),
    }
}

fn unrolled<T: Value, I: Index, const WIDTH: usize>(
    a: Csr<T, I>,
    rows: Range<usize>,
    b: &[T],
    out: &mut [T],
) -> Option<()> {
    let b = b.as_chunks::<WIDTH>().0;
    let add = |sums: &mut [T; WIDTH], column: I, weight: T| {
        for (sum, &x) in sums.iter_mut().zip(b.get(column.position())?) {
            *sum += weight * x;
        }
        Some(())
    };
    for (row, out) in rows.zip(out.as_chunks_mut::<WIDTH>().0) {
        let (columns, weights) = a.row(row);
        let (groups, last_columns) = columns.as_chunks::<GROUP>();
        let (weights, last_weights) = weights.as_chunks::<GROUP>();
        let mut sums = [[T::zeroed(); WIDTH]; GROUP];
        for (group, weights) in groups.iter().zip(weights) {
            prefetch(group.as_ptr().wrapping_add(256));
            prefetch(weights.as_ptr().wrapping_add(256));
            for entry in 0..GROUP {
                add(&mut sums[entry], group[entry], weights[entry])?;
            }
        }
        let [mut total, others @ ..] = sums;
        for (&column, &weight) in last_columns.iter().zip(last_weights) {
            add(&mut total, column, weight)?;
        }
        for other in others {
            total
                .iter_mut()
                .zip(other)
                .for_each(|(total, sum)| *total += sum);
        }
        *out = total;
    }
    Some(())
}
