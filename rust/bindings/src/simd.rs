//! `dsgc_fast._native.simd`: see and choose the instruction set.

use dsgc_core::simd;
use pyo3::prelude::*;

use crate::errors::to_python;

#[pyfunction]
fn available() -> Vec<&'static str> {
    simd::available().iter().map(|level| level.0).collect()
}

#[pyfunction]
fn selected() -> &'static str {
    simd::selected().0
}

#[pyfunction]
fn select(name: &str) -> PyResult<()> {
    simd::select(name).map_err(to_python)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(available, module)?)?;
    module.add_function(wrap_pyfunction!(selected, module)?)?;
    module.add_function(wrap_pyfunction!(select, module)?)
}
