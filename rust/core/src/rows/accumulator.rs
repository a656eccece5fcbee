//! A dense row of integer counts that stays in cache, and its conversion to a sparse row.

use crate::Result;
use crate::bits::{for_each_match, list_ones, mask};
use crate::memory::zeroed;
use crate::simd::{Arch, vectorized};

/// The columns that are listed at a time.
const STEP: usize = 4;

/// Somewhere to add weights by column.
pub trait Tally {
    /// Adds a positive weight. For a column out of range, such as an end marker, it adds nothing and
    /// returns false: so the bounds check is also the test for the end of a document.
    fn add(&mut self, column: usize, weight: u64) -> bool;

    /// The cells, if adding to them is all that [`Self::add`] does.
    fn plain_cells(&mut self) -> Option<&mut [u64]> {
        None
    }
}

impl Tally for [u64] {
    #[inline(always)]
    fn add(&mut self, column: usize, weight: u64) -> bool {
        self.get_mut(column).map(|cell| *cell += weight).is_some()
    }

    fn plain_cells(&mut self) -> Option<&mut [u64]> {
        Some(self)
    }
}

/// A tally that lists the columns it touches, so that a short row needs no scan of every cell.
pub struct Tracked<'a> {
    cells: &'a mut [u64],
    touched: &'a mut [u32],
    /// A copy of `*total`, which can stay in a register until this is dropped.
    n_touched: usize,
    total: &'a mut usize,
}

impl Drop for Tracked<'_> {
    fn drop(&mut self) {
        *self.total = self.n_touched;
    }
}

impl Tally for Tracked<'_> {
    #[inline(always)]
    fn add(&mut self, column: usize, weight: u64) -> bool {
        let Some(cell) = self.cells.get_mut(column) else {
            return false;
        };
        self.touched[self.n_touched] = column as u32;
        self.n_touched += usize::from(*cell == 0);
        *cell += weight;
        true
    }
}

/// Aligned so that neighbouring workers share no cache line.
#[repr(align(128))]
pub struct Accumulator {
    arch: Arch,
    cells: Vec<u64>,
    columns: Vec<u32>,
    counts: Vec<f64>,
    bitmap: Vec<u64>,
    /// How many of `columns` list the touched cells, unless `untracked`.
    n_touched: usize,
    untracked: bool,
}

impl Accumulator {
    pub const BYTES_PER_COLUMN: usize = 21;

    pub fn several(count: usize, n_columns: usize, arch: Arch) -> Result<Vec<Self>> {
        let one = |_| {
            Ok(Self {
                arch,
                cells: zeroed(n_columns)?,
                columns: zeroed(n_columns + STEP)?,
                counts: zeroed(n_columns)?,
                bitmap: zeroed(n_columns.div_ceil(64))?,
                n_touched: 0,
                untracked: false,
            })
        };
        (0..count).map(one).collect()
    }

    /// Whether a row of this many additions is faster through [`Self::dense`].
    pub fn prefers_dense(&self, additions: u64) -> bool {
        additions > self.cells.len() as u64 / 8
    }

    pub fn dense(&mut self) -> &mut [u64] {
        self.untracked = true;
        &mut self.cells
    }

    /// The cells of a row that went through [`Self::dense`]. The caller must leave them all 0.
    pub fn take_dense(&mut self) -> Option<&mut [u64]> {
        self.untracked.then(|| {
            (self.untracked, self.n_touched) = (false, 0);
            &mut self.cells[..]
        })
    }

    pub fn tracked(&mut self) -> Tracked<'_> {
        Tracked {
            cells: &mut self.cells,
            touched: &mut self.columns,
            n_touched: self.n_touched,
            total: &mut self.n_touched,
        }
    }

    /// Empties the row, and returns its columns in order with their counts times `unit`.
    pub fn drain(&mut self, unit: f64) -> (&[u32], &mut [f64]) {
        let Self {
            cells,
            columns,
            counts,
            bitmap,
            ..
        } = self;
        let (cells, columns, counts) = (&mut cells[..], &mut columns[..], &mut counts[..]);
        let n_touched = std::mem::take(&mut self.n_touched);
        let untracked = std::mem::take(&mut self.untracked);
        let len = vectorized(
            self.arch,
            #[inline(always)]
            || {
                let mut len = 0;
                if untracked {
                    for (group, cells) in cells.chunks(64).enumerate() {
                        let bits = mask(cells, |cell| cell != 0);
                        len += list_ones::<STEP>(bits, 64 * group, &mut columns[len..]);
                    }
                } else if n_touched * 64 < bitmap.len() {
                    columns[..n_touched].sort_unstable();
                    len = n_touched;
                } else {
                    for &column in &columns[..n_touched] {
                        bitmap[column as usize / 64] |= 1 << (column % 64);
                    }
                    for_each_match(
                        bitmap,
                        |bits| bits != 0,
                        #[inline(always)]
                        |group, bits| {
                            len += list_ones::<STEP>(bits, 64 * group, &mut columns[len..])
                        },
                    );
                    bitmap.fill(0);
                }
                for (count, &column) in counts.iter_mut().zip(&columns[..len]) {
                    // Cells stay below 2⁶³, and the signed conversion is one instruction.
                    *count = std::mem::take(&mut cells[column as usize]) as i64 as f64 * unit;
                }
                len
            },
        );
        (&columns[..len], &mut counts[..len])
    }
}
