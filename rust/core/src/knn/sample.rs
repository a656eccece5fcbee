//! A few queries solved exactly, which tell an approximate search how far it has come.

use super::exact;
use super::lists::View;
use super::points::Coordinate;
use super::scan::Job;
use crate::Result;

const SIZE: usize = 384;

/// Sampled queries, each with the score of its true k-th neighbour.
pub struct Sample(Vec<(u32, f32)>);

/// A measured recall.
#[derive(Clone, Copy)]
pub struct Recall {
    pub mean: f64,
    /// Two standard errors below the mean.
    pub assured: f64,
}

impl Sample {
    pub fn solve<T: Coordinate>(job: Job<T>, rng: &mut fastrand::Rng) -> Result<Self> {
        let ids: Vec<u32> = (0..SIZE)
            .map(|_| rng.u32(..job.queries.len() as u32))
            .collect();
        let lists = exact::search_some(job, &ids)?;
        let reach = lists.chunks(job.k).map(|list| list[job.k - 1].score());
        Ok(Self(ids.into_iter().zip(reach).collect()))
    }

    /// Counts by score, so that either of two tied points is a right answer.
    pub fn recall(&self, lists: View) -> Recall {
        let each = self.0.iter().map(|&(id, reach)| {
            let list = lists.get(id);
            list.partition_point(|key| key.score() <= reach) as f64 / list.len() as f64
        });
        let size = SIZE as f64;
        let mean = each.clone().sum::<f64>() / size;
        let variance = each.map(|recall| (recall - mean).powi(2)).sum::<f64>() / (size - 1.0);
        Recall {
            mean,
            assured: mean - 2.0 * (variance / size).sqrt(),
        }
    }
}
