//! A borrowed sparse matrix whose rows are known to be in order.

use rayon::prelude::*;

use super::Sparse;
use crate::{Result, ensure};

/// CSR rows with strictly rising columns, all below `n_columns`.
pub struct Rows<'a, V> {
    indptr: &'a [i64],
    indices: &'a [u32],
    values: &'a [V],
    pub n_columns: usize,
}

impl<'a, V: Sync> Rows<'a, V> {
    pub fn new(
        indptr: &'a [i64],
        indices: &'a [u32],
        values: &'a [V],
        n_columns: usize,
    ) -> Result<Self> {
        ensure!(
            indptr.first() == Some(&0)
                && indptr.is_sorted()
                && indptr.last() == Some(&(indices.len() as i64))
                && indices.len() == values.len(),
            "the matrix is malformed: its row pointers do not match its entries"
        );
        let rows = Self {
            indptr,
            indices,
            values,
            n_columns,
        };
        let in_order = |row| {
            let columns = rows.row(row).0;
            columns.is_sorted_by(|a, b| a < b)
                && columns
                    .last()
                    .is_none_or(|&last| (last as usize) < n_columns)
        };
        ensure!(
            (0..rows.n_rows()).into_par_iter().all(in_order),
            "the matrix is malformed: a row's columns are unsorted, repeated or out of range"
        );
        Ok(rows)
    }

    pub fn n_rows(&self) -> usize {
        self.indptr.len() - 1
    }

    pub fn row(&self, row: usize) -> (&'a [u32], &'a [V]) {
        let span = self.indptr[row] as usize..self.indptr[row + 1] as usize;
        (&self.indices[span.clone()], &self.values[span])
    }
}

impl<V> Sparse<V> {
    pub(crate) fn view(&self, n_columns: usize) -> Rows<'_, V> {
        Rows {
            indptr: &self.indptr,
            indices: &self.indices,
            values: &self.values,
            n_columns,
        }
    }
}
