//! Building a sparse matrix a row at a time, when the rows' sizes are not known beforehand.

mod accumulator;
mod writer;

pub use accumulator::{Accumulator, Tally};
pub use writer::{Entries, Sparse, Writer};
