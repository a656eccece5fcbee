//! Kernel errors as Python exceptions.

use dsgc_core::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    dsgc_fast._native,
    InputError,
    PyValueError,
    "A kernel refused its input."
);

pub fn to_python(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Invalid(_) => InputError::new_err(message),
        Error::Memory(_) => PyMemoryError::new_err(message),
        Error::Io(_, source) => match source.raw_os_error() {
            Some(code) if cfg!(unix) => PyOSError::new_err((code, message)),
            _ => PyOSError::new_err(message),
        },
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}
