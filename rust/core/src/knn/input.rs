//! The types that vectors come in. The narrow ones are read in place, a row at a time.

use std::borrow::Cow;

use bytemuck::Pod;
use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::points::{Coordinate, Points};
use crate::Result;
use crate::memory::zeroed;

/// `f64`, `f32`, `f16` or `i8`.
pub trait Input: Pod + Send + Sync {
    /// The type that distances are computed in, which holds every value.
    type Real: Coordinate;
    const IS_BYTE: bool = false;

    /// The values as reals: themselves, or a copy in `buffer`.
    fn widen<'a>(values: &'a [Self], buffer: &'a mut Vec<Self::Real>) -> &'a [Self::Real];

    fn as_reals(_: &[Self]) -> Option<&[Self::Real]> {
        None
    }
}

impl<T: Coordinate> Input for T {
    type Real = T;

    #[inline(always)]
    fn widen<'a>(values: &'a [T], _: &mut Vec<T>) -> &'a [T] {
        values
    }

    fn as_reals(values: &[T]) -> Option<&[T]> {
        Some(values)
    }
}

impl Input for f16 {
    type Real = f32;

    #[inline(always)]
    fn widen<'a>(values: &[Self], buffer: &'a mut Vec<f32>) -> &'a [f32] {
        buffer.resize(values.len(), 0.0);
        values.convert_to_f32_slice(buffer);
        buffer
    }
}

impl Input for i8 {
    type Real = f32;
    const IS_BYTE: bool = true;

    #[inline(always)]
    fn widen<'a>(values: &[Self], buffer: &'a mut Vec<f32>) -> &'a [f32] {
        buffer.clear();
        buffer.extend(values.iter().map(|&value| f32::from(value)));
        buffer
    }
}

/// The values that are widened at a time, where their rows do not matter.
pub const CHUNK: usize = 1 << 12;

/// A whole matrix as reals, copied only if it is narrower.
pub fn widened<'a, T: Input>(points: Points<'a, T>) -> Result<Cow<'a, [T::Real]>> {
    if let Some(reals) = T::as_reals(points.data) {
        return Ok(Cow::Borrowed(reals));
    }
    let mut reals = zeroed(points.data.len())?;
    let chunks = reals
        .par_chunks_mut(CHUNK)
        .zip(points.data.par_chunks(CHUNK));
    chunks.for_each_init(Vec::new, |buffer, (to, from)| {
        to.copy_from_slice(T::widen(from, buffer));
    });
    Ok(Cow::Owned(reals))
}
