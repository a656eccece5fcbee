//! `_native.pairs`: counting pairs of words, and weighting them.

use dsgc_core::cooccurrence::{self, Weighting, text_gcn};
use dsgc_core::ppmi::{self, Weigher};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::pool::Job;
use crate::rows::{Arrays, Borrowed, into_arrays};
use crate::text::Stream;

/// The fields of `dsgc_fast.graphs.counts.Window`.
#[derive(FromPyObject)]
struct Window {
    reach: Option<usize>,
    uniform: bool,
}

impl From<Window> for cooccurrence::Window {
    fn from(Window { reach, uniform }: Window) -> Self {
        let weighting = if uniform {
            Weighting::Uniform
        } else {
            Weighting::InverseDistance
        };
        Self { reach, weighting }
    }
}

/// The fields of `dsgc_fast.graphs.counts.Weights`.
#[derive(FromPyObject)]
struct Weights {
    smoothing: f64,
    shift: f64,
    normalized: bool,
    min_pair_count: f64,
    top_k: Option<std::num::NonZero<usize>>,
}

impl From<Weights> for ppmi::Options {
    fn from(
        Weights {
            smoothing,
            shift,
            normalized,
            min_pair_count,
            top_k,
        }: Weights,
    ) -> Self {
        Self {
            smoothing,
            shift,
            normalized,
            min_pair_count,
            top_k: top_k.map(usize::from),
        }
    }
}

#[pyfunction]
fn counts<'py>(stream: &Stream, window: Window, job: Job<'py>) -> PyResult<Arrays<'py, f64>> {
    let matrix = job.run(|control| cooccurrence::counts(&stream.0, window.into(), control))?;
    Ok(into_arrays(job.py(), matrix))
}

#[pyfunction(name = "ppmi")]
fn count_and_weigh<'py>(
    stream: &Stream,
    window: Window,
    weights: Weights,
    job: Job<'py>,
) -> PyResult<Arrays<'py, f32>> {
    let matrix =
        job.run(|control| cooccurrence::ppmi(&stream.0, window.into(), weights.into(), control))?;
    Ok(into_arrays(job.py(), matrix))
}

/// Whether any counts of `n_words`, or with `weights` their graph, fit in the memory limit.
#[pyfunction]
fn always_fits(n_words: usize, weights: Option<Weights>, memory_limit: usize) -> bool {
    cooccurrence::always_fits(n_words, weights.map(Into::into), memory_limit)
}

/// Fails if the counts of a prefix, or with `weights` its graph, already pass the memory limit.
#[pyfunction]
fn check_prefix(
    stream: &Stream,
    window: Window,
    weights: Option<Weights>,
    job: Job<'_>,
) -> PyResult<()> {
    job.run(|control| {
        cooccurrence::check_prefix(&stream.0, window.into(), weights.map(Into::into), control)
    })
}

#[pyfunction]
fn row_sums<'py>(counts: Borrowed<'py, f64>, job: Job<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let counts = counts.viewer()?;
    Ok(job
        .run(|_| Ok(cooccurrence::row_sums_of(&counts()?)))?
        .into_pyarray(job.py()))
}

/// The weights of the rows of counts from `first_row` on. With `top_k` they need `symmetrize`.
#[pyfunction]
fn weigh<'py>(
    counts: Borrowed<'py, f64>,
    first_row: usize,
    row_sums: PyReadonlyArray1<'py, f64>,
    weights: Weights,
    job: Job<'py>,
) -> PyResult<Arrays<'py, f32>> {
    let (counts, weigher) = (
        counts.viewer()?,
        Weigher::from_row_sums(
            row_sums.as_slice()?.to_vec(),
            weights.into(),
            crate::simd::arch(),
        ),
    );
    let matrix = job.run(|control| weigher.weigh_rows(&counts()?, first_row, control))?;
    Ok(into_arrays(job.py(), matrix))
}

#[pyfunction]
fn symmetrize<'py>(kept: Borrowed<'py, f32>, job: Job<'py>) -> PyResult<Arrays<'py, f32>> {
    let kept = kept.viewer()?;
    let matrix = job.run(|control| ppmi::symmetrize(&kept()?, usize::MAX, control))?;
    Ok(into_arrays(job.py(), matrix))
}

#[pyfunction]
fn text_gcn_edges<'py>(stream: &Stream, width: usize, job: Job<'py>) -> PyResult<Arrays<'py, f32>> {
    let matrix = job.run(|control| text_gcn::word_edges(&stream.0, width, control))?;
    Ok(into_arrays(job.py(), matrix))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(always_fits, module)?)?;
    module.add_function(wrap_pyfunction!(check_prefix, module)?)?;
    module.add_function(wrap_pyfunction!(count_and_weigh, module)?)?;
    module.add_function(wrap_pyfunction!(counts, module)?)?;
    module.add_function(wrap_pyfunction!(row_sums, module)?)?;
    module.add_function(wrap_pyfunction!(symmetrize, module)?)?;
    module.add_function(wrap_pyfunction!(text_gcn_edges, module)?)?;
    module.add_function(wrap_pyfunction!(weigh, module)?)
}
