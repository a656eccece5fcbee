//! Finding phrases in a stream that has every word, and joining them.

use dsgc_core::text::phrases;
use pyo3::prelude::*;

use super::Stream;
use super::vocabulary::{Removed, Rule, Vocabulary, removed};
use crate::pool::Job;

/// The two words of each phrase, and its score.
#[pyfunction]
pub fn find_phrases(
    stream: &Stream,
    min_count: u64,
    threshold: f64,
    job: Job<'_>,
) -> PyResult<Vec<(u32, u32, f64)>> {
    let found = job.run(|control| phrases::find(&stream.0, min_count, threshold, control))?;
    Ok(found
        .iter()
        .map(|p| (p.words[0], p.words[1], p.score))
        .collect())
}

/// The new stream with its vocabulary, which is `fixed` or else chosen by `rule`.
#[pyfunction]
pub fn join_phrases(
    stream: &Stream,
    lexicon: &Vocabulary,
    pairs: Vec<[u32; 2]>,
    rule: Rule,
    fixed: Option<&Vocabulary>,
    job: Job<'_>,
) -> PyResult<(Stream, Vocabulary, Removed)> {
    let (rule, fixed) = (rule.into(), fixed.map(|words| &words.0));
    let (stream, words, rejected) =
        job.run(|control| phrases::join(&stream.0, &lexicon.0, &pairs, (&rule, fixed), control))?;
    Ok((Stream(stream), Vocabulary(words), removed(rejected)))
}
