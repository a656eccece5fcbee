//! Logistic regression on sparse rows, by stochastic dual coordinate ascent (Shalev-Shwartz and
//! Zhang, 2013).
//!
//! It minimises ½‖W‖² + Σᵢ cᵢ · cross-entropy(yᵢ, σ(xᵢ W)), where σ is the [`Output`]. At the
//! minimum W = Xᵀ A, with Aᵢ = cᵢ (yᵢ − σ(xᵢ W)). Each step moves one row of A toward that value,
//! by a damped Newton step. Rows of text are nearly orthogonal, so a few passes suffice.

use rayon::prelude::*;

use crate::csr::{Csr, Index};
use crate::memory::zeroed;
use crate::simd::vectorized;
use crate::{Control, Result, ensure};

const LANES: usize = 8;
/// The curvature assumed where the output is flat, which bounds a step.
const MIN_CURVATURE: f32 = 0.15;

/// The weights of one column for [`LANES`] classes.
type Lanes = [f32; LANES];

/// From a row's scores to its probabilities.
#[derive(Clone, Copy)]
pub enum Output {
    /// One class a row.
    Softmax,
    /// Any number of classes a row. `offset` is added to every score.
    Sigmoid { offset: f32 },
}

pub struct Problem<'a> {
    pub rows: Csr<'a, f32, i32>,
    /// Rows × classes: whether each row has each class.
    pub targets: &'a [bool],
    pub n_classes: usize,
    pub output: Output,
    pub passes: usize,
}

/// Solves the problem once for each row of `costs`, which has a c for each row of X; 0 leaves that
/// row out. Returns the matrices A, one after another. Each is found on one thread.
pub fn solve(problem: &Problem<'_>, costs: &[f32], control: &Control) -> Result<Vec<f32>> {
    let (n_rows, n_classes) = (problem.rows.n_rows(), problem.n_classes);
    problem.rows.check_columns()?;
    ensure!(
        n_rows > 0
            && costs.len().is_multiple_of(n_rows)
            && n_classes > 0
            && n_rows.checked_mul(n_classes) == Some(problem.targets.len()),
        "each row needs a cost, and a target for each class"
    );
    let mut duals = zeroed(costs.len() * n_classes)?;
    control.begin("Training", (costs.len() / n_rows * problem.passes) as u64);
    let fits = duals.par_chunks_mut(n_rows * n_classes);
    fits.zip(costs.par_chunks(n_rows))
        .with_max_len(1)
        .try_for_each(|(dual, costs)| {
            vectorized(
                control.arch,
                #[inline(always)]
                || ascend(problem, costs, dual, control),
            )
        })?;
    Ok(duals)
}

#[inline(always)]
fn ascend(problem: &Problem<'_>, costs: &[f32], dual: &mut [f32], control: &Control) -> Result<()> {
    let (rows, n_classes) = (&problem.rows, problem.n_classes);
    let width = n_classes.div_ceil(LANES);
    let mut weights: Vec<Lanes> = zeroed(rows.n_cols() * width)?;
    let mut scores = vec![[0.0; LANES]; width];
    let mut order = Vec::new();
    for row in (0..costs.len()).filter(|&row| costs[row] > 0.0) {
        order.push((row, rows.row(row).1.iter().map(|x| x * x).sum::<f32>()));
    }
    for pass in 0..problem.passes {
        order.sort_unstable_by_key(|&(row, _)| rank(row, pass));
        for &(row, square) in &order {
            control.check()?;
            let (columns, values) = rows.row(row);
            for (group, sums) in scores.chunks_mut(4).enumerate() {
                let weights = &weights[4 * group..];
                match sums.len() {
                    1 => dot::<1>(columns, values, weights, width, sums),
                    2 => dot::<2>(columns, values, weights, width, sums),
                    3 => dot::<3>(columns, values, weights, width, sums),
                    _ => dot::<4>(columns, values, weights, width, sums),
                }
            }
            // The scores become probabilities, and then the change in this row of A.
            let changes = &mut scores.as_flattened_mut()[..n_classes];
            let least_curvature = match problem.output {
                Output::Softmax => {
                    softmax(changes);
                    // The classes share one step, since their probabilities must sum to 1.
                    let curvatures = changes.iter().map(|p| 2.0 * p * (1.0 - p));
                    curvatures.fold(MIN_CURVATURE, f32::max)
                }
                Output::Sigmoid { offset } => {
                    sigmoid(changes, offset);
                    MIN_CURVATURE
                }
            };
            let state = dual[row * n_classes..]
                .iter_mut()
                .zip(&problem.targets[row * n_classes..]);
            for (change, (a, &wanted)) in changes.iter_mut().zip(state) {
                let curvature = least_curvature.max(*change * (1.0 - *change));
                let step = 1.0 / (1.0 + costs[row] * square * curvature);
                *change = step * (-costs[row] * (*change - f32::from(wanted)) - *a);
                *a += *change;
            }
            for (group, changes) in scores.chunks(4).enumerate() {
                let weights = &mut weights[4 * group..];
                match changes.len() {
                    1 => add::<1>(columns, values, weights, width, changes),
                    2 => add::<2>(columns, values, weights, width, changes),
                    3 => add::<3>(columns, values, weights, width, changes),
                    _ => add::<4>(columns, values, weights, width, changes),
                }
            }
        }
        control.advance(1)?;
    }
    Ok(())
}

/// A row's place in the shuffled order of one pass.
fn rank(row: usize, pass: usize) -> u64 {
    fastrand::Rng::with_seed((pass as u64) << 40 | row as u64).u64(..)
}

/// Sets `sums` to a sparse row times `N` lanes of the weights. Two sets of sums hide the latency.
#[inline(always)]
fn dot<const N: usize>(
    columns: &[i32],
    values: &[f32],
    weights: &[Lanes],
    width: usize,
    sums: &mut [Lanes],
) {
    let (mut even, mut odd) = ([[0.0; LANES]; N], [[0.0; LANES]; N]);
    let ((column_pairs, last_column), (value_pairs, last_value)) =
        (columns.as_chunks::<2>(), values.as_chunks::<2>());
    let of = |column: i32| &weights[column.position() * width..][..N];
    for (columns, values) in column_pairs.iter().zip(value_pairs) {
        add_scaled::<N>(&mut even, values[0], of(columns[0]));
        add_scaled::<N>(&mut odd, values[1], of(columns[1]));
    }
    for (&column, &value) in last_column.iter().zip(last_value) {
        add_scaled::<N>(&mut even, value, of(column));
    }
    add_scaled::<N>(&mut even, 1.0, &odd);
    sums.copy_from_slice(&even);
}

/// Adds the outer product of a sparse row and `changes` to `N` lanes of the weights.
#[inline(always)]
fn add<const N: usize>(
    columns: &[i32],
    values: &[f32],
    weights: &mut [Lanes],
    width: usize,
    changes: &[Lanes],
) {
    let changes: [Lanes; N] = std::array::from_fn(|i| changes[i]);
    for (column, &value) in columns.iter().zip(values) {
        add_scaled::<N>(
            &mut weights[column.position() * width..][..N],
            value,
            &changes,
        );
    }
}

#[inline(always)]
fn add_scaled<const N: usize>(sums: &mut [Lanes], factor: f32, terms: &[Lanes]) {
    for i in 0..N {
        sums[i] = std::array::from_fn(|lane| sums[i][lane] + factor * terms[i][lane]);
    }
}

#[inline(always)]
fn softmax(scores: &mut [f32]) {
    let largest = scores.iter().copied().fold(f32::MIN, f32::max);
    // The floor keeps the updates clear of subnormal numbers, which are slow.
    scores
        .iter_mut()
        .for_each(|s| *s = (*s - largest).max(-30.0).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|s| *s /= total);
}

#[inline(always)]
fn sigmoid(scores: &mut [f32], offset: f32) {
    for score in scores {
        *score = 1.0 / (1.0 + (-(*score + offset)).clamp(-30.0, 30.0).exp());
    }
}
