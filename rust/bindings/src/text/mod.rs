//! `_native.text`: from documents to a stream of word ids.

mod encoder;
mod phrases;
mod stream;
mod table;
mod tokens;
mod vocabulary;

use dsgc_core::text::Tokenizer;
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

fn tokenizer(fold: bool) -> Tokenizer {
    if fold {
        Tokenizer::Folding
    } else {
        Tokenizer::Default
    }
}

/// The tokens of one text.
#[pyfunction]
#[pyo3(signature = (text, fold=false))]
fn tokenize(text: &Bound<'_, PyString>, fold: bool) -> PyResult<Vec<String>> {
    let bytes = utf8(text)?;
    let text = String::from_utf8_lossy(bytes.as_bytes());
    Ok(dsgc_core::text::tokenize(&text, tokenizer(fold)))
}

/// Whether a text may be HTML, or HTML that was escaped once more.
#[pyfunction]
fn may_be_markup(text: &Bound<'_, PyString>) -> PyResult<bool> {
    Ok(dsgc_core::text::may_be_markup(utf8(text)?.as_bytes()))
}

/// One text less some spans of its tokens.
#[pyfunction]
fn without_spans(
    text: &Bound<'_, PyString>,
    spans: Vec<(usize, usize)>,
    fold: bool,
) -> PyResult<String> {
    let bytes = utf8(text)?;
    let text = String::from_utf8_lossy(bytes.as_bytes());
    Ok(dsgc_core::text::without_spans(
        &text,
        &spans,
        tokenizer(fold),
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<encoder::Encoder>()?;
    module.add_class::<stream::Stream>()?;
    module.add_class::<vocabulary::Vocabulary>()?;
    module.add_class::<table::Table>()?;
    module.add_function(wrap_pyfunction!(may_be_markup, module)?)?;
    module.add_class::<tokens::Tokens>()?;
    module.add_function(wrap_pyfunction!(tokens::count_ngrams, module)?)?;
    module.add_function(wrap_pyfunction!(tokens::spell, module)?)?;
    module.add_function(wrap_pyfunction!(phrases::find_phrases, module)?)?;
    module.add_function(wrap_pyfunction!(phrases::join_phrases, module)?)?;
    module.add_function(wrap_pyfunction!(tokenize, module)?)?;
    module.add_function(wrap_pyfunction!(without_spans, module)?)?;
    module.add_function(wrap_pyfunction!(vocabulary::merge_tallies, module)?)?;
    module.add_function(wrap_pyfunction!(vocabulary::read_tally, module)?)
}
