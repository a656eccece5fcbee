//! Sparse times dense products.
