//! From the instruction set and a panel's width, both known at run time, to unrolled code.

use pulp::{Arch, Scalar, Simd, WithSimd};

/// The most vectors in a panel. Eight sums and one weight fit the 16 registers of AVX2.
pub const MAX_VECTORS: usize = 8;

/// Work on a panel of `N` vectors. Mark `run` `#[inline(always)]`, so that it is compiled with the
/// instruction set's features; a closure inside it may not be.
pub trait PanelJob {
    type Output;
    fn run<S: Simd, const N: usize>(self, simd: S) -> Self::Output;
}

/// The widest vector of an instruction set that fits in a row of B.
#[derive(Clone, Copy)]
pub struct Vectors {
    arch: Arch,
    bytes: usize,
    pub lanes: usize,
}

impl Vectors {
    pub fn new<T>(arch: Arch, width: usize) -> Self {
        let row = width.saturating_mul(size_of::<T>());
        let bytes = match arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) if row >= 64 => 64,
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => return Self::new::<T>(Arch::V3(*simd), width),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) if row >= 32 => 32,
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) if row >= 16 => 16,
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) if row >= 16 => 16,
            _ => size_of::<T>(),
        };
        Self {
            arch,
            bytes,
            lanes: bytes / size_of::<T>(),
        }
    }

    /// Runs a job on a panel of `width` columns.
    pub fn run<Job: PanelJob>(self, width: usize, job: Job) -> Job::Output {
        let count = width.div_ceil(self.lanes);
        macro_rules! unrolled {
            ($simd:expr) => {
                unrolled!($simd, 1, 2, 3, 4, 5, 6, 7, 8)
            };
            ($simd:expr, $($n:literal),+) => {
                match count {
                    $($n => Simd::vectorize($simd, Unrolled::<_, _, $n>($simd, job)),)+
                    _ => unreachable!("no panel has {count} vectors"),
                }
            };
        }
        match (self.arch, self.bytes) {
            #[cfg(target_arch = "x86_64")]
            (Arch::V4(simd), 64) => unrolled!(simd),
            #[cfg(target_arch = "x86_64")]
            (Arch::V3(simd), 32) => unrolled!(simd),
            #[cfg(target_arch = "x86_64")]
            (Arch::V3(simd), 16) => unrolled!(pulp::x86::V3_128b(simd), 1, 2),
            #[cfg(target_arch = "aarch64")]
            (Arch::Neon(simd), 16) => unrolled!(simd),
            _ => unrolled!(Scalar),
        }
    }
}

struct Unrolled<S, Job, const N: usize>(S, Job);

impl<S: Simd, Job: PanelJob, const N: usize> WithSimd for Unrolled<S, Job, N> {
    type Output = Job::Output;

    /// The token that pulp passes may be wider than the one held, which is the one to use.
    #[inline(always)]
    fn with_simd<Widest: Simd>(self, _: Widest) -> Job::Output {
        self.1.run::<S, N>(self.0)
    }
}
