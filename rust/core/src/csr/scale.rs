//! Row sums and diagonal scaling, which together normalise a graph.

use super::tasks::{run_tasks, split_output};
use super::{Csr, ENTRIES_PER_TASK, Index, Value};
use crate::{Result, ensure};

/// Writes the sum of each row, added in `f64`.
pub fn row_sums<T: Value, I: Index>(a: Csr<T, I>, out: &mut [f64]) -> Result<()> {
    ensure!(
        out.len() == a.n_rows(),
        "out must have a value for each row"
    );
    let parts = a.partition(a.nnz() / ENTRIES_PER_TASK);
    run_tasks(
        split_output(parts, out, |rows| rows.len()),
        |(rows, out)| {
            for (row, sum) in rows.zip(out) {
                // Independent sums hide the latency of an addition.
                let (chunks, rest) = a.row(row).1.as_chunks::<8>();
                let mut sums = [0.0; 8];
                for chunk in chunks {
                    for (sum, &value) in sums.iter_mut().zip(chunk) {
                        *sum += value.into();
                    }
                }
                let rest = rest.iter().map(|&value| value.into());
                *sum = sums.into_iter().chain(rest).sum();
            }
            Some(())
        },
    );
    Ok(())
}

/// Writes the stored values of `diag(left) a diag(right)`. `None` stands for the identity.
///
/// The two factors are multiplied first, so that equal diagonals keep `a` exactly symmetric.
pub fn scale<T: Value, I: Index>(
    a: Csr<T, I>,
    left: Option<&[f64]>,
    right: Option<&[f64]>,
    out: &mut [T],
) -> Result<()> {
    for (name, diagonal, len) in [("left", left, a.n_rows()), ("right", right, a.n_cols())] {
        let found = diagonal.map_or(len, <[f64]>::len);
        ensure!(found == len, "{name} must have {len} values; got {found}");
    }
    ensure!(out.len() == a.nnz(), "out must have a value for each entry");
    let parts = a.partition(a.nnz() / ENTRIES_PER_TASK);
    let tasks = split_output(parts, out, |rows| a.span(rows).len());
    let finished = run_tasks(tasks, |(rows, mut out)| {
        for row in rows {
            let (columns, values) = a.row(row);
            let row_factor = left.map_or(1.0, |left| left[row]);
            let out = out.split_off_mut(..values.len())?;
            for ((column, &value), out) in columns.iter().zip(values).zip(out) {
                let column_factor = right.map_or(Some(&1.0), |all| all.get(column.position()))?;
                *out = T::from_f64(row_factor * column_factor * value.into());
            }
        }
        Some(())
    });
    finished.ok_or_else(|| a.column_error())
}
