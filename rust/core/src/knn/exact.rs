//! Exact search: every pair goes through a tile, once.

use rayon::prelude::*;

use super::lists::{Key, Lists};
use super::points::{Coordinate, Points};
use super::scan::{Block, Job};
use crate::Result;

/// Rows in a task: enough to pay for packing its columns.
const TASK_ROWS: usize = 8192;

/// Columns in a block: about as many as fill half of a 512 KiB cache.
fn block_len(dim: usize) -> usize {
    ((1 << 16) / dim).next_multiple_of(128).clamp(128, 512)
}

/// Completes the list of every query.
pub fn search<T: Coordinate>(job: Job<T>, lists: &Lists) -> Result<()> {
    let (n, m) = (job.base.len() as u64, job.queries.len() as u64);
    let pairs = if job.mutual { n * n / 2 } else { n * m };
    job.control.begin("Comparing vectors", pairs);
    let ids = job.queries.ids();
    if job.mutual {
        // Rows that are sorted in space get their bounds from their own block.
        ids.par_chunks(block_len(job.base.dim))
            .try_for_each(|block| Block::new(job, lists, block).scan_within())?;
    }
    scan_blocks(
        job,
        lists,
        |first| if job.mutual { &ids[..first] } else { &ids },
    )
}

/// The true lists of some of the queries, one after another.
pub fn search_some<T: Coordinate>(job: Job<T>, ids: &[u32]) -> Result<Vec<Key>> {
    let data: Vec<T> = ids
        .iter()
        .flat_map(|&id| job.queries.row(id))
        .copied()
        .collect();
    let queries = Points {
        data: &data,
        dim: job.base.dim,
    };
    let one_way = Job {
        queries,
        mutual: false,
        ..job
    };
    // A point of the base finds itself too.
    let mut lists = Lists::new(ids.len(), job.k + usize::from(job.mutual))?;
    let rows = queries.ids();
    scan_blocks(one_way, &lists, |_| &rows)?;
    let lists = lists.view();
    let others = ids.iter().zip(rows).flat_map(|(&id, row)| {
        let keys = lists.get(row).iter().copied();
        keys.filter(move |key| !job.mutual || key.id() != id)
            .take(job.k)
    });
    Ok(others.collect())
}

/// Compares each block of the base with the rows given for its first id.
fn scan_blocks<'a, T: Coordinate>(
    job: Job<T>,
    lists: &Lists,
    rows: impl Fn(usize) -> &'a [u32],
) -> Result<()> {
    let ids = job.base.ids();
    let blocks = ids.chunks(block_len(job.base.dim));
    let mut tasks: Vec<_> = blocks
        .map(|block| (block, rows(block[0] as usize)))
        .collect();
    // In the order of sorted data, nearly every pair would beat the one before and enter a list.
    fastrand::Rng::with_seed(0).shuffle(&mut tasks);
    let tasks = tasks.into_par_iter().with_max_len(1);
    tasks.try_for_each(|(block, rows)| {
        rows.par_chunks(TASK_ROWS).try_for_each(|rows| {
            Block::new(job, lists, block).scan(rows)?;
            job.control.advance((rows.len() * block.len()) as u64)
        })
    })
}
