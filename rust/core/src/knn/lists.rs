//! The best neighbours found so far, which any thread may improve.
//!
//! A list is the k smallest of the (score, id) pairs ever offered to it. That does not depend on
//! the order of the offers, which is why a search gives the same bytes at any thread count.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use bytemuck::cast_slice_mut;
use pulp::Simd;
use rayon::prelude::*;

use crate::Result;
use crate::memory::{CACHE_LINE, Scratch, prefetch, prefetch_bytes};

/// Above every score, yet finite, so that tiles can subtract it.
pub const UNBOUNDED: f32 = 1e37;
const ID_BITS: u32 = 31;
const MAX_LANES: usize = 8;

/// A score and an id in one number that sorts by score, and then by id.
///
/// Its bits are also those of a positive `f64` of the same order. AVX2 has a minimum and a maximum
/// for `f64`, but not for 64-bit integers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Key(u64);

impl Key {
    pub const EMPTY: Self = Self::new(UNBOUNDED, (1 << ID_BITS) - 1);

    #[inline(always)]
    pub const fn new(score: f32, id: u32) -> Self {
        let bits = score.to_bits();
        let ordered = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
        Self((ordered as u64) << ID_BITS | id as u64)
    }

    #[inline(always)]
    pub fn score(self) -> f32 {
        let ordered = (self.0 >> ID_BITS) as u32;
        f32::from_bits(ordered ^ ((!ordered as i32 >> 31) as u32 | 1 << 31))
    }

    /// Whether this names a point, at a score that is a number.
    pub fn is_neighbour(self) -> bool {
        self.score() < UNBOUNDED
    }

    #[inline(always)]
    pub fn id(self) -> u32 {
        self.0 as u32 & ((1 << ID_BITS) - 1)
    }
}

struct Head {
    /// The bits of the list's last score. A stale value is only ever too large.
    bound: AtomicU32,
    locked: AtomicBool,
}

/// Holds a list's lock, and gives it up even in a panic, so that no other thread spins for ever.
pub struct Guard<'a> {
    head: &'a Head,
    slots: &'a mut [Key],
    k: usize,
}

impl Guard<'_> {
    /// The keys, which must be left in order.
    #[inline(always)]
    pub fn keys(&mut self) -> &mut [Key] {
        &mut self.slots[1..=self.k]
    }

    /// Puts `key` in its place, unless it is there already or is too large.
    ///
    /// A heap would do less work, but its branches cannot be predicted, and this has none.
    #[inline(always)]
    fn insert<S: Simd>(&mut self, simd: S, key: Key) {
        let lanes = S::F64_LANES;
        let padded = self.k.next_multiple_of(lanes);
        let values: &mut [f64] = cast_slice_mut(&mut self.slots[..=padded]);

        let offered = simd.splat_f64s(f64::from_bits(key.0));
        let empty = simd.splat_f64s(f64::from_bits(Key::EMPTY.0));
        let mut new = offered;
        for &held in S::as_simd_f64s(&values[1..]).0 {
            new = simd.select_f64s(simd.equal_f64s(held, offered), empty, new);
        }
        let new = simd.splat_f64s(simd.reduce_max_f64s(new));
        for vector in (0..padded / lanes).rev() {
            let window = &mut values[vector * lanes..][..=lanes];
            let before = S::as_simd_f64s(&window[..lanes]).0[0];
            let here = &mut S::as_mut_simd_f64s(&mut window[1..]).0[0];
            *here = simd.max_f64s(before, simd.min_f64s(*here, new));
        }
    }
}

impl Drop for Guard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let bound = self.slots[self.k].score();
        self.head.bound.store(bound.to_bits(), Relaxed);
        self.head.locked.store(false, Release);
    }
}

/// A sorted list of `k` keys for each of a number of points.
pub struct Lists {
    k: usize,
    /// A list's slots: a zero that is below every key, the keys, and padding to whole vectors.
    stride: usize,
    heads: Vec<Head>,
    slots: *mut Key,
    _memory: Scratch,
}

// SAFETY: `slots` points into `_memory`, a mapping that stays in place when its owner moves.
unsafe impl Send for Lists {}
// SAFETY: through a shared reference, a list's slots are touched only under its lock.
unsafe impl Sync for Lists {}

impl Lists {
    pub fn new(count: usize, k: usize) -> Result<Self> {
        let stride = 1 + k.next_multiple_of(MAX_LANES);
        let mut memory = Scratch::new((count * stride).saturating_mul(size_of::<Key>()))?;
        let slots = memory.slice::<Key>(count * stride);
        let heads = slots.par_chunks_mut(stride).map(|list| {
            list[1..].fill(Key::EMPTY);
            Head {
                bound: AtomicU32::new(UNBOUNDED.to_bits()),
                locked: AtomicBool::new(false),
            }
        });
        Ok(Self {
            k,
            stride,
            heads: heads.collect(),
            slots: slots.as_mut_ptr(),
            _memory: memory,
        })
    }

    /// No pair with a larger score can enter this list.
    #[inline(always)]
    pub fn bound(&self, list: u32) -> f32 {
        f32::from_bits(self.heads[list as usize].bound.load(Relaxed))
    }

    #[inline(always)]
    pub fn prefetch_bound(&self, list: u32) {
        prefetch(self.heads.as_ptr().wrapping_add(list as usize));
    }

    #[inline(always)]
    pub fn prefetch(&self, list: u32) {
        let start = self.slots.wrapping_add(list as usize * self.stride);
        prefetch_bytes(start, 4 * CACHE_LINE);
    }

    #[inline(always)]
    pub fn lock(&self, list: u32) -> Guard<'_> {
        let head = &self.heads[list as usize];
        while head.locked.swap(true, Acquire) {
            std::thread::yield_now();
        }
        // SAFETY: `list` indexed `heads`, so its slots are in range, and the guard that holds them
        // also holds the lock.
        let slots = unsafe {
            std::slice::from_raw_parts_mut(self.slots.add(list as usize * self.stride), self.stride)
        };
        Guard {
            head,
            slots,
            k: self.k,
        }
    }

    #[inline(always)]
    pub fn offer<S: Simd>(&self, simd: S, list: u32, key: Key) {
        self.lock(list).insert(simd, key);
    }

    /// Offers distinct keys that are in order.
    #[inline(always)]
    pub fn offer_sorted<S: Simd>(&self, simd: S, list: u32, keys: &[Key]) {
        let (mut list, keys) = (self.lock(list), &keys[..keys.len().min(self.k)]);
        if list.keys()[0] == Key::EMPTY {
            return list.keys()[..keys.len()].copy_from_slice(keys);
        }
        for &key in keys {
            list.insert(simd, key);
        }
    }

    /// The lists as they stand.
    pub fn view(&mut self) -> View<'_> {
        // SAFETY: these are the slots made in `new`, and the borrow keeps every writer out.
        let slots =
            unsafe { std::slice::from_raw_parts(self.slots, self.heads.len() * self.stride) };
        View {
            slots,
            k: self.k,
            stride: self.stride,
        }
    }
}

/// Lists that no thread is changing.
#[derive(Clone, Copy)]
pub struct View<'a> {
    slots: &'a [Key],
    k: usize,
    stride: usize,
}

impl<'a> View<'a> {
    #[inline(always)]
    pub fn prefetch(self, list: u32) {
        let start = self
            .slots
            .as_ptr()
            .wrapping_add(list as usize * self.stride);
        prefetch_bytes(start, 4 * CACHE_LINE);
    }

    #[inline(always)]
    pub fn get(self, list: u32) -> &'a [Key] {
        &self.slots[list as usize * self.stride + 1..][..self.k]
    }
}
