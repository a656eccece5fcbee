//! A fixed vocabulary in 20 bytes a word, so that it stays in cache beside the rows.
//!
//! A word is known by a hash of 64 bits. Among 20,000 words, the chance that a given unknown one
//! passes for one of them is 2⁻⁴⁹.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::perfect::Perfect;
use crate::Result;
use crate::bits::for_each_match;
use crate::memory::Scratch;
use crate::text::Words;
use crate::text::keys::hash;
use crate::text::normalize::END;
use crate::text::scan::{BATCH, MAX_INLINE, PADDING, Scanner, Starts, word_at};
use crate::text::tokens::Token;

/// The most tokens that start in a batch.
const MAX_TOKENS: usize = BATCH / 2;

/// A word's hash with its column in the lowest bits, and the hash by which a saved model knows it.
type Slot = [u64; 2];

pub struct Lexicon {
    perfect: Perfect,
    slots: Scratch,
    column_mask: u64,
    /// The column after the last, which every unknown word has.
    pub unknown: usize,
}

/// One text's tokens.
#[derive(Default)]
pub struct Document {
    /// The normalised text, with its padding.
    pub text: Vec<u8>,
    pub tokens: Vec<Token>,
    /// Each token's hash, as a saved model knows it.
    pub hashes: Vec<u64>,
    /// Where each token starts in the text.
    starts: Vec<usize>,
    /// The places of the tokens of unknown words.
    pub unknown: Vec<usize>,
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
    /// The first eight bytes at each start, and the next eight.
    lows: [u64; MAX_TOKENS],
    highs: [u64; MAX_TOKENS],
    hashes: [u64; MAX_TOKENS],
    /// Each token's slot, and then its column.
    places: [u32; MAX_TOKENS],
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            starts: [0; _],
            lows: [0; _],
            highs: [0; _],
            hashes: [0; _],
            places: [0; _],
        }
    }
}

#[inline(always)]
fn halves(bytes: &[u8; 16]) -> [u64; 2] {
    bytemuck::cast::<_, [[u8; 8]; 2]>(*bytes).map(u64::from_le_bytes)
}

/// The hash of the token that two `halves` start with. For a long one, it is that of no word.
#[inline(always)]
fn hash_short(perfect: &Perfect, [low, high]: [u64; 2]) -> u64 {
    const ONES: u64 = u64::MAX / 255;
    let before_gap = |bytes: u64| {
        let tops = bytes & !(ONES * END as u64);
        let gaps = tops.wrapping_sub(ONES) & !tops & (ONES << 7);
        ((gaps & gaps.wrapping_neg()) >> 7).wrapping_sub(1)
    };
    let kept = before_gap(low);
    let rest = if kept == u64::MAX {
        before_gap(high)
    } else {
        0
    };
    perfect.hash(low & kept, high & rest)
}

fn hash_long(perfect: &Perfect, word: &[u8]) -> u64 {
    FixedState::with_seed(perfect.seed()).hash_one(word)
}

impl Lexicon {
    pub fn new(words: &Words) -> Result<Self> {
        let (perfect, hashes, places) = Perfect::new(words.len(), |perfect, column| {
            let (word, mut bytes) = (words.get(column), [0; 16]);
            // A word from a list of tokens may have a gap in it. No text gives such a token.
            if word.len() > MAX_INLINE || word.iter().any(|&byte| byte <= END) {
                return hash_long(perfect, word);
            }
            bytes[..word.len()].copy_from_slice(word);
            hash_short(perfect, halves(&bytes))
        });
        let column_mask = (words.len() as u64 + 1).next_power_of_two() - 1;
        let mut memory = Scratch::new(perfect.n_slots * size_of::<Slot>())?;
        let slots: &mut [Slot] = memory.slice(perfect.n_slots);
        slots.fill([words.len() as u64, 0]);
        for (column, (quick, place)) in hashes.into_iter().zip(places).enumerate() {
            slots[place as usize] = [
                quick & !column_mask | column as u64,
                hash(words.get(column)),
            ];
        }
        Ok(Self {
            perfect,
            slots: memory,
            column_mask,
            unknown: words.len(),
        })
    }

    /// Fills in the rest of `document`, whose text is ready.
    ///
    /// The work is cut into short loops with no branch, whose cache misses overlap.
    #[inline(always)]
    pub fn find_all(&self, document: &mut Document, batch: &mut Batch) {
        let Document {
            text,
            tokens,
            hashes,
            starts,
            unknown,
        } = document;
        // Whole groups of 64 bytes are scanned many times faster than a part of one.
        let len = text.len().next_multiple_of(64);
        text.resize(len + PADDING, 0);
        tokens.clear();
        hashes.clear();
        starts.clear();
        unknown.clear();
        let mut scanner = Scanner::default();
        for offset in (0..len).step_by(BATCH) {
            let (padded, done) = (&text[offset..], tokens.len());
            let part = &padded[..BATCH.min(len - offset)];
            let found = &*scanner.starts::<false>(part, &mut batch.starts);
            starts.extend(found.iter().map(|&start| offset + start as usize));
            for ((low, high), &start) in batch.lows.iter_mut().zip(&mut batch.highs).zip(found) {
                [*low, *high] = halves(padded[start as usize..].first_chunk().expect("padded"));
            }
            // The stale items that fill the last vector are harmless.
            let n_whole = found.len().next_multiple_of(32);
            let (quick, places) = (&mut batch.hashes[..n_whole], &mut batch.places[..n_whole]);
            for ((hash, &low), &high) in quick.iter_mut().zip(&batch.lows).zip(&batch.highs) {
                *hash = hash_short(&self.perfect, [low, high]);
            }
            let places = &mut places[..found.len()];
            self.look_up(quick, places);
            tokens.extend(places.iter().map(|&column| Token::new(column)));
            hashes.extend_from_slice(&quick[..found.len()]);
            batch.places[found.len()..found.len().next_multiple_of(64)].fill(u32::MAX);
            for_each_match(
                &batch.places[..found.len().next_multiple_of(64)],
                |column| column == self.unknown as u32,
                #[inline(always)]
                |at, _| unknown.push(done + at),
            );
        }
        unknown.retain(|&at| {
            let word = word_at(text, starts[at]);
            hashes[at] = hash(word);
            if word.len() > MAX_INLINE {
                let mut column = [0];
                self.look_up(&mut [hash_long(&self.perfect, word)], &mut column);
                tokens[at] = Token::new(column[0]);
            }
            tokens[at].word() == self.unknown
        });
    }

    /// Sets the column of each hash, and replaces that of a known word by its saved one.
    #[inline(always)]
    fn look_up(&self, hashes: &mut [u64], columns: &mut [u32]) {
        self.perfect.slots(hashes, columns);
        let slots: &[Slot] = self.slots.view(self.perfect.n_slots);
        let (mask, unknown) = (self.column_mask, self.unknown as u32);
        for (place, hash) in columns.iter_mut().zip(hashes) {
            let [word, saved] = slots[*place as usize];
            // The same hash cancels, and leaves the column. Any other leaves more.
            let column = word ^ (*hash & !mask);
            (*place, *hash) = (column as u32 | u32::from(column > mask) << 31, saved);
        }
        // In the loop above, this choice would become a branch that waits for the slot.
        (columns.iter_mut()).for_each(|column| *column = unknown.min(*column));
    }
}
