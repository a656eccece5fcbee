//! Finding the tokens of normalised text, and the keys by which they are looked up.

use super::normalize::END;
use crate::bits::{first_at_most, list_apart, list_ones, mask};

/// Bytes that [`key_at`] may read past the end of its text.
pub const PADDING: usize = 16;
/// The bytes of text whose tokens are looked up together.
pub const BATCH: usize = 1024;

/// A word of up to 15 bytes is its own key, with its length plus one in the top byte.
pub type Key = u128;
pub const MAX_INLINE: usize = 15;
/// What [`key_at`] gives for an end marker and for a longer word. No word has it.
pub const NO_KEY: Key = 0xff << 120;

/// By a token's length, the bits of its key that come from the text, and the others.
const KEY_PARTS: [[Key; 2]; 17] = {
    let (mut parts, mut len) = ([[0, NO_KEY]; 17], 1);
    while len <= MAX_INLINE {
        parts[len] = [(1 << (8 * len)) - 1, (len as Key + 1) << 120];
        len += 1;
    }
    parts
};

/// Room for the starts of one batch.
pub type Starts = [u32; BATCH + 16];

/// Lists where tokens start in one batch after another.
#[derive(Default)]
pub struct Scanner {
    /// 1 if the last batch ended inside a token.
    inside: u64,
}

impl Scanner {
    /// With `ENDS`, each end marker is listed too.
    #[inline(always)]
    pub fn starts<'a, const ENDS: bool>(
        &mut self,
        batch: &[u8],
        starts: &'a mut Starts,
    ) -> &'a mut [u32] {
        let mut held = 0;
        for (group, chunk) in batch.chunks(64).enumerate() {
            let word = mask(chunk, |byte| byte > END);
            let mut begins = word & !(word << 1 | self.inside);
            if ENDS {
                begins |= mask(chunk, |byte| byte == END);
            }
            self.inside = word >> 63;
            held += match ENDS {
                true => list_ones::<16>(begins, 64 * group, &mut starts[held..]),
                false => list_apart(begins, 64 * group, &mut starts[held..]),
            };
        }
        &mut starts[..held]
    }
}

/// The key of the token at `start`, in text that is followed by [`PADDING`] gaps.
#[inline(always)]
pub fn key_at(padded: &[u8], start: usize) -> Key {
    let bytes = padded[start..].first_chunk().expect("padded");
    let [kept, length] = KEY_PARTS[first_at_most(bytes, END)];
    Key::from_le_bytes(*bytes) & kept | length
}

/// The token at `start` in such a text. An end marker is empty.
#[inline(always)]
pub fn word_at(padded: &[u8], start: usize) -> &[u8] {
    let mut end = start;
    loop {
        let len = first_at_most(padded[end..].first_chunk().expect("padded"), END);
        end += len;
        if len < 16 {
            return &padded[start..end];
        }
    }
}
