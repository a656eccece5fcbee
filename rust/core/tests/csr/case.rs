//! What must hold of any arrays that claim to be a CSR matrix. The property test and the fuzz
//! target both feed this.

use dsgc_core::csr::{self, Csr, Index};
use dsgc_core::spmm::{Real, Tiles, Tuning, spmm_transposed, spmm_tuned};
use dsgc_core::{Control, simd};

/// Values are small whole numbers, so every sum is exact in any order.
#[derive(Clone, Debug)]
pub struct Case {
    pub shape: (usize, usize),
    pub indptr: Vec<i64>,
    pub indices: Vec<i64>,
    pub data: Vec<i8>,
    pub width: usize,
    /// The logarithms of the four sizes of a [`Tuning`].
    pub tuning: [u8; 4],
}

impl Case {
    /// Checks both value types and both index types, on every instruction set.
    pub fn check(&self) {
        for &(_, arch) in simd::available() {
            let control = &Control::new(arch);
            self.check_as::<f32, i32>(
                |index| index.clamp(i32::MIN.into(), i32::MAX.into()) as i32,
                control,
            );
            self.check_as::<f64, i64>(|index| index, control);
        }
    }

    /// The stored entries as (row, column, value), or `None` if the arrays are malformed.
    fn entries(&self) -> Option<Vec<(usize, usize, f64)>> {
        let Self {
            indptr,
            indices,
            data,
            ..
        } = self;
        let framed = indptr.len() == self.shape.0 + 1 && indptr[0] == 0 && indptr.is_sorted();
        (framed && indices.len() == data.len()).then_some(())?;
        let mut entries = Vec::new();
        for (row, ends) in indptr.windows(2).enumerate() {
            for at in ends[0]..ends[1] {
                let column = usize::try_from(*indices.get(at as usize)?).ok()?;
                (column < self.shape.1).then_some(())?;
                entries.push((row, column, data[at as usize].into()));
            }
        }
        Some(entries)
    }

    fn check_as<T: Real, I: Index>(&self, narrow: fn(i64) -> I, control: &Control) {
        let ((n_rows, n_cols), width, expected) = (self.shape, self.width, self.entries());
        let [indptr, indices] = [&self.indptr, &self.indices]
            .map(|all| all.iter().copied().map(narrow).collect::<Vec<_>>());
        let data: Vec<_> = self
            .data
            .iter()
            .map(|&value| T::from_f64(value.into()))
            .collect();
        let Ok(a) = Csr::new("A", self.shape, &indptr, &indices, &data) else {
            return assert!(expected.is_none(), "a valid matrix was refused");
        };
        let dirty = |len| vec![T::from_f64(f64::NAN); len];
        let widen = |values: &[T]| {
            values
                .iter()
                .map(|&value| value.into())
                .collect::<Vec<f64>>()
        };

        let dense = |rows| {
            (0..rows * width)
                .map(|at| T::from_f64((at % 7) as f64))
                .collect::<Vec<_>>()
        };
        let oracle = |b: &[T], out_rows: usize, transposed: bool| {
            let mut out = vec![0.0; out_rows * width];
            for &(row, column, value) in expected.as_ref()? {
                let (to, from) = if transposed {
                    (column, row)
                } else {
                    (row, column)
                };
                for at in 0..width {
                    out[to * width + at] += value * b[from * width + at].into();
                }
            }
            Some(out)
        };
        let b = dense(n_cols);
        let product = oracle(&b, n_rows, false);
        let [near, far, stream, long_row] = self.tuning.map(|log| 1 << (log % 20));
        let tuning = Tuning {
            near,
            far,
            stream,
            long_row,
        };
        let mut out = dirty(n_rows * width);
        let done = spmm_tuned(a, &b, width, &mut out, control, tuning);
        assert_eq!(done.ok().map(|()| widen(&out)), product);

        let tiles = Tiles::new(a).ok();
        assert_eq!(tiles.is_some(), expected.is_some());
        if let Some(tiles) = tiles.filter(|tiles| tiles.accepts(width, control)) {
            let mut out = dirty(n_rows * width);
            tiles.spmm(&b, width, &mut out, control).unwrap();
            assert_eq!(Some(widen(&out)), product);
        }

        let (b, mut out) = (dense(n_rows), dirty(n_cols * width));
        let done = spmm_transposed(a, &b, width, &mut out, control);
        assert_eq!(done.ok().map(|()| widen(&out)), oracle(&b, n_cols, true));

        let rises = |entries: &Vec<(usize, usize, f64)>| {
            entries.is_sorted_by(|x, y| (x.0, x.1) < (y.0, y.1))
        };
        assert_eq!(a.check_columns().ok(), expected.as_ref().map(rises));

        let mut scaled = dirty(a.nnz());
        let right: Vec<_> = (0..n_cols).map(|column| column as f64).collect();
        let done = csr::scale(a, None, Some(&right), &mut scaled);
        let times_column =
            |entries: &Vec<(usize, usize, f64)>| entries.iter().map(|x| x.1 as f64 * x.2).collect();
        assert_eq!(
            done.ok().map(|()| widen(&scaled)),
            expected.as_ref().map(times_column)
        );

        let (mut starts, mut rows) = (vec![narrow(-1); n_cols + 1], vec![narrow(-1); a.nnz()]);
        let mut values = dirty(a.nnz());
        let transposed = csr::transpose(a, &mut starts, &mut rows, &mut values)
            .ok()
            .map(|()| {
                let flipped = Csr::new("T", (n_cols, n_rows), &starts, &rows, &values).unwrap();
                let entries = (0..n_cols).flat_map(|column| {
                    let (rows, values) = flipped.row(column);
                    rows.iter()
                        .zip(values)
                        .map(move |(row, &value)| (row.position(), column, value.into()))
                });
                entries.collect::<Vec<_>>()
            });
        let by_column = expected.map(|mut entries| {
            entries.sort_by_key(|entry| entry.1);
            entries
        });
        assert_eq!(transposed, by_column);
    }
}
