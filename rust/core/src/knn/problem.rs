//! The choice of a kernel and of a method, for one search.

use super::bytes::{self, Dots};
use super::codes::Codes;
use super::input::{Input, widened};
use super::job::{Job, Kernel};
use super::lists::Lists;
use super::points::{Points, Score};
use super::probes::Visited;
use super::sample::Sample;
use super::{approximate, exact, quantised};
use crate::{Control, Result};

/// So many queries cost less to solve exactly than cells cost to build.
const EXACT_QUERIES: usize = 3000;

/// A search, on the vectors in the type that they came in.
#[derive(Clone, Copy)]
pub struct Problem<'a, T> {
    pub base: Points<'a, T>,
    pub queries: Option<Points<'a, T>>,
    pub k: usize,
    pub score: Score,
    pub control: &'a Control,
}

impl<'a, T: Input> Problem<'a, T> {
    /// A list for each query, which starts with its k neighbours.
    pub fn solve(self, recall: f64, seed: u64) -> Result<Lists> {
        let count = self.queries.unwrap_or(self.base).len();
        if self.k == 0 || count == 0 {
            return Lists::new(count, self.k);
        }
        if T::IS_BYTE && self.base.dim <= bytes::MAX_DIMENSIONS {
            let base = Codes::verbatim(self.control.arch, self.base)?;
            let queries = self
                .queries
                .map(|queries| Codes::verbatim(self.control.arch, queries));
            let queries = queries.transpose()?;
            let queries = queries.as_ref().map(Codes::points);
            let job = self.job(base.points(), queries, Dots::fastest(self.control.arch));
            return solve_all(job, recall, seed);
        }
        if recall < 1.0
            && let Some((lists, unresolved)) = quantised::search(self, recall, seed)?
        {
            if !unresolved.is_empty() {
                self.in_floats(|job| resolve(job, &lists, &unresolved, recall, seed))?;
            }
            return Ok(lists);
        }
        self.in_floats(|job| solve_all(job, recall, seed))
    }

    /// The same search on another form of its vectors.
    pub fn job<K: Kernel>(
        self,
        base: Points<'a, K>,
        queries: Option<Points<'a, K>>,
        arch: K::Arch,
    ) -> Job<'a, K> {
        Job {
            base,
            queries: queries.unwrap_or(base),
            mutual: queries.is_none(),
            k: self.k,
            score: self.score,
            arch,
            control: self.control,
        }
    }

    fn in_floats<R>(self, search: impl FnOnce(Job<T::Real>) -> Result<R>) -> Result<R> {
        let (base, queries) = (widened(self.base)?, self.queries.map(widened).transpose()?);
        let dim = self.base.dim;
        let queries = queries.as_deref().map(|data| Points { data, dim });
        search(self.job(Points { data: &base, dim }, queries, self.control.arch))
    }
}

fn solve_all<K: Kernel>(job: Job<K>, recall: f64, seed: u64) -> Result<Lists> {
    let mut lists = Lists::new(job.queries.len(), job.k)?;
    search(job, &mut lists, recall, seed)?;
    Ok(lists)
}

fn search<K: Kernel>(job: Job<K>, lists: &mut Lists, recall: f64, seed: u64) -> Result<()> {
    if recall >= 1.0 {
        return exact::search(job, lists);
    }
    job.control.begin("Sampling vectors", 0);
    let mut rng = fastrand::Rng::with_seed(seed);
    let sample = Sample::solve(job, &mut rng)?;
    let measure = |lists: &mut Lists, _: Option<&Visited>| {
        let lists = lists.view();
        sample.recall(|id| lists.get(id).to_vec())
    };
    approximate::search(job, lists, recall, None, measure, &mut rng).map(drop)
}

/// Searches again for some queries, and adds what it finds to their lists.
fn resolve<K: Kernel>(
    job: Job<K>,
    lists: &Lists,
    ids: &[u32],
    recall: f64,
    seed: u64,
) -> Result<()> {
    let recall = if ids.len() > EXACT_QUERIES {
        recall
    } else {
        1.0
    };
    let found = job.solve_some(ids, |job, lists| search(job, lists, recall, seed))?;
    for (&id, keys) in ids.iter().zip(found.chunks(job.k)) {
        lists.offer_sorted(pulp::Scalar, id, keys);
    }
    Ok(())
}
