//! Word vectors from a Python iterator of bytes, so that Python opens and decompresses the file.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read};

use dsgc_core::{Error, vectors};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};

use super::Vector;
use crate::errors::to_python;

struct Chunks {
    source: Py<PyIterator>,
    pending: VecDeque<u8>,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending.is_empty() {
            Python::attach(|py| -> PyResult<()> {
                if let Some(chunk) = self.source.bind(py).clone().next() {
                    self.pending.extend(chunk?.cast::<PyBytes>()?.as_bytes());
                }
                Ok(())
            })
            .map_err(io::Error::other)?;
        }
        self.pending.read(buffer)
    }
}

/// The words that were kept, their values one row after another, and the dimension.
/// No chunk is empty.
#[pyfunction]
pub fn read_vectors<'py>(
    name: &str,
    chunks: Bound<'py, PyIterator>,
    wanted: Option<Vec<String>>,
) -> PyResult<(Vec<String>, Vector<'py, f32>, usize)> {
    let py = chunks.py();
    let chunks = Chunks {
        source: chunks.unbind(),
        pending: VecDeque::new(),
    };
    let file = BufReader::with_capacity(1 << 16, chunks);
    match py.detach(|| vectors::read(name, file, wanted.as_deref())) {
        Ok(read) => Ok((read.words, read.values.into_pyarray(py), read.dim)),
        // This unwraps the exception that the iterator raised, which may be Ctrl-C.
        Err(Error::Io(_, error)) => Err(error.into()),
        Err(error) => Err(to_python(error)),
    }
}
