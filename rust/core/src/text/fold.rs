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
    let mut folded = String::new();
    let ascii = |bytes: &[u8], out: &mut Vec<u8>| split_ascii(bytes, arch, out);
    for_each_span(text, out, ascii, |span, out| {
        folded.clear();
        let quick = |c| traits(c).folded.map(|c| folded.push(c));
        if span.chars().try_for_each(quick).is_none() {
            folded = fold_slowly(span).collect();
        }
        split_unicode(&folded, arch, out);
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
        let run = |inside: &dyn Fn(char) -> bool| rest.find(|c| !inside(c)).unwrap_or(rest.len());
        let mut len = first.len_utf8();
        match traits(first).role {
            _ if first.is_ascii() => {
                len = run(&|c| c.is_ascii());
                split_ascii(&rest.as_bytes()[..len], arch, out);
            }
            Role::Unspaced | Role::Han => {
                len = run(&|c| matches!(traits(c).role, Role::Unspaced | Role::Han | Role::Mark));
                split_unspaced(&rest[..len], out);
            }
            Role::WordPart => out.extend(rest[..len].bytes()),
            Role::Mark if out.last().is_some_and(|&byte| byte > END) => {
                out.extend(rest[..len].bytes());
            }
            Role::Symbol => push_token(&rest[..len], out),
            Role::Mark | Role::Separator => out.push(GAP),
        }
        rest = &rest[len..];
    }
}

/// A character, here, is a letter with its marks. One with no neighbour is a token in any script.
fn split_unspaced(run: &str, out: &mut Vec<u8>) {
    let letters = run.match_indices(|c| traits(c).role != Role::Mark);
    let bounds: Vec<usize> = letters.map(|(at, _)| at).chain([run.len()]).collect();
    for (index, pair) in bounds.windows(2).enumerate() {
        let character = &run[pair[0]..pair[1]];
        if bounds.len() == 2 || character.starts_with(|c| traits(c).role == Role::Han) {
            push_token(character, out);
        }
        if let Some(&end) = bounds.get(index + 2) {
            push_token(&run[pair[0]..end], out);
        }
    }
}

fn push_token(token: &str, out: &mut Vec<u8>) {
    out.push(GAP);
    out.extend(token.bytes());
    out.push(GAP);
}
