//! Which words get a row, and in what order.

use std::cmp::{Ordering, Reverse};

use rayon::prelude::*;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};
use unicode_script::{Script, UnicodeScript};

use super::Words;
use super::tally::{Entry, Frequency};
use crate::memory::describe;
use crate::{Result, ensure};

/// Words in row order.
pub type Vocabulary = Words;

/// What a kept word costs beside its text: the candidates, the tables, and its Python string.
pub const BYTES_PER_WORD: usize = 200;

#[derive(Default)]
pub struct Rule {
    pub stop_words: Words,
    pub drop_digits: bool,
    pub drop_single_letters: bool,
    pub min_count: u64,
    pub min_documents: u64,
    pub max_words: Option<usize>,
}

impl Rule {
    /// Whether the form of `word` lets it count. If not, the reason is added to `rejected`.
    pub fn admits(&self, word: &[u8], rejected: &mut Rejected) -> bool {
        let text = || std::str::from_utf8(word).unwrap_or_default();
        if !self.stop_words.is_empty() && self.stop_words.find(word).is_some() {
            rejected.stop_words += 1;
        } else if self.drop_digits && has_digit(text()) {
            rejected.digits += 1;
        } else if self.drop_single_letters && is_single_latin_letter(text()) {
            rejected.single_letters += 1;
        } else {
            return true;
        }
        false
    }
}

/// How many words each part of a [`Rule`] removed, in the order that they apply.
#[derive(Default, Clone, Copy)]
pub struct Rejected {
    pub stop_words: u64,
    pub digits: u64,
    pub single_letters: u64,
    pub min_count: u64,
    pub min_documents: u64,
}

struct Candidate {
    word: Box<[u8]>,
    frequency: Frequency,
}

/// Falling count, then rising code point, which is the order of UTF-8 bytes.
fn by_rank(a: &Candidate, b: &Candidate) -> Ordering {
    (Reverse(a.frequency.count), &a.word).cmp(&(Reverse(b.frequency.count), &b.word))
}

fn has_digit(word: &str) -> bool {
    let decimal = |c: char| c.general_category() == GeneralCategory::DecimalNumber;
    word.chars()
        .any(|c| c.is_ascii_digit() || !c.is_ascii() && decimal(c))
}

fn is_single_latin_letter(word: &str) -> bool {
    let mut chars = word.chars();
    matches!((chars.next(), chars.next()), (Some(c), None) if c.script() == Script::Latin)
}

/// The best words offered so far under a rule. Each word must be offered once, with its full count.
pub struct Selection<'a> {
    rule: &'a Rule,
    memory_limit: usize,
    candidates: Vec<Candidate>,
    bytes: usize,
    /// A count below this is already known not to make the cut.
    floor: u64,
    pub rejected: Rejected,
}

impl<'a> Selection<'a> {
    pub fn new(rule: &'a Rule, memory_limit: usize) -> Self {
        Self {
            rule,
            memory_limit,
            candidates: Vec::new(),
            bytes: 0,
            floor: 0,
            rejected: Rejected::default(),
        }
    }

    pub fn offer(&mut self, entry: &Entry<'_>) -> Result<()> {
        let (
            Entry {
                word, frequency, ..
            },
            rule,
        ) = (entry, self.rule);
        if frequency.count < self.floor || !rule.admits(word, &mut self.rejected) {
            return Ok(());
        } else if frequency.count < rule.min_count {
            self.rejected.min_count += 1;
        } else if frequency.documents < rule.min_documents {
            self.rejected.min_documents += 1;
        } else {
            self.candidates.push(Candidate {
                word: (*word).into(),
                frequency: *frequency,
            });
            self.bytes += BYTES_PER_WORD + 2 * word.len();
            let crowded = rule
                .max_words
                .is_some_and(|most| self.candidates.len() / 2 > most);
            if crowded || self.bytes > self.memory_limit / 4 * 3 {
                self.cut()?;
            }
        }
        Ok(())
    }

    fn cut(&mut self) -> Result<()> {
        if let Some(most) = self
            .rule
            .max_words
            .filter(|&most| most < self.candidates.len())
        {
            self.floor = self
                .candidates
                .select_nth_unstable_by(most, by_rank)
                .1
                .frequency
                .count;
            let dropped = self.candidates.drain(most..);
            self.bytes -= dropped
                .map(|c| BYTES_PER_WORD + 2 * c.word.len())
                .sum::<usize>();
        }
        ensure!(
            self.bytes <= self.memory_limit / 2,
            "the vocabulary does not fit in memory_limit ({}); pass max_vocab={} or a higher \
             min_count, or raise memory_limit",
            describe(self.memory_limit),
            self.memory_limit / 4 / (self.bytes / self.candidates.len())
        );
        Ok(())
    }

    /// The chosen words in rank order.
    pub fn finish(mut self, mut visit: impl FnMut(Entry<'_>)) -> Result<()> {
        self.cut()?;
        self.candidates.par_sort_unstable_by(by_rank);
        for (rank, Candidate { word, frequency }) in self.candidates.into_iter().enumerate() {
            visit(Entry {
                word: &word,
                id: rank as u32,
                frequency,
            });
        }
        Ok(())
    }

    pub fn into_vocabulary(self) -> Result<Vocabulary> {
        let mut vocabulary = Vocabulary::with_capacity(self.candidates.len());
        self.finish(|entry| _ = vocabulary.insert(entry.word))?;
        Ok(vocabulary)
    }
}
