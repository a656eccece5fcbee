//! Filtering 64 values at a time, in a form that compilers vectorise for any instruction set.

/// Bit `i` tells whether `values[i]` passes `test`. `values` has at most 64 items.
#[inline(always)]
pub fn mask<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> u64 {
    let Ok(full) = <&[T; 64]>::try_from(values) else {
        return (values.iter().rev()).fold(0, |bits, &value| bits << 1 | u64::from(test(value)));
    };
    // Flags as bytes: shifting each bit into place vectorises badly.
    let mut flags = [0u8; 64];
    for i in 0..64 {
        flags[i] = 255 * u8::from(test(full[i]));
    }
    let mut bits = 0;
    for (i, &sixteen) in flags.as_chunks::<16>().0.iter().enumerate() {
        bits |= u64::from(top_bits(sixteen)) << (16 * i);
    }
    bits
}

/// The top bit of each byte.
#[inline(always)]
fn top_bits(bytes: [u8; 16]) -> u16 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2.
    return unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(bytes)) as u16 };
    #[cfg(not(target_arch = "x86_64"))]
    {
        let pack =
            |eight: u64| (eight & 0x8080_8080_8080_8080).wrapping_mul(0x2_0408_1020_4081) >> 56;
        let all = u128::from_le_bytes(bytes);
        (pack(all as u64) | pack((all >> 64) as u64) << 8) as u16
    }
}

/// The position of the first byte that is at most `limit`, or 16.
#[inline(always)]
pub fn first_at_most(bytes: &[u8; 16], limit: u8) -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2, and the load reads just the array. Given the array
    // by value, the compiler builds the vector from pieces on the stack, which stalls each call.
    let flags = unsafe {
        use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_min_epu8, _mm_set1_epi8};
        let (bytes, limits) = (
            _mm_loadu_si128(bytes.as_ptr().cast()),
            _mm_set1_epi8(limit as i8),
        );
        bytemuck::cast(_mm_cmpeq_epi8(_mm_min_epu8(bytes, limits), bytes))
    };
    #[cfg(not(target_arch = "x86_64"))]
    let flags = bytes.map(|byte| 255 * u8::from(byte <= limit));
    top_bits(flags).trailing_zeros() as usize
}

/// The positions of the set bits, lowest first.
pub struct Ones(pub u64);

impl Iterator for Ones {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bits = std::num::NonZero::new(self.0)?;
        self.0 &= self.0 - 1;
        Some(bits.trailing_zeros() as usize)
    }
}

/// Writes `base` plus the position of each set bit to the front of `out`, and returns their number.
///
/// It writes `STEP` values at a time, needed or not, so `out` must have that many to spare. A loop
/// that stopped at the last bit would be mispredicted for nearly every word (Langdale and Lemire,
/// "Parsing gigabytes of JSON per second").
#[inline(always)]
pub fn list_ones<const STEP: usize>(mut bits: u64, base: usize, out: &mut [u32]) -> usize {
    let (count, mut done) = (bits.count_ones() as usize, 0);
    loop {
        for place in &mut out[done..done + STEP] {
            *place = base as u32 + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        done += STEP;
        if done >= count {
            return count;
        }
    }
}

/// As [`list_ones`], for bits of which no two are neighbours. `out` must have room for 36.
///
/// A byte then has at most four, which a table lists with no branch at all.
#[inline(always)]
pub fn list_apart(bits: u64, base: usize, out: &mut [u32]) -> usize {
    static PLACES: [[u32; 4]; 256] = {
        let (mut places, mut at) = ([[0; 4]; 256], 0);
        while at < 4 * 256 {
            let (mut byte, mut skipped) = (at as u32 / 4, 0);
            while skipped < at % 4 {
                (byte, skipped) = (byte & byte.wrapping_sub(1), skipped + 1);
            }
            places[at / 4][at % 4] = byte.trailing_zeros();
            at += 1;
        }
        places
    };
    let (out, mut count) = (&mut out[..36], 0);
    for (start, byte) in (base as u32..).step_by(8).zip(bits.to_le_bytes()) {
        let places = PLACES[usize::from(byte)].map(|place| start + place);
        out[count % 32..][..4].copy_from_slice(&places);
        count += byte.count_ones() as usize;
    }
    count
}

/// Calls `visit(index, value)` for each value that passes `test`, in order.
#[inline(always)]
pub fn for_each_match<T: Copy>(
    values: &[T],
    test: impl Fn(T) -> bool,
    mut visit: impl FnMut(usize, T),
) {
    for (group, chunk) in values.chunks(64).enumerate() {
        for bit in Ones(mask(chunk, &test)) {
            visit(group * 64 + bit, chunk[bit]);
        }
    }
}
