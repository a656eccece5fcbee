//! The kernels of dsgc-fast, with no Python in them.
//!
//! Parallel kernels run on the current rayon pool and give the same bytes at any thread count.

mod bits;
pub mod control;
pub mod cooccurrence;
pub mod csr;
pub mod edges;
pub mod error;
pub mod knn;
pub mod logistic;
pub mod memory;
pub mod packed;
pub mod ppmi;
pub mod rows;
pub mod simd;
pub mod softmax;
pub mod spmm;
pub mod store;
pub mod text;
pub mod vectors;

pub use control::Control;
pub use error::{Error, Result};
