//! One thread's numbering and counts of the words that it has met. This is the tokeniser's hot loop.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;

use super::normalize::END;
use super::tally::{Entry, Frequency};
use super::{MAX_TOKEN_BYTES, Words, token_too_long};
use crate::Result;
use crate::bits::{Ones, mask};
use crate::memory::{prefetch_item, zeroed};
use crate::simd::Arch;

/// The id that ends a document.
pub const DOCUMENT_END: u32 = u32::MAX;
/// Bytes that [`Dictionary::add_normalized`] may read past the end of its text.
pub const PADDING: usize = 16;
const MAX_INLINE: usize = 15;
const BATCH: usize = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    id: u32,
    count: u32,
    documents: u32,
    last_document: u32,
}

/// A word of up to 15 bytes is its own key, with its length plus one in the top byte. So a look-up
/// is one cache line and one comparison, with no pointer to follow. A key of zero is a free slot.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: u128,
    record: Record,
}

pub struct Dictionary {
    slots: Vec<Slot>,
    long_words: Words,
    long_records: Vec<Record>,
    hasher: RandomState,
    len: u32,
    document: u32,
}

impl Record {
    #[inline(always)]
    fn count(&mut self, document: u32) -> u32 {
        self.count += 1;
        self.documents += u32::from(self.last_document != document);
        self.last_document = document;
        self.id
    }
}

impl Default for Dictionary {
    fn default() -> Self {
        Self {
            slots: vec![Slot::zeroed(); 4 * BATCH],
            long_words: Words::default(),
            long_records: Vec::new(),
            hasher: RandomState::default(),
            len: 0,
            document: 1,
        }
    }
}

impl Dictionary {
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    /// The bytes held once `more` new words have arrived.
    pub fn bytes_after(&self, more: usize) -> usize {
        let slots = self
            .slots
            .len()
            .max((2 * (self.len() + more)).next_power_of_two());
        slots * size_of::<Slot>()
            + self.long_words.heap_bytes()
            + self.long_records.capacity() * size_of::<Record>()
    }

    /// Appends to `ids` the tokens of normalised text, which is followed by [`PADDING`] gaps.
    pub fn add_normalized(&mut self, padded: &[u8], ids: &mut Vec<u32>, arch: Arch) -> Result<()> {
        arch.dispatch(
            #[inline(always)]
            || {
                let mut starts = [0; BATCH];
                let (mut held, mut inside) = (0, 0);
                for (group, chunk) in padded[..padded.len() - PADDING].chunks(64).enumerate() {
                    let word = mask(chunk, |byte| byte > END);
                    let begins = word & !(word << 1 | inside) | mask(chunk, |byte| byte == END);
                    inside = word >> 63;
                    for bit in Ones(begins) {
                        starts[held] = group * 64 + bit;
                        held += 1;
                    }
                    if held > BATCH - 64 {
                        self.add_batch(padded, &starts[..held], ids)?;
                        held = 0;
                    }
                }
                self.add_batch(padded, &starts[..held], ids)
            },
        )
    }

    /// Hashes and prefetches a whole batch before probing, so that its cache misses overlap.
    #[inline(always)]
    fn add_batch(&mut self, padded: &[u8], starts: &[usize], ids: &mut Vec<u32>) -> Result<()> {
        const EACH_BYTE: u128 = u128::MAX / 255;
        self.make_room()?;
        let mut probes = [(0, 0); BATCH];
        for (probe, &start) in probes.iter_mut().zip(starts) {
            let sixteen = u128::from_le(bytemuck::pod_read_unaligned(&padded[start..][..16]));
            // The lowest bit set here is the top bit of the first GAP or END.
            let stops = sixteen.wrapping_sub(2 * EACH_BYTE) & !sixteen & (0x80 * EACH_BYTE);
            let len = stops.trailing_zeros() / 8;
            let key = sixteen & ((stops ^ stops.wrapping_sub(1)) >> 8) | u128::from(len + 1) << 120;
            *probe = (key, self.home(key));
            prefetch_item(&self.slots, probe.1);
        }
        for (&(key, home), &start) in probes.iter().zip(starts) {
            ids.push(match (key >> 120) as usize - 1 {
                1..=MAX_INLINE => self.add_inline(key, home),
                0 => self.end_document(),
                _ => {
                    let word = padded[start..].split(|&byte| byte <= END).next();
                    self.add_long(word.unwrap_or_default())?
                }
            });
        }
        Ok(())
    }

    /// Counts one ready-made token and returns its id.
    pub fn add(&mut self, word: &[u8]) -> Result<u32> {
        if word.len() > MAX_INLINE {
            return self.add_long(word);
        }
        self.make_room()?;
        let mut bytes = [0; 16];
        bytes[..word.len()].copy_from_slice(word);
        bytes[15] = word.len() as u8 + 1;
        let key = u128::from_le_bytes(bytes);
        Ok(self.add_inline(key, self.home(key)))
    }

    pub fn end_document(&mut self) -> u32 {
        self.document += 1;
        DOCUMENT_END
    }

    pub fn for_each(&self, mut visit: impl FnMut(Entry<'_>)) {
        let mut entry = |word: &[u8], record: &Record| {
            let frequency = Frequency {
                count: record.count.into(),
                documents: record.documents.into(),
            };
            visit(Entry {
                word,
                id: record.id,
                frequency,
            });
        };
        for slot in self.slots.iter().filter(|slot| slot.key != 0) {
            let bytes = slot.key.to_le_bytes();
            entry(&bytes[..usize::from(bytes[15]) - 1], &slot.record);
        }
        for (word, record) in self.long_words.iter().zip(&self.long_records) {
            entry(word, record);
        }
    }

    #[inline(always)]
    fn home(&self, key: u128) -> usize {
        self.hasher.hash_one(key) as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    fn add_inline(&mut self, key: u128, home: usize) -> u32 {
        let mut index = home;
        while self.slots[index].key != key {
            if self.slots[index].key == 0 {
                self.slots[index] = Slot {
                    key,
                    record: self.new_record(),
                };
                break;
            }
            index = (index + 1) & (self.slots.len() - 1);
        }
        self.slots[index].record.count(self.document)
    }

    #[cold]
    fn add_long(&mut self, word: &[u8]) -> Result<u32> {
        if word.len() > MAX_TOKEN_BYTES {
            return Err(token_too_long());
        }
        let index = self.long_words.insert(word);
        if index == self.long_records.len() {
            let record = self.new_record();
            self.long_records.push(record);
        }
        Ok(self.long_records[index].count(self.document))
    }

    fn new_record(&mut self) -> Record {
        self.len += 1;
        Record {
            id: self.len - 1,
            ..Record::zeroed()
        }
    }

    /// Keeps the table at most half full through the next batch.
    #[inline(always)]
    fn make_room(&mut self) -> Result<()> {
        if 2 * (self.len() - self.long_records.len() + BATCH) > self.slots.len() {
            self.grow()?;
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        let grown = zeroed(2 * self.slots.len())?;
        let old = std::mem::replace(&mut self.slots, grown);
        // Common words go first and get their home slots, which keeps the probe predictable.
        for common in [true, false] {
            for slot in old
                .iter()
                .filter(|s| s.key != 0 && (s.record.count >= 8) == common)
            {
                let mut index = self.home(slot.key);
                while self.slots[index].key != 0 {
                    index = (index + 1) & (self.slots.len() - 1);
                }
                self.slots[index] = *slot;
            }
        }
        Ok(())
    }
}
