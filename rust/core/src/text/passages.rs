//! Passages that many documents repeat word for word: signatures, disclaimers and templates.
//!
//! They are found by their shingles, the runs of [`SHINGLE`] tokens (Broder, 1997). A passage is
//! discounted and not removed, because in some documents it is all that there is to go by.

use std::ops::Range;

use rayon::prelude::*;

use super::keys::{Census, Counted, Places};
use super::tokens::Token;
use super::{Tokenizer, Tokens, tokenize};
use crate::{Result, ensure};

const SHINGLE: usize = 8;
/// A shorter run is a turn of phrase.
const MIN_CHARACTERS: usize = 40;
/// The length of a passage's vector of counts, where that of a single word's is 1. It points the same
/// way in many documents, so at even half a word it would be a leading direction of X.
const PASSAGE_LENGTH: f64 = 0.05;
/// A passage beside which there are fewer words than this, on average, is itself the message.
const MIN_OTHER_WORDS: u64 = 3;
const SKETCH_BITS: u32 = 20;

/// What [`Tokens::discount`] found.
pub struct Discounted {
    /// Each passage's row, and where it starts and ends among the tokens. They are in order.
    pub spans: Vec<[usize; 3]>,
    /// The row and the tokens of the passage that covers the most text in all.
    pub example: Option<(usize, Range<usize>)>,
}

/// Visits the start and the rolling hash of each shingle, after Karp and Rabin (1987).
#[inline(always)]
fn for_each_shingle(hashes: &[u64], mut visit: impl FnMut(usize, u64)) {
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
    const LEAVING: u64 = BASE.wrapping_pow(SHINGLE as u32);
    let Some((first, rest)) = hashes.split_at_checked(SHINGLE) else {
        return;
    };
    let roll = |key: u64, change: u64| key.wrapping_mul(BASE).wrapping_add(change);
    let mut key = first.iter().copied().fold(0, roll);
    visit(0, key);
    for (before, (entering, leaving)) in rest.iter().zip(hashes).enumerate() {
        key = roll(key, entering.wrapping_sub(leaving.wrapping_mul(LEAVING)));
        visit(before + 1, key);
    }
}

fn slot(key: u64) -> usize {
    (key >> (64 - SKETCH_BITS)) as usize
}

/// The tokens in the short runs of counts that come first, each rarer than the next.
fn fringe<'a>(runs: impl Iterator<Item = &'a [u32]> + Clone) -> usize {
    let pairs = runs.clone().zip(runs.skip(1));
    let outer =
        pairs.take_while(|(run, next)| run.len() < SHINGLE && run.iter().max() < next.iter().max());
    outer.map(|(run, _)| run.len()).sum()
}

/// Finds the passages that are made of some shingles, given the number of documents that have each.
pub(super) struct Finder {
    counts: Vec<u32>,
    places: Places,
    /// A bit for each slot, set if a key has it. As bytes they would not stay in cache.
    held: Vec<u64>,
    /// Leaves the bits of a key that name its slot. Few keys need few slots.
    shift: u32,
}

impl Finder {
    pub fn new(keys: &[u64], counts: &[u32]) -> Result<Self> {
        ensure!(keys.len() == counts.len(), "each shingle needs a count");
        let bits = (1024 * (keys.len() + 1)).ilog2().min(SKETCH_BITS);
        let (mut held, shift) = (vec![0; (1 << bits) / 64], u64::BITS - bits);
        for slot in keys.iter().map(|key| (key >> shift) as usize) {
            held[slot / 64] |= 1 << (slot % 64);
        }
        Ok(Self {
            counts: counts.to_vec(),
            places: Places::new(keys),
            held,
            shift,
        })
    }

    /// Where each of the shingles starts in a document, and its place among the keys.
    #[inline(never)]
    fn matches(&self, hashes: &[u64]) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        for_each_shingle(hashes, |start, key| {
            let slot = (key >> self.shift) as usize;
            if self.held[slot / 64] >> (slot % 64) & 1 == 1 {
                self.check(start, key, &mut found);
            }
        });
        found
    }

    #[cold]
    fn check(&self, start: usize, key: u64, found: &mut Vec<(usize, usize)>) {
        found.extend(self.places.find(key).map(|place| (start, place)));
    }

    /// Each passage's tokens, and about how much text it covers in all the documents. A document
    /// is given by the `hashes` of its tokens, and the `word` at each place.
    ///
    /// A word that often happens to stand beside a passage makes shingles with it, but rarer ones.
    /// So a few tokens at either end are no part of it if the count then jumps.
    pub fn passages<'w>(
        &self,
        hashes: &[u64],
        word: impl Fn(usize) -> &'w [u8],
    ) -> Vec<(Range<usize>, u64)> {
        let characters = |at| {
            let starts = word(at).iter();
            1 + starts.filter(|&&byte| byte & 0xc0 != 0x80).count()
        };
        let mut passages = Vec::new();
        // A stretch is the tokens of shingles that overlap or touch.
        for stretch in self.matches(hashes).chunk_by(|a, b| b.0 <= a.0 + SHINGLE) {
            let (start, mut commonness) = (stretch[0].0, Vec::new());
            for &(at, place) in stretch {
                commonness.resize(at - start + SHINGLE, 0);
                let covered = commonness[at - start..].iter_mut();
                covered.for_each(|count| *count = self.counts[place].max(*count));
            }
            let runs: Vec<_> = commonness
                .chunk_by(|&a, &b| a.max(b) / 2 < a.min(b))
                .collect();
            let first = fringe(runs.iter().copied());
            let last = commonness.len() - fringe(runs.iter().rev().copied());
            let span = start + first..start + last;
            if span.clone().map(characters).sum::<usize>() >= MIN_CHARACTERS {
                let size = commonness[first..last]
                    .iter()
                    .map(|&count| u64::from(count));
                passages.push((span, size.sum()));
            }
        }
        passages
    }
}

/// Discounts the tokens of one passage.
pub(super) fn discount(passage: &mut [Token]) {
    let steps = Token::steps_for(PASSAGE_LENGTH / (passage.len() as f64).sqrt());
    passage.iter_mut().for_each(|token| token.discount(steps));
}

/// `text` less the words, between spaces, whose tokens all lie in one of `spans`, which are in order.
pub fn without_spans(text: &str, spans: &[(usize, usize)], tokenizer: Tokenizer) -> String {
    // A hyphen at the end of a line may join two words into one token, so no cut follows a hyphen.
    let mut last = ' ';
    let pieces = text.split_inclusive(|character: char| {
        if !character.is_whitespace() {
            last = character;
        }
        character.is_whitespace() && !matches!(last, '-' | '\u{ad}' | '\u{2010}')
    });
    let mut end = 0;
    let kept = pieces.filter(|piece| {
        let start = end;
        end += tokenize(piece, tokenizer).len();
        let next = spans.get(spans.partition_point(|span| span.1 < end));
        next.is_none_or(|span| start < span.0)
    });
    kept.collect()
}

impl Tokens {
    /// The shingles that are in at least `least` of `rows`, less those of whole messages.
    pub fn count_shingles(&self, rows: &[usize], least: u8) -> Result<Counted> {
        self.check_rows(rows)?;
        let of = |&row: &usize| {
            let hashes: Vec<u64> = self.hashes_of(self.document(row)).collect();
            let mut keys = Vec::with_capacity(hashes.len());
            for_each_shingle(&hashes, |_, key| keys.push(key));
            keys.into_iter()
        };
        // Nearly all shingles are rare. Upper bounds on their counts keep them out of the table.
        let mut bounds = vec![0u8; 1 << SKETCH_BITS];
        let slots = rows.iter().flat_map(of).map(slot);
        slots.for_each(|slot| bounds[slot] = bounds[slot].saturating_add(1));
        let likely = |&key: &u64| bounds[slot(key)] >= least;
        let candidates = rows.par_iter().map(|row| of(row).filter(likely).collect());
        let (mut census, mut suspects) = (Census::default(), Vec::new());
        for (&row, keys) in rows.iter().zip(candidates.collect::<Vec<Vec<_>>>()) {
            keys.iter().for_each(|&key| census.add(key, row, 1));
            suspects.extend(keys.first().map(|_| row));
        }
        self.without_messages(census.commonest(least.into(), usize::MAX), &suspects)
    }

    /// A notice that differs from the next only in a name and a number is no signature. Words that
    /// one of `rows` alone has say nothing, so they are not counted among a passage's other words.
    fn without_messages(&self, repeated: Counted, rows: &[usize]) -> Result<Counted> {
        let Counted { keys, counts } = &repeated;
        if keys.is_empty() {
            return Ok(repeated);
        }
        let finder = Finder::new(keys, counts)?;
        let usages = self.usage(rows)?;
        let shared = |tokens: &[Token]| {
            let is_shared = |token: &&Token| usages[token.word()].documents > 1;
            tokens.iter().filter(is_shared).count() as u64
        };
        let uses = |&row: &usize| {
            let document = self.document(row);
            let hashes: Vec<u64> = self.hashes_of(document).collect();
            let word = |at: usize| self.words.get(document[at].word());
            let passages = finder.passages(&hashes, word).into_iter();
            let inside: u64 = passages.map(|(span, _)| shared(&document[span])).sum();
            let others = shared(document) - inside;
            let places = finder.matches(&hashes).into_iter();
            places.map(move |(_, place)| (place, others))
        };
        let mut totals = vec![(0, 0); keys.len()];
        for (place, others) in rows.par_iter().flat_map_iter(uses).collect::<Vec<_>>() {
            totals[place] = (totals[place].0 + others, totals[place].1 + 1);
        }
        let entries = keys.iter().zip(counts).zip(totals);
        let kept = entries.filter(|&(_, (others, uses))| others >= MIN_OTHER_WORDS * uses);
        let (keys, counts) = kept.map(|((&key, &count), _)| (key, count)).unzip();
        Ok(Counted { keys, counts })
    }

    /// Discounts each passage made of the shingles `keys`, which are in `counts` documents.
    pub fn discount(&mut self, keys: &[u64], counts: &[u32]) -> Result<Discounted> {
        let finder = Finder::new(keys, counts)?;
        let discount_row = |(row, document): (usize, &mut [Token])| {
            let mut found = Vec::new();
            let hashes: Vec<u64> = document.iter().map(|t| self.hashes[t.word()]).collect();
            for (span, size) in finder.passages(&hashes, |at| self.words.get(document[at].word())) {
                found.push((size, !row, span.start, span.end));
                discount(&mut document[span]);
            }
            found
        };
        let (mut rest, mut start) = (&mut self.tokens[..], 0);
        let documents = self.ends.iter().map(|&end| {
            let document = rest.split_off_mut(..end + 1 - start).expect("in order");
            start = end + 1;
            document.split_last_mut().expect("has an end marker").1
        });
        let documents = documents.collect::<Vec<_>>().into_par_iter().enumerate();
        let found: Vec<_> = documents.flat_map_iter(discount_row).collect();
        let example = found.iter().max();
        Ok(Discounted {
            spans: found
                .iter()
                .map(|&(_, row, start, end)| [!row, start, end])
                .collect(),
            example: example.map(|&(_, row, start, end)| (!row, start..end)),
        })
    }
}
