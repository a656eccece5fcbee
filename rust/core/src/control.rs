//! What a caller tells a running kernel, and hears from it: the instruction set, cancellation and
//! progress.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::simd::{self, Arch};
use crate::{Error, Result};

/// A kernel announces stages and advances through them; another thread reads or cancels.
pub struct Control {
    /// The instruction set of the whole call. Mark a closure for its `dispatch` `#[inline(always)]`.
    pub arch: Arch,
    cancelled: AtomicBool,
    done: AtomicU64,
    stage: Mutex<(&'static str, u64)>,
}

impl Default for Control {
    fn default() -> Self {
        Self::new(simd::widest())
    }
}

impl Control {
    pub fn new(arch: Arch) -> Self {
        Self {
            arch,
            cancelled: AtomicBool::default(),
            done: AtomicU64::default(),
            stage: Mutex::default(),
        }
    }

    /// Starts a stage of `total` units of work.
    pub fn begin(&self, stage: &'static str, total: u64) {
        let mut current = self.stage.lock().expect("no holder panics");
        *current = (stage, total);
        self.done.store(0, Relaxed);
    }

    /// Records finished work. Kernels call this or [`Self::check`] many times a second.
    pub fn advance(&self, units: u64) -> Result<()> {
        self.done.fetch_add(units, Relaxed);
        self.check()
    }

    /// Fails once the job has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The current stage, with the units done and its total.
    pub fn progress(&self) -> (&'static str, u64, u64) {
        let current = self.stage.lock().expect("no holder panics");
        (current.0, self.done.load(Relaxed), current.1)
    }
}
