//! Sharing a list of tasks among the workers.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

/// How long a caller polls for its helpers' last tasks: about the time that it would take to wake.
const PATIENCE: Duration = Duration::from_micros(100);

thread_local!(static HELPERS: RefCell<Option<Arc<ThreadPool>>> = const { RefCell::new(None) });

/// Runs a sparse kernel on this thread, which takes the place of one of the pool's.
///
/// The work starts at once and nobody waits for the caller to wake, which matters to a product of
/// under a millisecond.
pub fn with_helpers<R>(pool: Arc<ThreadPool>, kernel: impl FnOnce() -> R) -> R {
    struct Dismiss;
    impl Drop for Dismiss {
        fn drop(&mut self) {
            HELPERS.set(None);
        }
    }
    HELPERS.set(Some(pool));
    let _dismiss = Dismiss;
    kernel()
}

/// The size of the pool that this thread belongs to or has as helpers, or else 1. A caller with
/// neither runs every task itself, which is how a small job avoids waking threads.
pub fn workers() -> usize {
    match HELPERS.with_borrow(Clone::clone) {
        Some(pool) => pool.current_num_threads(),
        None => rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads()),
    }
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
    let Some(pool) = HELPERS.with_borrow(Clone::clone) else {
        let half = copies / 2;
        rayon::join(|| run_copies(half, job), || run_copies(copies - half, job));
        return;
    };
    let running = AtomicUsize::new(copies - 1);
    pool.in_place_scope(|scope| {
        for _ in 1..copies {
            scope.spawn(|_| {
                job();
                running.fetch_sub(1, Relaxed);
            });
        }
        job();
        let start = Instant::now();
        while running.load(Relaxed) > 0 && start.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
    });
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
