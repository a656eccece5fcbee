//! Sharing a list of tasks among the workers.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The size of the pool that this thread belongs to, or 1 outside any pool. A caller that stays
/// outside runs every task itself, which is how a small job avoids waking threads.
pub fn workers() -> usize {
    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads())
}

/// Hands the tasks, in order, to whichever worker is free. Returns `None` if any task did.
pub fn run_tasks<Task: Send>(
    tasks: Vec<Task>,
    work: impl Fn(Task) -> Option<()> + Sync,
) -> Option<()> {
    let copies = tasks.len().min(workers());
    let queue = Mutex::new(tasks.into_iter());
    let next = || queue.lock().expect("no holder panics").next();
    let failed = AtomicBool::new(false);
    run_copies(copies, &|| {
        if std::iter::from_fn(next).try_for_each(&work).is_none() {
            failed.store(true, Relaxed);
        }
    });
    (!failed.into_inner()).then_some(())
}

/// Takes a trait object, so that rayon's code is compiled once and not for each kernel and type.
fn run_copies(copies: usize, job: &(dyn Fn() + Sync)) {
    if copies <= 1 {
        return job();
    }
    let half = copies / 2;
    rayon::join(|| run_copies(half, job), || run_copies(copies - half, job));
}

/// Pairs each range of rows with the next `len(rows)` values of `out`, or with all that are left.
pub fn split_output<T>(
    parts: Vec<Range<usize>>,
    mut out: &mut [T],
    len: impl Fn(Range<usize>) -> usize,
) -> Vec<(Range<usize>, &mut [T])> {
    let pair = |rows: Range<usize>| {
        let part = out.split_off_mut(..len(rows.clone()).min(out.len()));
        (rows, part.unwrap_or_default())
    };
    parts.into_iter().map(pair).collect()
}
