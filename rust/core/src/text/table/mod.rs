//! A fitted model as a table, which scores a text in one pass: split, look up, count, add, scale.
//!
//! With x a text's tf-idf, its vector in a basis is `unit((unit(x V) − centre) ⊙ scales)`. Its
//! scores are linear in x, in those vectors, and in the n-grams and word pairs of its opening. So a
//! word has one row with its part of each V and its own scores, and another with the scores of its
//! n-grams. Only an unknown word has to be spelled.
//!
//! Texts go in groups. [`reader`] weighs the words of each, then their rows are added up, and
//! [`tile`] finishes many at once.

mod keyed;
mod lexicon;
mod perfect;
mod reader;
mod rows;
mod tile;

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::{Range, RangeInclusive};

use super::passages::Finder;
use super::tfidf::{Frequencies, Weights};
use super::tokens::Token;
use super::{Rule, Tokenizer, Words, may_be_markup, ngrams};
use crate::simd::{Arch, vectorized};
use crate::{Result, ensure};
pub use keyed::Features;
use keyed::{Bags, Keyed};
use lexicon::Lexicon;
use reader::Reader;
use rows::Rows;
use tile::Lanes;
pub use tile::TILE;

/// The texts that are all read before any rows are added. The rows would otherwise keep
/// pushing the vocabulary out of the cache.
const GROUP: usize = 16 * TILE;
/// A thread keeps its buffers for the next call, unless a text of this many bytes has grown them.
const MAX_KEPT_BYTES: usize = 1 << 20;

/// How a model reads texts, and what it has learned. Its matrices are row-major.
///
/// A row of scores has one for each class, and then a mark that is positive if the feature has
/// weights at all.
pub struct Model<'a> {
    pub tokenizer: Tokenizer,
    pub words: &'a Words,
    pub weights: Weights<'a>,
    /// For each word, whether it is familiar.
    pub familiar: &'a [bool],
    /// The keys of the repeated passages' shingles, and their counts.
    pub passages: (&'a [u64], &'a [u32]),
    /// How many of a text's tokens give its n-grams, its pairs and its share of unfamiliar words.
    pub opening: usize,
    pub bases: Vec<Basis<'a>>,
    /// A row of scores for each word.
    pub word_scores: &'a [f32],
    pub ngrams: Option<(Features<'a>, Spelling)>,
    pub pairs: Option<Features<'a>>,
    /// For each class, its weights on the vectors of all the bases, side by side.
    pub vector_weights: &'a [f32],
    pub bias: &'a [f32],
}

pub struct Basis<'a> {
    /// V: a row for each word.
    pub directions: &'a [f32],
    pub centre: &'a [f32],
    pub scales: &'a [f32],
}

pub struct Spelling {
    pub sizes: RangeInclusive<usize>,
    /// The idf of each unknown word that `rule` admits.
    pub unknown_idf: f32,
    pub rule: Rule,
}

/// Some points, of which each text's nearest is wanted.
pub struct Points<'a> {
    /// A row for each point, with the last `width` columns of the bases.
    pub rows: &'a [f32],
    pub width: usize,
    /// What each basis's vector adds to a text's squared length, in the space of these points.
    pub squares: &'a [f32],
}

/// What a table finds in a text, besides its logits.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub fingerprint: u64,
    /// Its cosine with the nearest of each set of [`Points`].
    pub cosines: [f32; 2],
    /// The share of its opening's tokens whose word is not familiar. It comes with the first cosine.
    pub unfamiliar: f32,
    /// Whether it has a word with a vector, or a feature with a weight.
    pub known: bool,
    /// Whether it was left unread, since it may be markup.
    pub skipped: bool,
}

/// What one call wants.
pub struct Request<'a> {
    pub points: [Option<Points<'a>>; 2],
    pub skips_markup: bool,
    pub arch: Arch,
}

struct Ngrams {
    spelling: Spelling,
    features: Keyed,
    /// The scores of each known word's n-grams.
    of_words: Rows,
}

pub struct Table {
    tokenizer: Tokenizer,
    lexicon: Lexicon,
    idf: Vec<f32>,
    /// By column, with a last one for unknown words.
    familiar: Vec<bool>,
    /// Each word's directions, and then its scores.
    rows: Rows,
    frequencies: Frequencies,
    normalizes: bool,
    passages: Option<Finder>,
    opening: usize,
    sublinear: Frequencies,
    ngrams: Option<Ngrams>,
    pairs: Option<Keyed>,
    /// The columns of each basis.
    bases: Vec<Range<usize>>,
    centre: Vec<f32>,
    scales: Vec<f32>,
    vector_weights: Vec<f32>,
    bias: Vec<f32>,
}

/// One thread's buffers, which suit any table.
#[derive(Default)]
struct Buffers {
    reader: Reader,
    /// For each text of a group, its part of the reader's terms, and their factor.
    spans: Vec<(Range<usize>, f32)>,
    /// One text's scores, or a row for each text of a tile.
    sums: Vec<f32>,
    vectors: Vec<Lanes>,
    /// For each basis, 1 if a text has a vector in it.
    present: Vec<Lanes>,
    dots: Vec<Lanes>,
}

impl Model<'_> {
    fn check(&self) -> Result<()> {
        let (n_words, n_classes) = (self.words.len(), self.bias.len());
        ensure!(n_words < 1 << Token::WORD_BITS, "there are too many words");
        let fits = |basis: &Basis<'_>| {
            let rank = basis.centre.len();
            rank > 0 && basis.scales.len() == rank && basis.directions.len() == n_words * rank
        };
        let rank: usize = self.bases.iter().map(|basis| basis.centre.len()).sum();
        ensure!(
            n_words * rank * n_classes > 0
                && self.bases.iter().all(fits)
                && (self.weights.idf.len(), self.familiar.len()) == (n_words, n_words)
                && self.word_scores.len() == n_words * (n_classes + 1)
                && self.vector_weights.len() == n_classes * rank,
            "the parts of the model do not match"
        );
        Ok(())
    }
}

impl Ngrams {
    fn new(
        (features, spelling): (Features<'_>, Spelling),
        words: &Words,
        width: usize,
        arch: Arch,
    ) -> Result<Self> {
        ngrams::check(&spelling.sizes)?;
        let features = Keyed::new(&features, width)?;
        let mut of_words = Rows::zeros(words.len(), width)?;
        let (mut bags, mut terms) = (Bags::default(), Vec::new());
        for (word, row) in words.iter().zip(of_words.iter_mut()) {
            bags.clear();
            ngrams::for_each_ngram(word, &spelling.sizes, |key| bags.keys.push(key));
            bags.close(1.0);
            features.locate(&mut bags);
            features.weigh(&bags, &mut terms);
            features.rows.add(&terms, 1.0, row, arch);
        }
        Ok(Self {
            spelling,
            features,
            of_words,
        })
    }
}

impl Table {
    pub fn new(model: Model<'_>, arch: Arch) -> Result<Self> {
        model.check()?;
        let (words, width) = (model.words, model.bias.len() + 1);
        let (mut centre, mut scales, mut bases) = (Vec::new(), Vec::new(), Vec::new());
        for basis in &model.bases {
            bases.push(centre.len()..centre.len() + basis.centre.len());
            centre.extend(basis.centre);
            scales.extend(basis.scales);
        }
        let mut rows = Rows::zeros(words.len(), centre.len() + width)?;
        for (word, row) in rows.iter_mut().enumerate() {
            for (basis, columns) in model.bases.iter().zip(&bases) {
                let directions = &basis.directions[word * columns.len()..][..columns.len()];
                row[columns.clone()].copy_from_slice(directions);
            }
            row[centre.len()..][..width]
                .copy_from_slice(&model.word_scores[word * width..][..width]);
        }
        let (keys, counts) = model.passages;
        let ngrams = model
            .ngrams
            .map(|source| Ngrams::new(source, words, width, arch));
        Ok(Self {
            tokenizer: model.tokenizer,
            lexicon: Lexicon::new(words)?,
            idf: model.weights.idf.iter().map(|&idf| idf as f32).collect(),
            familiar: [model.familiar, &[false]].concat(),
            rows,
            frequencies: Frequencies::new(model.weights.sublinear),
            normalizes: model.weights.normalize,
            passages: (!keys.is_empty())
                .then(|| Finder::new(keys, counts))
                .transpose()?,
            opening: model.opening,
            sublinear: Frequencies::new(true),
            ngrams: ngrams.transpose()?,
            pairs: model
                .pairs
                .map(|pairs| Keyed::new(&pairs, width))
                .transpose()?,
            bases,
            centre,
            scales,
            vector_weights: model.vector_weights.to_vec(),
            bias: model.bias.to_vec(),
        })
    }

    pub fn n_classes(&self) -> usize {
        self.bias.len()
    }

    /// Writes a row of `logits` and the `facts` of each of `texts`, on the current thread.
    pub fn score(
        &self,
        texts: &[&[u8]],
        request: &Request<'_>,
        logits: &mut [f32],
        facts: &mut [Facts],
    ) -> Result<()> {
        thread_local!(static KEPT: Cell<Option<Box<Buffers>>> = const { Cell::new(None) });
        let fits = |points: &Points<'_>| {
            (1..=self.centre.len()).contains(&points.width)
                && points.rows.len().is_multiple_of(points.width)
                && points.squares.len() == self.bases.len()
        };
        ensure!(
            request.points.iter().flatten().all(fits),
            "the points do not match the bases"
        );
        let mut buffers = KEPT.take().unwrap_or_default();
        buffers.vectors.resize(self.centre.len(), Lanes::default());
        let width = self.n_classes();
        let outputs = (logits.chunks_mut(GROUP * width)).zip(facts.chunks_mut(GROUP));
        for (texts, (logits, facts)) in texts.chunks(GROUP).zip(outputs) {
            vectorized(
                request.arch,
                #[inline(always)]
                || {
                    self.read_group(texts, request, &mut buffers, logits, facts);
                    let tiles = logits.chunks_mut(TILE * width).zip(facts.chunks_mut(TILE));
                    for (tile, (logits, facts)) in tiles.enumerate() {
                        self.add_rows(tile, request.arch, &mut buffers, logits, facts);
                        self.finish_tile(request, &mut buffers, logits, facts);
                    }
                },
            );
        }
        if texts.iter().all(|text| text.len() <= MAX_KEPT_BYTES) {
            KEPT.set(Some(buffers));
        }
        Ok(())
    }

    /// Leaves each text's terms, and sets its logits from the bias and its opening.
    #[inline(always)]
    fn read_group(
        &self,
        texts: &[&[u8]],
        request: &Request<'_>,
        buffers: &mut Buffers,
        logits: &mut [f32],
        facts: &mut [Facts],
    ) {
        let (reader, scores) = (&mut buffers.reader, &mut buffers.sums);
        reader.terms.clear();
        buffers.spans.clear();
        let outputs = logits.chunks_exact_mut(self.n_classes()).zip(facts);
        for (text, (logits, facts)) in texts.iter().zip(outputs) {
            *facts = Facts::default();
            facts.skipped = request.skips_markup && may_be_markup(text);
            let text = if facts.skipped {
                "".into()
            } else {
                decoded(text)
            };
            scores.clear();
            scores.resize(Rows::stride_for(logits.len() + 1), 0.0);
            let start = reader.terms.len();
            let factor = reader.read(self, &text, request, scores, facts);
            buffers.spans.push((start..reader.terms.len(), factor));
            logits.copy_from_slice(&self.bias);
            add_scores(scores, logits, facts);
        }
    }

    /// Leaves the `x V` of each text of a tile in its lane, and adds its words' scores.
    #[inline(always)]
    fn add_rows(
        &self,
        tile: usize,
        arch: Arch,
        buffers: &mut Buffers,
        logits: &mut [f32],
        facts: &mut [Facts],
    ) {
        buffers.sums.clear();
        buffers.sums.resize(TILE * self.rows.stride, 0.0);
        let sums = buffers.sums.chunks_exact_mut(self.rows.stride);
        let outputs = logits.chunks_exact_mut(self.n_classes()).zip(facts);
        for (((span, factor), sums), (logits, facts)) in
            buffers.spans[tile * TILE..].iter().zip(sums).zip(outputs)
        {
            self.rows
                .add(&buffers.reader.terms[span.clone()], *factor, sums, arch);
            add_scores(&sums[self.centre.len()..], logits, facts);
        }
        tile::transpose(&buffers.sums, &mut buffers.vectors);
    }

    /// Makes the texts' vectors, adds their scores, and finds the nearest points.
    #[inline(always)]
    fn finish_tile(
        &self,
        request: &Request<'_>,
        buffers: &mut Buffers,
        logits: &mut [f32],
        facts: &mut [Facts],
    ) {
        let Buffers {
            vectors,
            present,
            dots,
            ..
        } = buffers;
        present.clear();
        for columns in &self.bases {
            let (centre, scales) = (&self.centre[columns.clone()], &self.scales[columns.clone()]);
            present.push(tile::embed(
                &mut vectors[columns.clone()],
                centre,
                scales,
                request.arch,
            ));
        }
        tile::dots(vectors, &self.vector_weights, dots, request.arch);
        tile::add_to_rows(dots, logits);
        for (lane, facts) in (0..TILE).zip(&mut *facts) {
            facts.known |= present.iter().any(|has| has.0[lane] > 0.0);
        }
        for (which, points) in request.points.iter().enumerate() {
            let Some(points) = points else { continue };
            let columns = &vectors[vectors.len() - points.width..];
            tile::dots(columns, points.rows, dots, request.arch);
            let best = tile::largest(dots, request.arch).0;
            for (lane, facts) in (0..TILE).zip(&mut *facts) {
                let squares = present.iter().zip(points.squares);
                let squares = squares.map(|(has, square)| has.0[lane] * square).sum();
                facts.cosines[which] = best[lane] * inverse_length(squares);
            }
        }
    }
}

#[inline(always)]
fn add_scores(scores: &[f32], logits: &mut [f32], facts: &mut Facts) {
    (logits.iter_mut().zip(scores)).for_each(|(logit, score)| *logit += score);
    facts.known |= scores[logits.len()] > 0.0;
}

/// Bytes that are not UTF-8 separate words, as any lost character does.
fn decoded(text: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed)
}

/// The factor that gives a vector unit length, from its `squares`; 0 for a vector of zeros.
#[inline(always)]
fn inverse_length(squares: f32) -> f32 {
    if squares > 1e-36 {
        1.0 / squares.sqrt()
    } else {
        0.0
    }
}
