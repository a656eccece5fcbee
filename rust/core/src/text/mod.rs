//! From text to word ids, inside a memory limit.
//!
//! [`Blocks`] cuts the input into pieces. An [`Encoder`] tokenises them in parallel, each thread
//! numbering words in a dictionary of its own. The dictionaries' tallies merge into one
//! [`Vocabulary`], and renumbering the pieces by it gives the [`Stream`] that the counting kernels
//! and [`tfidf`] read.
//!
//! Models need more than a vocabulary: rare words, copies and repeated passages. For them the
//! pieces become [`Tokens`], which are held in memory. A fitted model reads new texts one by one,
//! with a [`table`].

mod blocks;
mod dictionary;
mod encoder;
mod fold;
mod keys;
mod markup;
pub mod ngrams;
mod normalize;
mod pairs;
mod passages;
pub mod phrases;
mod scan;
mod stream;
pub mod table;
pub mod tally;
pub mod tfidf;
mod tokens;
mod vocabulary;
mod words;

pub use blocks::{Block, Blocks};
pub use encoder::{Encoded, Encoder};
pub use keys::Counted;
pub use markup::may_be_markup;
pub use normalize::{Tokenizer, tokenize};
pub use passages::without_spans;
pub use stream::{Id, Stream};
pub use tokens::Tokens;
pub use vocabulary::{Rejected, Rule, Selection, Vocabulary};
pub use words::Words;

/// The longest token accepted, in bytes of UTF-8.
pub const MAX_TOKEN_BYTES: usize = 1 << 20;

fn token_too_long() -> crate::Error {
    crate::Error::Invalid(format!(
        "a token is longer than the limit of {MAX_TOKEN_BYTES} bytes; \
         check that the input is text, and remove any embedded data"
    ))
}
