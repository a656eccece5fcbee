//! A model folded into a table, and the two forms in which its texts come.

use dsgc_core::text::table::{self, Facts, Points, Request};
use dsgc_core::text::tfidf::Weights;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyString};
use rayon::prelude::*;

use super::vocabulary::{Rule, Vocabulary};
use super::{tokenizer, utf8};
use crate::errors::to_python;
use crate::records::Borrowed;
use crate::{pool, simd};

type Vector<'py, T> = PyReadonlyArray1<'py, T>;
type Matrix<'py> = PyReadonlyArray2<'py, f32>;
type Out<'py, T> = Bound<'py, PyArray1<T>>;
/// The logits, and an array for each field of [`Facts`].
type Scored<'py> = (
    Out<'py, f32>,
    Out<'py, u64>,
    Out<'py, f32>,
    Out<'py, f32>,
    Out<'py, bool>,
    Out<'py, bool>,
);

/// Each thread scores about this much text at a step, which bounds the copies of a list's texts and
/// lets Python see Ctrl-C.
const STEP_BYTES: usize = 4 << 20;
/// The text of one thread's task. A call with less stays on its own thread.
const TASK_BYTES: usize = 1 << 17;
/// What a text costs beside its bytes, in bytes.
const ROW_BYTES: usize = 128;

/// The fields of `dsgc_fast.classify.folded.Parts`.
#[derive(FromPyObject)]
struct Parts<'py> {
    fold: bool,
    vocabulary: Py<Vocabulary>,
    idf: Vector<'py, f64>,
    sublinear: bool,
    normalize: bool,
    familiar: Vector<'py, bool>,
    passages: (Vector<'py, u64>, Vector<'py, u32>),
    opening: usize,
    bases: Vec<(Matrix<'py>, Vector<'py, f32>, Vector<'py, f32>)>,
    word_scores: Matrix<'py>,
    ngrams: Option<(Features<'py>, (usize, usize), f32, Rule)>,
    pairs: Option<Features<'py>>,
    vector_weights: Matrix<'py>,
    bias: Vector<'py, f32>,
}

#[derive(FromPyObject)]
struct Features<'py>(
    Vector<'py, u64>,
    Vector<'py, f64>,
    Vector<'py, usize>,
    Matrix<'py>,
);

impl Features<'_> {
    fn borrow(&self) -> PyResult<table::Features<'_>> {
        Ok(table::Features {
            keys: self.0.as_slice()?,
            idf: self.1.as_slice()?,
            scored: self.2.as_slice()?,
            scores: self.3.as_slice()?,
        })
    }
}

/// A text of a list, held so that its UTF-8 can be read without the GIL.
enum Held<'py> {
    /// Python keeps ASCII as it is. Any other string would keep a copy once it was borrowed.
    Ascii(Bound<'py, PyString>),
    Encoded(Bound<'py, PyBytes>),
    Missing,
}

impl<'py> Held<'py> {
    /// `None` for a document that is no text, such as a list of tokens.
    fn new(item: Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        let is_nan =
            |item: &Bound<'py, PyAny>| item.cast::<PyFloat>().is_ok_and(|x| x.value().is_nan());
        Ok(match item.cast_into::<PyString>() {
            Ok(text)
                if text
                    .call_method0(intern!(text.py(), "isascii"))?
                    .is_truthy()? =>
            {
                Some(Self::Ascii(text))
            }
            Ok(text) => Some(Self::Encoded(utf8(&text)?)),
            Err(other) => Some(other.into_inner())
                .filter(|other| other.is_none() || is_nan(other))
                .map(|_| Self::Missing),
        })
    }

    fn bytes(&self) -> PyResult<&[u8]> {
        Ok(match self {
            Self::Ascii(text) => text.to_str()?.as_bytes(),
            Self::Encoded(bytes) => bytes.as_bytes(),
            Self::Missing => b"",
        })
    }
}

/// One call, which scores its texts a step at a time.
struct Scoring<'a> {
    table: &'a table::Table,
    request: Request<'a>,
    n_threads: usize,
    logits: Vec<f32>,
    facts: Vec<Facts>,
    n_done: usize,
}

impl Scoring<'_> {
    /// Scores the next `texts`, which cost `size` bytes.
    fn step(&mut self, py: Python<'_>, texts: &[&[u8]], size: usize) -> PyResult<()> {
        let (table, request, width) = (self.table, &self.request, self.table.n_classes());
        let rows = self.n_done..self.n_done + texts.len();
        let logits = &mut self.logits[rows.start * width..rows.end * width];
        let facts = &mut self.facts[rows];
        self.n_done += texts.len();
        if self.n_threads == 1 || size <= TASK_BYTES {
            py.detach(|| table.score(texts, request, logits, facts))
                .map_err(to_python)?;
        } else {
            let n_rows = texts
                .len()
                .div_ceil(size / TASK_BYTES)
                .next_multiple_of(table::TILE);
            let tasks = (texts.par_chunks(n_rows)).zip(
                logits
                    .par_chunks_mut(n_rows * width)
                    .zip(facts.par_chunks_mut(n_rows)),
            );
            pool::run(py, Some(self.n_threads as isize), || {
                tasks.try_for_each(|(texts, (logits, facts))| {
                    table.score(texts, request, logits, facts)
                })
            })?;
        }
        py.check_signals()
    }

    /// Returns false on meeting a document that is no text.
    fn list(&mut self, items: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (mut iterator, mut held) = (items.try_iter()?.take(self.facts.len()), Vec::new());
        loop {
            let mut size = 0;
            while size < STEP_BYTES * self.n_threads
                && let Some(item) = iterator.next()
            {
                let Some(text) = Held::new(item?)? else {
                    return Ok(false);
                };
                size += ROW_BYTES + text.bytes()?.len();
                held.push(text);
            }
            if held.is_empty() {
                return Ok(true);
            }
            let texts = held.iter().map(Held::bytes).collect::<PyResult<Vec<_>>>()?;
            self.step(items.py(), &texts, size)?;
            held.clear();
        }
    }

    fn strings(&mut self, py: Python<'_>, strings: &Borrowed<'_>) -> PyResult<()> {
        let (mut rows, mut texts) = (strings.view()?.iter().take(self.facts.len()), Vec::new());
        while rows.len() > 0 {
            let mut size = 0;
            while size < STEP_BYTES * self.n_threads
                && let Some(text) = rows.next()
            {
                size += ROW_BYTES + text.len();
                texts.push(text);
            }
            self.step(py, &texts, size)?;
            texts.clear();
        }
        Ok(())
    }
}

#[pyclass(frozen, module = "dsgc_fast._native.text")]
pub struct Table(table::Table);

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python<'_>, parts: Parts<'_>) -> PyResult<Self> {
        let (ngrams, spelling) = (parts.ngrams)
            .map(|(features, (shortest, longest), unknown_idf, rule)| {
                let spelling = table::Spelling {
                    sizes: shortest..=longest,
                    unknown_idf,
                    rule: rule.into(),
                };
                (features, spelling)
            })
            .unzip();
        let bases = parts.bases.iter().map(|(directions, centre, scales)| {
            Ok(table::Basis {
                directions: directions.as_slice()?,
                centre: centre.as_slice()?,
                scales: scales.as_slice()?,
            })
        });
        let model = table::Model {
            tokenizer: tokenizer(parts.fold),
            words: &parts.vocabulary.get().0,
            weights: Weights {
                idf: parts.idf.as_slice()?,
                sublinear: parts.sublinear,
                normalize: parts.normalize,
            },
            familiar: parts.familiar.as_slice()?,
            passages: (parts.passages.0.as_slice()?, parts.passages.1.as_slice()?),
            opening: parts.opening,
            bases: bases.collect::<PyResult<_>>()?,
            word_scores: parts.word_scores.as_slice()?,
            ngrams: ngrams
                .as_ref()
                .map(Features::borrow)
                .transpose()?
                .zip(spelling),
            pairs: parts.pairs.as_ref().map(Features::borrow).transpose()?,
            vector_weights: parts.vector_weights.as_slice()?,
            bias: parts.bias.as_slice()?,
        };
        let table = py.detach(|| table::Table::new(model, simd::arch()));
        table.map(Self).map_err(to_python)
    }

    /// For a sequence of `texts`, which is given again as `strings` if it is a `Strings`. `None` if a
    /// document is no text.
    fn score<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        strings: Option<Borrowed<'py>>,
        points: [Option<(Matrix<'py>, Vector<'py, f32>)>; 2],
        skips_markup: bool,
        n_threads: Option<isize>,
    ) -> PyResult<Option<Scored<'py>>> {
        let (py, n_rows) = (texts.py(), texts.len()?);
        let [first, second] = points.each_ref().map(|points| {
            let borrowed = points.as_ref().map(|(rows, squares)| {
                let width = rows.shape()[1];
                let (rows, squares) = (rows.as_slice()?, squares.as_slice()?);
                PyResult::Ok(Points {
                    rows,
                    width,
                    squares,
                })
            });
            borrowed.transpose()
        });
        let mut scoring = Scoring {
            table: &self.0,
            request: Request {
                points: [first?, second?],
                skips_markup,
                arch: simd::arch(),
            },
            n_threads: pool::resolve_threads(n_threads)?,
            logits: dsgc_core::memory::zeroed(n_rows * self.0.n_classes()).map_err(to_python)?,
            facts: vec![Facts::default(); n_rows],
            n_done: 0,
        };
        match strings {
            Some(strings) => scoring.strings(py, &strings)?,
            None if scoring.list(texts)? => {}
            None => return Ok(None),
        }
        let facts = || scoring.facts.iter();
        Ok(Some((
            scoring.logits.into_pyarray(py),
            PyArray1::from_iter(py, facts().map(|facts| facts.fingerprint)),
            PyArray1::from_iter(py, facts().flat_map(|facts| facts.cosines)),
            PyArray1::from_iter(py, facts().map(|facts| facts.unfamiliar)),
            PyArray1::from_iter(py, facts().map(|facts| facts.known)),
            PyArray1::from_iter(py, facts().map(|facts| facts.skipped)),
        )))
    }
}
