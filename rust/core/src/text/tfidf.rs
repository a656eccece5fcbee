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
    let frequency = |count: f64| {
        if weights.sublinear && count > 1.0 {
            1.0 + count.ln()
        } else {
            count
        }
    };
    let small_frequencies: [f64; 64] = std::array::from_fn(|count| frequency(count as f64));

    let most = |row| most(row).min(weights.idf.len());
    let n_workers = rayon::current_num_threads().min(1 + n_rows / 64);
    let mut workers = Accumulator::several(n_workers, weights.idf.len(), control.arch)?;
    let mut writer = Writer::new((0..n_rows).map(most).sum(), usize::MAX)?;
    writer.append(n_rows, &most, &mut workers, &|accumulator, row, out| {
        let mut tally = accumulator.tracked();
        terms(row).for_each(|(column, count)| _ = tally.add(column, count));
        drop(tally);
        let (columns, counts) = accumulator.drain(1.0 / ONCE as f64);
        let mut squares = 0.0;
        for (count, &column) in counts.iter_mut().zip(columns) {
            let whole = *count as u32;
            let tf = match small_frequencies.get(whole as usize) {
                Some(&tf) if f64::from(whole) == *count => tf,
                _ => frequency(*count),
            };
            *count = tf * weights.idf[column as usize];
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
