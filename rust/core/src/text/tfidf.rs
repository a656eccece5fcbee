//! The document-word matrix.

use super::{Id, Stream};
use crate::rows::{Accumulator, Sparse, Tally, Writer};
use crate::{Control, Result, ensure};

pub struct Weights<'a> {
    /// The factor of each word.
    pub idf: &'a [f64],
    /// Whether a count c becomes 1 + ln c.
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
    control.begin("Weighting words", stream.n_documents as u64);
    let (ids, ends) = stream.load::<I>(control)?;
    let document =
        |row: usize| &ids[row.checked_sub(1).map_or(0, |before| ends[before] + 1)..ends[row]];
    let frequency = |count: f64| {
        if weights.sublinear {
            1.0 + count.ln()
        } else {
            count
        }
    };
    let small_frequencies: [f64; 64] = std::array::from_fn(|count| frequency(count as f64));

    let capacity = stream
        .frequencies
        .iter()
        .map(|word| word.documents as usize)
        .sum();
    let n_workers = rayon::current_num_threads().min(1 + ends.len() / 64);
    let mut workers = Accumulator::several(n_workers, stream.n_words())?;
    let mut writer = Writer::new(capacity, usize::MAX)?;
    writer.append(
        ends.len(),
        &|row| document(row).len(),
        &mut workers,
        &|accumulator, row, out| {
            let mut tally = accumulator.tracked();
            document(row)
                .iter()
                .for_each(|id| _ = tally.add(id.index(), 1));
            let (columns, counts) = accumulator.drain(1.0);
            let mut squares = 0.0;
            for (count, &column) in counts.iter_mut().zip(columns) {
                let tf = small_frequencies
                    .get(*count as usize)
                    .copied()
                    .unwrap_or_else(|| frequency(*count));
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
        },
    )?;
    Ok(writer.finish())
}
