//! Dot products of bytes on x86-64. VNNI multiplies and adds four pairs in one instruction.
//! Without it the instruction for bytes saturates, so values are widened unless they are small.

use std::arch::x86_64::*;

use bytemuck::cast;
use pulp::Simd;
use pulp::x86::{V3, V4};

use super::dot::{Dot, Floats, Ints, Lane, SHORT_VALUE, Vectorized, WithDot};

impl Dot for V4 {
    type Simd = Self;
    const LANE: Lane = Lane::Wide;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    #[inline(always)]
    fn add_dots(self, sums: Ints<Self>, row: Ints<Self>, columns: Ints<Self>) -> Ints<Self> {
        let dots = self.avx512bw._mm512_madd_epi16(cast(row), cast(columns));
        self.add_u32s(sums, cast(dots))
    }

    #[inline(always)]
    fn to_floats(self, ints: Ints<Self>) -> Floats<Self> {
        cast(self.avx512f._mm512_cvtepi32_ps(cast(ints)))
    }

    #[inline(always)]
    fn at_most(self, a: Floats<Self>, b: Floats<Self>) -> u32 {
        self.cmp_le_f32x16(a, b).0.into()
    }

    fn run<Task: WithDot>(self, task: Task) -> Task::Output {
        Simd::vectorize(self, Vectorized(self, task))
    }
}

impl Dot for V3 {
    type Simd = Self;
    const LANE: Lane = Lane::Wide;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    #[inline(always)]
    fn add_dots(self, sums: Ints<Self>, row: Ints<Self>, columns: Ints<Self>) -> Ints<Self> {
        let dots = self.avx2._mm256_madd_epi16(cast(row), cast(columns));
        self.add_u32s(sums, cast(dots))
    }

    #[inline(always)]
    fn to_floats(self, ints: Ints<Self>) -> Floats<Self> {
        cast(self.avx._mm256_cvtepi32_ps(cast(ints)))
    }

    #[inline(always)]
    fn at_most(self, a: Floats<Self>, b: Floats<Self>) -> u32 {
        let lanes = self.avx._mm256_cmp_ps::<_CMP_LE_OQ>(cast(a), cast(b));
        self.avx._mm256_movemask_ps(lanes) as u32
    }

    fn run<Task: WithDot>(self, task: Task) -> Task::Output {
        Simd::vectorize(self, Vectorized(self, task))
    }
}

/// Sums in two halves of 16 bits, which wrap, and so are right if the true sums fit.
#[derive(Clone, Copy, Debug)]
pub struct Short<S>(pub S);

macro_rules! short {
    ($simd:ty, $extension:ident, $multiply_bytes:ident, $multiply_halves:ident) => {
        impl Dot for Short<$simd> {
            type Simd = $simd;
            const LANE: Lane = Lane::Offset(SHORT_VALUE);

            #[inline(always)]
            fn simd(self) -> $simd {
                self.0
            }

            #[inline(always)]
            fn add_dots(
                self,
                sums: Ints<Self>,
                row: Ints<Self>,
                columns: Ints<Self>,
            ) -> Ints<Self> {
                let dots = self.0.$extension.$multiply_bytes(cast(row), cast(columns));
                cast(self.0.add_u16s(cast(sums), cast(dots)))
            }

            #[inline(always)]
            fn subtract(self, start: Ints<Self>, sums: Ints<Self>) -> Ints<Self> {
                cast(self.0.sub_u16s(cast(start), cast(sums)))
            }

            #[inline(always)]
            fn finish(self, sums: Ints<Self>) -> Ints<Self> {
                let ones = self.0.splat_u16s(1);
                cast(self.0.$extension.$multiply_halves(cast(sums), cast(ones)))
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
                Simd::vectorize(self.0, Vectorized(self, task))
            }
        }
    };
}
short!(V4, avx512bw, _mm512_maddubs_epi16, _mm512_madd_epi16);
short!(V3, avx2, _mm256_maddubs_epi16, _mm256_madd_epi16);

/// `$features` are the extension, and some of those that pulp's `$simd` vouches for.
macro_rules! vnni {
    ($name:ident, $simd:ty, $extension:tt, $features:literal, $instruction:ident) => {
        #[derive(Clone, Copy, Debug)]
        pub struct $name($simd);

        impl $name {
            pub fn new(simd: $simd) -> Option<Self> {
                is_x86_feature_detected!($extension).then_some(Self(simd))
            }
        }

        impl Dot for $name {
            type Simd = $simd;
            const LANE: Lane = Lane::Offset(128);

            #[inline(always)]
            fn simd(self) -> $simd {
                self.0
            }

            #[inline(always)]
            fn add_dots(
                self,
                sums: Ints<Self>,
                row: Ints<Self>,
                columns: Ints<Self>,
            ) -> Ints<Self> {
                // SAFETY: `new` found the extension.
                cast(unsafe { $instruction(cast(sums), cast(row), cast(columns)) })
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
                #[target_feature(enable = $features)]
                fn run<Task: WithDot>(dot: $name, task: Task) -> Task::Output {
                    task.with_dot(dot)
                }
                // SAFETY: `new` found the extension, and pulp's token proves the other features.
                unsafe { run(self, task) }
            }
        }
    };
}
vnni!(
    Vnni512,
    V4,
    "avx512vnni",
    "avx512vnni,avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt",
    _mm512_dpbusd_epi32
);
vnni!(
    Vnni256,
    V3,
    "avxvnni",
    "avxvnni,avx2,fma,bmi1,bmi2,lzcnt,popcnt",
    _mm256_dpbusd_avx_epi32
);
