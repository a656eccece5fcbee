//! Dividing the memory limit between the result and the work, or refusing early with a way out.

use super::postings::RowSet;
use super::window::{Kernel, Window};
use crate::memory::{describe, release_freed_pages};
use crate::rows::Accumulator;
use crate::text::Stream;
use crate::{Error, Result, ensure};

#[derive(Clone, Copy)]
pub enum Shape {
    Counts,
    /// PPMI weights, with `top_k`.
    Weights(Option<usize>),
}

pub struct Plan<'a> {
    pub stream: &'a Stream,
    pub kernel: Kernel,
    pub n_workers: usize,
    pub buffer_bytes: usize,
    /// What the limit leaves for the result, the loaded ids and the unfinished rows.
    pub available: usize,
    shape: Shape,
}

/// The weights and losses by distance, and the ids loaded on both sides of a stretch.
const BYTES_PER_REACH: usize = 32;
/// A kept edge is held as itself, as its reverse, and twice in the symmetric result.
const BYTES_PER_TOP_EDGE: usize = 32;
/// In tokens.
const LARGE_CORPUS: usize = 1 << 23;
/// The result may take this share of what is available; the rest is the least room to work in.
const RESULT_SHARE: f64 = 0.8;

impl Shape {
    pub fn top_k(self) -> Option<usize> {
        match self {
            Self::Weights(top_k) => top_k,
            Self::Counts => None,
        }
    }

    /// Past 2³¹ entries, SciPy needs a 64-bit copy of the indices.
    fn entry_bytes(self, entries: usize) -> usize {
        let widening = if entries > i32::MAX as usize { 8 } else { 0 };
        widening
            + match self {
                Self::Counts => 12,
                Self::Weights(None) => 8,
                Self::Weights(Some(_)) => BYTES_PER_TOP_EDGE,
            }
    }

    /// How many entries of the result fit in `bytes`.
    pub fn room(self, bytes: usize) -> usize {
        let bytes = (bytes as f64 * RESULT_SHARE) as usize;
        let narrow = (bytes / self.entry_bytes(0)).min(i32::MAX as usize);
        narrow.max(bytes / self.entry_bytes(usize::MAX))
    }
}

impl<'a> Plan<'a> {
    pub fn new(stream: &'a Stream, window: Window, shape: Shape) -> Result<Self> {
        let (limit, n_words) = (stream.memory_limit, stream.n_words());
        // An accumulator, a row in the writer's buffer, and the starts of the postings.
        let per_worker = (Accumulator::BYTES_PER_COLUMN + 16) * n_words.max(1);
        let n_workers = (limit / 8 / per_worker).clamp(1, rayon::current_num_threads());
        let reach = window.reach_in(stream);
        ensure!(
            reach * BYTES_PER_REACH * n_workers <= limit / 4 && reach < 1 << 29,
            "a window of {reach} tokens does not fit in memory_limit ({}); pass a smaller window, \
             split the longest document, or raise memory_limit",
            describe(limit)
        );
        let buffer_bytes = limit / 16;
        let fixed = stream.vocabulary_bytes
            + stream.store().resident_bytes()
            + n_workers * (per_worker + reach * BYTES_PER_REACH)
            + buffer_bytes;
        let available = limit.saturating_sub(fixed);
        ensure!(
            available >= 64 * n_words + limit / 16,
            "a vocabulary of {n_words} words does not fit in memory_limit ({}); pass max_vocab={}, \
             or raise memory_limit",
            describe(limit),
            (limit / 1024).min(n_words / 2)
        );
        Ok(Self {
            stream,
            kernel: Kernel::new(window, stream),
            n_workers,
            buffer_bytes,
            available,
            shape,
        })
    }

    pub fn additions(&self, row: usize) -> u64 {
        self.stream.frequencies[row]
            .count
            .saturating_mul(2 * self.kernel.reach() as u64)
    }

    /// A bound on the counts stored in a row.
    pub fn most_entries(&self, row: usize) -> usize {
        self.additions(row).min(self.stream.n_words() as u64) as usize
    }

    /// This costs milliseconds, so it is done only for a large corpus, or where the limit is near.
    pub fn release_freed_pages(&self) {
        if self.stream.n_tokens as usize > LARGE_CORPUS.min(self.stream.memory_limit / 128) {
            release_freed_pages();
        }
    }

    /// The entries to reserve for the result, and the bytes left to work in. Where the worst case
    /// would not fit, `sample` counts the entries of some rows to estimate the real size.
    pub fn divide_memory(
        &self,
        sample: impl FnOnce(RowSet) -> Result<usize>,
    ) -> Result<(usize, usize)> {
        let (bound, room) = (self.bound(), self.shape.room(self.available));
        let mut capacity = bound;
        if bound > room / 2 {
            let estimate = self.estimate(sample)?;
            if estimate > room {
                return Err(self.refusal("the result needs about", estimate));
            }
            capacity = bound.min((estimate + estimate / 4).clamp(room / 2, room + room / 16));
        }
        let while_counting = if matches!(self.shape, Shape::Counts) {
            12
        } else {
            8
        };
        Ok((capacity, self.available - capacity * while_counting))
    }

    /// More text seldom shrinks a result, so a prefix that is clearly too large settles the matter.
    pub fn check_prefix(&self, sample: impl FnOnce(RowSet) -> Result<usize>) -> Result<()> {
        let room = self.shape.room(self.stream.memory_limit);
        if self.bound() <= room {
            return Ok(());
        }
        match self.estimate(sample)? {
            estimate if estimate > room => {
                let tokens = self.stream.n_tokens;
                Err(self.refusal(
                    &format!("after only {tokens} tokens the result needs"),
                    estimate,
                ))
            }
            _ => Ok(()),
        }
    }

    fn bound(&self) -> usize {
        let k = self.shape.top_k().unwrap_or(usize::MAX);
        (0..self.stream.n_words())
            .map(|row| self.most_entries(row).min(k))
            .sum()
    }

    fn estimate(&self, sample: impl FnOnce(RowSet) -> Result<usize>) -> Result<usize> {
        let rows = RowSet::sample(self.stream.n_words());
        Ok((sample(rows)? << rows.shift).min(self.bound()))
    }

    /// The suggestions fit even in the worst case, and when more ids are held than now.
    fn refusal(&self, lead: &str, entries: usize) -> Error {
        let limit = self.stream.memory_limit;
        let spare = self
            .available
            .saturating_sub((limit / 4).saturating_sub(self.stream.store().resident_bytes()));
        let room = self.shape.room(spare);
        let max_vocab = room
            .isqrt()
            .max(room / self.shape.top_k().unwrap_or(usize::MAX));
        let top_k = (spare as f64 * RESULT_SHARE) as usize
            / (BYTES_PER_TOP_EDGE + 8)
            / self.stream.n_words();
        let either = match self.shape {
            Shape::Weights(_) if top_k > 0 => format!("top_k={} or ", 1usize << top_k.ilog2()),
            _ => String::new(),
        };
        Error::Invalid(format!(
            "{lead} {}, too much for memory_limit ({}) beside the work of counting; \
             pass {either}max_vocab={}, or raise memory_limit",
            describe(entries * self.shape.entry_bytes(entries)),
            describe(limit),
            max_vocab.max(1)
        ))
    }
}
