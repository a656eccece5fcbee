//! A corpus held in memory with every one of its words, for the features that models learn from.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::encoder::Encoded;
use super::keys::{combine, hash};
use super::tally::{self, BUCKETS, Entry, Frequency};
use super::tfidf::{self, Weights};
use super::{Rule, Selection, Stream, Words};
use crate::memory::zeroed;
use crate::rows::Sparse;
use crate::{Control, Result, ensure};

/// A word's number in [`Tokens::words`], and in the top four bits how far it is discounted.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Token(u32);

impl Token {
    pub const WORD_BITS: u32 = 28;
    const END: u32 = u32::MAX;

    /// A token that counts in full.
    pub fn new(word: u32) -> Self {
        Self(word)
    }

    pub fn word(self) -> usize {
        (self.0 & ((1 << Self::WORD_BITS) - 1)) as usize
    }

    pub fn is_discounted(self) -> bool {
        self.0 >> Self::WORD_BITS != 0
    }

    /// The power of ½ that is nearest to `weight`, below 1.
    pub fn steps_for(weight: f64) -> u32 {
        (-weight.log2()).round().clamp(1.0, 15.0) as u32
    }

    /// Makes the token count for that power of ½.
    pub fn discount(&mut self, steps: u32) {
        self.0 = self.word() as u32 | steps << Self::WORD_BITS;
    }

    /// In units of [`tfidf::ONCE`].
    pub fn weight(self) -> u64 {
        tfidf::ONCE >> (self.0 >> Self::WORD_BITS)
    }
}

/// Methods that take `rows` look at those documents alone. Those that take `columns` are given the
/// column of each word, or `u32::MAX` for a word that has none.
pub struct Tokens {
    /// The distinct words, in an order that no number of threads changes.
    pub words: Words,
    pub(super) hashes: Vec<u64>,
    /// The documents, each followed by an end marker.
    pub(super) tokens: Vec<Token>,
    pub(super) ends: Vec<usize>,
}

/// How often a word occurs, with the documents that have it outside a repeated passage.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub count: u64,
    pub documents: u32,
    pub undiscounted: u32,
    last_rows: [u32; 2],
}

impl Encoded {
    /// No document may have been split between blocks.
    pub fn into_tokens(self, control: &Control) -> Result<Tokens> {
        let (words, numbers) = self.number_words()?;
        ensure!(
            words.len() < (1 << Token::WORD_BITS) - 1,
            "the texts hold {} distinct words, which is too many; fit on a part of them",
            words.len()
        );
        let volumes = self.volumes.into_iter().zip(&numbers);
        let mut chunks: Vec<_> = volumes
            .flat_map(|(volume, numbers)| volume.chunks.into_iter().map(move |c| (c, numbers)))
            .collect();
        chunks.sort_unstable_by_key(|(chunk, _)| chunk.sequence);
        let mut ids: Vec<u32> = zeroed(chunks.iter().map(|(chunk, _)| chunk.len).sum())?;
        control.begin("Numbering tokens", ids.len() as u64);
        let (total, mut rest) = (ids.len(), &mut ids[..]);
        let places = chunks.into_iter().map(|(chunk, numbers)| {
            let start = total - rest.len();
            let place = rest.split_off_mut(..chunk.len).expect("sized for them");
            (chunk, numbers, start, place)
        });
        let places = places.collect::<Vec<_>>().into_par_iter();
        let ends = places.map(|(chunk, numbers, start, place)| {
            self.store
                .read(&chunk.ids, 0, bytemuck::cast_slice_mut(place))?;
            self.store.remove(chunk.ids);
            let mut ends = Vec::new();
            for (id, at) in place.iter_mut().zip(start..) {
                match numbers.get(*id as usize) {
                    Some(&number) => *id = number,
                    None => {
                        *id = Token::END;
                        ends.push(at);
                    }
                }
            }
            control.advance(chunk.len as u64).map(|()| ends)
        });
        let ends = ends.collect::<Result<Vec<_>>>()?.concat();
        let numbers = (0..words.len()).into_par_iter();
        Ok(Tokens {
            hashes: numbers.map(|number| hash(words.get(number))).collect(),
            words,
            ends,
            tokens: bytemuck::cast_vec(ids),
        })
    }

    /// Every word, and for each volume the place among them of each of its own.
    fn number_words(&self) -> Result<(Words, Vec<Vec<u32>>)> {
        let sorted_bucket = |bucket| {
            let mut tallies = vec![Vec::new(); self.volumes.len()];
            let mut entries = Vec::new();
            for (index, (volume, bytes)) in self.volumes.iter().zip(&mut tallies).enumerate() {
                volume.read_bucket(&self.store, bucket, bytes)?;
                entries.extend(tally::entries(bytes).map(|entry| (entry.word, index, entry.id)));
            }
            entries.sort_unstable();
            let mut words = Words::with_capacity(entries.len());
            let places: Vec<_> = entries
                .into_iter()
                .map(|(word, volume, id)| (volume, id as usize, words.insert(word)))
                .collect();
            Ok((words, places))
        };
        let buckets = (0..BUCKETS).into_par_iter().map(sorted_bucket);
        let mut numbers: Vec<_> = self.volumes.iter().map(|v| vec![0; v.n_words]).collect();
        let buckets = buckets.collect::<Result<Vec<_>>>()?;
        let mut all = Words::with_capacity(buckets.iter().map(|(words, _)| words.len()).sum());
        for (words, places) in buckets {
            for (volume, id, place) in places {
                numbers[volume][id] = (all.len() + place) as u32;
            }
            words.iter().for_each(|word| _ = all.insert(word));
        }
        Ok((all, numbers))
    }
}

impl Tokens {
    pub fn n_documents(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn document(&self, row: usize) -> &[Token] {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
        &self.tokens[start..self.ends[row]]
    }

    /// The words that are in some document's first `most` tokens.
    pub fn opening_words(&self, most: usize) -> Words {
        let used: Vec<_> = self.hashes.iter().map(|_| AtomicBool::new(false)).collect();
        (0..self.n_documents()).into_par_iter().for_each(|row| {
            for token in self.opening(row, most) {
                // A store alone would take the cache line from the other threads each time.
                if !used[token.word()].load(Relaxed) {
                    used[token.word()].store(true, Relaxed);
                }
            }
        });
        let words = self.words.iter().zip(used);
        words
            .filter_map(|(word, used)| used.into_inner().then_some(word))
            .collect()
    }

    pub(super) fn opening(&self, row: usize, most: usize) -> &[Token] {
        opening(self.document(row), most)
    }

    pub(super) fn check_rows(&self, rows: &[usize]) -> Result<()> {
        let fits = rows.iter().all(|&row| row < self.n_documents());
        ensure!(fits, "a row is past the last document");
        Ok(())
    }

    pub(super) fn check_columns(&self, columns: &[u32]) -> Result<()> {
        let fits = columns.len() == self.words.len();
        ensure!(fits, "columns must have one value for each word");
        Ok(())
    }

    /// For each document a hash of its tokens, which its copies share; 0 if it has none.
    pub fn fingerprints(&self) -> Vec<u64> {
        let rows = (0..self.n_documents()).into_par_iter();
        rows.map(|row| self.hashes_of(self.document(row)).fold(0, combine))
            .collect()
    }

    pub(super) fn hashes_of(&self, document: &[Token]) -> impl Iterator<Item = u64> {
        document.iter().map(|token| self.hashes[token.word()])
    }

    /// The usage of each word.
    pub fn usage(&self, rows: &[usize]) -> Result<Vec<Usage>> {
        self.check_rows(rows)?;
        let count = |rows: &[usize]| {
            let mut usages = vec![Usage::default(); self.words.len()];
            for (&row, mark) in rows.iter().zip(1..) {
                for token in self.document(row) {
                    let usage = &mut usages[token.word()];
                    usage.count += 1;
                    usage.documents += u32::from(usage.last_rows[0] != mark);
                    usage.last_rows[0] = mark;
                    if !token.is_discounted() {
                        usage.undiscounted += u32::from(usage.last_rows[1] != mark);
                        usage.last_rows[1] = mark;
                    }
                }
            }
            usages
        };
        let add = |mut sums: Vec<Usage>, more: Vec<Usage>| {
            for (sum, usage) in sums.iter_mut().zip(more) {
                sum.count += usage.count;
                sum.documents += usage.documents;
                sum.undiscounted += usage.undiscounted;
            }
            sums
        };
        let sums = shares(rows).map(count).reduce_with(add);
        Ok(sums.unwrap_or_else(|| count(&[])))
    }

    /// Offers each word that is in use to `rule`.
    pub fn select<'a>(
        &self,
        usages: &[Usage],
        rule: &'a Rule,
        memory_limit: usize,
    ) -> Result<Selection<'a>> {
        let mut selection = Selection::new(rule, memory_limit);
        for (word, usage) in self.words.iter().zip(usages) {
            let frequency = Frequency {
                count: usage.count,
                documents: usage.documents.into(),
            };
            if usage.count > 0 {
                selection.offer(&Entry {
                    word,
                    id: 0,
                    frequency,
                })?;
            }
        }
        Ok(selection)
    }

    /// For each of `rows`, the term frequencies of its first `most` tokens times `weights.idf`.
    pub fn tfidf(
        &self,
        (rows, most): (&[usize], usize),
        columns: &[u32],
        weights: &Weights<'_>,
        control: &Control,
    ) -> Result<Sparse<f32>> {
        self.check_rows(rows)?;
        self.check_columns(columns)?;
        let terms = |at: usize| {
            let tokens = self.opening(rows[at], most).iter();
            tokens.map(|token| (columns[token.word()] as usize, token.weight()))
        };
        let length = |at: usize| self.document(rows[at]).len();
        tfidf::weigh(rows.len(), length, terms, weights, control)
    }

    /// The stream that the counting kernels read: the first `most` tokens of each row that are not
    /// discounted. A token stays with the probability that `kept` gives its column (Mikolov et al.,
    /// 2013, section 2.3).
    pub fn stream(
        &self,
        rows: &[usize],
        columns: &[u32],
        kept: &[f64],
        most: usize,
        (memory_limit, temp_dir): (usize, PathBuf),
        control: &Control,
    ) -> Result<Stream> {
        self.check_rows(rows)?;
        self.check_columns(columns)?;
        let limit = |&column: &u32| kept.get(column as usize).map_or(0.0, |p| p * 2f64.powi(31));
        let words: Vec<(u32, u32)> = columns.iter().map(|c| (*c, limit(c) as u32)).collect();
        let thin = |rows: &[usize]| {
            let mut ids = Vec::new();
            for &row in rows {
                let document = self.opening(row, most);
                // Seeded by the text, so that its row and its thread make no difference.
                let opening = document.iter().take(8).map(|t| self.hashes[t.word()]);
                let mut rng =
                    fastrand::Rng::with_seed(opening.fold(document.len() as u64, combine));
                let mut len = ids.len();
                ids.resize(len + document.len() + 1, 0);
                for token in document {
                    let (column, limit) = words[token.word()];
                    ids[len] = column;
                    len += usize::from((rng.u32(..) >> 1 < limit) & !token.is_discounted());
                }
                ids[len] = Token::END;
                ids.truncate(len + 1);
            }
            ids
        };
        let n_read = rows
            .iter()
            .map(|&row| self.document(row).len() as u64)
            .sum();
        let parts = shares(rows).map(thin);
        Stream::from_documents(
            parts,
            kept.len(),
            n_read,
            memory_limit,
            temp_dir,
            control.arch,
        )
    }
}

/// A document up to its `most`-th token outside a repeated passage.
#[inline(always)]
pub(super) fn opening(document: &[Token], most: usize) -> &[Token] {
    if document.len() <= most {
        return document;
    }
    if !document[..=most]
        .iter()
        .fold(false, |any, token| any | token.is_discounted())
    {
        return &document[..most];
    }
    let mut counted = (0..document.len()).filter(|&at| !document[at].is_discounted());
    &document[..counted.nth(most).unwrap_or(document.len())]
}

/// A part of `rows` for each thread, up to a few, since each part needs counts of its own.
fn shares(rows: &[usize]) -> impl IndexedParallelIterator<Item = &[usize]> {
    let n_parts = rayon::current_num_threads().min(8);
    rows.par_chunks(rows.len().div_ceil(n_parts).max(1))
}
