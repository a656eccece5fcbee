//! Borrowing SciPy's and NumPy's arrays without a copy.

use dsgc_core::csr::{Csr, Index, Value};
use numpy::{
    Element, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::to_python;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// A CSR matrix as Python hands it over: `(name, shape, indptr, indices, data)`.
#[derive(FromPyObject)]
pub struct Parts<'py>(
    String,
    (usize, usize),
    Array<'py>,
    pub Array<'py>,
    pub Array<'py>,
);

impl Parts<'_> {
    /// Lends the matrix to `body` as a checked view.
    pub fn view<T: Value + Element, I: Index + Element, R>(
        &self,
        body: impl FnOnce(Csr<T, I>) -> PyResult<R>,
    ) -> PyResult<R> {
        let Self(name, shape, indptr, indices, data) = self;
        let (indptr, indices, data) = (read(indptr)?, read(indices)?, read(data)?);
        let (indptr, indices, data) = (indptr.as_slice()?, indices.as_slice()?, data.as_slice()?);
        body(Csr::new(name, *shape, indptr, indices, data).map_err(to_python)?)
    }
}

/// Evaluates `$body` with `$a` bound to the view of `$parts` that has its value and index types.
macro_rules! with_view {
    ($parts:expr, |$a:ident| $body:expr) => {{
        use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
        match ($parts.4.dtype().itemsize(), $parts.3.dtype().itemsize()) {
            (4, 4) => $parts.view::<f32, i32, _>(|$a| $body),
            (4, _) => $parts.view::<f32, i64, _>(|$a| $body),
            (_, 4) => $parts.view::<f64, i32, _>(|$a| $body),
            (_, _) => $parts.view::<f64, i64, _>(|$a| $body),
        }
    }};
}
pub(super) use with_view;

/// `as_slice` also accepts Fortran order, which a kernel would read as the transpose.
fn typed<'a, 'py, T: Element>(array: &'a Array<'py>) -> PyResult<&'a Bound<'py, PyArrayDyn<T>>> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("arrays must be in C order"));
    }
    Ok(array.cast()?)
}

pub fn read<'py, T: Element>(array: &Array<'py>) -> PyResult<PyReadonlyArrayDyn<'py, T>> {
    Ok(typed(array)?.try_readonly()?)
}

pub fn write<'py, T: Element>(array: &Array<'py>) -> PyResult<PyReadwriteArrayDyn<'py, T>> {
    Ok(typed(array)?.try_readwrite()?)
}
