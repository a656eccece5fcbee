//! `_native.edges`: the documents' ids, and edges between them.

use dsgc_core::edges::{self, Layout};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::pool::{self, Job};

type Out<'py, T> = Bound<'py, PyArray1<T>>;

/// Distinct ids in row order, in about a sixth of the memory that a `dict` takes.
#[pyclass(module = "dsgc_fast._native.edges")]
#[derive(Default)]
struct Ids(edges::Ids);

#[pymethods]
impl Ids {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __len__(&self) -> usize {
        self.0.words.len()
    }

    /// Adds ids, and stops at one that is empty or here already.
    fn extend(&mut self, ids: &Bound<'_, PyAny>) -> PyResult<()> {
        for id in ids.try_iter()? {
            let id = id?.cast_into::<PyString>()?;
            let id = id.to_string_lossy();
            if id.is_empty() || !self.0.push(id.as_bytes()) {
                break;
            }
        }
        Ok(())
    }

    fn find(&self, id: &Bound<'_, PyString>) -> Option<usize> {
        self.0.words.find(id.to_string_lossy().as_bytes())
    }

    /// The ids of the rows from `start` up to `stop`.
    fn take<'py>(
        &self,
        py: Python<'py>,
        start: usize,
        stop: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let rows = start..stop.min(self.0.words.len());
        PyList::new(
            py,
            rows.map(|row| String::from_utf8_lossy(self.0.words.get(row))),
        )
    }

    fn any_starts_with(&self, prefix: &str) -> bool {
        self.0
            .words
            .iter()
            .any(|id| id.starts_with(prefix.as_bytes()))
    }

    /// The rows of each edge's two ends, and any weights; or `None` if a line is irregular.
    fn parse_edges<'py>(
        &self,
        py: Python<'py>,
        lines: &[u8],
        separator: u8,
        positions: (usize, usize, Option<usize>),
    ) -> PyResult<Option<(Out<'py, i32>, Out<'py, f64>)>> {
        let (source, target, weight) = positions;
        let layout = Layout {
            separator,
            source,
            target,
            weight,
        };
        let found = pool::run(py, None, || Ok(edges::parse(lines, layout, &self.0)))?;
        Ok(found.map(|found| (found.ends.into_pyarray(py), found.weights.into_pyarray(py))))
    }
}

/// `indptr` and `indices`, from the source and then the target of each edge.
#[pyfunction]
fn undirected<'py>(
    ends: PyReadonlyArray1<'py, i32>,
    n_nodes: usize,
    job: Job<'py>,
) -> PyResult<(Out<'py, i64>, Out<'py, i32>)> {
    let ends = ends.as_slice()?;
    let (indptr, indices) = job.run(|control| edges::undirected(ends, n_nodes, control))?;
    Ok((
        indptr.into_pyarray(job.py()),
        indices.into_pyarray(job.py()),
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Ids>()?;
    module.add_function(wrap_pyfunction!(undirected, module)?)
}
