//! Keeping an edge that is among the k strongest of either end.

use rayon::prelude::*;

use crate::csr::SortedCsr;
use crate::memory::zeroed;
use crate::rows::{Entries, Sparse, Writer};
use crate::{Control, Result, ensure};

/// Orders edges from the strongest, ties to the lower column. Positive floats order as their bits.
#[inline(always)]
fn rank(column: u32, weight: f32) -> u64 {
    u64::from(!weight.to_bits()) << 32 | u64::from(column)
}

fn weight_of(rank: u64) -> f32 {
    f32::from_bits(!(rank >> 32) as u32)
}

/// The k strongest edges of a row, offered in any order.
pub struct Strongest {
    k: usize,
    ranks: Vec<u64>,
    floor: f32,
}

impl Strongest {
    pub fn new(k: usize) -> Self {
        Self {
            k,
            ranks: Vec::with_capacity(2 * k),
            floor: 0.0,
        }
    }

    /// A lower weight can no longer be kept.
    pub fn floor(&self) -> f32 {
        self.floor
    }

    #[inline(always)]
    pub fn offer(&mut self, column: u32, weight: f32) {
        self.ranks.push(rank(column, weight));
        if self.ranks.len() == 2 * self.k {
            self.cut();
        }
    }

    fn cut(&mut self) {
        if self.ranks.len() > self.k {
            self.floor = weight_of(*self.ranks.select_nth_unstable(self.k - 1).1);
            self.ranks.truncate(self.k);
        }
    }

    pub fn finish(mut self, out: &mut Entries<f32>) {
        self.cut();
        self.ranks.sort_unstable_by_key(|&rank| rank as u32);
        out.indices
            .extend(self.ranks.iter().map(|&rank| rank as u32));
        out.values
            .extend(self.ranks.iter().map(|&rank| weight_of(rank)));
    }
}

/// Adds the reverse of each edge to rows that hold their strongest edges of a symmetric matrix.
pub fn symmetrize(
    kept: &SortedCsr<'_, f32>,
    buffer_bytes: usize,
    control: &Control,
) -> Result<Sparse<f32>> {
    let n = kept.n_rows();
    ensure!(
        kept.n_cols() == n,
        "only a square matrix can be made symmetric"
    );
    let edges = |row: usize| {
        let (columns, weights) = kept.row(row);
        columns.iter().copied().zip(weights.iter().copied())
    };
    // A row already holds exactly the edges that rank no lower than its weakest.
    let weakest = |row| {
        edges(row)
            .map(|(column, weight)| rank(column, weight))
            .max()
            .unwrap_or(0)
    };
    let weakest: Vec<u64> = (0..n).into_par_iter().map(weakest).collect();
    let lacks =
        |row: usize, column: u32, weight| rank(row as u32, weight) > weakest[column as usize];

    let mut starts = vec![0; n + 2];
    for row in 0..n {
        edges(row).for_each(|(c, w)| starts[c as usize + 2] += usize::from(lacks(row, c, w)));
    }
    (2..n + 2).for_each(|i| starts[i] += starts[i - 1]);
    let mut reversed = zeroed::<(u32, f32)>(starts[n + 1])?;
    for row in 0..n {
        control.check()?;
        for (column, weight) in edges(row).filter(|&(c, w)| lacks(row, c, w)) {
            let cursor = &mut starts[column as usize + 1];
            reversed[*cursor] = (row as u32, weight);
            *cursor += 1;
        }
    }

    let added = |row: usize| &reversed[starts[row]..starts[row + 1]];
    let most = |row| kept.row(row).0.len() + added(row).len();
    let mut writer = Writer::new((0..n).map(most).sum(), buffer_bytes)?;
    let mut workers = vec![(); rayon::current_num_threads()];
    writer.append(n, &most, &mut workers, &|(), row, out| {
        let ((columns, weights), added) = (kept.row(row), added(row));
        let (mut i, mut j) = (0, 0);
        while i < columns.len() && j < added.len() {
            let own = columns[i] < added[j].0;
            let (column, weight) =
                std::hint::select_unpredictable(own, (columns[i], weights[i]), added[j]);
            out.indices.push(column);
            out.values.push(weight);
            (i, j) = (i + usize::from(own), j + usize::from(!own));
        }
        out.indices.extend(
            columns[i..]
                .iter()
                .chain(added[j..].iter().map(|edge| &edge.0)),
        );
        out.values.extend(
            weights[i..]
                .iter()
                .chain(added[j..].iter().map(|edge| &edge.1)),
        );
        control.check()
    })?;
    Ok(writer.finish())
}
