//! `_native.text`: from documents to a stream of word ids.

mod encoder;
mod stream;
mod vocabulary;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

pub use stream::Stream;

/// The UTF-8 of a string, without leaving a cached copy on it. Lone surrogates become `?`.
fn utf8<'py>(text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyBytes>> {
    text.encode_utf8().or_else(|_| {
        Ok(text
            .call_method1("encode", ("utf-8", "replace"))?
            .cast_into()?)
    })
}

/// The default tokeniser's tokens of one text.
#[pyfunction]
fn tokenize(text: &Bound<'_, PyString>) -> PyResult<Vec<String>> {
    Ok(dsgc_core::text::tokenize(&String::from_utf8_lossy(
        utf8(text)?.as_bytes(),
    )))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<encoder::Encoder>()?;
    module.add_class::<stream::Stream>()?;
    module.add_class::<vocabulary::Vocabulary>()?;
    module.add_function(wrap_pyfunction!(tokenize, module)?)?;
    module.add_function(wrap_pyfunction!(vocabulary::merge_tallies, module)?)?;
    module.add_function(wrap_pyfunction!(vocabulary::read_tally, module)?)
}
