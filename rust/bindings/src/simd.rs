//! `dsgc_fast._native.simd`: see and choose the instruction set that each call hands its kernel.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dsgc_core::Control;
use dsgc_core::simd::{self, Arch};
use pyo3::prelude::*;

use crate::errors::InputError;

/// A place in [`simd::available`].
static SELECTED: AtomicUsize = AtomicUsize::new(0);

/// The widest instruction set, unless [`select`] chose another.
pub fn arch() -> Arch {
    simd::available()[SELECTED.load(Relaxed)].1
}

/// The control of a new call.
pub fn control() -> Control {
    Control::new(arch())
}

#[pyfunction]
fn available() -> Vec<&'static str> {
    simd::available().iter().map(|level| level.0).collect()
}

#[pyfunction]
fn selected() -> &'static str {
    simd::available()[SELECTED.load(Relaxed)].0
}

/// Makes later calls in this process use the named instruction set.
#[pyfunction]
fn select(name: &str) -> PyResult<()> {
    let names = available();
    let index = names.iter().position(|&known| known == name).ok_or_else(|| {
        InputError::new_err(format!(
            "DSGC_SIMD={name:?} is not an instruction set of this processor; use one of {names:?}"
        ))
    })?;
    SELECTED.store(index, Relaxed);
    Ok(())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(available, module)?)?;
    module.add_function(wrap_pyfunction!(selected, module)?)?;
    module.add_function(wrap_pyfunction!(select, module)?)
}
