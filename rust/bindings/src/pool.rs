//! The thread pools, and the two ways to run a kernel on one without the GIL.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dsgc_core::{Control, Result};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{InputError, to_python};

const MAX_THREADS: usize = 1024;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The default thread count set through threadpoolctl, or 0 for none.
static LIMIT: AtomicUsize = AtomicUsize::new(0);

/// One pool for each thread count used, with the process that started it. A forked child inherits
/// the pools but not their threads, so rayon's global pool would hang there. The lock is taken only
/// with the GIL held, so it is never held across `os.fork`.
static POOLS: Mutex<(u32, Vec<Arc<ThreadPool>>)> = Mutex::new((0, Vec::new()));

fn usable_cores() -> usize {
    std::env::var("RAYON_NUM_THREADS")
        .ok()
        .and_then(|text| text.parse().ok())
        .filter(|&count| count > 0)
        .unwrap_or_else(available_cores)
        .min(MAX_THREADS)
}

/// On Linux the count involves reading the cgroup's files, which takes as long as a small product,
/// so it is kept until the thread's affinity changes.
fn available_cores() -> usize {
    let count = || std::thread::available_parallelism().map_or(1, usize::from);
    #[cfg(target_os = "linux")]
    if let Ok(mask) = rustix::thread::sched_getaffinity(None) {
        thread_local!(static KNOWN: std::cell::Cell<(u32, usize)> = const { std::cell::Cell::new((0, 1)) });
        if KNOWN.get().0 != mask.count() {
            KNOWN.set((mask.count(), count()));
        }
        return KNOWN.get().1;
    }
    count()
}

/// The number of workers that `n_threads=None` stands for. Exported for threadpoolctl.
// SAFETY: the prefix keeps this symbol's name apart from every other library's.
#[unsafe(no_mangle)]
pub extern "C" fn dsgc_fast_get_num_threads() -> usize {
    match LIMIT.load(Relaxed) {
        0 => usable_cores(),
        limit => limit,
    }
}

/// Sets the default. Restoring the number of usable cores lifts the limit, so that the default
/// follows later changes of affinity.
#[pyfunction]
fn set_default_threads(count: usize) {
    let limit = if count == usable_cores() { 0 } else { count };
    LIMIT.store(limit.min(MAX_THREADS), Relaxed);
}

/// The number of workers that an `n_threads` argument stands for.
#[pyfunction]
#[pyo3(signature = (n_threads=None))]
pub fn resolve_threads(n_threads: Option<isize>) -> PyResult<usize> {
    match n_threads {
        None | Some(-1) => Ok(dsgc_fast_get_num_threads()),
        Some(count) if (1..=MAX_THREADS as isize).contains(&count) => Ok(count as usize),
        Some(count) => Err(InputError::new_err(format!(
            "n_threads must be from 1 to {MAX_THREADS}, or None for every usable core; got {count}"
        ))),
    }
}

pub fn pool(_attached: Python<'_>, n_threads: Option<isize>) -> PyResult<Arc<ThreadPool>> {
    let count = resolve_threads(n_threads)?;
    let mut guard = POOLS.lock().expect("no holder panics");
    let (owner, pools) = &mut *guard;
    if *owner != std::process::id() {
        // Dropping an inherited pool would signal threads that do not exist in this process.
        std::mem::forget(std::mem::take(pools));
        *owner = std::process::id();
    }
    if let Some(pool) = pools
        .iter()
        .find(|pool| pool.current_num_threads() == count)
    {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(count)
        .thread_name(|index| format!("dsgc-{index}"))
        .build()
        .map_err(|error| PyOSError::new_err(format!("cannot start {count} threads: {error}")))?;
    pools.push(Arc::new(pool));
    Ok(pools[pools.len() - 1].clone())
}

/// Runs a kernel that ends within about a second.
pub fn run<T: Send>(
    py: Python<'_>,
    n_threads: Option<isize>,
    kernel: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    let pool = pool(py, n_threads)?;
    py.detach(|| pool.install(kernel)).map_err(to_python)
}

/// Runs a long kernel while the calling thread, the only one that can see signals, watches for
/// Ctrl-C and calls `progress(stage, done, total)`.
pub fn run_watched<T: Send>(
    py: Python<'_>,
    n_threads: Option<isize>,
    progress: Option<&Py<PyAny>>,
    kernel: impl FnOnce(&Control) -> Result<T> + Send,
) -> PyResult<T> {
    let pool = pool(py, n_threads)?;
    let control = &crate::simd::control();
    let report = |py: Python<'_>| {
        py.check_signals()?;
        match (progress, control.progress()) {
            (Some(callback), state) if !state.0.is_empty() => callback.call1(py, state).map(drop),
            _ => Ok(()),
        }
    };
    py.detach(|| {
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(kernel(control))));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(result) => return result.map_err(to_python),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(report).inspect_err(|_| control.cancel())?;
                    }
                    // The kernel panicked; the scope resumes that panic in place of this value.
                    Err(RecvTimeoutError::Disconnected) => return Err(PyOSError::new_err(())),
                }
            }
        })
    })
}

/// The threads and the progress callback of one call: `dsgc_fast.job.Job`.
#[derive(FromPyObject)]
pub struct Job<'py> {
    n_threads: isize,
    progress: Bound<'py, PyAny>,
}

impl<'py> Job<'py> {
    pub fn py(&self) -> Python<'py> {
        self.progress.py()
    }

    pub fn run<T: Send>(&self, kernel: impl FnOnce(&Control) -> Result<T> + Send) -> PyResult<T> {
        run_watched(
            self.py(),
            Some(self.n_threads),
            Some(self.progress.as_unbound()),
            kernel,
        )
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(resolve_threads, module)?)?;
    module.add_function(wrap_pyfunction!(set_default_threads, module)?)
}
