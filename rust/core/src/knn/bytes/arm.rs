//! Dot products of bytes on NEON, with and without the `sdot` instruction.

use std::arch::aarch64::*;

use bytemuck::cast;
use pulp::Simd;
use pulp::aarch64::Neon;

use super::dot::{Dot, Floats, Ints, Lane, Vectorized, WithDot};

impl Dot for Neon {
    type Simd = Self;
    const LANE: Lane = Lane::Signed;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    #[inline(always)]
    fn add_dots(self, sums: Ints<Self>, row: Ints<Self>, columns: Ints<Self>) -> Ints<Self> {
        let (a, b): (int8x16_t, int8x16_t) = (cast(row), cast(columns));
        // SAFETY: `self` proves NEON.
        cast(unsafe {
            let low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)));
            let high = vpaddlq_s16(vmull_high_s8(a, b));
            vaddq_s32(cast(sums), vpaddq_s32(low, high))
        })
    }

    #[inline(always)]
    fn to_floats(self, ints: Ints<Self>) -> Floats<Self> {
        // SAFETY: `self` proves NEON.
        cast(unsafe { vcvtq_f32_s32(cast(ints)) })
    }

    #[inline(always)]
    fn at_most(self, a: Floats<Self>, b: Floats<Self>) -> u32 {
        // SAFETY: `self` proves NEON.
        unsafe {
            vaddvq_u32(vandq_u32(
                vcleq_f32(cast(a), cast(b)),
                cast([1u32, 2, 4, 8]),
            ))
        }
    }

    fn run<Task: WithDot>(self, task: Task) -> Task::Output {
        Simd::vectorize(self, Vectorized(self, task))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DotProd(Neon);

impl DotProd {
    pub fn new(simd: Neon) -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("dotprod").then_some(Self(simd))
    }
}

/// The intrinsic for this instruction is not stable.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn sdot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: the function has the feature, and the instruction touches only these registers.
    unsafe {
        std::arch::asm!(
            "sdot {sums:v}.4s, {a:v}.16b, {b:v}.16b",
            sums = inout(vreg) sums,
            a = in(vreg) a,
            b = in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

impl Dot for DotProd {
    type Simd = Neon;
    const LANE: Lane = Lane::Signed;

    #[inline(always)]
    fn simd(self) -> Neon {
        self.0
    }

    #[inline(always)]
    fn add_dots(self, sums: Ints<Self>, row: Ints<Self>, columns: Ints<Self>) -> Ints<Self> {
        // SAFETY: `new` found the extension.
        cast(unsafe { sdot(cast(sums), cast(row), cast(columns)) })
    }

    #[inline(always)]
    fn to_floats(self, ints: Ints<Self>) -> Floats<Self> {
        self.0.to_floats(ints)
    }

    #[inline(always)]
    fn at_most(self, a: Floats<Self>, b: Floats<Self>) -> u32 {
        self.0.at_most(a, b)
    }

    fn run<Task: WithDot>(self, task: Task) -> Task::Output {
        #[target_feature(enable = "neon,dotprod")]
        fn run<Task: WithDot>(dot: DotProd, task: Task) -> Task::Output {
            task.with_dot(dot)
        }
        // SAFETY: `new` found the extension, and pulp's token proves NEON.
        unsafe { run(self, task) }
    }
}
