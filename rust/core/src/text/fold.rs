//! The folding tokeniser, which gives one token for the many ways that a word is written.
//!
//! It follows Unicode's NFKC_Casefold (UAX #44), and then splits as the default tokeniser does,
//! with three more rules. `C++` and `C#` keep their signs. A symbol, such as an emoji, is a token.
//! Scripts without spaces give each pair of neighbouring characters, and Han each character too.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use unicode_normalization::char::{canonical_combining_class, decompose_compatible};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use unicode_properties::{GeneralCategory, GeneralCategoryGroup as Group, UnicodeGeneralCategory};
use unicode_script::{Script, UnicodeScript};

use super::normalize::{END, GAP, for_each_span, normalize_ascii};
use crate::simd::Arch;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Separator,
    WordPart,
    Mark,
    Symbol,
    /// A letter of a script that does not mark where its words end.
    Unspaced,
    Han,
}

#[derive(Clone, Copy)]
struct Traits {
    role: Role,
    /// The folded character, where that does not depend on the neighbours.
    folded: Option<char>,
}

/// Searching the Unicode tables is slow, so answers are cached by pages of 256 characters.
#[inline(always)]
fn traits(c: char) -> Traits {
    static PAGES: [OnceLock<Box<[Traits; 256]>>; 0x1100] = [const { OnceLock::new() }; _];
    let (page, offset) = (c as usize >> 8, c as usize & 255);
    let nth = |i| char::from_u32((page << 8 | i) as u32).unwrap_or_default();
    PAGES[page].get_or_init(|| Box::new(std::array::from_fn(|i| look_up(nth(i)))))[offset]
}

fn look_up(c: char) -> Traits {
    use Script::{Han, Hiragana, Khmer, Lao, Myanmar, Thai};
    let role = match (c.script(), c.general_category_group()) {
        (Han, _) => Role::Han,
        (_, Group::Mark) => Role::Mark,
        (Hiragana | Thai | Lao | Khmer | Myanmar, Group::Letter) => Role::Unspaced,
        (_, Group::Letter | Group::Number) => Role::WordPart,
        _ if is_symbol(c) => Role::Symbol,
        _ => Role::Separator,
    };
    let stands_alone =
        |c| canonical_combining_class(c) == 0 && is_nfc_quick([c].into_iter()) == IsNormalized::Yes;
    let folded = match fold_slowly(c.encode_utf8(&mut [0; 4])).collect::<Vec<_>>()[..] {
        [folded] if stands_alone(folded) => Some(folded),
        _ => None,
    };
    Traits { role, folded }
}

/// U+FFFD stands for a lost character, and so says nothing.
fn is_symbol(c: char) -> bool {
    c.general_category() == GeneralCategory::OtherSymbol && c != char::REPLACEMENT_CHARACTER
}

/// Soft hyphens, joiners, direction marks, variation selectors and the Arabic tatweel.
fn is_invisible(c: char) -> bool {
    c.general_category() == GeneralCategory::Format
        || matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{640}')
}

fn fold_slowly(span: &str) -> impl Iterator<Item = char> {
    let mut parts = Vec::with_capacity(span.len());
    for c in span.chars().filter(|&c| !is_invisible(c)) {
        if is_symbol(c) && c.script() == Script::Common {
            parts.push(c); // As letters, the "TM" of a trade mark would join the word before it.
            continue;
        }
        decompose_compatible(c, |part| {
            // Upper case drops a Greek word's accents, and Turkish puts a dot on its capital I.
            let lost_in_capitals = match (parts.last(), part) {
                (Some('i'), '\u{307}') => true,
                (Some('α'..='ω'), _) => canonical_combining_class(part) != 0,
                _ => false,
            };
            if !lost_in_capitals {
                // Through upper case, ß becomes ss, ς becomes σ and ı becomes i.
                let upper = part.to_lowercase().flat_map(char::to_uppercase);
                parts.extend(upper.flat_map(char::to_lowercase));
            }
        });
    }
    parts.into_iter().nfc()
}

/// Appends `text` to `out` as its tokens, in the form that [`super::normalize::normalize`] gives.
pub fn fold(text: &str, arch: Arch, out: &mut Vec<u8>) {
    let ascii = |bytes: &[u8], out: &mut Vec<u8>| split_ascii(bytes, arch, out);
    let mut folded = String::new();
    for_each_span(text, out, ascii, |span, out| {
        // Most characters fold to themselves, and are copied in runs.
        let mut copied = 0;
        folded.clear();
        for (at, c) in span.char_indices() {
            match traits(c).folded {
                Some(same) if same == c => {}
                Some(other) => {
                    folded.reserve(span.len() - copied);
                    folded.push_str(&span[copied..at]);
                    folded.push(other);
                    copied = at + c.len_utf8();
                }
                None => return split_unicode(&String::from_iter(fold_slowly(span)), arch, out),
            }
        }
        if copied > 0 {
            folded.push_str(&span[copied..]);
        }
        split_unicode(if copied > 0 { &folded } else { span }, arch, out);
    });
}

/// Joins the halves of each word that has a hyphen before one of the line `breaks`.
pub fn rejoin(text: &str, breaks: impl Iterator<Item = Range<usize>>) -> Cow<'_, str> {
    let (mut joined, mut copied) = (String::new(), 0);
    for Range { start, end } in breaks {
        let head = text[..start].strip_suffix(['-', '\u{ad}', '\u{2010}']);
        if let Some(head) = head.filter(|head| head.ends_with(char::is_alphabetic))
            && text[end..].starts_with(char::is_lowercase)
        {
            joined.push_str(&head[copied..]);
            copied = end;
        }
    }
    match copied {
        0 => text.into(),
        _ => (joined + &text[copied..]).into(),
    }
}

fn split_ascii(bytes: &[u8], arch: Arch, out: &mut Vec<u8>) {
    if bytes.is_empty() {
        return;
    }
    let start = out.len();
    normalize_ascii(bytes, arch, out);
    for at in memchr::memchr2_iter(b'+', b'#', bytes) {
        let (before, next) = (&out[..start + at], bytes.get(at + 1).unwrap_or(&b' '));
        let names_something = match (bytes[at], before) {
            (b'#', [b'a'..=b'z'] | [.., GAP | END, b'a'..=b'z']) => !next.is_ascii_alphabetic(),
            (b'+', [.., b'a'..=b'z']) => !next.is_ascii_alphanumeric(),
            (b'+', [.., b'a'..=b'z', b'+']) => true,
            _ => false,
        };
        if names_something {
            out[start + at] = bytes[at];
        }
    }
}

fn split_unicode(mut rest: &str, arch: Arch, out: &mut Vec<u8>) {
    while let Some(first) = rest.chars().next() {
        let mut len = first.len_utf8();
        match traits(first).role {
            _ if first.is_ascii() => {
                len = rest.bytes().take_while(u8::is_ascii).count();
                split_ascii(&rest.as_bytes()[..len], arch, out);
            }
            Role::Unspaced | Role::Han => len = split_unspaced(rest, out),
            Role::WordPart => out.extend(rest[..len].bytes()),
            Role::Mark if out.last().is_some_and(|&byte| byte > END) => {
                out.extend(rest[..len].bytes());
            }
            Role::Symbol => push_token(&rest.as_bytes()[..len], out),
            Role::Mark | Role::Separator => out.push(GAP),
        }
        rest = &rest[len..];
    }
}

/// Splits the run without spaces that `text` starts with, and returns its length.
///
/// A character, here, is a letter with its marks. One with no neighbour is a token in any script.
fn split_unspaced(text: &str, out: &mut Vec<u8>) -> usize {
    let bytes = text.as_bytes();
    // Where the last two characters start, and whether the later one is Han.
    let (mut before, mut last, mut is_han) = (None, 0, false);
    let roles = text.char_indices().map(|(at, c)| (at, traits(c).role));
    for (at, role) in roles.chain([(text.len(), Role::Separator)]) {
        if role == Role::Mark {
            continue;
        }
        let ends = !matches!(role, Role::Unspaced | Role::Han);
        if at > 0 {
            if let Some(before) = before {
                push_token(&bytes[before..at], out);
            }
            if is_han || (ends && before.is_none()) {
                push_token(&bytes[last..at], out);
            }
            before = Some(last);
        }
        if ends {
            return at;
        }
        (last, is_han) = (at, role == Role::Han);
    }
    text.len()
}

#[inline(always)]
fn push_token(token: &[u8], out: &mut Vec<u8>) {
    // One or two characters of these scripts have a known size, which needs no call of memcpy.
    match *token {
        [a, b, c] => out.extend([GAP, a, b, c, GAP]),
        [a, b, c, d, e, f] => out.extend([GAP, a, b, c, d, e, f, GAP]),
        _ => out.extend([GAP].iter().chain(token).chain(&[GAP])),
    }
}
