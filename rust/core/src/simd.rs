//! The instruction sets of this processor. A caller picks one and hands it to the kernels.

use std::sync::LazyLock;

pub use pulp::Arch;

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

/// The instruction sets that this processor runs, widest first, with their names.
pub fn available() -> &'static [(&'static str, Arch)] {
    &AVAILABLE
}

pub fn widest() -> Arch {
    AVAILABLE[0].1
}

/// Compiles `body`, which must be `#[inline(always)]`, for each instruction set, and runs one.
///
/// Without this bound a closure is called through a shim, which may be left out of line and so
/// lose the instruction set.
#[inline(always)]
pub fn vectorized<R>(arch: Arch, body: impl FnOnce() -> R) -> R {
    arch.dispatch(body)
}

/// The nearest integer to a `value` in the range of a byte. A cast compiles to no vector instruction.
#[inline(always)]
pub fn nearest_byte(value: f32) -> i8 {
    /// A sum with this has the nearest integer in its last bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    (value + ROUNDER).to_bits() as i8
}
