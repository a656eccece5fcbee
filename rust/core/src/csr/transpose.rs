//! The transpose of a CSR matrix, by a parallel counting sort.

use std::slice::IterMut;

use super::tasks::{run_tasks, workers};
use super::{Csr, ENTRIES_PER_TASK, Index, Value};
use crate::memory::prefetch;
use crate::{Result, ensure};

/// Writes the arrays of the transpose, whose rows are sorted at any thread count.
pub fn transpose<T: Value, I: Index>(
    a: Csr<T, I>,
    indptr: &mut [I],
    mut indices: &mut [I],
    mut data: &mut [T],
) -> Result<()> {
    ensure!(
        indptr.len() == a.n_cols() + 1 && indices.len() == a.nnz() && data.len() == a.nnz(),
        "the output arrays do not fit the transpose of {}",
        a.name()
    );
    ensure!(
        I::try_from(a.n_rows()).is_ok(),
        "{} has too many rows for its index type; give it int64 indices",
        a.name()
    );
    // Each part keeps a cursor for every column, so it must have several entries for each.
    let worthwhile = a.nnz() / ENTRIES_PER_TASK.max(4 * a.n_cols());
    let parts = a.partition(worthwhile.min(workers()));

    let mut counts = vec![Vec::new(); parts.len()];
    let tasks = parts.iter().cloned().zip(&mut counts).collect();
    let finished = run_tasks(tasks, |(rows, counts)| {
        *counts = vec![0_usize; a.n_cols()];
        for column in a.entries(a.span(rows)).0 {
            *counts.get_mut(column.position())? += 1;
        }
        Some(())
    });
    finished.ok_or_else(|| a.column_error())?;
    ensure!(
        counts.iter().flatten().sum::<usize>() == a.nnz(),
        "{} changed while it was read; do not write to it from another thread",
        a.name()
    );

    // A cursor owns the slots of one column that one part fills.
    let mut cursors: Vec<Vec<(IterMut<I>, IterMut<T>)>> = Vec::new();
    cursors.resize_with(parts.len(), || Vec::with_capacity(a.n_cols()));
    indptr[0] = I::zeroed();
    for (column, end) in indptr[1..].iter_mut().enumerate() {
        for (cursors, counts) in cursors.iter_mut().zip(&counts) {
            let (rows, values);
            (rows, indices) = indices.split_at_mut(counts[column]);
            (values, data) = data.split_at_mut(counts[column]);
            cursors.push((rows.iter_mut(), values.iter_mut()));
        }
        *end = I::from_position(a.nnz() - data.len());
    }

    let tasks = parts.into_iter().zip(cursors).collect();
    let finished = run_tasks(tasks, |(rows, mut cursors)| {
        let mut ahead = a.entries(a.span(rows.clone())).0.iter().skip(16);
        for row in rows {
            let (columns, values) = a.row(row);
            for (column, &value) in columns.iter().zip(values) {
                if let Some(cursor) = ahead.next().and_then(|at| cursors.get(at.position())) {
                    prefetch(cursor.0.as_slice().as_ptr());
                    prefetch(cursor.1.as_slice().as_ptr());
                }
                let cursor = cursors.get_mut(column.position())?;
                *cursor.0.next()? = I::from_position(row);
                *cursor.1.next()? = value;
            }
        }
        Some(())
    });
    finished.ok_or_else(|| a.column_error())
}
