//! `_native.memory`: how much of it the machine has left.

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use sysinfo::System;

/// The bytes that can be taken without swapping. `dsgc_fast.memory` adds the other limits.
#[pyfunction]
fn available() -> PyResult<u64> {
    let mut system = System::new().map_err(|error| {
        PyOSError::new_err(format!(
            "cannot tell how much memory is free ({error}); pass memory_limit"
        ))
    })?;
    system.refresh_memory();
    // The figure for macOS counts the pages that other programs are using as available.
    Ok(if cfg!(target_os = "macos") {
        system.total_memory().saturating_sub(system.used_memory())
    } else {
        system.available_memory()
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(available, module)?)
}
