//! Scores of features that are named by keys: character n-grams, and pairs of words.

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;

use super::inverse_length;
use super::perfect::Perfect;
use super::rows::{Rows, Term};
use crate::memory::{Scratch, prefetch_item};
use crate::text::tfidf::frequency;
use crate::{Result, ensure};

/// The features of one source, as a model holds them.
pub struct Features<'a> {
    pub keys: &'a [u64],
    pub idf: &'a [f64],
    /// The places of those that have scores, and a row of scores for each.
    pub scored: &'a [usize],
    pub scores: &'a [f32],
}

/// A free slot has zeros.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: u64,
    /// It is 0 if the feature has no scores.
    row: u32,
    idf: f32,
}

pub struct Keyed {
    perfect: Perfect,
    slots: Scratch,
    pub rows: Rows,
}

/// Some bags of keys, such as the n-grams of each of some words. They are all listed before any is
/// weighed, so that their cache misses overlap.
#[derive(Default)]
pub struct Bags {
    pub keys: Vec<u64>,
    /// Where each bag ends, and the length that its tf-idf is to have.
    ends: Vec<(usize, f32)>,
    hashes: Vec<u64>,
    slots: Vec<u32>,
    /// Each key's term frequency in its bag, or 0 for a later copy.
    frequencies: Vec<f32>,
}

impl Bags {
    pub fn clear(&mut self) {
        self.keys.clear();
        self.ends.clear();
        self.frequencies.clear();
    }

    /// Ends a bag, which has the `keys` that were pushed since the last.
    #[inline(always)]
    pub fn close(&mut self, length: f32) {
        let start = self.ends.last().map_or(0, |end| end.0);
        let keys = &mut self.keys[start..];
        if may_repeat(keys.iter().copied()) {
            keys.sort_unstable();
            self.frequencies.resize(start, 1.0);
            for copies in keys.chunk_by(|a, b| a == b) {
                self.frequencies
                    .push(frequency(copies.len() as f64, true) as f32);
                self.frequencies.extend(copies[1..].iter().map(|_| 0.0));
            }
        }
        self.ends.push((self.keys.len(), length));
    }
}

/// Whether two of a few keys may be equal. They seldom are, so this spares most of the sorting.
#[inline(always)]
pub fn may_repeat(keys: impl Iterator<Item = u64>) -> bool {
    let (mut seen, mut again) = ([0u64; 32], 0);
    for slot in keys.map(|key| key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 53) {
        let (bits, bit) = (&mut seen[slot as usize / 64], 1 << (slot % 64));
        again |= *bits & bit;
        *bits |= bit;
    }
    again != 0
}

impl Keyed {
    pub fn new(features: &Features<'_>, width: usize) -> Result<Self> {
        let Features {
            keys,
            idf,
            scored,
            scores,
        } = *features;
        let fits = keys.len() == idf.len() && scored.len() * width == scores.len();
        ensure!(
            fits && scored.iter().all(|&place| place < keys.len()),
            "the scores do not match their features"
        );
        let mut rows = Rows::zeros(1 + scored.len(), width)?;
        for (row, scores) in rows.iter_mut().skip(1).zip(scores.chunks(width)) {
            row[..width].copy_from_slice(scores);
        }
        let mut entries: Vec<_> = (keys.iter().zip(idf))
            .map(|(&key, &idf)| (key, (0, idf as f32)))
            .collect();
        (scored.iter().zip(1..)).for_each(|(&place, row)| entries[place].1.0 = row);
        // A perfect hash needs distinct keys, and a damaged file may repeat one.
        if !keys.is_sorted_by(|a, b| a < b) {
            entries = HashMap::from_iter(entries).into_iter().collect();
        }
        let hash = |perfect: &Perfect, at: usize| perfect.hash(entries[at].0, 0);
        let (perfect, _, places) = Perfect::new(entries.len(), hash);
        let mut slots = Scratch::new(perfect.n_slots * size_of::<Slot>())?;
        for (place, (key, (row, idf))) in places.into_iter().zip(entries) {
            slots.slice(perfect.n_slots)[place as usize] = Slot { key, row, idf };
        }
        Ok(Self {
            perfect,
            slots,
            rows,
        })
    }

    #[inline(always)]
    fn slots(&self) -> &[Slot] {
        self.slots.view(self.perfect.n_slots)
    }

    /// Finds the slot of each key of the closed `bags`, and prefetches it.
    #[inline(always)]
    pub fn locate(&self, bags: &mut Bags) {
        bags.frequencies.resize(bags.keys.len(), 1.0);
        bags.slots.resize(bags.keys.len(), 0);
        bags.hashes.resize(bags.keys.len(), 0);
        for (hash, &key) in bags.hashes.iter_mut().zip(&bags.keys) {
            *hash = self.perfect.hash(key, 0);
        }
        self.perfect.slots(&bags.hashes, &mut bags.slots);
        (bags.slots.iter()).for_each(|&slot| prefetch_item(self.slots(), slot as usize));
    }

    /// Lists in `terms` the sublinear tf-idf of each of the located `bags`, at its length.
    pub fn weigh(&self, bags: &Bags, terms: &mut Vec<Term>) {
        terms.resize(bags.keys.len(), (0, 0.0));
        let (slots, mut start, mut len) = (self.slots(), 0, 0);
        for &(end, length) in &bags.ends {
            let (first, mut squares) = (len, 0.0);
            let keys = bags.keys[start..end].iter().zip(&bags.slots[start..end]);
            for ((&key, &slot), frequency) in keys.zip(&bags.frequencies[start..end]) {
                let Slot {
                    key: held,
                    row,
                    idf,
                } = slots[slot as usize];
                let value = frequency * idf * f32::from(held == key);
                squares += value * value;
                terms[len] = (row, value);
                len += usize::from((held == key) & (row != 0));
            }
            let factor = length * inverse_length(squares);
            for (row, value) in &mut terms[first..len] {
                self.rows.prefetch(*row as usize);
                *value *= factor;
            }
            start = end;
        }
        terms.truncate(len);
    }
}
