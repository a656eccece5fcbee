//! Pairs of neighbouring words. A pair's key is its first word's column × 2³² + its second's.

use super::Tokens;
use super::keys::{Census, Counted, Places};
use super::tfidf::{self, ONCE, Weights};
use super::tokens::Token;
use crate::rows::Sparse;
use crate::{Control, Result};

/// A word with no column, or in a repeated passage, is in no pair.
pub(super) fn pairs(
    tokens: &[Token],
    column: impl Fn(Token) -> Option<u32>,
) -> impl Iterator<Item = u64> {
    tokens.windows(2).filter_map(move |pair| {
        let [first, second] = [0, 1].map(|i| column(pair[i]).filter(|_| !pair[i].is_discounted()));
        Some(u64::from(first?) << 32 | u64::from(second?))
    })
}

impl Tokens {
    fn pairs(&self, row: usize, most: usize, columns: &[u32]) -> impl Iterator<Item = u64> {
        let column = |token: Token| Some(columns[token.word()]).filter(|&at| at < u32::MAX);
        pairs(self.opening(row, most), column)
    }

    /// The `most` commonest of the pairs that open at least `least` of `rows`.
    pub fn count_pairs(
        &self,
        (rows, opening): (&[usize], usize),
        columns: &[u32],
        least: u32,
        most: usize,
    ) -> Result<Counted> {
        self.check_rows(rows)?;
        self.check_columns(columns)?;
        let mut census = Census::default();
        for &row in rows {
            self.pairs(row, opening, columns)
                .for_each(|key| census.add(key, row, 1));
        }
        Ok(census.commonest(least, most))
    }

    /// For the first `most` tokens of each of `rows`, a column for each of the pairs `keys`.
    pub fn pair_rows(
        &self,
        (rows, most): (&[usize], usize),
        columns: &[u32],
        keys: &[u64],
        weights: &Weights<'_>,
        control: &Control,
    ) -> Result<Sparse<f32>> {
        self.check_rows(rows)?;
        self.check_columns(columns)?;
        let places = Places::new(keys);
        let terms = |at: usize| {
            let pairs = self.pairs(rows[at], most, columns);
            pairs.filter_map(|key| Some((places.find(key)?, ONCE)))
        };
        let length = |at: usize| self.document(rows[at]).len();
        tfidf::weigh(rows.len(), length, terms, weights, control)
    }
}
