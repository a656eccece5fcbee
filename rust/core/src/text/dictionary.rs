//! One thread's numbering and counts of the words that it has met. This is the tokeniser's hot loop.
//!
//! Records lie in order of arrival, so those of common words share cache lines, and the hash table
//! holds only their places.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;

use super::scan::{BATCH, Key, MAX_INLINE, NO_KEY, PADDING, Scanner, key_at, word_at};
use super::tally::{Entry, Frequency};
use super::{MAX_TOKEN_BYTES, Words, token_too_long};
use crate::Result;
use crate::memory::{prefetch_item, zeroed};
use crate::simd::{Arch, vectorized};

/// The id that ends a document.
pub const DOCUMENT_END: u32 = u32::MAX;
/// A record, beside its copy while the dictionary grows or beside its entry in a tally.
const PEAK_BYTES_PER_WORD: usize = 72;

/// The key of a long word is its place in `long_words`, under this.
const LONG: Key = 0xfe << 120;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    key: Key,
    count: u32,
    documents: u32,
    last_document: u32,
    unused: u32,
}

impl Record {
    #[inline(always)]
    fn count(&mut self, document: u32) {
        self.count += 1;
        self.documents += u32::from(self.last_document != document);
        self.last_document = document;
    }
}

/// A word's place is its id plus one. Place 0 has a record that matches no word.
#[derive(Default)]
pub struct Dictionary {
    records: Vec<Record>,
    /// Twice as long as `records`. A slot has a place in its low bits and part of the word's hash in
    /// the rest, or is 0.
    slots: Vec<u32>,
    long_words: Words,
    long_places: Vec<u32>,
    hasher: RandomState,
    len: usize,
    n_documents: u32,
}

/// A token on its way through a batch.
#[derive(Clone, Copy, Default)]
struct Probe {
    key: Key,
    hash: u64,
    place: usize,
}

impl Dictionary {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The most bytes held, until it is a tally, once `more` new words have arrived.
    pub fn bytes_after(&self, more: usize) -> usize {
        (self.len + more) * PEAK_BYTES_PER_WORD + 2 * self.long_words.heap_bytes()
    }

    /// Appends to `ids` the tokens of normalised text, which is followed by [`PADDING`] gaps.
    pub fn add_normalized(&mut self, padded: &[u8], ids: &mut Vec<u32>, arch: Arch) -> Result<()> {
        vectorized(
            arch,
            #[inline(always)]
            || {
                let (mut starts, mut probes) = ([0; BATCH + 16], [Probe::default(); BATCH]);
                let mut scanner = Scanner::default();
                for (batch, text) in padded[..padded.len() - PADDING].chunks(BATCH).enumerate() {
                    let starts = scanner.starts::<true>(text, &mut starts);
                    let probes = &mut probes[..starts.len()];
                    self.add_batch(&padded[batch * BATCH..], starts, probes)?;
                    ids.extend_from_slice(starts);
                }
                Ok(())
            },
        )
    }

    /// Replaces each token's start by its id. Each loop prefetches for the next, so that the cache
    /// misses of a whole batch overlap.
    #[inline(always)]
    fn add_batch(&mut self, padded: &[u8], tokens: &mut [u32], probes: &mut [Probe]) -> Result<()> {
        self.make_room(tokens.len())?;
        let last = self.slots.len() - 1;
        for (probe, &start) in probes.iter_mut().zip(&*tokens) {
            probe.key = key_at(padded, start as usize);
            probe.hash = self.hasher.hash_one(probe.key);
            prefetch_item(&self.slots, probe.hash as usize & last);
        }
        for probe in probes.iter_mut() {
            probe.place = self.probe(probe.hash, |_| true).1;
            prefetch_item(&self.records, probe.place);
        }
        for (probe, token) in probes.iter().zip(tokens) {
            let record = &mut self.records[probe.place];
            *token = if record.key == probe.key {
                record.count(self.n_documents + 1);
                probe.place as u32 - 1
            } else {
                self.add_missed(probe, &padded[*token as usize..])?
            };
        }
        Ok(())
    }

    /// Counts the token at the start of `text`: a new word, a long one, or an end marker.
    #[inline(never)]
    fn add_missed(&mut self, probe: &Probe, text: &[u8]) -> Result<u32> {
        if probe.key != NO_KEY {
            return Ok(self.add_inline(probe.key, probe.hash));
        }
        match word_at(text, 0) {
            [] => Ok(self.end_document()),
            word => self.add_long(word),
        }
    }

    /// Counts one ready-made token and returns its id.
    pub fn add(&mut self, word: &[u8]) -> Result<u32> {
        self.make_room(1)?;
        if word.len() > MAX_INLINE {
            return self.add_long(word);
        }
        let mut bytes = [0; 16];
        bytes[..word.len()].copy_from_slice(word);
        bytes[15] = word.len() as u8 + 1;
        let key = Key::from_le_bytes(bytes);
        Ok(self.add_inline(key, self.hasher.hash_one(key)))
    }

    pub fn end_document(&mut self) -> u32 {
        self.n_documents += 1;
        DOCUMENT_END
    }

    /// Frees the table, and leaves the words to be visited in order of id, any number of times.
    pub fn into_entries(mut self) -> impl Fn(&mut dyn FnMut(Entry<'_>)) {
        self.slots = Vec::new();
        move |visit| {
            for (record, id) in self.records.iter().skip(1).take(self.len).zip(0..) {
                let bytes = record.key.to_le_bytes();
                let word = match record.key.checked_sub(LONG) {
                    Some(index) => self.long_words.get(index as usize),
                    None => &bytes[..usize::from(bytes[15]) - 1],
                };
                let frequency = Frequency {
                    count: record.count.into(),
                    documents: record.documents.into(),
                };
                visit(Entry {
                    word,
                    id,
                    frequency,
                });
            }
        }
    }

    /// The first slot that is free, or that has this hash and a place which passes `accept`. Also
    /// its place, which is 0 for a free one.
    #[inline(always)]
    fn probe(&self, hash: u64, accept: impl Fn(usize) -> bool) -> (usize, usize) {
        let (last, tag) = (self.slots.len() - 1, self.tag(hash));
        let mut index = hash as usize & last;
        loop {
            let slot = self.slots[index];
            let place = (slot ^ tag) as usize;
            if slot == 0 {
                return (index, 0);
            } else if place <= last && accept(place) {
                return (index, place);
            }
            index = (index + 1) & last;
        }
    }

    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        (hash >> 32) as u32 & !((self.slots.len() - 1) as u32)
    }

    #[inline(always)]
    fn add_inline(&mut self, key: Key, hash: u64) -> u32 {
        let (index, mut place) = self.probe(hash, |place| self.records[place].key == key);
        if place == 0 {
            place = self.new_record(key);
            self.slots[index] = self.tag(hash) | place as u32;
        }
        self.records[place].count(self.n_documents + 1);
        place as u32 - 1
    }

    fn add_long(&mut self, word: &[u8]) -> Result<u32> {
        if word.len() > MAX_TOKEN_BYTES {
            return Err(token_too_long());
        }
        let index = self.long_words.insert(word);
        if index == self.long_places.len() {
            let place = self.new_record(LONG + index as Key);
            self.long_places.push(place as u32);
        }
        let place = self.long_places[index];
        self.records[place as usize].count(self.n_documents + 1);
        Ok(place - 1)
    }

    fn new_record(&mut self, key: Key) -> usize {
        self.len += 1;
        self.records[self.len].key = key;
        self.len
    }

    #[inline(always)]
    fn make_room(&mut self, more: usize) -> Result<()> {
        if self.len + more >= self.records.len() {
            self.grow((self.len + more + 1).next_power_of_two())?;
        }
        Ok(())
    }

    /// Early words, which are the common ones, get their home slots, so their probes are predictable.
    #[cold]
    fn grow(&mut self, capacity: usize) -> Result<()> {
        // Neither is resident until it is written.
        let (slots, mut records) = (zeroed(2 * capacity)?, zeroed(capacity)?);
        self.slots = slots;
        let used = self.records.len().min(self.len + 1);
        records[..used].copy_from_slice(&self.records[..used]);
        self.records = records;
        for place in 1..used {
            if let Some(ahead) = self.records.get(place + 16) {
                let home = self.hasher.hash_one(ahead.key) as usize & (2 * capacity - 1);
                prefetch_item(&self.slots, home);
            }
            let hash = self.hasher.hash_one(self.records[place].key);
            let index = self.probe(hash, |_| false).0;
            self.slots[index] = self.tag(hash) | place as u32;
        }
        Ok(())
    }
}
