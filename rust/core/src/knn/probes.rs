//! Which cells each query visits, nearest first, and the visits themselves.

use std::ops::Range;

use rayon::prelude::*;

use super::cells::Cells;
use super::groups::Groups;
use super::job::{Block, Job, Kernel};
use super::lists::{Key, Lists};
use super::select::Seen;
use crate::Result;

/// A query ranks only the cells nearest to its home: this many for each one that it will visit.
/// That keeps the ranking linear in the number of queries, at under half the cost of the visits.
const CANDIDATES_PER_PROBE: usize = 16;
const NO_CELL: u32 = u32::MAX;
/// Rows in a task, so that a cell which most queries visit does not hold up one thread.
const TASK_ROWS: usize = 4096;

/// The next probes of the queries that share a home cell.
#[derive(Default)]
struct Home {
    /// Every query's first cell, then every query's second, and so on.
    cells: Vec<u32>,
    candidates: usize,
    /// The score of each query's last cell.
    cutoffs: Vec<f32>,
}

/// Some of the pairs that a mutual search has compared: each point with its first few cells.
pub struct Visited {
    pub n_cells: usize,
    /// Each point's home cell, then each point's first probe, and so on.
    pub by_rank: Vec<Vec<u32>>,
}

/// The cells that each query is to visit at a range of ranks. Its home cell is not among them.
pub struct Probes<'a, T: Kernel> {
    job: Job<'a, T>,
    cells: &'a Cells<T>,
    /// The queries of each home cell.
    residents: &'a [Vec<u32>],
    homes: Vec<Home>,
    pub ranks: Range<usize>,
    pub visited: Visited,
    /// How many ranks go into `visited`.
    remembered: usize,
}

impl<'a, T: Kernel> Probes<'a, T> {
    pub fn new(
        job: Job<'a, T>,
        cells: &'a Cells<T>,
        residents: &'a [Vec<u32>],
        remembered: usize,
    ) -> Self {
        let mut home_of = vec![0; job.queries.len()];
        for (cell, ids) in (0..).zip(residents) {
            ids.iter().for_each(|&id| home_of[id as usize] = cell);
        }
        Self {
            visited: Visited {
                n_cells: residents.len(),
                by_rank: vec![home_of],
            },
            job,
            cells,
            residents,
            homes: residents.iter().map(|_| Home::default()).collect(),
            ranks: 0..0,
            remembered,
        }
    }

    /// Moves on to the next `count` ranks.
    pub fn advance(&mut self, count: usize) -> Result<()> {
        let (job, cells) = (self.job, self.cells);
        self.ranks = self.ranks.end..self.ranks.end + count;
        self.homes
            .iter_mut()
            .for_each(|home| home.cells = Vec::new());
        let candidates = CANDIDATES_PER_PROBE * self.ranks.end;
        self.homes = cells.map_nearby(job, job.score, candidates, |cell, nearby| {
            let (residents, before) = (&self.residents[cell], &self.homes[cell]);
            if residents.is_empty() {
                return Home::default();
            }
            let columns = T::pack(job.arch, job.score, cells.centroids(), &nearby);
            let seen = Seen {
                columns: before.candidates,
                cutoffs: &before.cutoffs,
            };
            let keys = T::nearest(&columns, job.queries, residents, count, seen);
            let to_cell = |key: &Key| *nearby.get(key.id() as usize).unwrap_or(&NO_CELL);
            let mut cells = Vec::with_capacity(keys.len());
            for rank in 0..count {
                cells.extend(keys[rank..].iter().step_by(count).map(to_cell));
            }
            Home {
                cells,
                candidates: nearby.len(),
                cutoffs: keys
                    .chunks(count)
                    .map(|keys| keys[count - 1].score())
                    .collect(),
            }
        })?;
        Ok(())
    }

    /// Compares each query with its home cell. Returns the number of pairs.
    pub fn visit_homes(&self, lists: &Lists) -> Result<usize> {
        let cells = self.cells.members.par_iter().zip(self.residents);
        let pairs = cells.with_max_len(16).map(|(members, residents)| {
            let block = Block::new(self.job, lists, members);
            T::scan_first(&block, residents)?;
            Ok(members.len() * residents.len())
        });
        pairs.sum()
    }

    fn remember(&mut self, rank: usize) {
        let mut cells = self.visited.by_rank[0].clone();
        for (home, ids) in self.homes.iter().zip(self.residents) {
            for (&cell, &id) in home.cells[rank * ids.len()..].iter().zip(ids) {
                if cell != NO_CELL {
                    cells[id as usize] = cell;
                }
            }
        }
        self.visited.by_rank.push(cells);
    }

    /// Compares each query with its cells at some of the current ranks. Returns the number of pairs.
    pub fn visit(&mut self, lists: &Lists, ranks: Range<usize>) -> Result<usize> {
        for rank in ranks.start..ranks.end.min(self.remembered) {
            self.remember(rank - self.ranks.start);
        }
        let ranks = ranks.start - self.ranks.start..ranks.end - self.ranks.start;
        let n_cells = self.homes.len();
        let share = n_cells.div_ceil(rayon::current_num_threads());
        let shares = self
            .homes
            .par_chunks(share)
            .zip(self.residents.par_chunks(share));
        let visitors: Vec<Groups> = shares
            .map(|(homes, residents)| {
                let visits = homes.iter().zip(residents).flat_map(|(home, residents)| {
                    let by_rank = home.cells.chunks(residents.len().max(1));
                    let wanted = by_rank.take(ranks.end).skip(ranks.start);
                    wanted.flat_map(|cells| cells.iter().copied().zip(residents.iter().copied()))
                });
                Groups::collect(n_cells, visits.filter(|&(cell, _)| cell != NO_CELL))
            })
            .collect();
        let cells = self.cells.members.par_iter().enumerate().with_max_len(16);
        let pairs = cells.map(|(cell, members)| {
            let rows: Vec<_> = visitors.iter().map(|share| share.get(cell)).collect();
            let rows = rows.concat();
            let block = Block::new(self.job, lists, members);
            rows.par_chunks(TASK_ROWS)
                .try_for_each(|rows| T::scan(&block, rows))?;
            Ok(members.len() * rows.len())
        });
        pairs.sum()
    }
}
