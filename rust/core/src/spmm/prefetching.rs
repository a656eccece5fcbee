//! How to prefetch the rows of B. Processors disagree by a quarter either way, and no choice changes
//! the result, so the first sweeps of each kind try all three and the process keeps the fastest.

use std::sync::Mutex;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::dispatch::MAX_VECTORS;
use super::sweep::Cursor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefetch {
    Nothing,
    /// For a processor that fetches the line beside a prefetched one by itself.
    EveryOtherLine,
    EveryLine,
}

const CHOICES: [Prefetch; 3] = [
    Prefetch::Nothing,
    Prefetch::EveryOtherLine,
    Prefetch::EveryLine,
];
/// The turns of a round. Their symmetry cancels a trend, and rounds rotate who starts cold.
const TURNS: [usize; 6] = [0, 1, 2, 2, 1, 0];
const ROUNDS: usize = 15;
/// A shorter turn would time the clock.
const MIN_ENTRIES: usize = 256;
const UNDECIDED: u8 = u8::MAX;

/// The timings of one kind of sweep.
pub struct Trial {
    winner: AtomicU8,
    started: AtomicU8,
    /// In each round, each choice's share of the time for an entry.
    rounds: Mutex<Vec<[f32; 3]>>,
}

impl Trial {
    const fn new() -> Self {
        Self {
            winner: AtomicU8::new(UNDECIDED),
            started: AtomicU8::new(0),
            rounds: Mutex::new(Vec::new()),
        }
    }

    /// The trial for panels of about this size, with rows of so many vectors.
    pub fn of(panel_bytes: usize, vectors: usize, blocked: bool) -> &'static Self {
        const SIZES: usize = 30;
        static ALL: [[[Trial; 2]; MAX_VECTORS]; SIZES] =
            [const { [const { [const { Trial::new() }; _] }; _] }; _];
        let size = (panel_bytes.ilog2() as usize).min(SIZES - 1);
        &ALL[size][vectors - 1][usize::from(blocked)]
    }

    /// Hands every cursor to `sweep` once, with the prefetching to use.
    pub fn run<'o, T>(
        &self,
        cursors: &mut [Cursor<'o, T>],
        mut sweep: impl FnMut(&mut [Cursor<'o, T>], Prefetch),
    ) {
        if let Some(&winner) = CHOICES.get(usize::from(self.winner.load(Relaxed))) {
            return sweep(cursors, winner);
        }
        let left = |cursors: &[Cursor<T>]| cursors.iter().map(|c| c.entries.len()).sum::<usize>();
        let (mut seconds, mut entries) = ([0.0; 3], [0; 3]);
        let size = cursors.len().div_ceil(TURNS.len()).max(1);
        let first = usize::from(self.started.fetch_add(1, Relaxed));
        for (cursors, turn) in cursors.chunks_mut(size).zip(TURNS) {
            let choice = (first + turn) % CHOICES.len();
            let (before, start) = (left(cursors), Instant::now());
            sweep(cursors, CHOICES[choice]);
            seconds[choice] += start.elapsed().as_secs_f32();
            entries[choice] += before - left(cursors);
        }
        if entries.iter().all(|&count| count >= MIN_ENTRIES) {
            self.record(std::array::from_fn(|at| seconds[at] / entries[at] as f32));
        }
    }

    fn record(&self, times: [f32; 3]) {
        // Waiting could be for ever, in the child of a fork.
        let Ok(mut rounds) = self.rounds.try_lock() else {
            return;
        };
        rounds.push(times.map(|time| time / times.iter().sum::<f32>()));
        if rounds.len() == ROUNDS {
            // The median ignores the rounds in which the thread was put to sleep.
            let medians = [0, 1, 2].map(|choice| {
                rounds.sort_unstable_by(|a, b| a[choice].total_cmp(&b[choice]));
                rounds[ROUNDS / 2][choice]
            });
            let winner = (0..3).min_by(|&a, &b| medians[a].total_cmp(&medians[b]));
            self.winner.store(winner.unwrap_or(0) as u8, Relaxed);
        }
    }
}

#[test]
fn the_usually_fastest_choice_wins() {
    let trial = Trial::new();
    trial.record([1.0, 900.0, 1.0]);
    (1..ROUNDS).for_each(|_| trial.record([1.2, 1.0, 1.1]));
    let mut used = Vec::new();
    trial.run::<f32>(&mut [], |_, choice| used.push(choice));
    assert_eq!(used, [Prefetch::EveryOtherLine]);
}
