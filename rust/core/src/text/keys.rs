//! Features named by 64-bit keys: character n-grams, word pairs and the shingles of passages.
//!
//! Saved models hold these keys, so the hashes must never change.

use foldhash::{HashMap, HashMapExt};

/// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
fn mix(mut x: u64) -> u64 {
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

pub(super) fn hash(bytes: &[u8]) -> u64 {
    mix(super::tally::stable_hash(bytes))
}

/// Extends the hash of a sequence by the hash of its next item.
pub(super) fn combine(sequence: u64, item: u64) -> u64 {
    (sequence.rotate_left(23) ^ item).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Distinct keys in rising order, each with a count.
pub struct Counted {
    pub keys: Vec<u64>,
    pub counts: Vec<u32>,
}

/// Counts the documents that each key is in.
#[derive(Default)]
pub(super) struct Census(HashMap<u64, (u32, usize)>);

impl Census {
    /// A document's keys must come together. It stands for `weight` documents.
    pub fn add(&mut self, key: u64, document: usize, weight: u32) {
        let (count, last) = self.0.entry(key).or_insert((0, usize::MAX));
        if *last != document {
            (*count, *last) = (count.saturating_add(weight), document);
        }
    }

    /// The `most` commonest of the keys that are in at least `least` documents.
    pub fn commonest(self, least: u32, most: usize) -> Counted {
        let entries = self.0.into_iter().map(|(key, (count, _))| (key, count));
        let mut kept: Vec<_> = entries.filter(|&(_, count)| count >= least).collect();
        if kept.len() > most {
            kept.select_nth_unstable_by_key(most, |&(key, count)| (!count, key));
            kept.truncate(most);
        }
        kept.sort_unstable();
        let (keys, counts) = kept.into_iter().unzip();
        Counted { keys, counts }
    }
}

/// The place of each key in a list.
pub(super) struct Places(HashMap<u64, u32>);

impl Places {
    pub fn new(keys: &[u64]) -> Self {
        let mut places = HashMap::with_capacity(keys.len());
        places.extend(keys.iter().copied().zip(0..));
        Self(places)
    }

    #[inline]
    pub fn find(&self, key: u64) -> Option<usize> {
        self.0.get(&key).map(|&place| place as usize)
    }
}
