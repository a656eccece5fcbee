//! Rewriting a stream with each phrase as one token.

use foldhash::HashMap;

use super::STEP;
use crate::text::tally::{Entry, Frequency};
use crate::text::{Id, Rejected, Rule, Selection, Stream, Vocabulary, Words};
use crate::{Control, Result};

/// The stream in which, from left to right, each of `phrases` is its two words joined by `_`.
///
/// `lexicon` has the words of `stream`. The new vocabulary is `fixed`, or else what `rule` chooses.
/// A stop word is in no phrase.
pub fn join(
    stream: &Stream,
    lexicon: &Words,
    phrases: &[[u32; 2]],
    (rule, fixed): (&Rule, Option<&Vocabulary>),
    control: &Control,
) -> Result<(Stream, Vocabulary, Rejected)> {
    let joiner = Joiner::new(lexicon, phrases, &rule.stop_words);
    control.begin("Joining phrases", 2 * stream.len as u64);
    let mut counts = vec![0; joiner.words.len()];
    joiner.run(stream, control, |ids| {
        let words = ids.iter().filter(|&&id| id != u32::END);
        words.for_each(|&id| counts[id as usize] += 1);
        Ok(())
    })?;
    // Nothing that reads this stream counts documents, so the tokens stand in as a bound.
    let frequency = |count| Frequency {
        count,
        documents: count,
    };

    let mut selection = Selection::new(rule, stream.memory_limit);
    for (word, &count) in joiner.words.iter().zip(&counts) {
        if count > 0 && fixed.is_none() {
            selection.offer(&Entry {
                word,
                id: 0,
                frequency: frequency(count),
            })?;
        }
    }
    let rejected = selection.rejected;
    let vocabulary =
        fixed.map_or_else(|| selection.into_vocabulary(), |words| Ok(words.clone()))?;
    let row_of = |word| {
        vocabulary
            .find(word)
            .filter(|_| rule.stop_words.find(word).is_none())
    };
    let rows: Vec<_> = joiner
        .words
        .iter()
        .map(|word| Some(row_of(word)? as u32))
        .collect();
    let mut frequencies = vec![Frequency::default(); vocabulary.len()];
    for (row, &count) in rows.iter().zip(&counts) {
        row.inspect(|&row| frequencies[row as usize] = frequency(count));
    }

    let mut rewritten = stream.rewriting(vocabulary.len());
    joiner.run(stream, control, |ids| {
        let n_read = ids.len();
        let renumber = |id: &mut u32| {
            rows.get(*id as usize)
                .is_none_or(|row| row.map(|row| *id = row).is_some())
        };
        ids.retain_mut(renumber);
        rewritten.push(n_read, ids, control.arch)
    })?;
    Ok((
        rewritten.finish(frequencies, &vocabulary)?,
        vocabulary,
        rejected,
    ))
}

struct Joiner {
    /// The stream's words, and then the phrases that are not spelt like one of them.
    words: Words,
    phrases: HashMap<[u32; 2], u32>,
    /// Whether each word starts a phrase, and whether it ends one. Most tokens need no look-up.
    ends: Vec<[bool; 2]>,
}

impl Joiner {
    fn new(lexicon: &Words, pairs: &[[u32; 2]], stop_words: &Words) -> Self {
        let (mut words, mut phrases) = (lexicon.clone(), HashMap::default());
        let mut ends = vec![[false; 2]; lexicon.len()];
        let counts = |&word: &u32| {
            (word as usize) < lexicon.len() && stop_words.find(lexicon.get(word as usize)).is_none()
        };
        for &pair in pairs.iter().filter(|pair| pair.iter().all(counts)) {
            let spelt = pair.map(|word| lexicon.get(word as usize)).join(&b'_');
            phrases.insert(pair, words.insert(&spelt) as u32);
            (0..2).for_each(|side| ends[pair[side] as usize][side] = true);
        }
        Self {
            words,
            phrases,
            ends,
        }
    }

    /// Hands the joined ids to `consume`, a part at a time.
    fn run(
        &self,
        stream: &Stream,
        control: &Control,
        consume: impl FnMut(&mut Vec<u32>) -> Result<()>,
    ) -> Result<()> {
        match stream.is_narrow() {
            true => self.run_on::<u16>(stream, control, consume),
            false => self.run_on::<u32>(stream, control, consume),
        }
    }

    fn run_on<I: Id>(
        &self,
        stream: &Stream,
        control: &Control,
        mut consume: impl FnMut(&mut Vec<u32>) -> Result<()>,
    ) -> Result<()> {
        let (mut ids, mut joined, mut start) = (vec![I::END; STEP + 1], Vec::new(), 0);
        let may = |id: I, side: usize| self.ends.get(id.index()).is_some_and(|ends| ends[side]);
        while start < stream.len {
            stream.read(start as isize, &mut ids)?;
            joined.clear();
            let mut at = 0;
            while at < STEP.min(stream.len - start) {
                let (id, next) = (ids[at], ids[at + 1]);
                let phrase = match may(id, 0) & may(next, 1) {
                    true => self.phrases.get(&[id.into(), next.into()]),
                    false => None,
                };
                let word = if id == I::END { u32::END } else { id.into() };
                joined.push(phrase.copied().unwrap_or(word));
                at += 1 + usize::from(phrase.is_some());
            }
            consume(&mut joined)?;
            control.advance(at as u64)?;
            start += at;
        }
        Ok(())
    }
}
