//! One name for each vector operation on `f32` and `f64`.

use bytemuck::Pod;
use pulp::Simd;

use crate::csr::Value;

/// The vector operations that the kernel needs, for `f32` and `f64`.
pub trait Real: Value {
    type Vector<S: Simd>: Pod;

    #[inline(always)]
    fn lanes<S: Simd>() -> usize {
        size_of::<Self::Vector<S>>() / size_of::<Self>()
    }

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn add<S: Simd>(simd: S, terms: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    fn multiply<S: Simd>(simd: S, terms: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    /// Bit by bit.
    fn and<S: Simd>(simd: S, terms: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    /// `a * b + c`, fused where the processor can.
    fn mul_add<S: Simd>(simd: S, terms: [Self::Vector<S>; 3]) -> Self::Vector<S>;
}

macro_rules! impl_real {
    ($real:ty, $vector:ident, $splat:ident, $mul_add:ident, $($name:ident = $binary:ident),+) => {
        impl Real for $real {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            $(
                #[inline(always)]
                fn $name<S: Simd>(simd: S, [a, b]: [S::$vector; 2]) -> S::$vector {
                    simd.$binary(a, b)
                }
            )+

            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$mul_add(a, b, c)
            }
        }
    };
}
impl_real!(
    f32,
    f32s,
    splat_f32s,
    mul_add_e_f32s,
    add = add_f32s,
    multiply = mul_f32s,
    and = and_f32s
);
impl_real!(
    f64,
    f64s,
    splat_f64s,
    mul_add_e_f64s,
    add = add_f64s,
    multiply = mul_f64s,
    and = and_f64s
);
