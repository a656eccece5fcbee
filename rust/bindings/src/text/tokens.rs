//! A corpus with every one of its words, and the features that are counted from it.

use std::path::PathBuf;

use dsgc_core::text::tfidf::Weights;
use dsgc_core::text::{self, Counted, ngrams};
use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::stream::Stream;
use super::vocabulary::{Removed, Rule, Vocabulary, removed};
use crate::pool::Job;
use crate::rows::{Arrays, into_arrays};

type In<'py, T> = PyReadonlyArray1<'py, T>;
type Out<'py, T> = Bound<'py, PyArray1<T>>;
/// Keys, and the number of documents that have each.
type Keys<'py> = (Out<'py, u64>, Out<'py, u32>);
/// Some rows, and the most tokens to read of each.
type Part<'py> = (In<'py, usize>, usize);
/// A row, and where a passage starts and ends among its tokens.
type Example = (usize, usize, usize);

fn into_keys(py: Python<'_>, counted: Counted) -> Keys<'_> {
    let Counted { keys, counts } = counted;
    (keys.into_pyarray(py), counts.into_pyarray(py))
}

fn unit_rows(idf: &[f64]) -> Weights<'_> {
    Weights {
        idf,
        sublinear: true,
        normalize: true,
    }
}

/// `rows` are of type `uintp`. `columns` has each word's column, as `Vocabulary.find` gives it.
#[pyclass(module = "dsgc_fast._native.text")]
pub struct Tokens(pub text::Tokens);

#[pymethods]
impl Tokens {
    /// The distinct words.
    fn lexicon(&self) -> Vocabulary {
        Vocabulary(self.0.words.clone())
    }

    /// The words that are in some document's first `most` tokens.
    fn opening_words(&self, most: usize, job: Job<'_>) -> PyResult<Vocabulary> {
        job.run(|_| Ok(Vocabulary(self.0.opening_words(most))))
    }

    fn fingerprints<'py>(&self, job: Job<'py>) -> PyResult<Out<'py, u64>> {
        let fingerprints = job.run(|_| Ok(self.0.fingerprints()))?;
        Ok(fingerprints.into_pyarray(job.py()))
    }

    /// The vocabulary that `rule` gives, each of its words' count, and the documents that have the
    /// word outside a repeated passage.
    fn select<'py>(
        &self,
        rows: In<'py, usize>,
        rule: Rule,
        memory_limit: usize,
        job: Job<'py>,
    ) -> PyResult<(Vocabulary, Removed, Out<'py, u64>, Out<'py, u32>)> {
        let (rows, rule) = (rows.as_slice()?, rule.into());
        let (vocabulary, rejected, usages) = job.run(|_| {
            let usages = self.0.usage(rows)?;
            let selection = self.0.select(&usages, &rule, memory_limit)?;
            let rejected = removed(selection.rejected);
            Ok((selection.into_vocabulary()?, rejected, usages))
        })?;
        let places = vocabulary.iter().filter_map(|word| self.0.words.find(word));
        let (counts, documents): (Vec<_>, Vec<_>) = places
            .map(|place| (usages[place].count, usages[place].undiscounted))
            .unzip();
        let py = job.py();
        let (counts, documents) = (counts.into_pyarray(py), documents.into_pyarray(py));
        Ok((Vocabulary(vocabulary), rejected, counts, documents))
    }

    fn tfidf<'py>(
        &self,
        part: Part<'py>,
        columns: In<'py, u32>,
        idf: In<'py, f64>,
        sublinear: bool,
        normalize: bool,
        job: Job<'py>,
    ) -> PyResult<Arrays<'py, f32>> {
        let (part, columns) = ((&part.0.to_vec()?[..], part.1), columns.as_slice()?);
        let weights = Weights {
            idf: idf.as_slice()?,
            sublinear,
            normalize,
        };
        let matrix = job.run(|control| self.0.tfidf(part, columns, &weights, control))?;
        Ok(into_arrays(job.py(), matrix))
    }

    /// The tokens of `rows` as ids. `thinning` has each column's probability of being kept, and
    /// the most tokens to read of a document.
    fn stream(
        &self,
        rows: In<'_, usize>,
        columns: In<'_, u32>,
        thinning: (In<'_, f64>, usize),
        memory_limit: usize,
        temp_dir: PathBuf,
        job: Job<'_>,
    ) -> PyResult<Stream> {
        let (kept, most) = thinning;
        let (rows, columns, kept) = (rows.as_slice()?, columns.as_slice()?, kept.as_slice()?);
        job.run(|control| {
            self.0
                .stream(rows, columns, kept, most, (memory_limit, temp_dir), control)
        })
        .map(Stream)
    }

    fn count_shingles<'py>(
        &self,
        rows: In<'py, usize>,
        least: u8,
        job: Job<'py>,
    ) -> PyResult<Keys<'py>> {
        let rows = rows.as_slice()?;
        let counted = job.run(|_| self.0.count_shingles(rows, least))?;
        Ok(into_keys(job.py(), counted))
    }

    /// Discounts the passages of these shingles. Returns the row, start and end of each.
    fn discount<'py>(
        &mut self,
        keys: In<'_, u64>,
        counts: In<'_, u32>,
        job: Job<'py>,
    ) -> PyResult<(Out<'py, usize>, Option<Example>)> {
        let (keys, counts) = (keys.as_slice()?, counts.as_slice()?);
        let found = job.run(|_| self.0.discount(keys, counts))?;
        let example = found.example.map(|(row, span)| (row, span.start, span.end));
        Ok((found.spans.into_flattened().into_pyarray(job.py()), example))
    }

    fn count_pairs<'py>(
        &self,
        part: Part<'py>,
        columns: In<'py, u32>,
        least: u32,
        most: usize,
        job: Job<'py>,
    ) -> PyResult<Keys<'py>> {
        let (part, columns) = ((&part.0.to_vec()?[..], part.1), columns.as_slice()?);
        let counted = job.run(|_| self.0.count_pairs(part, columns, least, most))?;
        Ok(into_keys(job.py(), counted))
    }

    fn pair_rows<'py>(
        &self,
        part: Part<'py>,
        columns: In<'py, u32>,
        keys: In<'py, u64>,
        idf: In<'py, f64>,
        job: Job<'py>,
    ) -> PyResult<Arrays<'py, f32>> {
        let part = (&part.0.to_vec()?[..], part.1);
        let (columns, keys) = (columns.as_slice()?, keys.as_slice()?);
        let weights = unit_rows(idf.as_slice()?);
        let matrix = job.run(|control| self.0.pair_rows(part, columns, keys, &weights, control))?;
        Ok(into_arrays(job.py(), matrix))
    }
}

/// The commonest n-grams of `words`, each of which is in so many `documents`.
#[pyfunction]
pub fn count_ngrams<'py>(
    words: &Vocabulary,
    documents: In<'py, u32>,
    sizes: (usize, usize),
    most: usize,
    job: Job<'py>,
) -> PyResult<Keys<'py>> {
    let documents = documents.as_slice()?;
    let counted = job.run(|_| ngrams::count(&words.0, documents, sizes.0..=sizes.1, most))?;
    Ok(into_keys(job.py(), counted))
}

/// A row of unit length for each word, with a column for each of the n-grams `keys`.
#[pyfunction]
pub fn spell<'py>(
    words: &Vocabulary,
    sizes: (usize, usize),
    keys: In<'py, u64>,
    idf: In<'py, f64>,
    job: Job<'py>,
) -> PyResult<Arrays<'py, f32>> {
    let (keys, weights) = (keys.as_slice()?, unit_rows(idf.as_slice()?));
    let matrix =
        job.run(|control| ngrams::spell(&words.0, sizes.0..=sizes.1, keys, &weights, control))?;
    Ok(into_arrays(job.py(), matrix))
}
