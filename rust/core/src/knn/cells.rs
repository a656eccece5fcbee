//! A partition of the base into small, compact cells.
//!
//! A shallow tree of k-means runs costs about the same for each point at any size, but its cuts are
//! final. A few steps of Lloyd's algorithm among nearby cells then let points cross those cuts.

use rayon::prelude::*;

use super::groups::Groups;
use super::job::{Job, Kernel, ROWS};
use super::lists::Key;
use super::points::{Points, Score};
use super::select::Seen;
use crate::Result;

/// In many dimensions, a cut into few parts scatters every cluster over several of them.
const MAX_BRANCHES: usize = 1024;
const SAMPLE_PER_BRANCH: usize = 16;
const TREE_STEPS: usize = 2;
/// The cells that a point may move to.
const LLOYD_CANDIDATES: usize = 64;
const LLOYD_STEPS: usize = 3;
/// Rows in a task that assigns points to centroids.
const TASK_ROWS: usize = 128 * ROWS;

pub struct Cells<T> {
    /// No cell is empty.
    pub members: Vec<Vec<u32>>,
    centroids: Vec<T>,
    dim: usize,
}

impl<T: Kernel> Cells<T> {
    pub fn build(job: Job<T>, rng: &mut fastrand::Rng) -> Result<Self> {
        let size = (T::CELL_SCALE * (job.base.len() as f64).powf(0.25)) as usize;
        // Every later grouping is stable, so the start of any group is a random sample of it.
        let mut ids = job.base.ids();
        rng.shuffle(&mut ids);
        let mut members = split(job, ids, size)?;
        for _ in 0..LLOYD_STEPS {
            members = Self::of(job, members).reassign(job)?;
        }
        // Copies of one point cannot be split, and would make one cell cost their square.
        let pieces = members.iter().flat_map(|cell| cell.chunks(16 * size));
        Ok(Self::of(job, pieces.map(<[u32]>::to_vec).collect()))
    }

    fn of(job: Job<T>, mut members: Vec<Vec<u32>>) -> Self {
        members.retain(|cell| !cell.is_empty());
        let centroids: Vec<_> = members
            .par_iter()
            .map(|cell| T::mean(job.arch, job.base, cell))
            .collect();
        Self {
            members,
            centroids: centroids.concat(),
            dim: job.base.dim,
        }
    }

    pub fn centroids(&self) -> Points<'_, T> {
        Points {
            data: &self.centroids,
            dim: self.dim,
        }
    }

    /// Sorts points into the cells whose centroids are nearest.
    pub fn assign(&self, job: Job<T>, points: Points<T>, ids: &[u32]) -> Result<Vec<Vec<u32>>> {
        let all = self.centroids().ids();
        let columns = T::pack(job.arch, Score::HalfSquaredDistance, self.centroids(), &all);
        let homes = ids.par_chunks(TASK_ROWS).map(|ids| {
            job.control.check()?;
            Ok(T::nearest(&columns, points, ids, 1, Seen::default()))
        });
        let homes = homes.collect::<Result<Vec<_>>>()?;
        let pairs = homes.iter().flatten().zip(ids);
        Ok(Groups::collect(
            all.len(),
            pairs.map(|(home, &id)| (position(home, all.len()), id)),
        )
        .to_vecs())
    }

    /// Calls `visit` on each cell with its `count` nearest other cells, in order.
    pub fn map_nearby<R: Send>(
        &self,
        job: Job<T>,
        score: Score,
        count: usize,
        visit: impl Fn(usize, Vec<u32>) -> R + Sync,
    ) -> Result<Vec<R>> {
        let (centroids, all) = (self.centroids(), self.centroids().ids());
        let columns = T::pack(job.arch, score, centroids, &all);
        let ranked = all.len().min(count + 1);
        let strips = all.par_chunks(ROWS).with_max_len(1).map(|cells| {
            let keys = T::nearest(&columns, centroids, cells, ranked, Seen::default());
            let each = cells.iter().zip(keys.chunks(ranked)).map(|(&cell, keys)| {
                job.control.check()?;
                let others = keys
                    .iter()
                    .map(|key| key.id())
                    .filter(|&id| id != cell && id != Key::EMPTY.id());
                Ok(visit(cell as usize, others.take(count).collect()))
            });
            each.collect::<Result<Vec<_>>>()
        });
        Ok(strips
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    fn reassign(&self, job: Job<T>) -> Result<Vec<Vec<u32>>> {
        let score = Score::HalfSquaredDistance;
        let moves = self.map_nearby(job, score, LLOYD_CANDIDATES - 1, |cell, mut nearby| {
            // First in line, a point's own cell wins ties.
            nearby.insert(0, cell as u32);
            let columns = T::pack(job.arch, score, self.centroids(), &nearby);
            let members = &self.members[cell];
            let homes = T::nearest(&columns, job.base, members, 1, Seen::default());
            let to_cell =
                |(home, &id): (&Key, &u32)| (nearby[position(home, nearby.len()) as usize], id);
            homes.iter().zip(members).map(to_cell).collect::<Vec<_>>()
        })?;
        Ok(Groups::collect(self.members.len(), moves.iter().flatten().copied()).to_vecs())
    }
}

/// The column that a key names. A point has none only if another thread has made it NaN.
fn position(home: &Key, columns: usize) -> u32 {
    home.id().min(columns as u32 - 1)
}

/// Splits shuffled ids until each part has about `size` of them.
fn split<T: Kernel>(job: Job<T>, ids: Vec<u32>, size: usize) -> Result<Vec<Vec<u32>>> {
    if ids.len() < 2 * size {
        return Ok(vec![ids]);
    }
    let branches = (ids.len() / (2 * size)).clamp(2, MAX_BRANCHES);
    let sample = &ids[..ids.len().min(branches * SAMPLE_PER_BRANCH)];
    let seeds = sample[..branches].iter().map(|&id| vec![id]);
    let mut cells = Cells::of(job, seeds.collect());
    for _ in 0..TREE_STEPS {
        cells = Cells::of(job, cells.assign(job, job.base, sample)?);
    }
    let mut parts = cells.assign(job, job.base, &ids)?;
    // Where k-means gets nowhere, as among copies, any even cut keeps the tree shallow.
    let largest = parts.iter_mut().max_by_key(|part| part.len());
    if let Some(part) = largest.filter(|part| part.len() > ids.len() - ids.len() / 16) {
        let half = part.split_off(part.len() / 2);
        parts.push(half);
    }
    let leaves = parts.into_par_iter().map(|part| split(job, part, size));
    Ok(leaves
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}
