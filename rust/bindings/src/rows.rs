//! Sparse rows of counts or weights, between NumPy and the counting kernels.

use dsgc_core::Result;
use dsgc_core::csr::{Csr, SortedCsr, Value};
use dsgc_core::rows::Sparse;
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// `(values, indices, indptr)`.
pub type Arrays<'py, V> = (Vector<'py, V>, Vector<'py, u32>, Vector<'py, i64>);

/// Hands the matrix's memory to NumPy.
pub fn into_arrays<V: Element>(py: Python<'_>, matrix: Sparse<V>) -> Arrays<'_, V> {
    let Sparse {
        indptr,
        indices,
        values,
    } = matrix;
    (
        values.into_pyarray(py),
        indices.into_pyarray(py),
        indptr.into_pyarray(py),
    )
}

/// `(values, indices, indptr, n_columns)`.
#[derive(FromPyObject)]
pub struct Borrowed<'py, V: Element>(
    PyReadonlyArray1<'py, V>,
    PyReadonlyArray1<'py, u32>,
    PyReadonlyArray1<'py, i64>,
    usize,
);

impl<V: Element + Value> Borrowed<'_, V> {
    /// A function that checks the arrays and gives their view. Call it on the pool.
    pub fn viewer<'a>(
        &'a self,
    ) -> PyResult<impl FnOnce() -> Result<SortedCsr<'a, V>> + Send + use<'a, V>> {
        let (values, indices, indptr) =
            (self.0.as_slice()?, self.1.as_slice()?, self.2.as_slice()?);
        let shape = (indptr.len().saturating_sub(1), self.3);
        Ok(move || SortedCsr::new(Csr::new("the matrix", shape, indptr, indices, values)?))
    }
}
