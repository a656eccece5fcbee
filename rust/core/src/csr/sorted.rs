//! The view that the counting kernels take: 32-bit columns that rise within each row.

use std::ops::Deref;

use super::{Csr, Value, malformed};
use crate::Result;
use crate::rows::Sparse;

/// A [`Csr`] whose columns were all found in range and strictly rising.
#[derive(Clone, Copy)]
pub struct SortedCsr<'a, T>(Csr<'a, T, u32, i64>);

impl<'a, T: Value> SortedCsr<'a, T> {
    pub fn new(matrix: Csr<'a, T, u32, i64>) -> Result<Self> {
        match matrix.check_columns()? {
            true => Ok(Self(matrix)),
            false => Err(malformed(
                matrix.name,
                "a row's columns are unsorted or repeated",
            )),
        }
    }
}

impl<'a, T> Deref for SortedCsr<'a, T> {
    type Target = Csr<'a, T, u32, i64>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> Sparse<T> {
    /// A kernel's own result needs no check.
    pub(crate) fn view(&self, n_cols: usize) -> SortedCsr<'_, T> {
        SortedCsr(Csr {
            name: "the result",
            n_cols,
            indptr: &self.indptr,
            indices: &self.indices,
            data: &self.values,
        })
    }
}
