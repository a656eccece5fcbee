//! `dsgc_fast._native.sparse`. Python allocates every output, so NumPy reports a lack of memory.

pub mod arrays;

use std::any::Any;

use dsgc_core::spmm::{self as product, Tiles};
use dsgc_core::{Control, Result, csr};
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;

use crate::errors::to_python;
use crate::pool;
use arrays::{Array, Parts, read, with_view, write};

/// Up to this many steps of about a nanosecond, waking the pool costs more than it saves.
const SMALL_JOB: usize = 1 << 17;
/// Past this many, a job listens for Ctrl-C.
const LONG_JOB: usize = 1 << 25;

/// Runs a kernel without the GIL: on the calling thread, with the pool's help unless it is small.
fn run<R: Send>(
    py: Python<'_>,
    n_threads: Option<isize>,
    steps: usize,
    kernel: impl FnOnce() -> Result<R> + Send,
) -> PyResult<R> {
    if steps > SMALL_JOB {
        let pool = pool::pool(py, n_threads)?;
        return py
            .detach(|| csr::with_helpers(pool, kernel))
            .map_err(to_python);
    }
    // Counting the usable cores for `None` would take longer than the kernel.
    if n_threads.is_some() {
        pool::resolve_threads(n_threads)?;
    }
    py.detach(kernel).map_err(to_python)
}

#[pyfunction]
fn check(py: Python<'_>, a: Parts<'_>, n_threads: Option<isize>) -> PyResult<bool> {
    with_view!(a, |a| run(py, n_threads, a.nnz(), || a.check_columns()))
}

/// A matrix's [`Tiles`], of either value type.
#[pyclass(frozen, module = "dsgc_fast._native.sparse")]
struct Layout(Box<dyn Any + Send + Sync>);

/// The layout for many products, or `None` if it would be no faster than CSR.
#[pyfunction]
fn tile(py: Python<'_>, a: Parts<'_>, n_threads: Option<isize>) -> PyResult<Option<Layout>> {
    with_view!(a, |a| run(py, n_threads, a.nnz(), || {
        let tiles = Tiles::suit(a).then(|| Tiles::new(a)).transpose()?;
        Ok(tiles.map(|tiles| Layout(Box::new(tiles))))
    }))
}

/// Multiplies by `a`, through its layout if it has one, or else by its transpose if so asked.
#[pyfunction]
fn spmm(
    py: Python<'_>,
    a: Parts<'_>,
    transposed: bool,
    layout: Option<&Layout>,
    b: Array<'_>,
    out: Array<'_>,
    n_threads: Option<isize>,
) -> PyResult<()> {
    let width = b.shape().get(1).copied().unwrap_or(1);
    with_view!(a, |a| {
        let (b, mut out) = (read(&b)?, write(&out)?);
        let (b, out) = (b.as_slice()?, out.as_slice_mut()?);
        let tiles = layout.and_then(|layout| layout.0.downcast_ref::<Tiles<_>>());
        let mut kernel = |control: &Control| match tiles {
            Some(tiles) if tiles.accepts(width, control) => tiles.spmm(b, width, out, control),
            _ if transposed => product::spmm_transposed(a, b, width, out, control),
            _ => product::spmm(a, b, width, out, control),
        };
        let steps = (a.nnz() + a.n_rows()).saturating_mul(width.div_ceil(32));
        if steps > LONG_JOB {
            return pool::run_watched(py, n_threads, None, kernel);
        }
        run(py, n_threads, steps, || kernel(&crate::simd::control()))
    })
}

#[pyfunction]
fn transpose(
    py: Python<'_>,
    a: Parts<'_>,
    out: (Array<'_>, Array<'_>, Array<'_>),
    n_threads: Option<isize>,
) -> PyResult<()> {
    with_view!(a, |a| {
        let (mut indptr, mut indices, mut data) = (write(&out.0)?, write(&out.1)?, write(&out.2)?);
        let (indptr, indices) = (indptr.as_slice_mut()?, indices.as_slice_mut()?);
        let data = data.as_slice_mut()?;
        run(py, n_threads, a.nnz(), || {
            csr::transpose(a, indptr, indices, data)
        })
    })
}

#[pyfunction]
fn row_sums(
    py: Python<'_>,
    a: Parts<'_>,
    out: Array<'_>,
    n_threads: Option<isize>,
) -> PyResult<()> {
    let mut out = write(&out)?;
    let out = out.as_slice_mut()?;
    with_view!(a, |a| run(py, n_threads, a.nnz(), || csr::row_sums(a, out)))
}

#[pyfunction]
fn scale(
    py: Python<'_>,
    a: Parts<'_>,
    left: Option<Array<'_>>,
    right: Option<Array<'_>>,
    out: Array<'_>,
    n_threads: Option<isize>,
) -> PyResult<()> {
    let left = left.as_ref().map(read).transpose()?;
    let left = left.as_ref().map(|left| left.as_slice()).transpose()?;
    let right = right.as_ref().map(read).transpose()?;
    let right = right.as_ref().map(|right| right.as_slice()).transpose()?;
    with_view!(a, |a| {
        let mut out = write(&out)?;
        let out = out.as_slice_mut()?;
        run(py, n_threads, a.nnz(), || csr::scale(a, left, right, out))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Layout>()?;
    module.add_function(wrap_pyfunction!(tile, module)?)?;
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(row_sums, module)?)?;
    module.add_function(wrap_pyfunction!(scale, module)?)?;
    module.add_function(wrap_pyfunction!(spmm, module)?)?;
    module.add_function(wrap_pyfunction!(transpose, module)?)
}
