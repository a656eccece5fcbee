//! Nearest-neighbour search, exact and approximate.
//!
//! Both run on one kernel: `tile` multiplies, `scan` scores the pairs that pass, and `lists` keeps
//! the best. `exact` gives it every pair. `approximate` cuts the points into `cells`, sends each
//! query to the nearest ones (`rank`, `probes`), and stops when a `sample` shows the recall.

mod approximate;
mod cells;
mod cosine;
mod exact;
mod graph;
mod groups;
mod lists;
mod points;
mod probes;
mod rank;
mod sample;
mod scan;
#[cfg(test)]
mod tests;
mod tile;

use pulp::Arch;
use rayon::prelude::*;

use self::cosine::Directions;
pub use self::graph::Graph;
use self::lists::{Key, Lists};
use self::points::Score;
pub use self::points::{Coordinate, Points};
use self::scan::Job;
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
    pub arch: Arch,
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
pub fn search<T: Coordinate>(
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
            Some(position) => base.merge(lists.get(position), k, out),
            None => {
                let others = (0..).filter(|&other| !mutual || other != id);
                out.extend(others.take(k).map(|other| Key::new(1.0, other)));
            }
        }
    })
}

fn find<T: Coordinate>(
    base: Points<T>,
    queries: Option<Points<T>>,
    options: Options,
    control: &Control,
) -> Result<Lists> {
    let job = Job {
        base,
        queries: queries.unwrap_or(base),
        mutual: queries.is_none(),
        k: options.k,
        score: match options.metric {
            Metric::Euclidean | Metric::Cosine => Score::HalfSquaredDistance,
            Metric::InnerProduct => Score::NegatedProduct,
        },
        arch: options.arch,
        control,
    };
    let mut lists = Lists::new(job.queries.len(), job.k)?;
    if job.k == 0 || job.queries.data.is_empty() {
        return Ok(lists);
    }
    if options.recall < 1.0 {
        approximate::search(job, &mut lists, options.recall, options.seed)?;
    } else {
        exact::search(job, &lists)?;
    }
    Ok(lists)
}

fn check<T: Coordinate>(name: &str, points: Points<T>, dim: usize) -> Result<()> {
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
    let magnitude = |value: &T| value.to_f32().abs().to_bits();
    let chunks = points.data.par_chunks(1 << 16);
    let largest = chunks
        .map(|chunk| chunk.iter().map(magnitude).fold(0, u32::max))
        .max();
    let largest = f32::from_bits(largest.unwrap_or(0)) as f64;
    if (1.0 / MAX_MAGNITUDE..=MAX_MAGNITUDE).contains(&largest) {
        return Ok(());
    }
    let values = points.data.iter().map(|&value| value.into());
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
