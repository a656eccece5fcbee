//! Filtering 64 values at a time, in a form that compilers vectorise for any instruction set.

/// Bit `i` tells whether `values[i]` passes `test`. `values` has at most 64 items.
#[inline(always)]
pub fn mask<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> u64 {
    // Flags as bytes, packed by a multiplication: shifting each bit into place vectorises badly.
    let mut flags = [0u8; 64];
    match <&[T; 64]>::try_from(values) {
        Ok(full) => (0..64).for_each(|i| flags[i] = u8::from(test(full[i]))),
        Err(_) => (0..values.len()).for_each(|i| flags[i] = u8::from(test(values[i]))),
    }
    let mut bits = 0;
    for (i, &eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        bits |= (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * i);
    }
    bits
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
