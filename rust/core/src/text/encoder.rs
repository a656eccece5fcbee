//! Tokenising blocks in parallel into ids that are local to a dictionary.

use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::dictionary::Dictionary;
use super::normalize::{GAP, Tokenizer, normalize};
use super::scan::PADDING;
use super::tally::{self, BUCKETS, Entry};
use super::{Block, Rule, Selection};
use crate::memory::zeroed;
use crate::simd::Arch;
use crate::store::{Blob, Store};
use crate::{Control, Result};

/// The memory that a block of nothing but new words takes, for each of its bytes.
const BLOCK_GROWTH: usize = 50;

/// The ids of one block, as `u32`s.
pub(super) struct Chunk {
    pub sequence: usize,
    pub len: usize,
    pub ids: Blob,
}

/// A finished dictionary, as a tally in buckets, with the chunks that it numbered.
pub(super) struct Volume {
    pub n_words: usize,
    pub tally: Blob,
    bucket_starts: Vec<usize>,
    pub chunks: Vec<Chunk>,
}

/// The state of one thread.
#[derive(Default)]
struct Lane {
    dictionary: Dictionary,
    chunks: Vec<Chunk>,
    n_ids: usize,
    normalized: Vec<u8>,
    ids: Vec<u32>,
}

/// Of the memory limit, a quarter holds ids and tallies, and 65% the dictionaries and the blocks on
/// their way through.
pub struct Encoder {
    arch: Arch,
    tokenizer: Tokenizer,
    memory_limit: usize,
    store: Arc<Store>,
    lanes: Vec<Mutex<Lane>>,
    volumes: Mutex<Vec<Volume>>,
}

/// A tokenised corpus with no vocabulary yet.
pub struct Encoded {
    pub(super) memory_limit: usize,
    pub(super) store: Arc<Store>,
    pub(super) volumes: Vec<Volume>,
}

impl Encoder {
    pub fn new(
        tokenizer: Tokenizer,
        n_threads: usize,
        memory_limit: usize,
        temp_dir: PathBuf,
        arch: Arch,
    ) -> Self {
        Self {
            arch,
            tokenizer,
            memory_limit,
            store: Arc::new(Store::new(memory_limit / 4, temp_dir)),
            lanes: (0..n_threads).map(|_| Mutex::default()).collect(),
            volumes: Mutex::default(),
        }
    }

    /// The size of block to feed.
    pub fn block_bytes(&self) -> usize {
        (self.memory_limit / self.lanes.len() / 256).clamp(1 << 10, 512 << 10)
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Tokenises the block that comes `sequence`-th in the corpus, on the current thread.
    pub fn encode(&self, sequence: usize, block: &Block) -> Result<()> {
        let index = rayon::current_thread_index().unwrap_or(0) % self.lanes.len();
        let lane = &mut *self.lanes[index].lock().expect("no holder panics");
        let Lane {
            dictionary,
            normalized,
            ids,
            ..
        } = lane;
        ids.clear();
        match block {
            Block::Text(bytes) => {
                normalized.clear();
                normalize(
                    simdutf8::basic::from_utf8(bytes).expect("checked by Blocks"),
                    self.tokenizer,
                    self.arch,
                    normalized,
                );
                normalized.extend([GAP; PADDING]);
                dictionary.add_normalized(normalized, ids, self.arch)?;
            }
            Block::Tokens(bytes, lengths) => {
                let mut rest = &bytes[..];
                for length in lengths {
                    ids.push(
                        match length.and_then(|len| rest.split_off(..len as usize)) {
                            Some(token) => dictionary.add(token)?,
                            None => dictionary.end_document(),
                        },
                    );
                }
            }
        }
        let (len, ids) = (ids.len(), self.store.put(bytemuck::cast_slice(ids))?);
        lane.chunks.push(Chunk { sequence, len, ids });
        lane.n_ids += len;
        let share = (self.memory_limit / 20 * 13 / self.lanes.len())
            .saturating_sub(BLOCK_GROWTH * self.block_bytes());
        // A dictionary counts in 32 bits.
        if lane.dictionary.bytes_after(len / 2) > share || lane.n_ids >= 1 << 30 {
            self.seal(lane)?;
        }
        Ok(())
    }

    fn seal(&self, lane: &mut Lane) -> Result<()> {
        let Lane {
            dictionary, chunks, ..
        } = mem::take(lane);
        if chunks.is_empty() {
            return Ok(());
        }
        let mut bucket_starts = vec![0; BUCKETS + 1];
        let (n_words, entries) = (dictionary.len(), dictionary.into_entries());
        let mut buckets = Vec::with_capacity(n_words);
        entries(&mut |entry| {
            let bucket = entry.bucket();
            buckets.push(bucket as u8);
            bucket_starts[bucket + 1] += entry.size();
        });
        (0..BUCKETS).for_each(|bucket| bucket_starts[bucket + 1] += bucket_starts[bucket]);
        let (mut bytes, mut cursors) = (zeroed(bucket_starts[BUCKETS])?, bucket_starts.clone());
        entries(&mut |entry| {
            let cursor = &mut cursors[usize::from(buckets[entry.id as usize])];
            entry.write(&mut bytes[*cursor..]);
            *cursor += entry.size();
        });
        drop(entries);
        let volume = Volume {
            n_words,
            tally: self.store.put(&bytes)?,
            bucket_starts,
            chunks,
        };
        self.volumes.lock().expect("no holder panics").push(volume);
        Ok(())
    }

    /// Takes everything encoded so far. No call of [`Self::encode`] may be running.
    pub fn take(&self) -> Result<Encoded> {
        let seal = |lane: &Mutex<Lane>| self.seal(&mut lane.lock().expect("no holder panics"));
        self.lanes.par_iter().try_for_each(seal)?;
        let volumes = mem::take(&mut *self.volumes.lock().expect("no holder panics"));
        Ok(Encoded {
            memory_limit: self.memory_limit,
            store: self.store.clone(),
            volumes,
        })
    }

    /// Undoes [`Self::take`], so that encoding can go on after a look at the corpus so far.
    pub fn put_back(&self, encoded: Encoded) {
        self.volumes
            .lock()
            .expect("no holder panics")
            .extend(encoded.volumes);
    }
}

impl Volume {
    pub fn read_bucket(&self, store: &Store, bucket: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = self.bucket_starts[bucket];
        out.resize(self.bucket_starts[bucket + 1] - start, 0);
        store.read(&self.tally, start, out)
    }
}

impl Encoded {
    /// Visits each distinct word of one bucket with its frequency in the whole corpus.
    pub fn merge_bucket(
        &self,
        bucket: usize,
        control: &Control,
        visit: &mut dyn FnMut(Entry<'_>) -> Result<()>,
    ) -> Result<()> {
        let source = |consume: &mut dyn FnMut(&[u8])| {
            let mut bytes = Vec::new();
            self.volumes.iter().try_for_each(|volume| {
                volume.read_bucket(&self.store, bucket, &mut bytes)?;
                consume(&bytes);
                control.check()
            })
        };
        tally::merge(
            &source,
            self.memory_limit / 16 / rayon::current_num_threads(),
            visit,
        )
    }

    /// Offers every word of the corpus to `rule`.
    pub fn select<'a>(&self, rule: &'a Rule, control: &Control) -> Result<Selection<'a>> {
        control.begin("Choosing words", BUCKETS as u64);
        let selection = Mutex::new(Selection::new(rule, self.memory_limit));
        (0..BUCKETS).into_par_iter().try_for_each(|bucket| {
            // The lock is taken once the bucket has merged, and kept for all of its words.
            let mut guard = None;
            self.merge_bucket(bucket, control, &mut |entry| {
                let guard =
                    guard.get_or_insert_with(|| selection.lock().expect("no holder panics"));
                guard.offer(&entry)
            })?;
            control.advance(1)
        })?;
        Ok(selection.into_inner().expect("no holder panics"))
    }
}
