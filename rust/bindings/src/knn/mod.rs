//! `dsgc_fast._native.knn`: neighbour searches, and the reader of word vectors.

mod vectors;

use dsgc_core::knn::{self, Input, Metric, Neighbours, Options, Points};
use numpy::{
    Element, IntoPyArray, PyArray1, PyArrayDescrMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::pool::run_watched;
use crate::sparse::arrays::{Array, read};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Csr<'py> = (Vector<'py, i64>, Vector<'py, i32>, Vector<'py, f32>);

/// A search as Python describes it. The arrays are of one type: int8, or a float of any width.
#[derive(FromPyObject)]
struct Request<'py> {
    vectors: Array<'py>,
    queries: Option<Array<'py>>,
    k: usize,
    metric: String,
    recall: f64,
    seed: u64,
    n_threads: Option<isize>,
}

impl Request<'_> {
    /// Runs the search, and then `finish` on the same threads.
    fn run<R: Send>(
        &self,
        progress: &Py<PyAny>,
        finish: impl FnOnce(Neighbours) -> R + Send,
    ) -> PyResult<R> {
        match self.vectors.dtype().itemsize() {
            1 => self.run_as::<i8, R>(progress, finish),
            2 => self.run_as::<half::f16, R>(progress, finish),
            4 => self.run_as::<f32, R>(progress, finish),
            _ => self.run_as::<f64, R>(progress, finish),
        }
    }

    fn run_as<T: Input + Element, R: Send>(
        &self,
        progress: &Py<PyAny>,
        finish: impl FnOnce(Neighbours) -> R + Send,
    ) -> PyResult<R> {
        let options = Options {
            k: self.k,
            metric: match self.metric.as_str() {
                "euclidean" => Metric::Euclidean,
                "cosine" => Metric::Cosine,
                "inner_product" => Metric::InnerProduct,
                other => return Err(PyValueError::new_err(format!("unknown metric {other:?}"))),
            },
            recall: self.recall,
            seed: self.seed,
        };
        let base = read::<T>(&self.vectors)?;
        let queries = self.queries.as_ref().map(read::<T>).transpose()?;
        let (base, queries) = (points(&base)?, queries.as_ref().map(points).transpose()?);
        run_watched(
            self.vectors.py(),
            self.n_threads,
            Some(progress),
            |control| knn::search(base, queries, options, control).map(finish),
        )
    }
}

fn points<'a, T: Element>(array: &'a PyReadonlyArrayDyn<'_, T>) -> PyResult<Points<'a, T>> {
    Ok(Points {
        data: array.as_slice()?,
        dim: array.shape().last().copied().unwrap_or(0),
    })
}

/// The indices and distances of every query's neighbours, one query after another.
#[pyfunction]
fn search<'py>(
    request: Request<'py>,
    progress: Py<PyAny>,
) -> PyResult<(Vector<'py, i32>, Vector<'py, f32>)> {
    let py = request.vectors.py();
    let found = request.run(&progress, |found| found)?;
    Ok((
        found.indices.into_pyarray(py),
        found.distances.into_pyarray(py),
    ))
}

/// The `indptr`, `indices` and distances of the graph among the vectors.
#[pyfunction]
fn graph<'py>(request: Request<'py>, symmetric: bool, progress: Py<PyAny>) -> PyResult<Csr<'py>> {
    let py = request.vectors.py();
    let request = Request {
        queries: None,
        ..request
    };
    let graph = request.run(&progress, |found| found.to_graph(symmetric))?;
    Ok((
        graph.indptr.into_pyarray(py),
        graph.indices.into_pyarray(py),
        graph.distances.into_pyarray(py),
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(search, module)?)?;
    module.add_function(wrap_pyfunction!(graph, module)?)?;
    module.add_function(wrap_pyfunction!(vectors::read_vectors, module)?)
}
