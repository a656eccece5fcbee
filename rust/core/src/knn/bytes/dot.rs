//! Dot products of bytes on each instruction set. All of them give the same integers.

use std::mem::discriminant;

use pulp::{Arch, Scalar, Simd};

#[cfg(target_arch = "aarch64")]
use super::arm;
#[cfg(target_arch = "x86_64")]
use super::x86;
use crate::simd;

/// For sums in 16 bits, the largest magnitude of a value: two products with an offset fit an `i16`.
pub const SHORT_VALUE: u8 = 90;
/// And the largest norm of each half of a point, the even and the odd pairs of its values. By the
/// Cauchy-Schwarz inequality, a dot product of halves then fits an `i16` too.
pub const SHORT_NORM: u8 = 181;

/// A vector of 32-bit integers, which wrap.
pub type Ints<D> = <<D as Dot>::Simd as Simd>::u32s;
pub type Floats<D> = <<D as Dot>::Simd as Simd>::f32s;

/// What a lane of a multiplication holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// Four `i8`.
    #[cfg(target_arch = "aarch64")]
    Signed,
    /// Four `i8` of a column, and four `u8` of a row, which are its values plus this.
    #[cfg(target_arch = "x86_64")]
    Offset(u8),
    /// Two `i16`.
    Wide,
}

impl Lane {
    /// The lanes that four bytes take.
    pub const fn per_word(self) -> usize {
        if matches!(self, Self::Wide) { 2 } else { 1 }
    }

    /// What is added to each value of a row.
    pub const fn offset(self) -> u8 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Offset(offset) => offset,
            _ => 0,
        }
    }
}

/// The proof that the processor has some instructions, and the operations that pulp lacks.
pub trait Dot: Copy {
    type Simd: Simd;
    const LANE: Lane;

    fn simd(self) -> Self::Simd;
    /// Adds to each lane of `sums` the dot product of the values in that lane of the other two.
    fn add_dots(self, sums: Ints<Self>, row: Ints<Self>, columns: Ints<Self>) -> Ints<Self>;
    /// `start - sums`, for sums that [`Self::add_dots`] made.
    #[inline(always)]
    fn subtract(self, start: Ints<Self>, sums: Ints<Self>) -> Ints<Self> {
        self.simd().sub_u32s(start, sums)
    }
    /// Such sums as 32-bit integers.
    #[inline(always)]
    fn finish(self, sums: Ints<Self>) -> Ints<Self> {
        sums
    }
    /// Converts signed integers, to the nearest.
    fn to_floats(self, ints: Ints<Self>) -> Floats<Self>;
    /// Sets bit `i` if lane `i` of `a` is at most that of `b`.
    fn at_most(self, a: Floats<Self>, b: Floats<Self>) -> u32;
    /// Runs `task`, compiled with these instructions.
    fn run<Task: WithDot>(self, task: Task) -> Task::Output;
}

/// Mark `with_dot` `#[inline(always)]`, so that it is compiled with the instruction set's features.
pub trait WithDot {
    type Output;
    fn with_dot<D: Dot>(self, dot: D) -> Self::Output;
}

#[derive(Clone, Copy, Debug)]
pub enum Dots {
    #[cfg(target_arch = "x86_64")]
    Vnni512(x86::Vnni512),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Vnni256(x86::Vnni256),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Short512(x86::Short<pulp::x86::V4>),
    #[cfg(target_arch = "x86_64")]
    Short256(x86::Short<pulp::x86::V3>),
    #[cfg(target_arch = "aarch64")]
    DotProd(arm::DotProd),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    Portable,
}

impl Dots {
    /// The forms that this processor has at the width of `arch`, the fastest first.
    pub fn available(arch: Arch) -> impl Iterator<Item = Self> {
        let (fast, plain) = match arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => (
                x86::Vnni512::new(simd).map(Self::Vnni512),
                Self::Avx512(simd),
            ),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(simd) => (x86::Vnni256::new(simd).map(Self::Vnni256), Self::Avx2(simd)),
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(simd) => (arm::DotProd::new(simd).map(Self::DotProd), Self::Neon(simd)),
            _ => (None, Self::Portable),
        };
        fast.into_iter().chain([plain])
    }

    /// An `arch` below the processor's own stands for an older processor, and gets no extension.
    pub fn fastest(arch: Arch) -> Self {
        let mut forms = Self::available(arch);
        match discriminant(&arch) == discriminant(&simd::widest()) {
            true => forms.next(),
            false => forms.last(),
        }
        .unwrap_or(Self::Portable)
    }

    /// A form that is twice as fast, if there is one, for points within [`SHORT_VALUE`] and
    /// [`SHORT_NORM`].
    pub fn short(self) -> Option<Self> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => Some(Self::Short512(x86::Short(simd))),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => Some(Self::Short256(x86::Short(simd))),
            _ => None,
        }
    }

    /// The pairs that tiles compare in the time that [`super::Expand`] takes for one point. It waits
    /// on memory, so it costs more of them with VNNI.
    pub fn expansion_cost(self) -> usize {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Vnni512(_) | Self::Vnni256(_) => 2000,
            _ => 700,
        }
    }

    pub fn dispatch<Task: WithDot>(self, task: Task) -> Task::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Vnni512(dot) => dot.run(task),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(dot) => dot.run(task),
            #[cfg(target_arch = "x86_64")]
            Self::Vnni256(dot) => dot.run(task),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(dot) => dot.run(task),
            #[cfg(target_arch = "x86_64")]
            Self::Short512(dot) => dot.run(task),
            #[cfg(target_arch = "x86_64")]
            Self::Short256(dot) => dot.run(task),
            #[cfg(target_arch = "aarch64")]
            Self::DotProd(dot) => dot.run(task),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(dot) => dot.run(task),
            Self::Portable => Scalar.run(task),
        }
    }
}

/// Runs a task through pulp, where the instructions are all among pulp's own.
pub struct Vectorized<D, Task>(pub D, pub Task);

impl<D: Dot, Task: WithDot> pulp::WithSimd for Vectorized<D, Task> {
    type Output = Task::Output;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Task::Output {
        self.1.with_dot(self.0)
    }
}

impl Dot for Scalar {
    type Simd = Self;
    const LANE: Lane = Lane::Wide;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    #[inline(always)]
    fn add_dots(self, sum: u32, row: u32, column: u32) -> u32 {
        let [[a, b], [c, d]]: [[i16; 2]; 2] = bytemuck::cast([row, column]);
        sum.wrapping_add_signed(i32::from(a) * i32::from(c) + i32::from(b) * i32::from(d))
    }

    #[inline(always)]
    fn to_floats(self, int: u32) -> f32 {
        int as i32 as f32
    }

    #[inline(always)]
    fn at_most(self, a: f32, b: f32) -> u32 {
        u32::from(a <= b)
    }

    fn run<Task: WithDot>(self, task: Task) -> Task::Output {
        Simd::vectorize(self, Vectorized(self, task))
    }
}
