//! A fixed vocabulary, laid out so that most tokens cost one cache line and no branch.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;

use crate::Result;
use crate::memory::{Scratch, prefetch_item};
use crate::text::Words;
use crate::text::keys::hash;
use crate::text::scan::{BATCH, Key, NO_KEY, PADDING, Scanner, Starts, key_at, key_of, word_at};
use crate::text::tokens::Token;

/// A free slot has the key 0.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: Key,
    hash: u64,
    column: u64,
}

/// Open addressing. Common words come first in a vocabulary, so they get their home slots.
pub struct Lexicon {
    slots: Scratch,
    n_slots: usize,
    hasher: RandomState,
    /// For the words that are too long to have a key.
    words: Words,
}

/// One text's tokens. Those of unknown words have the column after the last.
#[derive(Default)]
pub struct Document {
    /// The normalised text, with its padding.
    pub text: Vec<u8>,
    pub tokens: Vec<Token>,
    pub hashes: Vec<u64>,
    pub starts: Vec<usize>,
}

impl Document {
    #[inline(always)]
    pub fn word(&self, at: usize) -> &[u8] {
        word_at(&self.text, self.starts[at])
    }
}

/// Room for one batch of tokens on their way through [`Lexicon::find_all`].
pub struct Batch {
    starts: Starts,
    keys: [Key; BATCH / 2],
    homes: [u32; BATCH / 2],
    missed: [u32; BATCH / 2],
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            starts: [0; _],
            keys: [0; _],
            homes: [0; _],
            missed: [0; _],
        }
    }
}

impl Lexicon {
    pub fn new(words: &Words) -> Result<Self> {
        let (n_slots, hasher) = (
            (3 * words.len()).next_power_of_two(),
            RandomState::default(),
        );
        let mut memory = Scratch::new(n_slots * size_of::<Slot>())?;
        let slots: &mut [Slot] = memory.slice(n_slots);
        for (word, column) in words.iter().zip(0..) {
            let Some(key) = key_of(word) else { continue };
            let free = probe(slots, hasher.hash_one(key) as usize, key);
            let hash = hash(word);
            slots[free] = Slot { key, hash, column };
        }
        Ok(Self {
            slots: memory,
            n_slots,
            hasher,
            words: words.clone(),
        })
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Fills in the tokens of `document`, whose text is ready. Each loop prefetches for the next,
    /// or lists the few tokens that need it.
    #[inline(always)]
    pub fn find_all(&self, document: &mut Document, batch: &mut Batch) {
        let Document {
            text,
            tokens,
            hashes,
            starts,
        } = document;
        // Whole groups of 64 bytes are scanned many times faster than a part of one.
        let len = text.len().next_multiple_of(64);
        text.resize(len + PADDING, 0);
        tokens.clear();
        hashes.clear();
        starts.clear();
        let slots: &[Slot] = self.slots.view(self.n_slots);
        let mut scanner = Scanner::default();
        for offset in (0..len).step_by(BATCH) {
            let (padded, done) = (&text[offset..], tokens.len());
            let found =
                &*scanner.starts::<false>(&padded[..BATCH.min(len - offset)], &mut batch.starts);
            starts.extend(found.iter().map(|&start| offset + start as usize));
            let (keys, homes) = (
                &mut batch.keys[..found.len()],
                &mut batch.homes[..found.len()],
            );
            for ((key, home), &start) in keys.iter_mut().zip(&mut *homes).zip(found) {
                *key = key_at(padded, start as usize);
                *home = (self.hasher.hash_one(*key) as usize & (slots.len() - 1)) as u32;
                prefetch_item(slots, *home as usize);
            }
            tokens.resize(done + found.len(), Token::new(0));
            hashes.resize(done + found.len(), 0);
            let (tokens, hashes) = (&mut tokens[done..], &mut hashes[done..]);
            let mut n_missed = 0;
            for at in 0..found.len() {
                let slot = &slots[homes[at] as usize];
                (tokens[at], hashes[at]) = (Token::new(slot.column as u32), slot.hash);
                batch.missed[n_missed % (BATCH / 2)] = at as u32;
                n_missed += usize::from(slot.key != keys[at]);
            }
            for at in batch.missed[..n_missed].iter().map(|&at| at as usize) {
                let word = word_at(padded, found[at] as usize);
                let column = match keys[at] {
                    NO_KEY => self.words.find(word),
                    key => {
                        let slot = &slots[probe(slots, homes[at] as usize, key)];
                        (slot.key == key).then_some(slot.column as usize)
                    }
                };
                tokens[at] = Token::new(column.unwrap_or(self.len()) as u32);
                hashes[at] = hash(word);
            }
        }
    }
}

/// The first slot from `home` on that has `key`, or is free.
#[inline(always)]
fn probe(slots: &[Slot], mut home: usize, key: Key) -> usize {
    loop {
        home &= slots.len() - 1;
        if slots[home].key == key || slots[home].key == 0 {
            return home;
        }
        home += 1;
    }
}
