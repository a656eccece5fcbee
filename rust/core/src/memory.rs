//! Cache hints and large allocations.

use std::marker::PhantomData;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use crate::{Error, Result};

pub const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address has no visible effect.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch of any address has no visible effect.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// Asks for `slice[index]`. The index may be out of range.
#[inline(always)]
pub fn prefetch_item<T>(slice: &[T], index: usize) {
    prefetch(slice.as_ptr().wrapping_add(index));
}

/// Asks for the lines at `start` and at each whole line after it, within `bytes`.
#[inline(always)]
pub fn prefetch_bytes<T>(start: *const T, bytes: usize) {
    for line in 0..bytes.div_ceil(CACHE_LINE) {
        prefetch(start.wrapping_byte_add(line * CACHE_LINE));
    }
}

/// Non-temporal stores, which bypass the caches and so save reading each line before replacing it.
/// Dropping this is the fence that completes them, so it stays on its thread.
#[derive(Default)]
pub struct Streaming(PhantomData<*const ()>);

impl Streaming {
    /// # Safety
    ///
    /// `to` must be valid for writes, and aligned to 16 bytes if `V` is that large. Nothing may
    /// touch it again until `self` is dropped.
    #[inline(always)]
    pub unsafe fn write<V: Pod>(&self, to: *mut V, value: V) {
        #[cfg(target_arch = "x86_64")]
        if let Ok(pieces) = bytemuck::try_cast_slice::<V, [f32; 4]>(&[value]) {
            for (at, &piece) in pieces.iter().enumerate() {
                // SAFETY: the caller vouches for the address, and `drop` has the fence.
                unsafe {
                    std::arch::x86_64::_mm_stream_ps(
                        to.cast::<f32>().add(4 * at),
                        bytemuck::cast(piece),
                    )
                };
            }
            return;
        }
        // SAFETY: the caller vouches for the address.
        unsafe { to.write_unaligned(value) };
    }
}

impl Drop for Streaming {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}

/// Zeroed memory that starts on a page. A large piece asks for huge pages, which spare it most page
/// faults and most misses of the address translation cache.
pub struct Scratch(MmapMut);

impl Scratch {
    pub fn new(bytes: usize) -> Result<Self> {
        let unit = if bytes >= HUGE_PAGE / 8 {
            HUGE_PAGE
        } else {
            CACHE_LINE
        };
        let map = MmapMut::map_anon(bytes.max(1).next_multiple_of(unit)).map_err(|_| {
            Error::Memory(format!("cannot allocate {bytes} bytes of scratch space"))
        })?;
        // The advice is a hint, which a system without huge pages refuses.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self(map))
    }

    /// Lends `body` at least `bytes` of any contents. A small piece is kept for the next loan, since
    /// mapping it anew takes half a millisecond.
    pub fn lend<R>(bytes: usize, body: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        // The lock is only ever tried, so a forked child cannot hang on it.
        static SPARE: Mutex<Option<Scratch>> = Mutex::new(None);
        let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.take());
        let spare = spare.filter(|spare| spare.0.len() >= bytes);
        let mut scratch = spare.map_or_else(|| Self::new(bytes), Ok)?;
        let result = body(&mut scratch);
        if scratch.0.len() <= 4 * HUGE_PAGE
            && let Ok(mut spare) = SPARE.try_lock()
        {
            *spare = Some(scratch);
        }
        result
    }

    pub fn view<T: Pod>(&self, len: usize) -> &[T] {
        &bytemuck::cast_slice(&self.0[..])[..len]
    }

    pub fn slice<T: Pod>(&mut self, len: usize) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.0[..])[..len]
    }
}

/// A zeroed vector whose pages become resident only when written, on huge pages where offered.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let vector = bytemuck::try_zeroed_vec(len).map_err(|()| refused::<T>(len))?;
    Ok(on_huge_pages(vector))
}

/// An empty vector with room for `len` items. Unlike [`zeroed`], it touches none of that room even
/// when the allocator reuses memory.
pub fn reserved<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    match vector.try_reserve_exact(len) {
        Ok(()) => Ok(on_huge_pages(vector)),
        Err(_) => Err(refused::<T>(len)),
    }
}

fn refused<T>(len: usize) -> Error {
    let size = describe(len.saturating_mul(size_of::<T>()));
    Error::Memory(format!("the system refused {size} of memory"))
}

fn on_huge_pages<T>(vector: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        let address = vector.as_ptr() as usize;
        let start = address.next_multiple_of(HUGE_PAGE);
        let end = (address + vector.capacity() * size_of::<T>()) / HUGE_PAGE * HUGE_PAGE;
        if start < end {
            // SAFETY: the range lies inside the vector, and this advice changes no contents.
            unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_HUGEPAGE) };
        }
    }
    vector
}

/// Returns freed pages to the system. glibc otherwise keeps them, and they count against a limit.
pub fn release_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: malloc_trim has no preconditions and touches only memory that is already free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// A size for a message, in decimal units.
pub fn describe(bytes: usize) -> String {
    match bytes as f64 {
        size if size >= 1e9 => format!("{:.1} GB", size / 1e9),
        size => format!("{:.1} MB", size / 1e6),
    }
}
