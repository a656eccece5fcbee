//! The default tokeniser's rules: NFC, lower case, and which characters make words.

use std::ops::Range;
use std::sync::OnceLock;

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use unicode_properties::{GeneralCategoryGroup as Group, UnicodeGeneralCategory};
use unicode_script::{Script, UnicodeScript};

use super::blocks::LINE_BREAK;
use super::fold::{fold, rejoin};
use crate::simd::{Arch, vectorized};

/// In normalised text, the byte between tokens.
pub const GAP: u8 = 0;
/// In normalised text, the byte that a line feed becomes.
pub const END: u8 = 1;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Separator,
    WordPart,
    /// Han or Hiragana: a token by itself.
    Alone,
}

#[derive(Clone, Copy)]
struct Traits {
    role: Role,
    /// The result of NFC and lower-casing, where that does not depend on the neighbours.
    lower: Option<char>,
}

/// Searching the Unicode tables is slow, so answers are cached by pages of 256 characters.
fn traits(c: char) -> Traits {
    static PAGES: [OnceLock<Box<[Traits; 256]>>; 0x1100] = [const { OnceLock::new() }; _];
    let (page, offset) = (c as usize >> 8, c as usize & 255);
    let nth = |i| char::from_u32((page << 8 | i) as u32).unwrap_or_default();
    PAGES[page].get_or_init(|| Box::new(std::array::from_fn(|i| look_up(nth(i)))))[offset]
}

fn look_up(c: char) -> Traits {
    let role = match (c.script(), c.general_category_group()) {
        (Script::Han | Script::Hiragana, _) => Role::Alone,
        (_, Group::Letter | Group::Mark | Group::Number) => Role::WordPart,
        _ if c == '_' => Role::WordPart,
        _ => Role::Separator,
    };
    let mut lower = c.to_lowercase();
    let context_free = lower.len() == 1
        && c != 'Σ'
        && canonical_combining_class(c) == 0
        && is_nfc_quick([c].into_iter()) == IsNormalized::Yes;
    let lower = lower.next().filter(|_| context_free);
    Traits { role, lower }
}

/// Which rules split a text.
#[derive(Clone, Copy)]
pub enum Tokenizer {
    Default,
    /// The rules of [`super::fold`]. They need each document in one block.
    Folding,
}

/// Appends a block's `text` to `out` as its tokens, with [`GAP`]s between them and [`END`] for each
/// line feed.
pub fn normalize(text: &str, tokenizer: Tokenizer, arch: Arch, out: &mut Vec<u8>) {
    let breaks = memchr::memchr_iter(LINE_BREAK, text.as_bytes());
    normalize_lines(text, breaks.map(|at| at..at + 1), tokenizer, arch, out);
}

/// The same for one document, in which LF, CRLF and CR each break a line.
pub fn normalize_document(text: &str, tokenizer: Tokenizer, arch: Arch, out: &mut Vec<u8>) {
    let bytes = text.as_bytes();
    // A scan for the three bytes around a broken word spares most texts a stop at each line.
    let is_broken = |(&before, (&at, &after)): (&u8, (&u8, &u8))| {
        ((before == b'-') | !before.is_ascii())
            & ((at == b'\r') | (at == b'\n'))
            & ((after >= b'a') | ((at == b'\r') & (after == b'\n')))
    };
    let may_rejoin = vectorized(
        arch,
        #[inline(always)]
        || {
            let from = |start: usize| bytes.get(start..).unwrap_or_default().iter();
            let triples = from(0).zip(from(1).zip(from(2)));
            triples.fold(0, |any, triple| any | u8::from(is_broken(triple))) != 0
        },
    );
    let breaks = memchr::memchr2_iter(b'\r', b'\n', if may_rejoin { bytes } else { b"" })
        .map(|at| at..at + 1 + usize::from(bytes[at..].starts_with(b"\r\n")));
    normalize_lines(text, breaks, tokenizer, arch, out);
}

fn normalize_lines(
    text: &str,
    breaks: impl Iterator<Item = Range<usize>>,
    tokenizer: Tokenizer,
    arch: Arch,
    out: &mut Vec<u8>,
) {
    match tokenizer {
        Tokenizer::Default => {
            let ascii = |bytes: &[u8], out: &mut Vec<u8>| normalize_ascii(bytes, arch, out);
            for_each_span(text, out, ascii, normalize_unicode)
        }
        Tokenizer::Folding => fold(&rejoin(text, breaks), arch, out),
    }
}

/// Hands `text` on in spans, cut at white space, that are all ASCII or else are not.
pub(super) fn for_each_span(
    text: &str,
    out: &mut Vec<u8>,
    ascii: impl Fn(&[u8], &mut Vec<u8>),
    mut unicode: impl FnMut(&str, &mut Vec<u8>),
) {
    let mut rest = text;
    loop {
        let bytes = rest.as_bytes();
        let plain = 64
            * bytes
                .chunks(64)
                .take_while(|chunk| chunk.is_ascii())
                .count();
        let Some(found) = (plain..bytes.len()).find(|&i| !bytes[i].is_ascii()) else {
            return ascii(bytes, out);
        };
        // Neither composition nor the rule for a final sigma looks across white space.
        let before = bytes[..found].iter().rposition(u8::is_ascii_whitespace);
        let start = before.map_or(0, |space| space + 1);
        let after = bytes[found..].iter().position(u8::is_ascii_whitespace);
        let end = after.map_or(bytes.len(), |len| found + len);
        ascii(&bytes[..start], out);
        unicode(&rest[start..end], out);
        rest = &rest[end..];
    }
}

pub(super) fn normalize_ascii(bytes: &[u8], arch: Arch, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(bytes);
    // Whole vectors are mapped many times faster than the bytes that would be left over.
    out.extend([GAP; 64]);
    vectorized(
        arch,
        #[inline(always)]
        || {
            for byte in &mut out[start..][..bytes.len().next_multiple_of(64)] {
                let lower = *byte | 0x20;
                *byte = match *byte {
                    _ if lower.is_ascii_lowercase() => lower,
                    kept if kept.is_ascii_digit() | (kept == b'_') => kept,
                    other => u8::from(other == b'\n') * END,
                };
            }
        },
    );
    out.truncate(start + bytes.len());
}

fn normalize_unicode(span: &str, out: &mut Vec<u8>) {
    let start = out.len();
    for c in span.chars() {
        let Traits { role, lower } = traits(c);
        let Some(lower) = lower else {
            out.truncate(start);
            let lowered = span.nfc().collect::<String>().to_lowercase();
            return lowered.chars().for_each(|c| push(c, traits(c).role, out));
        };
        push(lower, role, out);
    }
}

#[inline(always)]
fn push(c: char, role: Role, out: &mut Vec<u8>) {
    if role != Role::WordPart {
        out.push(GAP);
    }
    if role != Role::Separator {
        out.extend(c.encode_utf8(&mut [0; 4]).bytes());
    }
    if role == Role::Alone {
        out.push(GAP);
    }
}

/// The last offset above zero where `text` can be cut without changing its tokens.
pub fn last_cut(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    if let Some(space) = bytes.iter().rposition(u8::is_ascii_whitespace) {
        return Some(space + 1);
    }
    let plain = |i: usize| bytes.get(i).is_some_and(u8::is_ascii_alphanumeric);
    let cuts = |&(i, c): &(usize, char)| {
        let Traits { role, lower } = traits(c);
        // Lower-casing a sigma looks through some punctuation, such as a full stop.
        let hides_sigma = || format!("aΣ{c}a").to_lowercase().contains('ς');
        i > 0
            && role != Role::WordPart
            && lower.is_some()
            && (plain(i - 1) && plain(i + c.len_utf8()) || hides_sigma())
    };
    text.char_indices().rev().find(cuts).map(|(i, _)| i)
}

/// The tokens of one text.
pub fn tokenize(text: &str, tokenizer: Tokenizer) -> Vec<String> {
    let mut normalized = Vec::new();
    normalize_document(text, tokenizer, Arch::Scalar, &mut normalized);
    let tokens = normalized
        .split(|&byte| byte <= END)
        .filter(|token| !token.is_empty());
    tokens
        .map(|token| String::from_utf8_lossy(token).into_owned())
        .collect()
}
