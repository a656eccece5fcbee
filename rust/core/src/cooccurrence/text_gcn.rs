//! The word-word edges of Text GCN (Yao, Mao and Luo, 2019), whose PMI counts sliding windows.
//!
//! A window that holds a word several times counts once. So each window is credited to the first
//! occurrence of the word in it: the one whose previous occurrence lies before the window's start.

use std::ops::Range;

use super::postings::{Postings, RowSet};
use crate::memory::zeroed;
use crate::ppmi::{Options, Weigher};
use crate::rows::{Accumulator, Sparse, Tally, Writer};
use crate::text::{Id, Stream};
use crate::{Control, Result, ensure};

/// max(0, ln(W(a,b) · W / (W(a) · W(b)))) for a ≠ b, where W counts the windows of `width` tokens.
/// A shorter document is one window, and an empty one is none.
pub fn word_edges(stream: &Stream, width: usize, control: &Control) -> Result<Sparse<f32>> {
    ensure!(
        stream.len < 1 << 32,
        "text_gcn_graph holds its corpus in memory, and takes under 2^32 tokens"
    );
    ensure!(
        width > 0 && stream.n_words() > 0,
        "the window and the vocabulary must not be empty"
    );
    let width = width.min(stream.longest_document.max(1));
    if stream.is_narrow() {
        build::<u16>(stream, width, control)
    } else {
        build::<u32>(stream, width, control)
    }
}

fn build<I: Id>(stream: &Stream, width: usize, control: &Control) -> Result<Sparse<f32>> {
    let n_words = stream.n_words();
    let (ids, ends) = stream.load::<I>(control)?;
    // For each position, the starts of the windows credited to it.
    let mut credited = zeroed::<[u32; 2]>(ids.len())?;
    let (mut holding, mut after_last) = (vec![0.0; n_words], vec![0; n_words]);
    let (mut n_windows, mut start) = (0, 0);
    for &end in &ends {
        control.check()?;
        let starts_end = start + (end - start).saturating_sub(width) + 1;
        n_windows += if end > start { starts_end - start } else { 0 };
        for at in start..end {
            let word = ids[at].index();
            let first = after_last[word]
                .max(start)
                .max((at + 1).saturating_sub(width));
            let last = starts_end.min(at + 1).max(first);
            credited[at] = [first as u32, last as u32];
            holding[word] += (last - first) as f64;
            after_last[word] = at + 1;
        }
        start = end + 1;
    }
    let starts = |at: usize| -> Range<usize> { credited[at][0] as usize..credited[at][1] as usize };

    let weigher = Weigher::new(holding, n_windows as f64, Options::default(), control.arch);
    let mut postings = Postings::new(rayon::current_num_threads());
    postings.index(&ids, 0..ids.len(), RowSet::all(n_words), control)?;
    let most = |row: usize| {
        (stream.frequencies[row].count as usize)
            .saturating_mul(2 * width)
            .min(n_words)
    };
    let capacity = (0..n_words)
        .map(most)
        .sum::<usize>()
        .min(stream.memory_limit / 16);
    let mut writer = Writer::new(capacity, usize::MAX)?;
    let mut workers = Accumulator::several(rayon::current_num_threads(), n_words, control.arch)?;
    control.begin("Counting windows", (stream.len - stream.n_documents) as u64);
    writer.append(n_words, &most, &mut workers, &|accumulator, row, out| {
        let mut tally = accumulator.tracked();
        for centres in postings
            .of(row)
            .flat_map(|centres| centres.chunks(1 + (1 << 22) / width))
        {
            for own in centres
                .iter()
                .map(|&at| starts(at as usize))
                .filter(|own| !own.is_empty())
            {
                let span = ids[own.start..].iter().take(own.len() + width - 1);
                for (at, id) in (own.start..).zip(span.take_while(|&&id| id != I::END)) {
                    let other = starts(at);
                    let shared = own
                        .end
                        .min(other.end)
                        .saturating_sub(own.start.max(other.start));
                    if shared > 0 && id.index() != row {
                        tally.add(id.index(), shared as u64);
                    }
                }
            }
            control.advance(centres.len() as u64)?;
        }
        drop(tally);
        let (columns, counts) = accumulator.drain(1.0);
        weigher.weigh(row, columns, counts, out);
        Ok(())
    })?;
    Ok(writer.finish())
}
