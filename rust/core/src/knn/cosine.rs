//! Cosine distance, which is half the squared distance between unit vectors.
//!
//! A zero vector is at distance 1 from everything. No point in space is, so zero vectors stay out
//! of the search and are merged into its lists afterwards.

use rayon::prelude::*;

use super::input::Input;
use super::lists::Key;
use super::points::{Coordinate, Points};
use crate::Result;
use crate::memory::zeroed;

/// The rows that are not zero, scaled to unit length.
pub struct Directions<T> {
    data: Vec<T>,
    dim: usize,
    /// The id of each row that was kept, in order.
    kept: Vec<u32>,
    zeros: Vec<u32>,
}

impl<T: Coordinate> Directions<T> {
    pub fn new<I: Input<Real = T>>(points: Points<I>) -> Result<Self> {
        let rows = points.data.par_chunks(points.dim);
        let norms = rows.map_init(Vec::new, |buffer, row| norm(I::widen(row, buffer)));
        let norms: Vec<f64> = norms.collect();
        let (kept, zeros): (Vec<_>, _) = points
            .ids()
            .iter()
            .partition(|&&id| norms[id as usize] > 0.0);
        let mut data = zeroed(kept.len() * points.dim)?;
        let rows = data.par_chunks_mut(points.dim).zip(&kept);
        rows.for_each_init(Vec::new, |buffer, (out, &id)| {
            for (out, &value) in out.iter_mut().zip(I::widen(points.row(id), buffer)) {
                *out = T::from_f64(value.into() / norms[id as usize]);
            }
        });
        Ok(Self {
            data,
            dim: points.dim,
            kept,
            zeros,
        })
    }

    pub fn points(&self) -> Points<'_, T> {
        Points {
            data: &self.data,
            dim: self.dim,
        }
    }

    /// Where a row is among those kept, unless it is zero.
    pub fn position(&self, id: u32) -> Option<u32> {
        match self.zeros.binary_search(&id) {
            Ok(_) => None,
            Err(before) => Some(id - before as u32),
        }
    }

    /// Completes a list of kept rows with zero vectors, in the ids of all the rows.
    pub fn merge(&self, found: &[Key], k: usize, out: &mut Vec<Key>) {
        out.extend(
            found
                .iter()
                .map(|key| Key::new(key.score().min(2.0), self.kept[key.id() as usize])),
        );
        out.extend(self.zeros.iter().take(k).map(|&id| Key::new(1.0, id)));
        out.sort_unstable();
    }
}

fn norm<T: Coordinate>(row: &[T]) -> f64 {
    // Separate sums let the compiler use vectors.
    let (chunks, rest) = row.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for values in chunks.iter().map(|chunk| &chunk[..]).chain([rest]) {
        for (sum, &value) in sums.iter_mut().zip(values) {
            *sum += value.into().powi(2);
        }
    }
    sums.iter().sum::<f64>().sqrt()
}
