//! `_native.packed`: dense rows in 8-bit integers. Arrays have two axes, in C order.

use dsgc_core::packed;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::pool::Job;
use crate::sparse::arrays::{Array, Parts, read, write};

#[pyfunction]
fn stride(width: usize) -> usize {
    packed::stride(width)
}

#[pyfunction]
fn pack(vectors: Array<'_>, width: usize, out: Array<'_>, job: Job<'_>) -> PyResult<()> {
    let (vectors, mut out) = (read(&vectors)?, write(&out)?);
    let (vectors, out) = (vectors.as_slice()?, out.as_slice_mut()?);
    job.run(|control| packed::pack(vectors, width, out, control))
}

#[pyfunction]
fn squared_lengths<'py>(
    rows: Array<'py>,
    width: usize,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let rows = read(&rows)?;
    let rows = rows.as_slice()?;
    let squares = job.run(|control| packed::squared_lengths(rows, width, control))?;
    Ok(squares.into_pyarray(job.py()))
}

/// The graph has float32 weights and int32 indices.
#[pyfunction]
fn step(
    graph: Parts<'_>,
    rows: Array<'_>,
    width: usize,
    mask: Option<PyReadonlyArray1<'_, bool>>,
    out: Array<'_>,
    job: Job<'_>,
) -> PyResult<()> {
    let (rows, mut out) = (read(&rows)?, write(&out)?);
    let (rows, out) = (rows.as_slice()?, out.as_slice_mut()?);
    let mask = mask.as_ref().map(|mask| mask.as_slice()).transpose()?;
    graph.view::<f32, i32, _>(|graph| {
        job.run(|control| packed::step(graph, rows, width, mask, out, control))
    })
}

#[pyfunction]
fn add_product(
    rows: Array<'_>,
    width: usize,
    weights: Array<'_>,
    out: Array<'_>,
    job: Job<'_>,
) -> PyResult<()> {
    let n_columns = weights.shape().last().copied().unwrap_or(0);
    let (rows, weights, mut out) = (read(&rows)?, read(&weights)?, write(&out)?);
    let (rows, weights, out) = (rows.as_slice()?, weights.as_slice()?, out.as_slice_mut()?);
    job.run(|control| packed::add_product(rows, width, weights, n_columns, out, control))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_WIDTH", packed::MAX_WIDTH)?;
    module.add_function(wrap_pyfunction!(stride, module)?)?;
    module.add_function(wrap_pyfunction!(pack, module)?)?;
    module.add_function(wrap_pyfunction!(squared_lengths, module)?)?;
    module.add_function(wrap_pyfunction!(step, module)?)?;
    module.add_function(wrap_pyfunction!(add_product, module)?)
}
