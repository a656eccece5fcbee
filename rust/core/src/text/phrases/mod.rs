//! Phrases such as `new york`: pairs of neighbouring words that are far commoner than chance.
//!
//! A pair's score is (c_ab − `min_count`) · V / (c_a · c_b) (Mikolov et al., 2013). As in gensim's
//! `Phrases`, V counts the distinct words and the distinct pairs together.
//!
//! There is no hash table of pairs. A counting sort lists the words that follow each word, and a
//! dense row counts them.

mod join;

use std::ops::Range;

use rayon::prelude::*;

pub use self::join::join;
use super::{Id, Stream};
use crate::memory::zeroed;
use crate::{Control, Result};

/// The ids that are read at a time.
const STEP: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Phrase {
    pub words: [u32; 2],
    pub score: f64,
}

/// The pairs whose score is above `threshold`, which must not be negative, in the order of their ids.
pub fn find(
    stream: &Stream,
    min_count: u64,
    threshold: f64,
    control: &Control,
) -> Result<Vec<Phrase>> {
    let n_threads = rayon::current_num_threads();
    let most = (stream.memory_limit / 16 / n_threads).min(stream.len.div_ceil(n_threads));
    let ranges = word_ranges(stream, most as u64);
    control.begin("Finding phrases", (ranges.len() * stream.len) as u64);
    let counted = ranges.into_par_iter().map(|words| {
        let mut pairs = Pairs::new(stream.n_words(), min_count)?;
        match stream.is_narrow() {
            true => pairs.count::<u16>(stream, words, control)?,
            false => pairs.count::<u32>(stream, words, control)?,
        }
        Ok((pairs.n_distinct, pairs.common))
    });
    let counted: Vec<_> = counted.collect::<Result<_>>()?;
    let n_words = stream.frequencies.iter().filter(|f| f.count > 0).count();
    let size = (n_words + counted.iter().map(|part| part.0).sum::<usize>()) as f64;
    let scored = |&(words, count): &([u32; 2], u64)| {
        let [a, b] = words.map(|word| stream.frequencies[word as usize].count as f64);
        let score = (count - min_count) as f64 / (a * b) * size;
        (score > threshold).then_some(Phrase { words, score })
    };
    let pairs = counted.iter().flat_map(|part| &part.1);
    Ok(pairs.filter_map(scored).collect())
}

/// Runs of words that have `most` tokens at most, or are one word.
fn word_ranges(stream: &Stream, most: u64) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut held) = (Vec::new(), 0, 0);
    for (word, frequency) in stream.frequencies.iter().enumerate() {
        if word > start && held + frequency.count > most {
            ranges.push(start..word);
            (start, held) = (word, 0);
        }
        held += frequency.count;
    }
    ranges.push(start..stream.n_words());
    ranges
}

/// Counts the pairs of one first word after another.
struct Pairs {
    min_count: u64,
    row: Vec<u64>,
    touched: Vec<u32>,
    n_distinct: usize,
    /// The pairs that occur more than `min_count` times, with their counts.
    common: Vec<([u32; 2], u64)>,
}

impl Pairs {
    fn new(n_words: usize, min_count: u64) -> Result<Self> {
        Ok(Self {
            min_count,
            row: zeroed(n_words)?,
            touched: Vec::new(),
            n_distinct: 0,
            common: Vec::new(),
        })
    }

    fn count<I: Id>(
        &mut self,
        stream: &Stream,
        words: Range<usize>,
        control: &Control,
    ) -> Result<()> {
        // One word needs no sorting, so no word is too common for the memory.
        if words.len() == 1 {
            for_each_pair::<I>(stream, &words, control, |_, next| self.add(next))?;
            self.end_row(words.start);
            return Ok(());
        }
        let (mut ends, mut total) = (Vec::with_capacity(words.len()), 0);
        for frequency in &stream.frequencies[words.clone()] {
            ends.push(total);
            total += frequency.count as usize;
        }
        let mut followers: Vec<I> = zeroed(total)?;
        for_each_pair(stream, &words, control, |place, next| {
            followers[ends[place]] = next;
            ends[place] += 1;
        })?;
        let mut start = 0;
        for (word, end) in words.zip(ends) {
            followers[start..end]
                .iter()
                .for_each(|&next| self.add(next));
            self.end_row(word);
            start = end;
        }
        control.check()
    }

    /// The end of a document is out of range, and so is no follower.
    #[inline(always)]
    fn add<I: Id>(&mut self, next: I) {
        if let Some(count) = self.row.get_mut(next.index()) {
            if *count == 0 {
                self.touched.push(next.into());
            }
            *count += 1;
        }
    }

    fn end_row(&mut self, word: usize) {
        let start = self.common.len();
        self.n_distinct += self.touched.len();
        for next in self.touched.drain(..) {
            let count = std::mem::take(&mut self.row[next as usize]);
            if count > self.min_count {
                self.common.push(([word as u32, next], count));
            }
        }
        self.common[start..].sort_unstable();
    }
}

/// Visits each token of `words`, by its place among them, with the id that follows it.
fn for_each_pair<I: Id>(
    stream: &Stream,
    words: &Range<usize>,
    control: &Control,
    mut visit: impl FnMut(usize, I),
) -> Result<()> {
    let (mut ids, mut found) = (vec![I::END; STEP + 1], vec![0; STEP]);
    for start in (0..stream.len).step_by(STEP) {
        stream.read(start as isize, &mut ids)?;
        // Listed first, with no branch, since about every other token is one of them.
        let mut n_found = 0;
        for (at, id) in ids[..STEP].iter().enumerate() {
            found[n_found] = at as u32;
            n_found += usize::from(id.index().wrapping_sub(words.start) < words.len());
        }
        for &at in &found[..n_found] {
            visit(ids[at as usize].index() - words.start, ids[at as usize + 1]);
        }
        control.advance(STEP.min(stream.len - start) as u64)?;
    }
    Ok(())
}
