//! Word counts as bytes, for a spill file or another machine, and their merging.
//!
//! A tally is a run of entries: id (u32), length (u32), count (u64), documents (u64) and the word,
//! little-endian. Tallies are split by a hash of the word, so that parts merge independently.

use std::ops::AddAssign;

use super::Words;
use crate::Result;

pub const HEADER_BYTES: usize = 24;
pub const BUCKET_BITS: u32 = u8::BITS;
pub const BUCKETS: usize = 1 << BUCKET_BITS;

#[derive(Clone, Copy, Default)]
pub struct Frequency {
    pub count: u64,
    pub documents: u64,
}

impl AddAssign for Frequency {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.documents += other.documents;
    }
}

pub struct Entry<'a> {
    pub word: &'a [u8],
    pub id: u32,
    pub frequency: Frequency,
}

/// FNV-1a with its high half folded in. Unlike the tables' hash, it is the same on every machine.
pub(super) fn stable_hash(word: &[u8]) -> u64 {
    let step = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let hash = word.iter().fold(0xcbf2_9ce4_8422_2325, step);
    hash ^ hash >> 32
}

impl Entry<'_> {
    pub fn bucket(&self) -> usize {
        stable_hash(self.word) as usize % BUCKETS
    }

    pub fn size(&self) -> usize {
        HEADER_BYTES + self.word.len()
    }

    /// Fills the first [`Self::size`] bytes of `out`.
    pub fn write(&self, out: &mut [u8]) {
        out[..4].copy_from_slice(&self.id.to_le_bytes());
        out[4..8].copy_from_slice(&(self.word.len() as u32).to_le_bytes());
        out[8..16].copy_from_slice(&self.frequency.count.to_le_bytes());
        out[16..24].copy_from_slice(&self.frequency.documents.to_le_bytes());
        out[HEADER_BYTES..self.size()].copy_from_slice(self.word);
    }

    pub fn append_to(&self, tally: &mut Vec<u8>) {
        let start = tally.len();
        tally.resize(start + self.size(), 0);
        self.write(&mut tally[start..]);
    }
}

pub fn entries(mut tally: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    std::iter::from_fn(move || {
        let (id, rest) = tally.split_first_chunk()?;
        let (len, rest) = rest.split_first_chunk()?;
        let (count, rest) = rest.split_first_chunk()?;
        let (documents, rest) = rest.split_first_chunk()?;
        let (word, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        tally = rest;
        let frequency = Frequency {
            count: u64::from_le_bytes(*count),
            documents: u64::from_le_bytes(*documents),
        };
        Some(Entry {
            word,
            id: u32::from_le_bytes(*id),
            frequency,
        })
    })
}

/// Hands each of several tallies in turn to a visitor. It may be called more than once.
pub type Source<'a> = &'a dyn Fn(&mut dyn FnMut(&[u8])) -> Result<()>;

/// Sums the tallies of `source` and visits each distinct word once. If the words outgrow `budget`
/// bytes, they are halved by another bit of the hash and the source is read again for each half.
pub fn merge(
    source: Source<'_>,
    budget: usize,
    visit: &mut dyn FnMut(Entry<'_>) -> Result<()>,
) -> Result<()> {
    let mut parts = vec![(0, 0u64)];
    while let Some((bits, wanted)) = parts.pop() {
        let (mut words, mut sums) = (Words::default(), Vec::<Frequency>::new());
        let mut fits = true;
        let in_part = |word: &[u8]| {
            bits == 0 || stable_hash(word) >> BUCKET_BITS & ((1 << bits) - 1) == wanted
        };
        source(&mut |tally| {
            for entry in entries(tally).filter(|entry| in_part(entry.word)) {
                let held = words.heap_bytes() + sums.capacity() * size_of::<Frequency>();
                fits = held <= budget || words.len() <= 64 || bits == 32;
                if !fits {
                    return;
                }
                let index = words.insert(entry.word);
                sums.resize(words.len(), Frequency::default());
                sums[index] += entry.frequency;
            }
        })?;
        if fits {
            let mut merged = words.iter().zip(sums);
            merged.try_for_each(|(word, frequency)| {
                visit(Entry {
                    word,
                    id: 0,
                    frequency,
                })
            })?;
        } else {
            parts.extend([(bits + 1, wanted), (bits + 1, wanted | 1 << bits)]);
        }
    }
    Ok(())
}
