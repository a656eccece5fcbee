//! `_native.memory`: how much of it this process can still take.

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, get_current_pid};

/// The bytes available on the machine, or under the limit of this process's container if fewer.
#[pyfunction]
fn available() -> PyResult<u64> {
    let unknown = |error: sysinfo::Error| {
        PyOSError::new_err(format!(
            "cannot tell how much memory is free ({error}); pass memory_limit"
        ))
    };
    let (mut system, pid) = (
        System::new().map_err(unknown)?,
        get_current_pid().map_err(unknown)?,
    );
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing(),
    );
    // A container's own figure for free memory counts the file cache as used, so take its RSS.
    let container = system
        .process(pid)
        .and_then(|process| process.cgroup_limits());
    let headroom = container.map_or(u64::MAX, |limits| {
        limits.total_memory.saturating_sub(limits.rss)
    });
    Ok(system.available_memory().min(headroom))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(available, module)?)
}
