//! Approximate search of floats through bytes, which are a quarter of the size and several times as
//! fast to compare. It finds a few more than k candidates, and ranks those by their true scores.
//!
//! One grid cannot serve every matrix. A sample shows how many candidates are needed, or that no
//! small number will do, and a query whose neighbours are a few steps away is left to the floats.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::approximate::Stop;
use super::bytes::{Dots, Expand, MAX_DIMENSIONS, Word};
use super::codes::{Codes, Grid};
use super::input::Input;
use super::job::Job;
use super::lists::{Key, Lists, View};
use super::points::{Points, Score};
use super::probes::Visited;
use super::problem::Problem;
use super::sample::Sample;
use super::{approximate, exact};
use crate::Result;

/// In fewer dimensions, neighbours are too close for a byte, and floats cost little.
const MIN_DIMENSIONS: usize = 16;
/// In more dimensions, rounding takes up too much of the norm that short sums allow.
const MAX_SHORT_DIMENSIONS: usize = 4096;
/// In fewer dimensions, tiles compare many pairs in the time that fetching a single point takes.
const MIN_EXPANDED_DIMENSIONS: usize = 256;
/// The share of the misses allowed that rounding may cause.
const ROUNDING_MISSES: f64 = 0.15;
/// The share of the queries that may be left to the floats.
const MAX_UNRESOLVED: f64 = 0.1;
/// A list's length is best a multiple of this, which fills its last vector.
const LIST_UNIT: usize = 8;
const TASK_ROWS: usize = 256;

/// Lists that start with the k best, and the queries that bytes could not resolve.
pub type Found = (Lists, Vec<u32>);

/// Gives `None` where bytes do not suit the vectors.
pub fn search<T: Input>(problem: Problem<T>, target: f64, seed: u64) -> Result<Option<Found>> {
    let (base, arch) = (problem.base, problem.control.arch);
    if !(MIN_DIMENSIONS..=MAX_DIMENSIONS).contains(&base.dim) {
        return Ok(None);
    }
    problem.control.begin("Rounding vectors", 0);
    let all: Vec<_> = [base].into_iter().chain(problem.queries).collect();
    let round = |grid| {
        all.iter()
            .map(|&points| Codes::new(arch, grid, points))
            .collect::<Result<Vec<_>>>()
    };
    let (grid, dots) = (Grid::around(arch, problem.score, &all), Dots::fastest(arch));
    let coarse;
    if let Some(short) = dots.short().filter(|_| base.dim <= MAX_SHORT_DIMENSIONS) {
        coarse = grid.shortened(arch, &round(&grid)?);
        if let Some(found) = search_on(
            problem,
            (&round(&coarse)?, coarse.step, short),
            target,
            seed,
        )? {
            return Ok(Some(found));
        }
    }
    search_on(problem, (&round(&grid)?, grid.step, dots), target, seed)
}

/// The search on the codes of the base and of any queries, from a grid of this step.
fn search_on<T: Input>(
    problem: Problem<T>,
    (codes, step, dots): (&[Codes], f64, Dots),
    target: f64,
    seed: u64,
) -> Result<Option<Found>> {
    let (k, arch) = (problem.k, problem.control.arch);
    let job = problem.job(codes[0].points(), codes.get(1).map(Codes::points), dots);
    let ranker = Ranker {
        problem,
        query_codes: job.queries,
        step,
    };

    let mut rng = fastrand::Rng::with_seed(seed);
    let Some((sample, k)) = calibrate(job, ranker, k, target, &mut rng)? else {
        return Ok(None);
    };
    let mut lists = Lists::new(job.queries.len(), k)?;
    let job = Job { k, ..job };
    let recall = |lists: &mut Lists, visited: Option<&Visited>| {
        let lists = lists.view();
        match visited {
            None => sample.recall(|id| ranker.ranked(id, lists.get(id))),
            Some(visited) => {
                let expanded = |id| dots.dispatch(Expand(job, lists, visited, &[id]));
                sample.recall(|id| ranker.ranked(id, &expanded(id)))
            }
        }
    };
    let expands = job.mutual && problem.base.dim >= MIN_EXPANDED_DIMENSIONS;
    let step_cost = expands.then(|| dots.expansion_cost());
    let Stop { order, unfinished } =
        approximate::search(job, &mut lists, target, step_cost, recall, &mut rng)?;
    if let Some(visited) = unfinished {
        lists = expand(job, lists.view(), &visited, &order)?;
    }

    problem
        .control
        .begin("Ranking candidates", order.len() as u64);
    // In the order of the cells, one query's candidates are still in cache for the next.
    let tasks = order.par_chunks(TASK_ROWS).map(|ids| {
        problem.control.advance(ids.len() as u64)?;
        Ok(arch.dispatch(RankLists(ranker, &lists, ids)))
    });
    let unresolved = tasks.collect::<Result<Vec<_>>>()?.concat();
    Ok(Some((lists, unresolved)))
}

/// New lists, so that no point's candidates depend on which others went before it.
fn expand(job: Job<Word>, lists: View, visited: &Visited, order: &[u32]) -> Result<Lists> {
    job.control
        .begin("Following neighbours", order.len() as u64);
    let better = Lists::new(order.len(), job.k)?;
    order.par_chunks(TASK_ROWS).try_for_each(|ids| {
        let keys = job.arch.dispatch(Expand(job, lists, visited, ids));
        for (&id, keys) in ids.iter().zip(keys.chunks(job.k)) {
            better.offer_sorted(pulp::Scalar, id, keys);
        }
        job.control.advance(ids.len() as u64)
    })?;
    Ok(better)
}

/// The sample of a search, and the number of candidates that it needs.
///
/// The true neighbours are taken to be the best of many candidates. If that is wrong, some of those
/// best are among the last by their bytes, and no number is returned.
fn calibrate<T: Input>(
    job: Job<Word>,
    ranker: Ranker<T>,
    k: usize,
    target: f64,
    rng: &mut fastrand::Rng,
) -> Result<Option<(Sample, usize)>> {
    let most = (3 * k / 2 + LIST_UNIT).next_multiple_of(LIST_UNIT);
    let depth = job.others().min(3 * most / 2);
    let ids = Sample::draw(job.queries.len(), rng);
    let deep = Job { k: depth, ..job }.solve_some(&ids, exact::search_one_way)?;
    let lists = ids.par_iter().zip(deep.par_chunks(depth));
    let lists = lists.filter_map(|(&id, keys)| {
        let mut scored = keys.to_vec();
        (ranker.problem.control.arch).dispatch(Rescore(ranker, id, &mut scored));
        let reach = *scored.clone().select_nth_unstable(k - 1).1;
        (ranker.resolves(id, reach)).then_some((id, reach.score(), scored))
    });
    let lists: Vec<_> = lists.collect();
    if (lists.len() as f64) < (1.0 - MAX_UNRESOLVED) * ids.len() as f64 {
        return Ok(None);
    }
    let misses = |count: usize| -> usize {
        let each = lists.iter().map(|(_, reach, scored)| {
            let right = scored
                .iter()
                .take(count)
                .filter(|key| key.score() <= *reach);
            k.saturating_sub(right.count())
        });
        each.sum()
    };
    let allowed = ROUNDING_MISSES * (1.0 - target) * (k * lists.len()) as f64;
    let mut counts = ((k + 1).next_multiple_of(LIST_UNIT)..=most).step_by(LIST_UNIT);
    let count = counts.find(|&count| misses(count) as f64 <= allowed);
    let sample = Sample::new(k, lists.iter().map(|list| (list.0, list.1)).collect());
    Ok(count.map(|count| (sample, count.min(depth))))
}

/// Scores candidates from the vectors themselves.
#[derive(Clone, Copy)]
struct Ranker<'a, T> {
    problem: Problem<'a, T>,
    query_codes: Points<'a, Word>,
    step: f64,
}

impl<T: Input> Ranker<'_, T> {
    /// Replaces the score of each key.
    #[inline(always)]
    fn rescore<S: Simd>(self, simd: S, id: u32, keys: &mut [Key], buffers: &mut [Vec<T::Real>; 2]) {
        const AHEAD: usize = 4;
        let Problem { base, score, .. } = self.problem;
        let [for_query, for_point] = buffers;
        for key in keys.iter().take(AHEAD) {
            base.prefetch(key.id());
        }
        let query = T::widen(self.problem.queries.unwrap_or(base).row(id), for_query);
        for at in 0..keys.len() {
            if let Some(later) = keys.get(at + AHEAD) {
                base.prefetch(later.id());
            }
            if keys[at] != Key::EMPTY {
                let point = T::widen(base.row(keys[at].id()), for_point);
                keys[at] = Key::new(score.of(simd, query, point), keys[at].id());
            }
        }
    }

    fn ranked(self, id: u32, keys: &[Key]) -> Vec<Key> {
        let mut keys = keys.to_vec();
        self.problem
            .control
            .arch
            .dispatch(Rescore(self, id, &mut keys));
        keys.sort_unstable();
        keys
    }

    /// Whether bytes can order the neighbours of a query whose k-th has this key.
    ///
    /// Rounding moves a point by about `sqrt(dim / 12)` steps, and a distance by half of one.
    #[inline(always)]
    fn resolves(self, id: u32, reach: Key) -> bool {
        let least_square = (self.problem.base.dim + 256) as f64;
        match self.problem.score {
            Score::HalfSquaredDistance => {
                let square = 2.0 * f64::from(reach.score()) / self.step.powi(2);
                square == 0.0 || square >= least_square
            }
            Score::NegatedProduct => {
                f64::from(Word::read(self.query_codes.row(id)).1) >= least_square
            }
        }
    }
}

struct Rescore<'a, T>(Ranker<'a, T>, u32, &'a mut [Key]);

impl<T: Input> WithSimd for Rescore<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0
            .rescore(simd, self.1, self.2, &mut Default::default());
    }
}

/// Puts some lists in their true order, and returns those that are not resolved.
struct RankLists<'a, T>(Ranker<'a, T>, &'a Lists, &'a [u32]);

impl<T: Input> WithSimd for RankLists<'_, T> {
    type Output = Vec<u32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<u32> {
        let Self(ranker, lists, ids) = self;
        let (mut buffers, mut unresolved) = (Default::default(), Vec::new());
        for (at, &id) in ids.iter().enumerate() {
            lists.prefetch(*ids.get(at + 2).unwrap_or(&id));
            let mut list = lists.lock(id);
            let keys = list.keys();
            ranker.rescore(simd, id, keys, &mut buffers);
            keys.sort_unstable();
            if !ranker.resolves(id, keys[ranker.problem.k - 1]) {
                unresolved.push(id);
            }
        }
        unresolved
    }
}
