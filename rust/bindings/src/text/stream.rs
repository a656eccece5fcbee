//! A corpus as vocabulary ids.

use dsgc_core::text::{self, tfidf};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::pool::Job;
use crate::rows::{Arrays, into_arrays};

#[pyclass(frozen, module = "dsgc_fast._native.text")]
pub struct Stream(pub text::Stream);

#[pymethods]
impl Stream {
    #[getter]
    fn n_documents(&self) -> usize {
        self.0.n_documents
    }

    /// The tokens read, including those outside the vocabulary.
    #[getter]
    fn n_tokens(&self) -> u64 {
        self.0.n_tokens
    }

    #[getter]
    fn disk_bytes(&self) -> u64 {
        self.0.store().disk_bytes()
    }

    fn word_counts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_iter(py, self.0.frequencies.iter().map(|word| word.count as i64))
    }

    /// Exact only if the encoder kept documents whole.
    fn document_counts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_iter(
            py,
            self.0.frequencies.iter().map(|word| word.documents as i64),
        )
    }

    fn tfidf<'py>(
        &self,
        idf: PyReadonlyArray1<'py, f64>,
        sublinear: bool,
        normalize: bool,
        job: Job<'py>,
    ) -> PyResult<Arrays<'py, f32>> {
        let weights = tfidf::Weights {
            idf: idf.as_slice()?,
            sublinear,
            normalize,
        };
        let matrix = job.run(|control| tfidf::matrix(&self.0, &weights, control))?;
        Ok(into_arrays(job.py(), matrix))
    }
}
