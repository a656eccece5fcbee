//! Cache lines, prefetching and aligned scratch space.

use bytemuck::Pod;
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

    pub fn slice<T: Pod>(&mut self, len: usize) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.0[..])[..len]
    }
}
