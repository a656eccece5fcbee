//! One step of NN-descent (Dong, Charikar and Li, 2011): a point meets its neighbours' neighbours.
//! Once most of a list is right, that halves its misses for less than more cells would cost.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::Word;
use super::dot::{Dot, Ints, Lane, WithDot};
use super::tile::{fill_lanes, own_term, steps};
use crate::knn::job::Job;
use crate::knn::lists::{Key, View};
use crate::knn::probes::Visited;

/// The neighbours that are followed from each list.
const FAN_OUT: usize = 24;
const SEEN_BITS: u32 = 10;
const ROWS_AHEAD: usize = 6;

/// Gives the better lists of some points of a mutual search, one after another.
pub struct Expand<'a>(
    pub Job<'a, Word>,
    pub View<'a>,
    pub &'a Visited,
    pub &'a [u32],
);

impl WithDot for Expand<'_> {
    type Output = Vec<Key>;

    #[inline(always)]
    fn with_dot<D: Dot>(self, dot: D) -> Vec<Key> {
        let Self(job, lists, visited, ids) = self;
        let mut is_visited = vec![false; visited.n_cells];
        let mut query = Query::new(dot, job.base.dim);
        let (mut all, mut keys) = (Vec::with_capacity(ids.len() * job.k), Vec::new());
        let mut found = [0; FAN_OUT * FAN_OUT + 1];
        for (at, &id) in ids.iter().enumerate() {
            for key in lists.get(*ids.get(at + 1).unwrap_or(&id)) {
                lists.prefetch(key.id());
            }
            // The tiles have compared the point with every member of these cells, and with itself.
            let cells = || {
                visited
                    .by_rank
                    .iter()
                    .map(|cells| cells[id as usize] as usize)
            };
            cells().for_each(|cell| is_visited[cell] = true);
            let homes = &visited.by_rank[0][..];
            let is_new = |other: u32| !is_visited[homes[other as usize] as usize];
            let found = candidates(lists, id, is_new, &mut found);
            cells().for_each(|cell| is_visited[cell] = false);
            for &other in found.iter().take(ROWS_AHEAD) {
                job.base.prefetch(other);
            }
            let (bytes, squared_norm) = Word::read(job.base.row(id));
            query.load(bytes);
            keys.clear();
            keys.extend_from_slice(lists.get(id));
            let (term, bound) = (own_term(job.score, squared_norm), keys[job.k - 1]);
            for (at, &other) in found.iter().enumerate() {
                job.base
                    .prefetch(*found.get(at + ROWS_AHEAD).unwrap_or(&id));
                let terms = term + own_term(job.score, Word::read(job.base.row(other)).1);
                let sum = query.times(&job.base.data[other as usize * job.base.dim..]);
                let twice = terms.wrapping_sub(sum.wrapping_mul(2));
                let key = Key::new(0.5 * twice as i32 as f32, other);
                if key < bound {
                    keys.push(key);
                }
            }
            keys.sort_unstable();
            keys.dedup();
            keys.resize(job.k, Key::EMPTY);
            all.extend_from_slice(&keys);
        }
        all
    }
}

/// The new neighbours of a point's neighbours. A small table keeps out most repeats, with no branch.
#[inline(always)]
fn candidates<'a>(
    lists: View,
    id: u32,
    is_new: impl Fn(u32) -> bool,
    found: &'a mut [u32],
) -> &'a [u32] {
    let first = |id| {
        let keys = lists.get(id).iter().take(FAN_OUT);
        keys.take_while(|&&key| key != Key::EMPTY)
            .map(|key| key.id())
    };
    let mut len = 0;
    for neighbour in first(id) {
        for other in first(neighbour) {
            found[len] = other;
            len += usize::from(is_new(other));
        }
    }
    let mut seen = [u32::MAX; 1 << SEEN_BITS];
    let slot = |id: u32| (id.wrapping_mul(0x9e37_79b9) >> (32 - SEEN_BITS)) as usize;
    first(id).for_each(|other| seen[slot(other)] = other);
    let mut kept = 0;
    for at in 0..len {
        let other = found[at];
        found[kept] = other;
        kept += usize::from(std::mem::replace(&mut seen[slot(other)], other) != other);
    }
    &found[..kept]
}

/// One point, to be multiplied with single others along their dimensions.
struct Query<D: Dot> {
    dot: D,
    /// Padded with zeros, so that whatever follows another point's bytes counts for nothing.
    lanes: Vec<Ints<D>>,
    spare: Vec<Ints<D>>,
    n_bytes: usize,
    /// Takes out the product with the offset that the other point gets.
    start: Ints<D>,
}

impl<D: Dot> Query<D> {
    #[inline(always)]
    fn new(dot: D, row_len: usize) -> Self {
        let lanes = vec![Zeroable::zeroed(); steps::<D>(row_len).div_ceil(D::Simd::U32_LANES)];
        Self {
            dot,
            spare: lanes.clone(),
            lanes,
            n_bytes: (row_len - 1) * size_of::<Word>(),
            start: Zeroable::zeroed(),
        }
    }

    #[inline(always)]
    fn load(&mut self, bytes: &[i8]) {
        fill_lanes::<D>(bytes, 0, cast_slice_mut(&mut self.lanes));
        let offset = (self.dot.simd()).splat_u32s(u32::from_ne_bytes([D::LANE.offset(); 4]));
        let mut sum = Zeroable::zeroed();
        for &lanes in &self.lanes {
            sum = self.dot.add_dots(sum, offset, lanes);
        }
        self.start = self.dot.subtract(Zeroable::zeroed(), sum);
    }

    /// The dot product with the point that `words` start with.
    #[inline(always)]
    fn times(&mut self, words: &[Word]) -> u32 {
        let (dot, simd, mut sum) = (self.dot, self.dot.simd(), self.start);
        let others = D::Simd::as_simd_u32s(cast_slice(words)).0;
        if D::LANE != Lane::Wide && others.len() >= self.lanes.len() {
            // The top bit adds 128 to a byte, and no byte that counts borrows from the next.
            let top_bits = simd.splat_u32s(0x8080_8080);
            let excess = simd.splat_u32s(0x0101_0101 * u32::from(128 - D::LANE.offset()));
            for (&lanes, &other) in self.lanes.iter().zip(others) {
                let other = match D::LANE.offset() {
                    0 => other,
                    _ => simd.sub_u32s(simd.xor_u32s(other, top_bits), excess),
                };
                sum = dot.add_dots(sum, other, lanes);
            }
        } else {
            let spare = cast_slice_mut(&mut self.spare);
            fill_lanes::<D>(&cast_slice(words)[..self.n_bytes], D::LANE.offset(), spare);
            for (&lanes, &other) in self.lanes.iter().zip(&self.spare) {
                sum = dot.add_dots(sum, other, lanes);
            }
        }
        let sums = [dot.finish(sum)];
        cast_slice(&sums)
            .iter()
            .fold(0, |total: u32, &lane| total.wrapping_add(lane))
    }
}
