//! Emptying part of a dense row, and listing the few cells that could have a weight.

use crate::bits::{list_ones, mask};
use crate::simd::Arch;

/// The cells of a dense row that are screened together.
pub const SCREEN: usize = 1024;
/// The cells that share a least count.
pub const GROUP: usize = 64;
/// The cells that are listed at a time, needed or not.
const STEP: usize = 8;

pub struct Screen {
    columns: [u32; SCREEN + STEP],
    counts: [f64; SCREEN + STEP],
    /// The count that a cell of 1 stands for.
    unit: f64,
}

impl Screen {
    #[inline(always)]
    pub fn new(unit: f64) -> Self {
        Self {
            columns: [0; _],
            counts: [0.0; _],
            unit,
        }
    }

    /// Zeroes up to [`SCREEN`] cells, of the columns from `first` on. Gives the columns and counts
    /// of those that held at least `least(column)`, which is asked once for each group.
    #[inline(always)]
    pub fn take(
        &mut self,
        arch: Arch,
        cells: &mut [u64],
        first: usize,
        least: impl Fn(usize) -> i64,
    ) -> (&[u32], &[f64]) {
        let len = match (arch, <&mut [u64; SCREEN]>::try_from(&mut *cells)) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the token proves these features.
            (Arch::V4(_), Ok(cells)) => unsafe { self.compress(cells, first, least) },
            _ => self.list(cells, first, least),
        };
        (&self.columns[..len], &self.counts[..len])
    }

    #[inline(always)]
    fn list(&mut self, cells: &mut [u64], first: usize, least: impl Fn(usize) -> i64) -> usize {
        let mut len = 0;
        for (start, cells) in (first..).step_by(GROUP).zip(cells.chunks(GROUP)) {
            let least = least(start);
            let bits = mask(
                cells,
                #[inline(always)]
                |cell| cell as i64 >= least,
            );
            len += list_ones::<STEP>(bits, start, &mut self.columns[len..]);
        }
        for (count, &column) in self.counts.iter_mut().zip(&self.columns[..len]) {
            *count = cells[column as usize - first] as i64 as f64 * self.unit;
        }
        cells.fill(0);
        len
    }

    /// [`Self::list`] in one pass with no branch, through an instruction that only AVX-512 has.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512dq,avx512vl,popcnt")]
    fn compress(
        &mut self,
        cells: &mut [u64; SCREEN],
        first: usize,
        least: impl Fn(usize) -> i64,
    ) -> usize {
        use bytemuck::cast;
        use std::arch::x86_64::*;

        let (unit, mut len) = (_mm512_set1_pd(self.unit), 0);
        let mut columns = cast::<[u32; STEP], _>(std::array::from_fn(|at| (first + at) as u32));
        for (group, cells) in cells.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
            let least = _mm512_set1_epi64(least(first + group * GROUP));
            for cells in cells.as_chunks_mut::<STEP>().0 {
                let cells = cast(std::mem::take(cells));
                let kept = _mm512_cmpge_epi64_mask(cells, least);
                let counts = _mm512_mul_pd(_mm512_cvtepi64_pd(cells), unit);
                let counts: [f64; STEP] = cast(_mm512_maskz_compress_pd(kept, counts));
                let listed: [u32; STEP] = cast(_mm256_maskz_compress_epi32(kept, columns));
                // The remainder changes nothing, but spares the bounds checks.
                self.counts[len % SCREEN..][..STEP].copy_from_slice(&counts);
                self.columns[len % SCREEN..][..STEP].copy_from_slice(&listed);
                len += kept.count_ones() as usize;
                columns = _mm256_add_epi32(columns, _mm256_set1_epi32(STEP as i32));
            }
        }
        len
    }
}

#[test]
fn every_instruction_set_lists_the_cells_that_reach_their_least() {
    let mut rng = fastrand::Rng::with_seed(0);
    for (len, limit) in [(SCREEN, 1), (SCREEN, 9), (70, 9)] {
        let cells: Vec<_> = (0..len).map(|_| rng.u64(1..20)).collect();
        let least = |column: usize| (1 + column / GROUP % limit) as i64;
        let all = (SCREEN as u32..).zip(&cells);
        let kept = all.filter(|&(column, &cell)| cell as i64 >= least(column as usize));
        let (columns, counts): (Vec<_>, Vec<_>) =
            kept.map(|(at, &cell)| (at, cell as f64 / 2.0)).unzip();
        for &(_, arch) in crate::simd::available() {
            let (mut cells, mut screen) = (cells.clone(), Screen::new(0.5));
            assert_eq!(
                screen.take(arch, &mut cells, SCREEN, least),
                (&columns[..], &counts[..])
            );
            assert!(cells.iter().all(|&cell| cell == 0));
        }
    }
}
