//! Sparse times dense products.
//!
//! B is cut into panels of columns that fit in registers. A plan says how to keep the panels' rows
//! in cache. Each output cell has one owner, which adds its terms in an order that depends only on
//! the matrix, the width and the instruction set.

pub(crate) mod dispatch;
mod narrow;
mod panel;
mod plan;
mod prefetching;
mod real;
mod rows;
mod scatter;
mod sweep;
mod tiles;

use crate::csr::{Csr, Index};
use crate::{Control, Result, ensure};
use dispatch::Vectors;
use plan::Plan;
use rows::Product;

pub use plan::Tuning;
pub use real::Real;
pub use scatter::spmm_transposed;
pub use tiles::Tiles;

/// Writes `a @ b` to `out`. Both dense matrices are row-major with `width` columns.
pub fn spmm<T: Real, I: Index>(
    a: Csr<T, I>,
    b: &[T],
    width: usize,
    out: &mut [T],
    control: &Control,
) -> Result<()> {
    spmm_tuned(a, b, width, out, control, Tuning::default())
}

/// [`spmm`] for other sizes of cache.
pub fn spmm_tuned<T: Real, I: Index>(
    a: Csr<T, I>,
    b: &[T],
    width: usize,
    out: &mut [T],
    control: &Control,
    tuning: Tuning,
) -> Result<()> {
    check_shapes((a.n_rows(), a.n_cols()), b, width, out)?;
    if b.is_empty() {
        out.fill(T::zeroed());
        return a.check_columns().map(drop);
    }
    let vectors = Vectors::new::<T>(control.arch, width);
    let panels = panel::split(b, width, vectors.lanes);
    let plan = Plan::new(a, &panels, vectors.lanes, tuning);
    let product = Product {
        a,
        width,
        vectors,
        plan,
        control,
    };
    if !product.plan.pack {
        return product.pass(&panels, out);
    }
    panel::for_each_packed(&panels, a.n_cols(), vectors, |panel| {
        product.pass(&[panel], out)
    })
}

fn check_shapes<T>(
    (n_rows, n_cols): (usize, usize),
    b: &[T],
    width: usize,
    out: &[T],
) -> Result<()> {
    ensure!(
        Some(b.len()) == n_cols.checked_mul(width) && Some(out.len()) == n_rows.checked_mul(width),
        "the dense matrices do not fit a sparse one of {n_rows} rows and {n_cols} columns"
    );
    Ok(())
}
