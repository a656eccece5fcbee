//! Nearest-neighbour search, exact and approximate.
//!
//! A search runs on one of two kernels, `float` and `bytes`, which compare pairs in tiles, while
//! `lists` keeps the best. `exact` gives the kernel every pair. `approximate` cuts the points into
//! `cells`, sends each query to the nearest ones (`probes`), and stops when a `sample` shows the
//! recall. `quantised` runs that on floats rounded to `codes`. `problem` chooses among these.

mod approximate;
mod bytes;
mod cells;
mod codes;
mod cosine;
mod exact;
mod float;
mod graph;
mod groups;
mod input;
mod job;
mod lists;
mod points;
mod probes;
mod problem;
mod quantised;
mod sample;
mod select;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use self::cosine::Directions;
pub use self::graph::Graph;
pub use self::input::Input;
use self::input::{CHUNK, widened};
use self::lists::{Key, Lists};
pub use self::points::Points;
use self::points::{Coordinate, Score};
use self::problem::Problem;
use crate::memory::zeroed;
use crate::{Control, Result, ensure};

pub const MAX_DIMENSIONS: usize = 1 << 16;
/// The largest magnitude in a matrix lies between this and its inverse, so that squares fit `f32`.
const MAX_MAGNITUDE: f64 = 1e15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// `|x - y|`
    Euclidean,
    /// `1 - cos(x, y)`, or 1 if either is zero.
    Cosine,
    /// `-x · y`
    InnerProduct,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub k: usize,
    pub metric: Metric,
    /// The share of the true neighbours to find. At 1 the search is exact.
    pub recall: f64,
    pub seed: u64,
}

/// `k` neighbours for each query, nearest first, with ties to the lower index.
#[derive(Debug, PartialEq)]
pub struct Neighbours {
    pub k: usize,
    pub indices: Vec<i32>,
    pub distances: Vec<f32>,
}

/// Finds the nearest rows of `base` for each query, or without queries for each of its own rows,
/// which are never their own neighbours.
pub fn search<T: Input>(
    base: Points<T>,
    queries: Option<Points<T>>,
    options: Options,
    control: &Control,
) -> Result<Neighbours> {
    let Options { k, metric, .. } = options;
    check("vectors", base, base.dim)?;
    queries.map_or(Ok(()), |queries| check("queries", queries, base.dim))?;
    let mutual = queries.is_none();
    let others = base.len().saturating_sub(usize::from(mutual));
    ensure!(
        (1..=others).contains(&k),
        "k must be from 1 to {others}; got {k}"
    );
    let count = queries.unwrap_or(base).len();

    if metric != Metric::Cosine {
        let mut lists = find(base, queries, options, control)?;
        let lists = lists.view();
        return Neighbours::collect(count, options, |id, out| out.extend(lists.get(id)));
    }
    let base = Directions::new(base)?;
    let queries = queries.map(Directions::new).transpose()?;
    let within = k.min(base.points().len().saturating_sub(usize::from(mutual)));
    let units = queries.as_ref().map(Directions::points);
    let mut lists = find(
        base.points(),
        units,
        Options {
            k: within,
            ..options
        },
        control,
    )?;
    let lists = lists.view();
    Neighbours::collect(count, options, |id, out| {
        match queries.as_ref().unwrap_or(&base).position(id) {
            Some(position) => base.merge(&lists.get(position)[..within], k, out),
            None => {
                let others = (0..).filter(|&other| !mutual || other != id);
                out.extend(others.take(k).map(|other| Key::new(1.0, other)));
            }
        }
    })
}

fn find<T: Input>(
    base: Points<T>,
    queries: Option<Points<T>>,
    options: Options,
    control: &Control,
) -> Result<Lists> {
    let problem = Problem {
        base,
        queries,
        k: options.k,
        score: match options.metric {
            Metric::Euclidean | Metric::Cosine => Score::HalfSquaredDistance,
            Metric::InnerProduct => Score::NegatedProduct,
        },
        control,
    };
    let mut lists = problem.solve(options.recall, options.seed)?;
    let view = lists.view();
    // Only a score of NaN or infinity leaves a list short, and `check` saw no value to give one.
    let is_full = |id| {
        view.get(id)[..options.k]
            .iter()
            .all(|key| key.is_neighbour())
    };
    ensure!(
        (0..queries.unwrap_or(base).len() as u32)
            .into_par_iter()
            .all(is_full),
        "the vectors changed during the search; do not write to them from another thread"
    );
    Ok(lists)
}

fn check<T: Input>(name: &str, points: Points<T>, dim: usize) -> Result<()> {
    ensure!(
        (1..=MAX_DIMENSIONS).contains(&dim),
        "{name} has {dim} columns; it must have from 1 to {MAX_DIMENSIONS}, so reduce a wider \
         matrix first, for example with TruncatedSVD"
    );
    ensure!(
        points.dim == dim && points.data.len().is_multiple_of(dim),
        "{name} has {} columns, but vectors has {dim}; they must match",
        points.dim
    );
    ensure!(
        points.len() < i32::MAX as usize,
        "{name} has {} rows, over the limit of 2^31 - 2; search it in parts",
        points.len()
    );
    // The bits of a magnitude sort as it does, with NaN last, and integers take a vector maximum.
    let magnitude = |value: &T::Real| value.to_f32().abs().to_bits();
    let chunks = points.data.par_chunks(CHUNK).with_min_len(16);
    let largest = chunks
        .map_init(Vec::new, |buffer, chunk| {
            T::widen(chunk, buffer)
                .iter()
                .map(magnitude)
                .fold(0, u32::max)
        })
        .max();
    let largest = f32::from_bits(largest.unwrap_or(0)) as f64;
    if (1.0 / MAX_MAGNITUDE..=MAX_MAGNITUDE).contains(&largest) {
        return Ok(());
    }
    let values = widened(points)?;
    let values = values.iter().map(|&value| value.into());
    let worst = values
        .enumerate()
        .min_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let (at, value) = worst.unwrap_or_default();
    let place = format!("{name}[{}, {}]", at / dim, at % dim);
    ensure!(
        value.is_finite(),
        "{place} is {value}; replace it with a finite number"
    );
    // A tiny query is merely near the origin.
    ensure!(
        value == 0.0 || (name == "queries" && largest < 1.0),
        "{place} is {value:e}, the largest magnitude there, and distances are computed in float32; \
         rescale the vectors so that it lies between 1e-15 and 1e15"
    );
    Ok(())
}

impl Neighbours {
    /// `list` appends at least k sorted keys for a query.
    fn collect(
        count: usize,
        Options { k, metric, .. }: Options,
        list: impl Fn(u32, &mut Vec<Key>) + Sync,
    ) -> Result<Self> {
        let (mut indices, mut distances) = (zeroed(count * k)?, zeroed(count * k)?);
        let rows = indices.par_chunks_mut(k).zip(distances.par_chunks_mut(k));
        rows.enumerate()
            .for_each_init(Vec::new, |keys, (id, (indices, distances))| {
                keys.clear();
                list(id as u32, keys);
                for ((index, distance), key) in indices.iter_mut().zip(distances).zip(&*keys) {
                    *index = key.id() as i32;
                    *distance = match metric {
                        Metric::Euclidean => (2.0 * key.score()).sqrt(),
                        Metric::Cosine | Metric::InnerProduct => key.score(),
                    };
                }
            });
        Ok(Self {
            k,
            indices,
            distances,
        })
    }
}
