//! The choice of instruction set, made at run time.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pulp::Arch;

use crate::{Error, Result};

static AVAILABLE: LazyLock<Vec<(&'static str, Arch)>> = LazyLock::new(|| {
    let candidates = [
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V4::try_new().map(|simd| ("avx512", Arch::V4(simd))),
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().map(|simd| ("avx2", Arch::V3(simd))),
        #[cfg(target_arch = "aarch64")]
        pulp::aarch64::Neon::try_new().map(|simd| ("neon", Arch::Neon(simd))),
        Some(("scalar", Arch::Scalar)),
    ];
    candidates.into_iter().flatten().collect()
});

static SELECTED: AtomicUsize = AtomicUsize::new(0);

/// The instruction sets that this processor runs, widest first.
pub fn available() -> &'static [(&'static str, Arch)] {
    &AVAILABLE
}

/// The instruction set in use: the widest, unless [`select`] chose another.
pub fn selected() -> (&'static str, Arch) {
    AVAILABLE[SELECTED.load(Relaxed)]
}

/// Makes later kernel calls in this process use the named instruction set.
pub fn select(name: &str) -> Result<()> {
    let names: Vec<_> = AVAILABLE.iter().map(|level| level.0).collect();
    let index = names.iter().position(|&known| known == name).ok_or_else(|| {
        Error::Invalid(format!(
            "DSGC_SIMD={name:?} is not an instruction set of this processor; use one of {names:?}"
        ))
    })?;
    SELECTED.store(index, Relaxed);
    Ok(())
}
