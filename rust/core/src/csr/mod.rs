//! Checked views of CSR matrices.

mod scale;
mod sorted;
pub(crate) mod tasks;
mod transpose;

use std::ops::{AddAssign, Mul, Range};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::Pod;

use crate::{Error, Result, ensure};
use tasks::run_tasks;

pub use scale::{row_sums, scale};
pub use sorted::SortedCsr;
pub use tasks::with_helpers;
pub use transpose::transpose;

/// The type of a matrix's `indptr` or `indices`: SciPy's `i32` or `i64`, or `u32`.
pub trait Index: Pod + Send + Sync + Ord + Into<i64> + TryFrom<usize> {
    /// The index as a position. A negative one is past the end of every slice.
    #[inline(always)]
    fn position(self) -> usize {
        usize::try_from(self.into() as u64).unwrap_or(usize::MAX)
    }

    /// The index of a position that is known to fit.
    fn from_position(position: usize) -> Self;
}

impl Index for i32 {
    fn from_position(position: usize) -> Self {
        position as Self
    }
}

impl Index for u32 {
    fn from_position(position: usize) -> Self {
        position as Self
    }
}

impl Index for i64 {
    fn from_position(position: usize) -> Self {
        position as Self
    }
}

/// The type of a matrix's entries: `f32` or `f64`.
pub trait Value: Pod + Send + Sync + AddAssign + Mul<Output = Self> + Into<f64> {
    fn from_f64(value: f64) -> Self;
}

impl Value for f32 {
    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl Value for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// A borrowed CSR matrix whose rows lie inside its arrays.
///
/// A row's columns may be in any order and may repeat. A kernel checks each column as it reads it,
/// which saves a pass over the matrix; [`Self::check_columns`] checks them all at once.
///
/// The arrays may be NumPy's, which another thread can write to. So no kernel trusts an earlier
/// check for a later access: it may then give any values or an error, but it stays in bounds.
#[derive(Clone, Copy)]
pub struct Csr<'a, T, I, P = I> {
    name: &'a str,
    n_cols: usize,
    indptr: &'a [P],
    indices: &'a [I],
    data: &'a [T],
}

impl<'a, T: Value, I: Index, P: Index> Csr<'a, T, I, P> {
    /// Checks the lengths and `indptr`. Errors call the matrix `name`.
    pub fn new(
        name: &'a str,
        (n_rows, n_cols): (usize, usize),
        indptr: &'a [P],
        indices: &'a [I],
        data: &'a [T],
    ) -> Result<Self> {
        let fault = |cause: String| Err(malformed(name, &cause));
        if indptr.len().checked_sub(1) != Some(n_rows) {
            let len = indptr.len();
            return fault(format!("indptr has {len} values for {n_rows} rows"));
        }
        if indptr[0].position() != 0 {
            return fault(format!("indptr starts at {}, not 0", indptr[0].into()));
        }
        // A fold has no early exit, so it vectorises.
        let steps = || indptr.iter().zip(&indptr[1..]);
        if steps().fold(false, |falls, (start, end)| falls | (end < start)) {
            let row = steps().take_while(|(start, end)| start <= end).count();
            return fault(format!("indptr falls after position {row}"));
        }
        let nnz = indptr[n_rows].position();
        if indices.len() != data.len() || nnz > data.len() {
            return fault(format!(
                "indptr ends at {nnz}, but indices has {} values and data has {}",
                indices.len(),
                data.len()
            ));
        }
        ensure!(
            i64::try_from(n_cols).is_ok(),
            "{name} has {n_cols} columns, more than an index can hold"
        );
        Ok(Self {
            name,
            n_cols,
            indptr,
            indices: &indices[..nnz],
            data: &data[..nnz],
        })
    }

    pub fn name(&self) -> &'a str {
        self.name
    }

    pub fn n_rows(&self) -> usize {
        self.indptr.len() - 1
    }

    pub fn n_cols(&self) -> usize {
        self.n_cols
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.data.len()
    }

    /// Where the entries of some rows are stored. It lies within the arrays even if `indptr` changes.
    #[inline(always)]
    pub fn span(&self, rows: Range<usize>) -> Range<usize> {
        let end = self.indptr[rows.end].position().min(self.nnz());
        self.indptr[rows.start].position().min(end)..end
    }

    /// The columns and values at a range of stored entries.
    #[inline(always)]
    pub fn entries(&self, span: Range<usize>) -> (&'a [I], &'a [T]) {
        (&self.indices[span.clone()], &self.data[span])
    }

    /// The columns and values of one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> (&'a [I], &'a [T]) {
        self.entries(self.span(row..row + 1))
    }

    /// Checks every column, and says whether each row's columns rise strictly.
    pub fn check_columns(&self) -> Result<bool> {
        let canonical = AtomicBool::new(true);
        let parts = self.partition(self.nnz() / ENTRIES_PER_TASK);
        let finished = run_tasks(parts, |rows| {
            let mut all_rise = true;
            for row in rows {
                let columns = self.row(row).0;
                let (Some(first), Some(last)) = (columns.first(), columns.last()) else {
                    continue;
                };
                let steps = columns.iter().zip(&columns[1..]);
                let rises = steps.fold(true, |rises, (left, right)| rises & (left < right));
                let suspects = if rises { &[*first, *last] } else { columns };
                if suspects.iter().any(|at| at.position() >= self.n_cols) {
                    return None;
                }
                all_rise &= rises;
            }
            canonical.fetch_and(all_rise, Relaxed);
            Some(())
        });
        finished.ok_or_else(|| self.column_error())?;
        Ok(canonical.into_inner())
    }

    /// The error for a kernel that met a column out of range. It names the first such entry.
    #[cold]
    pub fn column_error(&self) -> Error {
        let outside = |column: &&I| column.position() >= self.n_cols;
        let cause = match self.indices.iter().enumerate().find(|at| outside(&at.1)) {
            Some((at, &column)) => format!(
                "indices[{at}] is {}, outside the range 0 <= index < {}",
                column.into(),
                self.n_cols
            ),
            None => "indices changed during the call".into(),
        };
        malformed(self.name, &cause)
    }

    /// Splits the rows into at most `parts` ranges (at least one) of about equal work, counting
    /// one unit for each entry and each row.
    pub fn partition(&self, parts: usize) -> Vec<Range<usize>> {
        let share = (self.nnz() + self.n_rows()).div_ceil(parts.max(1));
        let mut ranges = Vec::new();
        let mut start = 0;
        loop {
            let goal = (ranges.len() + 1) * share;
            let (mut end, mut high) = ((start + 1).min(self.n_rows()), self.n_rows());
            while end < high {
                let middle = end.midpoint(high);
                if self.indptr[middle].position().saturating_add(middle) < goal {
                    end = middle + 1;
                } else {
                    high = middle;
                }
            }
            ranges.push(start..end);
            if end == self.n_rows() {
                return ranges;
            }
            start = end;
        }
    }
}

/// The entries in one task of a kernel that does little with each.
const ENTRIES_PER_TASK: usize = 1 << 16;

fn malformed(name: &str, cause: &str) -> Error {
    Error::Invalid(format!(
        "{name} is a malformed sparse matrix: {cause}; build it again from valid arrays"
    ))
}
