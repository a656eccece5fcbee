//! Sparse times dense products.

use crate::csr::{Csr, Index, Value, map_tasks, split_output};
use crate::{Result, ensure};

/// Writes `a @ b` to `out`. Both dense matrices are row-major with `width` columns.
pub fn spmm<T: Value, I: Index>(a: Csr<T, I>, b: &[T], width: usize, out: &mut [T]) -> Result<()> {
    ensure!(
        Some(b.len()) == a.n_cols().checked_mul(width)
            && Some(out.len()) == a.n_rows().checked_mul(width),
        "the dense matrices do not fit {}",
        a.name()
    );
    let tasks = split_output(a.partition(64), out, |rows| rows.len() * width);
    let results = map_tasks(tasks, |(rows, out)| {
        out.fill(T::zeroed());
        for (row, out) in rows.zip(out.chunks_exact_mut(width.max(1))) {
            let (columns, values) = a.row(row);
            for (column, &value) in columns.iter().zip(values) {
                for (sum, &x) in out
                    .iter_mut()
                    .zip(b.chunks_exact(width).nth(column.position())?)
                {
                    *sum += value * x;
                }
            }
        }
        Some(())
    });
    let finished: Option<()> = results.into_iter().collect();
    finished.ok_or_else(|| a.column_error())
}
