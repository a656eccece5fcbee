//! The rows that are kept from a file.

use std::borrow::Cow;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::MAX_KEY_BYTES;
use crate::{Result, ensure};

/// The word2vec tool cuts long words at a fixed number of bytes, even inside a character.
const SHORTEST_CUT_KEY: usize = 48;
/// So many unwanted keys that are not UTF-8 are damage. More are a file in another encoding.
const MAX_UNDECODABLE: usize = 20;

/// Words, and a row of `dim` values for each, in the order of the file.
#[derive(Debug, PartialEq)]
pub struct WordVectors {
    pub words: Vec<String>,
    pub values: Vec<f32>,
    pub dim: usize,
}

#[derive(Clone, Copy)]
enum State {
    Missing,
    /// This row came from another spelling, and gives way to the word itself.
    Folded(usize),
    Exact,
}

pub struct Table {
    /// Zero until it is known.
    pub dim: usize,
    keep_all: bool,
    any_row: bool,
    n_undecodable: usize,
    states: HashMap<String, State>,
    words: Vec<String>,
    values: Vec<f32>,
}

impl Table {
    pub fn new(wanted: Option<&[String]>) -> Self {
        let words = wanted.unwrap_or_default().iter();
        Self {
            dim: 0,
            keep_all: wanted.is_none(),
            any_row: false,
            n_undecodable: 0,
            states: words.map(|word| (word.clone(), State::Missing)).collect(),
            words: Vec::new(),
            values: Vec::new(),
        }
    }

    fn wants_in_latin_1(&self, key: &[u8]) -> bool {
        let word: String = key.iter().copied().map(char::from).collect();
        self.keep_all || self.states.contains_key(&*fold(&word))
    }

    /// Takes a row if it is wanted. Only then does `fill` parse its numbers.
    ///
    /// A word gets the first row with its own spelling or, failing that, the first whose key
    /// becomes the word in NFC and lower case, as tokens do. An error says what is wrong.
    pub fn add(
        &mut self,
        key: &[u8],
        fill: impl FnOnce(&mut [f32]) -> std::result::Result<(), String>,
    ) -> std::result::Result<(), String> {
        self.any_row = true;
        if key.len() > MAX_KEY_BYTES {
            return Err(format!(
                "the word is over the limit of {MAX_KEY_BYTES} bytes; remove it"
            ));
        }
        let key = match str::from_utf8(key) {
            Ok("") => return Ok(()),
            Ok(key) => key,
            Err(error) if error.error_len().is_none() && key.len() >= SHORTEST_CUT_KEY => {
                return Ok(());
            }
            Err(_) if self.n_undecodable < MAX_UNDECODABLE && !self.wants_in_latin_1(key) => {
                self.n_undecodable += 1;
                return Ok(());
            }
            Err(_) => {
                return Err(
                    "the word is not UTF-8; save the file as UTF-8 or, for a text file, \
                            name its encoding with the encoding option"
                        .into(),
                );
            }
        };
        let next = self.words.len();
        let (word, row, state) = match self.states.get(key) {
            Some(State::Exact) => return Ok(()),
            Some(&State::Folded(row)) => (key.into(), row, State::Exact),
            Some(State::Missing) => (key.into(), next, State::Exact),
            None if self.keep_all => (key.into(), next, State::Exact),
            None => {
                let word = fold(key);
                if !matches!(self.states.get(&*word), Some(State::Missing)) {
                    return Ok(());
                }
                (word, next, State::Folded(next))
            }
        };
        if row == next {
            self.words.push(word.to_string());
            self.values.resize((next + 1) * self.dim, 0.0);
        }
        self.states.insert(word.into_owned(), state);
        let values = &mut self.values[row * self.dim..][..self.dim];
        fill(values)?;
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(format!(
                "the vector of {key:?} holds {value}; correct or remove it"
            )),
            None => Ok(()),
        }
    }

    pub fn finish(self, name: &str) -> Result<WordVectors> {
        ensure!(
            self.any_row,
            "{name} holds no vectors; each line must be a word and then its numbers"
        );
        Ok(WordVectors {
            words: self.words,
            values: self.values,
            dim: self.dim,
        })
    }
}

fn fold(key: &str) -> Cow<'_, str> {
    if key
        .bytes()
        .all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())
    {
        return key.into();
    }
    key.nfc().collect::<String>().to_lowercase().into()
}
