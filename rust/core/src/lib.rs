//! The kernels of dsgc-fast, with no Python in them.
//!
//! Parallel kernels run on the current rayon pool and give the same bytes at any thread count.

pub mod control;
pub mod csr;
pub mod error;
pub mod knn;
pub mod memory;
pub mod simd;
pub mod spmm;

pub use control::Control;
pub use error::{Error, Result};
