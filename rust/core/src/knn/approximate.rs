//! Approximate search: each query visits the cells nearest to it, until a sample shows the recall.
//!
//! A cell's visitors and members are compared by the exact search's tiles, and in a graph each
//! comparison serves both ends. A pair in a tile needs no fetch from memory of its own, which is why
//! this looks at many pairs, and leaves neighbours' neighbours to at most one last step.

use super::cells::Cells;
use super::exact;
use super::job::{Job, Kernel};
use super::lists::{Key, Lists};
use super::probes::{Probes, Visited};
use super::sample::Recall;
use crate::Result;

/// Ranks matched at first, which are enough for easy data, and at each later time.
const FIRST_RANKS: usize = 6;
const MAX_RANKS: usize = 64;
/// The ranks whose cells the last step skips. Later ones hold few neighbours' neighbours.
const REMEMBERED_RANKS: usize = 12;
/// The progress bar's total, which stands for the target recall.
const STEPS: f64 = 100.0;

/// Where a search stopped.
pub struct Stop {
    /// The queries, in an order that keeps near ones together.
    pub order: Vec<u32>,
    /// What has been compared, if the lists need the caller's last step to reach the recall.
    pub unfinished: Option<Visited>,
}

/// The caller may have a last step, which takes as long as `step_cost` pairs for each query.
/// `measure` gives the recall of the lists as they stand or, told what has been compared, after it.
pub fn search<T: Kernel>(
    job: Job<T>,
    lists: &mut Lists,
    target: f64,
    step_cost: Option<usize>,
    measure: impl Fn(&mut Lists, Option<&Visited>) -> Recall,
    rng: &mut fastrand::Rng,
) -> Result<Stop> {
    job.control.begin("Partitioning vectors", 0);
    let cells = Cells::build(job, rng)?;
    let assigned;
    let residents = if job.mutual {
        &cells.members
    } else {
        assigned = cells.assign(job, job.queries, &job.queries.ids())?;
        &assigned
    };

    job.control.begin("Finding neighbours", STEPS as u64);
    let all_pairs = job.base.len() * job.queries.len() / if job.mutual { 2 } else { 1 };
    let remembered = step_cost.map_or(0, |_| REMEMBERED_RANKS);
    let mut probes = Probes::new(job, &cells, residents, remembered);
    let mut pairs = probes.visit_homes(lists)?;
    let (mut depth, mut shown) = (0, 0);
    let mut before = None;
    let stop = |unfinished| Stop {
        order: residents.concat(),
        unfinished,
    };
    loop {
        let mut recall = measure(lists, None);
        // Misses fall about as the inverse of the pairs.
        let pairs_left = pairs as f64 * (target - recall.assured) / (1.0 - target);
        let pays = step_cost.is_some_and(|cost| pairs_left > (cost * job.queries.len()) as f64);
        if pays {
            recall = measure(lists, Some(&probes.visited));
        }
        if recall.assured >= target {
            return fill(job, lists).map(|()| stop(pays.then_some(probes.visited)));
        }
        // Data with no structure to use costs little more than an exact search.
        if 3 * pairs > all_pairs || 3 * depth >= cells.members.len() {
            return exact::search(job, lists).map(|()| stop(None));
        }
        let reached = ((STEPS * recall.mean / target).min(STEPS) as u64).max(shown);
        job.control.advance(reached - shown)?;
        shown = reached;

        let now = (depth, 1.0 - recall.assured);
        let needed = before.map_or(usize::MAX, |before| forecast(before, now, 1.0 - target));
        before = Some(now);
        // The forecast runs long, so ranks are matched and visited only half the way to it.
        if depth == probes.ranks.end {
            let count = match depth {
                0 => FIRST_RANKS,
                _ => ((needed - depth) / 2).clamp(FIRST_RANKS, MAX_RANKS.max(depth / 4)),
            };
            probes.advance(count)?;
        }
        let step = ((needed - depth) / 2).clamp(1, depth.max(2));
        let next = probes.ranks.end.min(depth + step);
        pairs += probes.visit(lists, depth..next)?;
        depth = next;
    }
}

/// The depth at which the share of misses falls to `goal`, if it goes on as a power of the depth.
fn forecast(before: (usize, f64), now: (usize, f64), goal: f64) -> usize {
    let (from, to) = ((before.0 + 1) as f64, (now.0 + 1) as f64);
    let power = ((before.1 / now.1).ln() / (to / from).ln()).max(0.5);
    ((to * (now.1 / goal).powf(1.0 / power)) as usize).max(now.0 + 1)
}

/// Solves exactly the queries that met fewer than k points.
fn fill<T: Kernel>(job: Job<T>, lists: &mut Lists) -> Result<()> {
    let view = lists.view();
    let mut short = job.queries.ids();
    short.retain(|&id| view.get(id)[job.k - 1] == Key::EMPTY);
    job.control.begin(
        "Completing short lists",
        (short.len() * job.base.len()) as u64,
    );
    let found = job.solve_some(&short, exact::search_one_way)?;
    for (&id, keys) in short.iter().zip(found.chunks(job.k)) {
        lists.offer_sorted(pulp::Scalar, id, keys);
    }
    Ok(())
}
