//! Counting the pairs of words that share a window, with no hash table of pairs.
//!
//! A counting sort lists each word's positions. One thread then adds that word's windows into a
//! dense row that stays in cache, and weighs and cuts the row at once. Counts are fixed-point
//! integers, which add in any order, so threads and memory limits do not change the result.

mod passes;
mod plan;
mod postings;
pub mod text_gcn;
mod window;

pub use window::{Weighting, Window, row_sums_of};

use bytemuck::Pod;

use self::passes::{Counter, Finish};
use self::plan::{Plan, Shape};
use self::postings::RowSet;
use crate::ppmi::{self, Weigher};
use crate::rows::{Accumulator, Entries, Sparse};
use crate::text::Stream;
use crate::{Control, Result};

fn keep_counts(_row: usize, accumulator: &mut Accumulator, unit: f64, out: &mut Entries<f64>) {
    let (columns, counts) = accumulator.drain(unit);
    out.indices.extend_from_slice(columns);
    out.values.extend_from_slice(counts);
}

/// The symmetric matrix of weighted counts.
pub fn counts(stream: &Stream, window: Window, control: &Control) -> Result<Sparse<f64>> {
    let plan = Plan::new(stream, window, Shape::Counts)?;
    plan.kernel.row_sums(stream, plan.n_workers, control)?;
    count(&plan, &keep_counts, control)
}

/// The symmetric PPMI matrix. The counts are never held together.
pub fn ppmi(
    stream: &Stream,
    window: Window,
    options: ppmi::Options,
    control: &Control,
) -> Result<Sparse<f32>> {
    let plan = Plan::new(stream, window, Shape::Weights(options.top_k))?;
    let weigher = Weigher::from_row_sums(
        plan.kernel.row_sums(stream, plan.n_workers, control)?,
        options,
        control.arch,
    );
    let rows = count(
        &plan,
        &|row, accumulator, unit, out| weigher.drain(row, accumulator, unit, out),
        control,
    )?;
    match options.top_k {
        Some(_) => ppmi::symmetrize(&rows.view(stream.n_words()), plan.buffer_bytes, control),
        None => Ok(rows),
    }
}

/// Whether any result for `n_words` fits in the memory limit, so that no prefix need be checked.
pub fn always_fits(n_words: usize, options: Option<ppmi::Options>, memory_limit: usize) -> bool {
    let shape = options.map_or(Shape::Counts, |options| Shape::Weights(options.top_k));
    let row = n_words.min(shape.top_k().unwrap_or(usize::MAX));
    n_words.saturating_mul(row) <= shape.room(memory_limit / 2)
}

/// Fails if the result for the first part of a corpus is already too large for the memory limit.
/// The result is the counts, or with `options` the PPMI matrix.
pub fn check_prefix(
    stream: &Stream,
    window: Window,
    options: Option<ppmi::Options>,
    control: &Control,
) -> Result<()> {
    let Some(options) = options else {
        let plan = Plan::new(stream, window, Shape::Counts)?;
        return plan.check_prefix(|rows| sample(&plan, rows, &keep_counts, control));
    };
    let plan = Plan::new(stream, window, Shape::Weights(options.top_k))?;
    plan.check_prefix(|rows| {
        let weigher = Weigher::from_row_sums(
            plan.kernel.row_sums(stream, plan.n_workers, control)?,
            options,
            control.arch,
        );
        sample(
            &plan,
            rows,
            &|row, accumulator, unit, out| weigher.drain(row, accumulator, unit, out),
            control,
        )
    })
}

fn count<V: Value>(plan: &Plan<'_>, finish: Finish<'_, V>, control: &Control) -> Result<Sparse<V>> {
    let (capacity, budget) = plan.divide_memory(|rows| sample(plan, rows, finish, control))?;
    let rows = RowSet::all(plan.stream.n_words());
    run(
        Counter {
            plan,
            budget,
            control,
            stage: "Counting pairs",
        },
        rows,
        capacity,
        finish,
    )
}

/// The number of entries in some rows of the result.
fn sample<V: Value>(
    plan: &Plan<'_>,
    rows: RowSet,
    finish: Finish<'_, V>,
    control: &Control,
) -> Result<usize> {
    let total = std::sync::atomic::AtomicUsize::new(0);
    let measure = |row: usize, accumulator: &mut Accumulator, unit: f64, out: &mut Entries<V>| {
        finish(row, accumulator, unit, out);
        total.fetch_add(
            out.indices.drain(..).len(),
            std::sync::atomic::Ordering::Relaxed,
        );
        out.values.clear();
    };
    let counter = Counter {
        plan,
        budget: plan.available / 2,
        control,
        stage: "Sizing the result",
    };
    run(counter, rows, 0, &measure)?;
    Ok(total.into_inner())
}

fn run<V: Value>(
    counter: Counter<'_>,
    rows: RowSet,
    capacity: usize,
    finish: Finish<'_, V>,
) -> Result<Sparse<V>> {
    counter.plan.release_freed_pages();
    let matrix = match counter.plan.stream.is_narrow() {
        true => counter.run::<u16, V>(rows, capacity, finish),
        false => counter.run::<u32, V>(rows, capacity, finish),
    };
    counter.plan.release_freed_pages();
    matrix
}

trait Value: Pod + Default + Send + Sync {}
impl Value for f32 {}
impl Value for f64 {}
