//! `_native.logistic`: logistic regression on sparse rows.

use dsgc_core::logistic::{self, Output, Problem};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::pool::Job;
use crate::sparse::arrays::Parts;

/// The dual variables of each fit, flat. `costs` has a value for each fit and row. With an
/// `offset` the output is a sigmoid, and otherwise a softmax.
#[pyfunction]
fn solve<'py>(
    rows: Parts<'py>,
    targets: PyReadonlyArray1<'py, bool>,
    costs: PyReadonlyArray1<'py, f32>,
    n_classes: usize,
    offset: Option<f32>,
    passes: usize,
    job: Job<'py>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let (targets, costs) = (targets.as_slice()?, costs.as_slice()?);
    let duals = rows.view(|rows| {
        let problem = Problem {
            rows,
            targets,
            n_classes,
            output: offset.map_or(Output::Softmax, |offset| Output::Sigmoid { offset }),
            passes,
        };
        job.run(|control| logistic::solve(&problem, costs, control))
    })?;
    Ok(duals.into_pyarray(job.py()))
}

/// Writes to `out` the softmax of each row of `logits` times its one of `factors`.
#[pyfunction]
fn softmax(
    logits: numpy::PyReadonlyArray2<'_, f32>,
    factors: PyReadonlyArray1<'_, f32>,
    mut out: numpy::PyReadwriteArray2<'_, f64>,
) -> PyResult<()> {
    let py = logits.py();
    let (logits, factors, out) = (logits.as_slice()?, factors.as_slice()?, out.as_slice_mut()?);
    py.detach(|| dsgc_core::softmax::softmax(logits, factors, out, crate::simd::arch()))
        .map_err(crate::errors::to_python)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(softmax, module)?)?;
    module.add_function(wrap_pyfunction!(solve, module)?)
}
