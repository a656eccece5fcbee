//! Exact search: every pair goes through a tile, once.

use rayon::prelude::*;

use super::job::{Block, Job, Kernel};
use super::lists::Lists;
use crate::Result;

/// Rows in a task: enough to pay for packing its columns.
const TASK_ROWS: usize = 8192;

/// Columns in a block: about as many as fill half of a 512 KiB cache.
fn block_len(dim: usize) -> usize {
    ((1 << 16) / dim).next_multiple_of(128).clamp(128, 512)
}

/// Completes the list of every query.
pub fn search<T: Kernel>(job: Job<T>, lists: &mut Lists) -> Result<()> {
    let (n, m) = (job.base.len() as u64, job.queries.len() as u64);
    let pairs = if job.mutual { n * n / 2 } else { n * m };
    job.control.begin("Comparing vectors", pairs);
    if !job.mutual {
        return search_one_way(job, lists);
    }
    let ids = job.queries.ids();
    // Rows that are sorted in space get their bounds from their own block.
    ids.par_chunks(block_len(job.base.dim))
        .try_for_each(|block| T::scan_first(&Block::new(job, lists, block), block))?;
    scan_blocks(job, lists, |first| &ids[..first])
}

/// The search for queries that are not the base, as a step of the current stage.
pub fn search_one_way<T: Kernel>(job: Job<T>, lists: &mut Lists) -> Result<()> {
    let rows = job.queries.ids();
    let first = &job.base.ids()[..job.base.len().min(block_len(job.base.dim))];
    let block = Block::new(job, lists, first);
    (rows.par_chunks(TASK_ROWS / 64)).try_for_each(|rows| T::scan_first(&block, rows))?;
    scan_blocks(job, lists, |first| if first == 0 { &[] } else { &rows })
}

/// Compares each block of the base with the rows given for its first id.
fn scan_blocks<'a, T: Kernel>(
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
            T::scan(&Block::new(job, lists, block), rows)?;
            job.control.advance((rows.len() * block.len()) as u64)
        })
    })
}
