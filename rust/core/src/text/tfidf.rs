//! Rows of weighted term counts, such as the document-word matrix.

use super::{Id, Stream};
use crate::rows::{Accumulator, Sparse, Tally, Writer};
use crate::{Control, Result, ensure};

/// The fixed-point count of a term that occurs once.
pub(super) const ONCE: u64 = 1 << 16;

pub struct Weights<'a> {
    /// The factor of each column.
    pub idf: &'a [f64],
    /// Whether a count c above 1 becomes 1 + ln c.
    pub sublinear: bool,
    /// Whether rows are scaled to unit length.
    pub normalize: bool,
}

/// Term frequencies, with those of small whole counts ready.
pub(super) struct Frequencies {
    pub sublinear: bool,
    small: [f64; 64],
}

impl Frequencies {
    pub fn new(sublinear: bool) -> Self {
        let small = std::array::from_fn(|count| frequency(count as f64, sublinear));
        Self { sublinear, small }
    }

    /// For a count in units of [`ONCE`].
    #[inline(always)]
    pub fn of(&self, count: u64) -> f64 {
        match self.small.get((count / ONCE) as usize) {
            Some(&ready) if count.is_multiple_of(ONCE) => ready,
            _ => frequency(count as f64 / ONCE as f64, self.sublinear),
        }
    }
}

pub(super) fn frequency(count: f64, sublinear: bool) -> f64 {
    if sublinear && count > 1.0 {
        1.0 + count.ln()
    } else {
        count
    }
}

/// One row for each document: its term frequencies times `idf`.
pub fn matrix(stream: &Stream, weights: &Weights<'_>, control: &Control) -> Result<Sparse<f32>> {
    ensure!(
        weights.idf.len() == stream.n_words(),
        "idf must have one value for each word"
    );
    if stream.is_narrow() {
        build::<u16>(stream, weights, control)
    } else {
        build::<u32>(stream, weights, control)
    }
}

fn build<I: Id>(stream: &Stream, weights: &Weights<'_>, control: &Control) -> Result<Sparse<f32>> {
    let (ids, ends) = stream.load::<I>(control)?;
    let document =
        |row: usize| &ids[row.checked_sub(1).map_or(0, |before| ends[before] + 1)..ends[row]];
    let terms = |row| document(row).iter().map(|id| (id.index(), ONCE));
    weigh(
        ends.len(),
        |row| document(row).len(),
        terms,
        weights,
        control,
    )
}

/// Sums the `terms` of each row, which are `most` columns with their counts, and weighs the sums.
/// A column past the last is left out.
pub(super) fn weigh<Terms: Iterator<Item = (usize, u64)>>(
    n_rows: usize,
    most: impl Fn(usize) -> usize,
    terms: impl Fn(usize) -> Terms + Sync,
    weights: &Weights<'_>,
    control: &Control,
) -> Result<Sparse<f32>> {
    control.begin("Weighting words", n_rows as u64);
    let frequencies = Frequencies::new(weights.sublinear);

    let most = |row| most(row).min(weights.idf.len());
    let n_workers = rayon::current_num_threads().min(1 + n_rows / 64);
    let mut workers = Accumulator::several(n_workers, weights.idf.len(), control.arch)?;
    let mut writer = Writer::new((0..n_rows).map(most).sum(), usize::MAX)?;
    writer.append(n_rows, &most, &mut workers, &|accumulator, row, out| {
        let mut tally = accumulator.tracked();
        terms(row).for_each(|(column, count)| _ = tally.add(column, count));
        drop(tally);
        let (columns, counts) = accumulator.drain(1.0);
        let mut squares = 0.0;
        for (count, &column) in counts.iter_mut().zip(columns) {
            *count = frequencies.of(*count as u64) * weights.idf[column as usize];
            squares += *count * *count;
        }
        let scale = if weights.normalize && squares > 0.0 {
            1.0 / squares.sqrt()
        } else {
            1.0
        };
        out.indices.extend_from_slice(columns);
        out.values
            .extend(counts.iter().map(|value| (value * scale) as f32));
        if row % 256 == 0 {
            control.advance(256)
        } else {
            Ok(())
        }
    })?;
    Ok(writer.finish())
}
