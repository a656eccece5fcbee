//! What every part of a search shares, and the kernel that it runs on.

use bytemuck::Pod;

use super::lists::{Key, Lists};
use super::points::{Points, Score};
use super::select::Seen;
use crate::{Control, Result};

/// The rows of a tile. Twelve sums, two vectors of columns and one row's value fit the 16
/// registers of AVX2.
pub const ROWS: usize = 6;
/// The vectors of columns in a tile.
pub const VECTORS: usize = 2;

/// What the rows of a matrix are made of, with the tiles that compare such rows.
pub trait Kernel: Pod + Send + Sync {
    /// The instructions that the tiles run on.
    type Arch: Copy + Send + Sync;
    /// Points laid out for tiles.
    type Columns: Sync;

    /// The size of a cell, as a multiple of the fourth root of the number of points. Larger cells
    /// waste pairs, and smaller ones waste the time that matching takes.
    const CELL_SCALE: f64;

    /// The mean of some rows, or zeros for none.
    fn mean(arch: Self::Arch, points: Points<Self>, ids: &[u32]) -> Vec<Self>;

    fn pack(arch: Self::Arch, score: Score, points: Points<Self>, ids: &[u32]) -> Self::Columns;

    /// For each row in turn, its `count` nearest unseen columns in order, padded with
    /// [`Key::EMPTY`].
    ///
    /// A key holds the column's position, and a score that is comparable only within the row.
    fn nearest(
        columns: &Self::Columns,
        points: Points<Self>,
        rows: &[u32],
        count: usize,
        seen: Seen,
    ) -> Vec<Key>;

    /// Compares each of these queries with each column. In a mutual search, none may be a column.
    fn scan(block: &Block<Self>, rows: &[u32]) -> Result<()>;

    /// As [`Self::scan`], for queries whose lists may still be empty. In a mutual search, the
    /// queries are the columns.
    fn scan_first(block: &Block<Self>, rows: &[u32]) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct Job<'a, T: Kernel> {
    pub base: Points<'a, T>,
    /// The points that have lists.
    pub queries: Points<'a, T>,
    /// The queries are the base, so that each pair serves both of its ends.
    pub mutual: bool,
    pub k: usize,
    pub score: Score,
    pub arch: T::Arch,
    pub control: &'a Control,
}

impl<T: Kernel> Job<'_, T> {
    /// The points that a query can have as neighbours.
    pub fn others(self) -> usize {
        self.base.len().saturating_sub(usize::from(self.mutual))
    }

    /// The lists of some of the queries, one after another, which `search` fills.
    pub fn solve_some(
        self,
        ids: &[u32],
        search: impl FnOnce(Job<T>, &mut Lists) -> Result<()>,
    ) -> Result<Vec<Key>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let rows: Vec<_> = ids.iter().map(|&id| self.queries.row(id)).collect();
        let one_way = Job {
            queries: Points {
                data: &rows.concat(),
                dim: self.base.dim,
            },
            mutual: false,
            // A point of the base finds itself too.
            k: self.k + usize::from(self.mutual),
            ..self
        };
        let mut lists = Lists::new(ids.len(), one_way.k)?;
        search(one_way, &mut lists)?;
        let lists = lists.view();
        let others = ids.iter().zip(0..).flat_map(|(&id, row)| {
            let keys = lists.get(row).iter().copied();
            keys.filter(move |key| !self.mutual || key.id() != id)
                .take(self.k)
        });
        Ok(others.collect())
    }
}

/// Some points of the base, ready to be compared with any queries.
pub struct Block<'a, T: Kernel> {
    pub job: Job<'a, T>,
    pub lists: &'a Lists,
    pub ids: &'a [u32],
    pub columns: T::Columns,
}

impl<'a, T: Kernel> Block<'a, T> {
    pub fn new(job: Job<'a, T>, lists: &'a Lists, ids: &'a [u32]) -> Self {
        Self {
            job,
            lists,
            ids,
            columns: T::pack(job.arch, job.score, job.base, ids),
        }
    }
}
