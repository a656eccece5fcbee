//! `_native.records`: cutting, parsing and writing JSON Lines and CSV, and columns of text.
//!
//! Each call runs on the calling thread without the GIL, so that Python's threads share the blocks.

mod read;
mod strings;
mod write;

use pyo3::prelude::*;
pub use strings::Borrowed;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    read::register(module)?;
    strings::register(module)?;
    write::register(module)
}
