//! The weights of a window, and adding windows to a row.

use rayon::prelude::*;

use crate::bits::for_each_match;
use crate::csr::SortedCsr;
use crate::memory::prefetch_item;
use crate::rows::Tally;
use crate::simd::vectorized;
use crate::text::{Id, Stream};
use crate::{Control, Result, ensure};

#[derive(Clone, Copy, PartialEq)]
pub enum Weighting {
    Uniform,
    InverseDistance,
}

#[derive(Clone, Copy)]
pub struct Window {
    /// The greatest distance within a pair, or `None` for the whole document.
    pub reach: Option<usize>,
    pub weighting: Weighting,
}

/// An inverse-distance count of 1, in fixed point.
const ONE: u64 = 1 << 24;
const PREFETCH_DISTANCE: usize = 20;
const DEFAULT_REACH: usize = 20;

/// A window fitted to a corpus.
pub struct Kernel {
    /// By distance, from 1.
    weights: Vec<u64>,
    /// The count that a cell of 1 stands for.
    pub unit: f64,
    span: Span,
}

/// How much of a document a window covers.
enum Span {
    Part,
    /// All of it, and every pair weighs the same.
    Bag,
    /// All of it. These are the weights from a reach before a centre to a reach after it.
    Whole(Vec<u32>),
}

impl Window {
    pub fn reach_in(self, stream: &Stream) -> usize {
        self.reach
            .unwrap_or(usize::MAX)
            .min(stream.longest_document)
            .max(1)
    }
}

impl Kernel {
    pub fn new(window: Window, stream: &Stream) -> Self {
        let reach = window.reach_in(stream);
        let is_whole = reach >= stream.longest_document;
        match window.weighting {
            Weighting::Uniform => Self {
                weights: vec![1; reach],
                unit: 1.0,
                span: if is_whole { Span::Bag } else { Span::Part },
            },
            Weighting::InverseDistance => {
                let weights: Vec<_> = (1..=reach as u64)
                    .map(|d| ((ONE + d / 2) / d).max(1))
                    .collect();
                let span = match is_whole {
                    true => {
                        let sides = weights.iter().rev().chain(&[0]).chain(&weights);
                        Span::Whole(sides.map(|&weight| weight as u32).collect())
                    }
                    false => Span::Part,
                };
                Self {
                    weights,
                    unit: 1.0 / ONE as f64,
                    span,
                }
            }
        }
    }

    pub fn reach(&self) -> usize {
        self.weights.len()
    }

    /// Asks for the first windows, which [`Self::add`] could not ask for in time.
    pub fn prefetch<I: Id>(&self, ids: &[I], centres: &[u32]) {
        for centre in centres.iter().take(PREFETCH_DISTANCE) {
            prefetch_window(ids, Some(centre), self.reach());
        }
    }

    /// Adds the windows around `centres`, which rise and lie at least a reach from the ends of `ids`.
    pub fn add<I: Id, T: Tally + ?Sized>(
        &self,
        ids: &[I],
        centres: &[u32],
        tally: &mut T,
        control: &Control,
    ) -> Result<()> {
        for centres in centres.chunks(1 + (1 << 24) / self.reach()) {
            match (
                &self.span,
                <&[u64; DEFAULT_REACH]>::try_from(&self.weights[..]),
            ) {
                (Span::Bag, _) => add_documents(ids, centres, tally),
                // The default reach gets unrolled loops.
                (_, Ok(weights)) => match tally.plain_cells() {
                    Some(cells) => vectorized(
                        control.arch,
                        #[inline(always)]
                        || add_full_windows(ids, centres, weights, cells),
                    ),
                    None => add_windows(ids, centres, weights, tally),
                },
                (Span::Whole(sides), _) => self.add_profiles(ids, centres, sides, tally, control),
                (Span::Part, _) => add_windows(ids, centres, &self.weights[..], tally),
            }
            control.check()?;
        }
        Ok(())
    }

    /// Sums the windows of each document's centres by position, which vectorises, and then adds
    /// the document once.
    fn add_profiles<I: Id, T: Tally + ?Sized>(
        &self,
        ids: &[I],
        mut centres: &[u32],
        sides: &[u32],
        tally: &mut T,
        control: &Control,
    ) {
        // A sum is at most 2 · ONE · (1 + ln reach), plus the rounding, so it fits.
        let mut profile: Vec<u32> = Vec::new();
        while let Some(&first) = centres.first() {
            let (before, after) = ids.split_at(first as usize);
            let is_end = |&id: &I| id == I::END;
            let end = before.len() + after.iter().position(is_end).unwrap_or(after.len());
            let (held, rest) = centres.split_at(centres.partition_point(|&at| (at as usize) < end));
            centres = rest;
            if held.len() == 1 {
                add_windows(ids, held, &self.weights[..], tally);
                continue;
            }
            let start = before.iter().rposition(is_end).map_or(0, |at| at + 1);
            profile.clear();
            profile.resize(end - start, 0);
            vectorized(
                control.arch,
                #[inline(always)]
                || {
                    for &centre in held {
                        let weights = &sides[self.reach() - (centre as usize - start)..];
                        profile
                            .iter_mut()
                            .zip(weights)
                            .for_each(|(sum, weight)| *sum += weight);
                    }
                },
            );
            for (id, &weight) in ids[start..end].iter().zip(&profile) {
                tally.add(id.index(), weight.into());
            }
        }
    }

    /// The exact sum of each row, before any row is counted: every token adds a full window, less
    /// what the ends of its document cut off.
    pub fn row_sums(
        &self,
        stream: &Stream,
        n_workers: usize,
        control: &Control,
    ) -> Result<Vec<f64>> {
        // `lost[d]` is the weight beyond distance d on one side.
        let mut lost = self.weights.clone();
        (1..lost.len()).rev().for_each(|d| lost[d - 1] += lost[d]);
        let share = stream.len.div_ceil(n_workers);
        let losses = (0..n_workers).into_par_iter().map(|worker| {
            let range = worker * share..stream.len.min((worker + 1) * share);
            match stream.is_narrow() {
                true => losses_at_ends::<u16>(stream, range, &lost, control),
                false => losses_at_ends::<u32>(stream, range, &lost, control),
            }
        });
        let losses = losses.collect::<Result<Vec<_>>>()?;
        let sums = stream.frequencies.iter().enumerate().map(|(row, frequency)| {
            let full = 2 * u128::from(frequency.count) * u128::from(lost[0]);
            let sum = full - losses.iter().map(|loss| loss[row]).sum::<u128>();
            ensure!(
                sum < 1 << 63,
                "a word is too frequent for 64-bit counts; count the corpus in parts and add them"
            );
            Ok(sum as f64 * self.unit)
        });
        sums.collect()
    }
}

/// The row sums of stored counts, with the same bits as [`Kernel::row_sums`] gives.
pub fn row_sums_of(counts: &SortedCsr<'_, f64>) -> Vec<f64> {
    let fixed = |&count: &f64| match count * ONE as f64 {
        small if small < 9e18 => u128::from(small as u64),
        large => large as u128,
    };
    let sum = |row| {
        counts
            .row(row)
            .1
            .iter()
            .map(fixed)
            .fold(0, u128::saturating_add)
    };
    (0..counts.n_rows())
        .into_par_iter()
        .map(|row| sum(row) as f64 / ONE as f64)
        .collect()
}

#[inline(always)]
fn prefetch_window<I>(ids: &[I], centre: Option<&u32>, reach: usize) {
    if let Some(&centre) = centre {
        let (centre, near) = (centre as usize, reach.min(DEFAULT_REACH));
        prefetch_item(ids, centre - near);
        prefetch_item(ids, centre - near / 3);
        prefetch_item(ids, centre + near / 3);
        prefetch_item(ids, centre + near);
    }
}

/// [`add_windows`] with one vector test for the ends of a document, in place of a branch for each id.
#[inline(always)]
fn add_full_windows<I: Id>(
    ids: &[I],
    centres: &[u32],
    weights: &[u64; DEFAULT_REACH],
    cells: &mut [u64],
) {
    const WIDTH: usize = 2 * DEFAULT_REACH + 1;
    let bound = I::truncate(cells.len().min(I::END.index()) as u32);
    for (i, &centre) in centres.iter().enumerate() {
        prefetch_window(ids, centres.get(i + PREFETCH_DISTANCE), DEFAULT_REACH);
        let window: &[I; WIDTH] = ids[centre as usize - DEFAULT_REACH..]
            .first_chunk()
            .expect("a centre is a reach from the ends");
        // Other forms of this test compile to masked loads, which wait for a line past the window.
        let [others @ .., last] = window;
        if others.iter().fold(*last, |most, &id| most.max(id)) >= bound {
            add_windows(ids, &[centre], weights, cells);
            continue;
        }
        // Loading each id again is faster than taking it out of the vectors above.
        let window = std::hint::black_box(window);
        for d in 0..DEFAULT_REACH {
            for id in [window[DEFAULT_REACH - 1 - d], window[DEFAULT_REACH + 1 + d]] {
                // SAFETY: every id of the window is below `bound`, and so below the length of `cells`.
                unsafe { *cells.get_unchecked_mut(id.index()) += weights[d] };
            }
        }
    }
}

#[inline(never)]
fn add_windows<I: Id, T: Tally + ?Sized>(
    ids: &[I],
    centres: &[u32],
    weights: &(impl AsRef<[u64]> + ?Sized),
    tally: &mut T,
) {
    let weights = weights.as_ref();
    let reach = weights.len();
    for (i, &centre) in centres.iter().enumerate() {
        prefetch_window(ids, centres.get(i + PREFETCH_DISTANCE), reach);
        let window = &ids[centre as usize - reach..][..2 * reach + 1];
        for d in 0..reach {
            if !tally.add(window[reach - 1 - d].index(), weights[d]) {
                break;
            }
        }
        for d in 0..reach {
            if !tally.add(window[reach + 1 + d].index(), weights[d]) {
                break;
            }
        }
    }
}

/// Adds each document once, weighted by how many of `centres` it holds.
fn add_documents<I: Id, T: Tally + ?Sized>(ids: &[I], mut centres: &[u32], tally: &mut T) {
    while let Some(&first) = centres.first() {
        let (before, after) = (&ids[..first as usize], &ids[first as usize + 1..]);
        let after = after.split(|&id| id == I::END).next().unwrap_or_default();
        let held = centres.partition_point(|&centre| (centre - first) as usize <= after.len());
        // Every centre sees the same words: the document less one occurrence of its own.
        _ = before
            .iter()
            .rev()
            .all(|id| tally.add(id.index(), held as u64));
        _ = after.iter().all(|id| tally.add(id.index(), held as u64));
        centres = &centres[held..];
    }
}

/// By word, the weight lost to the end markers in `range`, and to the start of the stream.
fn losses_at_ends<I: Id>(
    stream: &Stream,
    range: std::ops::Range<usize>,
    lost: &[u64],
    control: &Control,
) -> Result<Vec<u128>> {
    let mut losses = vec![0; stream.n_words()];
    let reach = lost.len();
    let step = reach.max((stream.memory_limit >> 12).min(1 << 16));
    let mut ids = Vec::new();
    // Position 0 here is the marker before the stream, and the last range takes the final marker.
    let end = range.end + usize::from(range.end == stream.len && !range.is_empty());
    for start in (range.start..end).step_by(step) {
        control.check()?;
        let len = step.min(end - start);
        ids.resize(len + 2 * reach, I::END);
        stream.read(start as isize - 1 - reach as isize, &mut ids)?;
        let mut charge = |id: &I, lost: &u64| {
            losses
                .get_mut(id.index())
                .map(|loss| *loss += u128::from(*lost))
        };
        vectorized(
            control.arch,
            #[inline(always)]
            || {
                for_each_match(
                    &ids[reach..][..len],
                    |id| id == I::END,
                    |at, _| {
                        let (before, after) = (&ids[at..at + reach], &ids[at + reach + 1..]);
                        before
                            .iter()
                            .rev()
                            .zip(lost)
                            .try_for_each(|(id, lost)| charge(id, lost));
                        after
                            .iter()
                            .zip(lost)
                            .try_for_each(|(id, lost)| charge(id, lost));
                    },
                )
            },
        );
    }
    Ok(losses)
}
