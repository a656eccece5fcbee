//! Rows computed in parallel and written, in order, straight into their final arrays.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::Pod;
use rayon::prelude::*;

use crate::memory::reserved;
use crate::{Result, ensure};

/// A CSR matrix with sorted columns.
pub struct Sparse<V> {
    pub indptr: Vec<i64>,
    pub indices: Vec<u32>,
    pub values: Vec<V>,
}

/// Where a worker appends the entries of the row that it is computing.
#[derive(Default)]
pub struct Entries<V> {
    pub indices: Vec<u32>,
    pub values: Vec<V>,
}

/// Appends one row to the entries, with the help of one worker's state.
type Produce<'a, W, V> = &'a (dyn Fn(&mut W, usize, &mut Entries<V>) -> Result<()> + Sync);

/// Consecutive rows that one worker computes, and where it left them.
struct Task {
    rows: Range<usize>,
    lengths: Vec<usize>,
    worker: usize,
    span: Range<usize>,
}

/// Reserves its full capacity as untouched pages, so the result is never held twice. Rows come in
/// waves: workers fill small buffers, and then copy them to their now known places.
pub struct Writer<V> {
    matrix: Sparse<V>,
    buffer_bytes: usize,
}

const TASKS_PER_WORKER: usize = 32;
const MAX_TASK_ENTRIES: usize = 32 << 10;

impl<V: Pod + Default + Send + Sync> Writer<V> {
    /// Holds up to `capacity` entries, through buffers of about `buffer_bytes` in all.
    pub fn new(capacity: usize, buffer_bytes: usize) -> Result<Self> {
        let matrix = Sparse {
            indptr: vec![0],
            indices: reserved(capacity)?,
            values: reserved(capacity)?,
        };
        Ok(Self {
            matrix,
            buffer_bytes,
        })
    }

    /// Appends `n_rows` rows. `most(row)` bounds the entries of a row.
    pub fn append<W: Send>(
        &mut self,
        n_rows: usize,
        most: &dyn Fn(usize) -> usize,
        workers: &mut [W],
        produce: Produce<'_, W, V>,
    ) -> Result<()> {
        let n_tasks = TASKS_PER_WORKER * workers.len();
        let wave_entries = self.buffer_bytes / 2 / (4 + size_of::<V>());
        let task_entries = (wave_entries / n_tasks).clamp(1, MAX_TASK_ENTRIES);
        let mut buffers: Vec<Entries<V>> = workers.iter().map(|_| Entries::default()).collect();
        let mut next = 0;
        while next < n_rows {
            let (mut tasks, mut planned) = (Vec::new(), 0);
            while next < n_rows
                && tasks.len() < n_tasks
                && (planned < wave_entries || tasks.len() < workers.len())
            {
                let (first, full) = (next, planned + task_entries);
                while next < n_rows && planned < full {
                    planned += 1 + most(next);
                    next += 1;
                }
                tasks.push(Task {
                    rows: first..next,
                    lengths: Vec::new(),
                    worker: 0,
                    span: 0..0,
                });
            }
            compute(&mut tasks, workers, &mut buffers, produce)?;
            self.commit(&tasks, &buffers)?;
        }
        Ok(())
    }

    fn commit(&mut self, tasks: &[Task], buffers: &[Entries<V>]) -> Result<()> {
        let Sparse {
            indptr,
            indices,
            values,
        } = &mut self.matrix;
        let mut len = indices.len();
        for length in tasks.iter().flat_map(|task| &task.lengths) {
            len += length;
            indptr.push(len as i64);
        }
        ensure!(
            len <= indices.capacity().min(values.capacity()),
            "the result outgrew memory_limit; lower top_k or max_vocab, or raise memory_limit"
        );
        let mut free = (indices.spare_capacity_mut(), values.spare_capacity_mut());
        let places = tasks.iter().map(|task| {
            let front = ..task.span.len();
            let place = free.0.split_off_mut(front).zip(free.1.split_off_mut(front));
            place.expect("checked above")
        });
        places
            .collect::<Vec<_>>()
            .into_par_iter()
            .zip(tasks)
            .for_each(|((indices, values), task)| {
                indices.write_copy_of_slice(&buffers[task.worker].indices[task.span.clone()]);
                values.write_copy_of_slice(&buffers[task.worker].values[task.span.clone()]);
            });
        // SAFETY: a task's span is as long as its rows together, so the copies filled up to `len`.
        unsafe {
            indices.set_len(len);
            values.set_len(len);
        }
        Ok(())
    }

    pub fn finish(self) -> Sparse<V> {
        let mut matrix = self.matrix;
        matrix.indices.shrink_to_fit();
        matrix.values.shrink_to_fit();
        matrix
    }
}

fn compute<W: Send, V: Send + Default>(
    tasks: &mut [Task],
    workers: &mut [W],
    buffers: &mut [Entries<V>],
    produce: Produce<'_, W, V>,
) -> Result<()> {
    let queue = Mutex::new(tasks.iter_mut());
    let take = || queue.lock().expect("no holder panics").next();
    let crew = workers
        .par_iter_mut()
        .zip(buffers)
        .enumerate()
        .with_max_len(1);
    crew.try_for_each(|(index, (worker, shared))| {
        // Moved to the stack, so that workers' lengths do not share a cache line.
        let mut buffer = std::mem::take(shared);
        buffer.indices.clear();
        buffer.values.clear();
        while let Some(task) = take() {
            let start = buffer.indices.len();
            for row in task.rows.clone() {
                let before = buffer.indices.len();
                produce(worker, row, &mut buffer)?;
                task.lengths.push(buffer.indices.len() - before);
            }
            (task.worker, task.span) = (index, start..buffer.indices.len());
        }
        *shared = buffer;
        Ok(())
    })
}
