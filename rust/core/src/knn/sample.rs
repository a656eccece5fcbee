//! A few queries solved ahead, which tell an approximate search how far it has come.

use rayon::prelude::*;

use super::exact;
use super::job::{Job, Kernel};
use super::lists::Key;
use crate::Result;

const SIZE: usize = 384;

pub struct Sample {
    k: usize,
    /// Each query, with the score of its true k-th neighbour.
    reaches: Vec<(u32, f32)>,
}

/// A measured recall.
#[derive(Clone, Copy)]
pub struct Recall {
    pub mean: f64,
    /// Two standard errors below the mean.
    pub assured: f64,
}

impl Sample {
    pub fn draw(queries: usize, rng: &mut fastrand::Rng) -> Vec<u32> {
        (0..SIZE).map(|_| rng.u32(..queries as u32)).collect()
    }

    pub fn new(k: usize, reaches: Vec<(u32, f32)>) -> Self {
        Self { k, reaches }
    }

    pub fn solve<T: Kernel>(job: Job<T>, rng: &mut fastrand::Rng) -> Result<Self> {
        let ids = Self::draw(job.queries.len(), rng);
        let lists = job.solve_some(&ids, exact::search_one_way)?;
        let reaches = lists.chunks(job.k).map(|list| list[job.k - 1].score());
        Ok(Self::new(job.k, ids.into_iter().zip(reaches).collect()))
    }

    /// Counts by score, so that either of two tied points is a right answer.
    pub fn recall(&self, sorted_list: impl Fn(u32) -> Vec<Key> + Sync) -> Recall {
        let each = self.reaches.par_iter().map(|&(id, reach)| {
            let right = sorted_list(id)[..self.k].partition_point(|key| key.score() <= reach);
            right as f64 / self.k as f64
        });
        let each: Vec<_> = each.collect();
        let size = each.len() as f64;
        let mean = each.iter().sum::<f64>() / size;
        let squares = each.iter().map(|recall| (recall - mean).powi(2));
        let variance = squares.sum::<f64>() / (size - 1.0);
        Recall {
            mean,
            assured: mean - 2.0 * (variance / size).sqrt(),
        }
    }
}
