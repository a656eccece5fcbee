//! The corpus as one sequence of vocabulary ids, with a marker after each document.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use rayon::prelude::*;

use super::encoder::{Chunk, Encoded, Volume};
use super::tally::{self, BUCKETS, Frequency};
use super::vocabulary::BYTES_PER_WORD;
use super::{Vocabulary, Words};
use crate::bits::for_each_match;
use crate::memory::zeroed;
use crate::simd::{Arch, vectorized};
use crate::store::{Blob, Store};
use crate::{Control, Result};

/// A word's row. Two bytes halve the memory traffic wherever the vocabulary allows them.
pub trait Id: Pod + Ord + Send + Sync + Into<u32> {
    /// Follows each document. It is above every word's id.
    const END: Self;

    fn truncate(id: u32) -> Self;

    #[inline(always)]
    fn index(self) -> usize {
        self.into() as usize
    }
}

impl Id for u16 {
    const END: Self = Self::MAX;

    #[inline(always)]
    fn truncate(id: u32) -> Self {
        id as Self
    }
}

impl Id for u32 {
    const END: Self = Self::MAX;

    #[inline(always)]
    fn truncate(id: u32) -> Self {
        id
    }
}

const DROPPED: u32 = u32::MAX - 1;

/// The ids of one block, with what is needed to measure the documents that span blocks.
struct Piece {
    sequence: usize,
    start: usize,
    len: usize,
    ids: Blob,
    n_read: usize,
    n_ends: usize,
    head: usize,
    tail: usize,
    longest: usize,
}

/// The end markers on each side of a stream that is in one piece.
const MARGIN: usize = 64;

pub struct Stream {
    store: Arc<Store>,
    pieces: Vec<Piece>,
    /// In place of the pieces, if none went to disk: all the ids, between two margins.
    whole: Option<Vec<u32>>,
    /// Ids and end markers together.
    pub len: usize,
    pub n_documents: usize,
    pub longest_document: usize,
    /// Tokens read, including those outside the vocabulary.
    pub n_tokens: u64,
    /// By word. `documents` is exact only if no document was split between blocks.
    pub frequencies: Vec<Frequency>,
    /// What the vocabulary costs against the memory limit.
    pub vocabulary_bytes: usize,
    pub memory_limit: usize,
}

/// What renumbering needs. Tokens in `ignored` are dropped even if they are in the vocabulary.
struct Renumbering<'a> {
    store: &'a Store,
    vocabulary: &'a Vocabulary,
    ignored: &'a Words,
    frequencies: Mutex<Vec<Frequency>>,
    control: &'a Control,
}

impl Encoded {
    /// Renumbers the corpus in place, dropping the tokens outside `vocabulary` or in `ignored`.
    pub fn into_stream(
        self,
        vocabulary: &Vocabulary,
        ignored: &Words,
        control: &Control,
    ) -> Result<Stream> {
        let job = Renumbering::begin(&self.store, &self.volumes, vocabulary, ignored, control);
        let renumber = |volume: Volume| {
            let rows = job.rows_of(&volume)?;
            self.store.remove(volume.tally);
            let chunks = volume.chunks.into_par_iter();
            chunks
                .map_init(Vec::new, |buffer, chunk| {
                    let (piece, bytes) = job.renumber(&chunk, &rows, buffer)?;
                    Ok(Piece {
                        ids: self.store.replace(chunk.ids, bytes)?,
                        ..piece
                    })
                })
                .collect()
        };
        let pieces = self
            .volumes
            .into_par_iter()
            .map(renumber)
            .collect::<Result<_>>()?;
        job.finish(pieces, self.store.clone(), self.memory_limit)
    }

    /// Like [`Self::into_stream`], but into a temporary file of its own.
    pub fn to_stream(
        &self,
        vocabulary: &Vocabulary,
        ignored: &Words,
        control: &Control,
    ) -> Result<Stream> {
        let job = Renumbering::begin(&self.store, &self.volumes, vocabulary, ignored, control);
        let copy = Arc::new(self.store.sibling(0));
        let renumber = |volume: &Volume| {
            let rows = job.rows_of(volume)?;
            let chunks = volume.chunks.par_iter();
            chunks
                .map_init(Vec::new, |buffer, chunk| {
                    let (piece, bytes) = job.renumber(chunk, &rows, buffer)?;
                    Ok(Piece {
                        ids: copy.put(bytes)?,
                        ..piece
                    })
                })
                .collect()
        };
        let pieces = self
            .volumes
            .par_iter()
            .map(renumber)
            .collect::<Result<_>>()?;
        job.finish(pieces, copy, self.memory_limit)
    }
}

impl<'a> Renumbering<'a> {
    fn begin(
        store: &'a Store,
        volumes: &[Volume],
        vocabulary: &'a Vocabulary,
        ignored: &'a Words,
        control: &'a Control,
    ) -> Self {
        let chunks = volumes.iter().flat_map(|volume| &volume.chunks);
        control.begin(
            "Numbering tokens",
            chunks.map(|chunk| chunk.len as u64).sum(),
        );
        let frequencies = Mutex::new(vec![Frequency::default(); vocabulary.len()]);
        Self {
            store,
            vocabulary,
            ignored,
            frequencies,
            control,
        }
    }

    /// The vocabulary's id for each of a volume's, followed by the end marker.
    fn rows_of(&self, volume: &Volume) -> Result<Vec<u32>> {
        let mut rows = zeroed(volume.n_words + 1)?;
        rows.fill(DROPPED);
        rows[volume.n_words] = u32::END;
        let (mut bytes, mut found) = (Vec::new(), Vec::new());
        for bucket in 0..BUCKETS {
            self.control.check()?;
            volume.read_bucket(self.store, bucket, &mut bytes)?;
            for entry in tally::entries(&bytes) {
                let row = self.vocabulary.find(entry.word);
                if let Some(row) = row.filter(|_| self.ignored.find(entry.word).is_none()) {
                    rows[entry.id as usize] = row as u32;
                    found.push((row, entry.frequency));
                }
            }
            let mut frequencies = self.frequencies.lock().expect("no holder panics");
            found
                .drain(..)
                .for_each(|(row, frequency)| frequencies[row] += frequency);
        }
        Ok(rows)
    }

    /// The new ids of a chunk, and its piece without them.
    fn renumber<'b>(
        &self,
        chunk: &Chunk,
        rows: &[u32],
        ids: &'b mut Vec<u32>,
    ) -> Result<(Piece, &'b [u8])> {
        self.control.advance(chunk.len as u64)?;
        ids.resize(chunk.len, 0);
        self.store
            .read(&chunk.ids, 0, bytemuck::cast_slice_mut(ids))?;
        // In one loop, each store's address would wait for a look-up, and their misses not overlap.
        for id in ids.iter_mut() {
            *id = rows[(*id as usize).min(rows.len() - 1)];
        }
        let mut len = 0;
        for read in 0..ids.len() {
            let row = ids[read];
            ids[len] = row;
            len += usize::from(row != DROPPED);
        }
        Ok(Piece::measure(
            chunk.sequence,
            chunk.len,
            &mut ids[..len],
            self.vocabulary.len(),
            self.control.arch,
        ))
    }

    fn finish(
        self,
        pieces: Vec<Vec<Piece>>,
        store: Arc<Store>,
        memory_limit: usize,
    ) -> Result<Stream> {
        let pieces = pieces.into_iter().flatten().collect();
        let frequencies = self.frequencies.into_inner().expect("no holder panics");
        Stream::join(
            pieces,
            store,
            frequencies,
            cost(self.vocabulary),
            memory_limit,
        )
    }
}

/// What a vocabulary costs against the memory limit.
fn cost(vocabulary: &Vocabulary) -> usize {
    vocabulary
        .iter()
        .map(|word| BYTES_PER_WORD + 2 * word.len())
        .sum()
}

/// A new stream that is written in order, beside the one that it comes from.
pub(super) struct Rewriting {
    store: Store,
    pieces: Vec<Piece>,
    n_words: usize,
    memory_limit: usize,
}

impl Rewriting {
    /// Appends `ids`, which are what is left of `n_read`.
    pub fn push(&mut self, n_read: usize, ids: &mut [u32], arch: Arch) -> Result<()> {
        let (piece, bytes) = Piece::measure(self.pieces.len(), n_read, ids, self.n_words, arch);
        let ids = self.store.put(bytes)?;
        self.pieces.push(Piece { ids, ..piece });
        Ok(())
    }

    pub fn finish(self, frequencies: Vec<Frequency>, vocabulary: &Vocabulary) -> Result<Stream> {
        let store = Arc::new(self.store);
        Stream::join(
            self.pieces,
            store,
            frequencies,
            cost(vocabulary),
            self.memory_limit,
        )
    }
}

impl Piece {
    /// The piece for `ids`, still without them, and their bytes at the width that `n_words` needs.
    fn measure(
        sequence: usize,
        n_read: usize,
        ids: &mut [u32],
        n_words: usize,
        arch: Arch,
    ) -> (Self, &[u8]) {
        let len = ids.len();
        let (mut n_ends, mut head, mut longest, mut after_end) = (0, len, 0, 0);
        vectorized(
            arch,
            #[inline(always)]
            || {
                for_each_match(
                    ids,
                    |id| id == u32::END,
                    |at, _| {
                        head = head.min(at);
                        longest = longest.max(at - after_end);
                        (n_ends, after_end) = (n_ends + 1, at + 1);
                    },
                )
            },
        );
        let mut size = 4;
        if is_narrow(n_words) {
            size = 2;
            for start in (0..len).step_by(1024) {
                let narrowed: [u16; 1024] =
                    std::array::from_fn(|i| *ids.get(start + i).unwrap_or(&0) as u16);
                let count = 1024.min(len - start);
                bytemuck::cast_slice_mut::<u32, u16>(ids)[start..][..count]
                    .copy_from_slice(&narrowed[..count]);
            }
        }
        let piece = Self {
            sequence,
            start: 0,
            len,
            ids: Blob::Memory(Box::default()),
            n_read,
            n_ends,
            head,
            tail: len - after_end,
            longest,
        };
        (piece, &bytemuck::cast_slice(ids)[..size * len])
    }
}

fn is_narrow(n_words: usize) -> bool {
    n_words <= usize::from(u16::END)
}

impl Stream {
    /// Joins `parts`, each of whole documents with their end markers, cut from `n_tokens` tokens.
    pub(super) fn from_documents(
        parts: impl IndexedParallelIterator<Item = Vec<u32>>,
        n_words: usize,
        n_tokens: u64,
        memory_limit: usize,
        temp_dir: PathBuf,
        arch: Arch,
    ) -> Result<Self> {
        let store = Arc::new(Store::new(memory_limit / 4, temp_dir));
        let frequencies = Mutex::new(vec![Frequency::default(); n_words]);
        let piece = |(sequence, mut ids): (usize, Vec<u32>)| {
            let (mut found, mut document) = (vec![(Frequency::default(), 0); n_words], 1);
            for &id in &ids {
                match found.get_mut(id as usize) {
                    Some((frequency, last)) => {
                        frequency.count += 1;
                        frequency.documents += u64::from(*last != document);
                        *last = document;
                    }
                    None => document += 1u32,
                }
            }
            let mut sums = frequencies.lock().expect("no holder panics");
            sums.iter_mut()
                .zip(found)
                .for_each(|(sum, (more, _))| *sum += more);
            drop(sums);
            let (piece, bytes) = Piece::measure(sequence, ids.len(), &mut ids, n_words, arch);
            Ok(Piece {
                ids: store.put(bytes)?,
                ..piece
            })
        };
        let pieces = parts.enumerate().map(piece).collect::<Result<_>>()?;
        let frequencies = frequencies.into_inner().expect("no holder panics");
        Ok(Self {
            n_tokens,
            ..Self::join(
                pieces,
                store,
                frequencies,
                n_words * BYTES_PER_WORD,
                memory_limit,
            )?
        })
    }

    fn join(
        mut pieces: Vec<Piece>,
        store: Arc<Store>,
        frequencies: Vec<Frequency>,
        vocabulary_bytes: usize,
        memory_limit: usize,
    ) -> Result<Self> {
        pieces.sort_unstable_by_key(|piece| piece.sequence);
        let (mut len, mut open, mut longest_document) = (0, 0, 0);
        for piece in &mut pieces {
            piece.start = len;
            len += piece.len;
            longest_document = longest_document.max(piece.longest).max(open + piece.head);
            open = piece.tail + if piece.n_ends == 0 { open } else { 0 };
        }
        let stream = Self {
            store,
            whole: None,
            len,
            n_documents: pieces.iter().map(|piece| piece.n_ends).sum(),
            longest_document,
            n_tokens: pieces
                .iter()
                .map(|piece| (piece.n_read - piece.n_ends) as u64)
                .sum(),
            pieces,
            frequencies,
            vocabulary_bytes,
            memory_limit,
        };
        let is_resident = |piece: &Piece| matches!(piece.ids, Blob::Memory(_));
        match (stream.pieces.iter().all(is_resident), stream.is_narrow()) {
            (false, _) => Ok(stream),
            (true, true) => stream.into_whole::<u16>(),
            (true, false) => stream.into_whole::<u32>(),
        }
    }

    /// Moves the pieces to one array, where a kernel can read them with no copy of its own.
    fn into_whole<I: Id>(mut self) -> Result<Self> {
        let mut whole = zeroed::<u32>(((self.len + 2 * MARGIN) * size_of::<I>()).div_ceil(4))?;
        let ids = bytemuck::cast_slice_mut::<_, I>(&mut whole);
        self.read_parallel(-(MARGIN as isize), ids, &Control::default())?;
        (self.pieces, self.whole) = (Vec::new(), Some(whole));
        Ok(self)
    }

    /// The ids with `margin` end markers on each side, if they are held so.
    pub fn in_place<I: Id>(&self, margin: usize) -> Option<&[I]> {
        assert_eq!(size_of::<I>() == 2, self.is_narrow(), "wrong width of id");
        let ids = bytemuck::cast_slice(self.whole.as_ref()?);
        Some(&ids[MARGIN.checked_sub(margin)?..MARGIN + self.len + margin])
    }

    pub(super) fn rewriting(&self, n_words: usize) -> Rewriting {
        Rewriting {
            store: self.store.sibling(self.memory_limit / 8),
            pieces: Vec::new(),
            n_words,
            memory_limit: self.memory_limit,
        }
    }

    pub fn n_words(&self) -> usize {
        self.frequencies.len()
    }

    /// Whether the ids are `u16` rather than `u32`.
    pub fn is_narrow(&self) -> bool {
        is_narrow(self.n_words())
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Fills `out` with the ids from `start` on. Positions outside the stream read as end markers.
    pub fn read<I: Id>(&self, start: isize, out: &mut [I]) -> Result<()> {
        let (before, mut out) = out.split_at_mut(start.min(0).unsigned_abs().min(out.len()));
        before.fill(I::END);
        let mut at = start.max(0) as usize;
        if let Some(ids) = self.in_place::<I>(0) {
            let ids = &ids[at.min(self.len)..self.len.min(at + out.len())];
            let (part, rest) = out.split_at_mut(ids.len());
            part.copy_from_slice(ids);
            out = rest;
        }
        let first = self
            .pieces
            .partition_point(|piece| piece.start + piece.len <= at);
        for piece in &self.pieces[first..] {
            if out.is_empty() {
                break;
            }
            let skip = at - piece.start;
            let (part, rest) = out.split_at_mut((piece.len - skip).min(out.len()));
            self.store.read(
                &piece.ids,
                skip * size_of::<I>(),
                bytemuck::cast_slice_mut(part),
            )?;
            (at, out) = (at + part.len(), rest);
        }
        out.fill(I::END);
        Ok(())
    }

    /// [`Self::read`] on all threads.
    pub fn read_parallel<I: Id>(
        &self,
        start: isize,
        out: &mut [I],
        control: &Control,
    ) -> Result<()> {
        const STEP: usize = 1 << 20;
        out.par_chunks_mut(STEP)
            .enumerate()
            .try_for_each(|(index, part)| {
                control.check()?;
                self.read(start + (index * STEP) as isize, part)
            })
    }

    /// The whole stream, with the position of each end marker.
    pub fn load<I: Id>(&self, control: &Control) -> Result<(Vec<I>, Vec<usize>)> {
        let (mut ids, mut ends) = (zeroed(self.len)?, Vec::with_capacity(self.n_documents));
        self.read_parallel(0, &mut ids, control)?;
        vectorized(
            control.arch,
            #[inline(always)]
            || for_each_match(&ids, |id| id == I::END, |at, _| ends.push(at)),
        );
        Ok((ids, ends))
    }
}
