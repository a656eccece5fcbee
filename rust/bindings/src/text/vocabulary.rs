//! Vocabularies, the rules that choose them, and word counts on their way between machines.

use dsgc_core::text::{self, Rejected, Selection, Words, tally};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyTuple, PyType};

use crate::pool;

/// Words in row order. A repeated word keeps its first row.
#[pyclass(frozen, module = "dsgc_fast._native.text")]
pub struct Vocabulary(pub Words);

#[pymethods]
impl Vocabulary {
    #[new]
    fn new(words: &Bound<'_, PyAny>) -> PyResult<Self> {
        words
            .try_iter()?
            .map(|word| word?.extract::<PyBackedStr>())
            .collect::<PyResult<_>>()
            .map(Self)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn words<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.iter().map(String::from_utf8_lossy))
    }

    /// The row of each of `words`, or 2³² − 1 for one that is not here.
    fn find<'py>(&self, py: Python<'py>, words: &Self) -> Bound<'py, PyArray1<u32>> {
        let row = |word| self.0.find(word).map_or(u32::MAX, |row| row as u32);
        PyArray1::from_iter(py, words.0.iter().map(row))
    }

    /// Whether `rule` lets each word count, however often it occurs.
    fn admitted<'py>(&self, py: Python<'py>, rule: Rule) -> Bound<'py, PyArray1<bool>> {
        let rule = text::Rule::from(rule);
        let admits = |word| rule.admits(word, &mut Rejected::default());
        PyArray1::from_iter(py, self.0.iter().map(admits))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyTuple>,))> {
        Ok((py.get_type::<Self>(), (self.words(py)?,)))
    }
}

/// The fields of `dsgc_fast.text.vocabulary.Rule`.
#[derive(FromPyObject)]
pub struct Rule {
    stop_words: Py<Vocabulary>,
    drop_digits: bool,
    drop_single_letters: bool,
    min_count: u64,
    min_documents: u64,
    max_words: Option<usize>,
}

impl From<Rule> for text::Rule {
    fn from(rule: Rule) -> Self {
        Self {
            stop_words: rule.stop_words.get().0.clone(),
            drop_digits: rule.drop_digits,
            drop_single_letters: rule.drop_single_letters,
            min_count: rule.min_count,
            min_documents: rule.min_documents,
            max_words: rule.max_words,
        }
    }
}

/// The words that each part of a rule removed, in the order of its fields.
pub type Removed = [u64; 5];

pub fn removed(r: Rejected) -> Removed {
    [
        r.stop_words,
        r.digits,
        r.single_letters,
        r.min_count,
        r.min_documents,
    ]
}

/// Sums tallies, and returns the tally of the words that `rule` keeps, in rank order.
#[pyfunction]
pub fn merge_tallies<'py>(
    py: Python<'py>,
    tallies: Vec<PyBackedBytes>,
    rule: Rule,
    memory_limit: usize,
) -> PyResult<(Bound<'py, PyBytes>, Removed)> {
    let rule = rule.into();
    let (kept, rejected) = pool::run_watched(py, Some(1), None, |control| {
        let mut selection = Selection::new(&rule, memory_limit);
        let source = |consume: &mut dyn FnMut(&[u8])| {
            tallies.iter().try_for_each(|tally| {
                consume(tally);
                control.check()
            })
        };
        tally::merge(&source, memory_limit / 4, &mut |entry| {
            selection.offer(&entry)
        })?;
        let (mut kept, rejected) = (Vec::new(), selection.rejected);
        selection.finish(|entry| entry.append_to(&mut kept))?;
        Ok((kept, rejected))
    })?;
    Ok((PyBytes::new(py, &kept), removed(rejected)))
}

/// The words of a tally, and their counts.
#[pyfunction]
pub fn read_tally(tally: &[u8]) -> (Vocabulary, Vec<u64>) {
    let (words, counts): (Vec<_>, _) = tally::entries(tally)
        .map(|entry| (entry.word, entry.frequency.count))
        .unzip();
    (Vocabulary(words.into_iter().collect()), counts)
}
