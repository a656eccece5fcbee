//! A quick test for markup, which spares most texts the search for their visible part.

use memchr::{memchr, memchr_iter};

/// The tags that can break a text with no end tag.
const BREAKS: [&[u8]; 6] = [b"br", b"hr", b"img", b"p", b"li", b"div"];
/// The most bytes between an entity's ampersand and its semicolon.
const MAX_ENTITY: usize = 32;

/// Whether `text` may be HTML, or HTML that was escaped once more.
///
/// Any text that is HTML has an end tag or a break. One that was escaped has no `<`, and each of
/// its ampersands starts an entity.
pub fn may_be_markup(text: &[u8]) -> bool {
    if memchr(b'<', text).is_some() {
        return memchr_iter(b'<', text).any(|at| is_end_tag_or_break(&text[at + 1..]));
    }
    let mut ampersands = memchr_iter(b'&', text).peekable();
    ampersands.peek().is_some() && ampersands.all(|at| is_entity(&text[at + 1..]))
}

fn is_end_tag_or_break(rest: &[u8]) -> bool {
    let len = (rest.iter().take(4)).take_while(|byte| byte.is_ascii_alphanumeric());
    let ends_name = |next: &u8| matches!(next, b'/' | b'>') || !next.is_ascii_graphic();
    match rest.split_at(len.count()) {
        ([], [b'/', letter, more @ ..]) if letter.is_ascii_alphabetic() => {
            let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b":-_".contains(byte);
            more.iter()
                .find(|byte| !is_name(byte))
                .is_some_and(ends_name)
        }
        (name, [next, ..]) => {
            ends_name(next) && BREAKS.iter().any(|tag| tag.eq_ignore_ascii_case(name))
        }
        _ => false,
    }
}

fn is_entity(rest: &[u8]) -> bool {
    let name = (rest.iter().take(MAX_ENTITY))
        .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'#');
    rest.get(name.count()) == Some(&b';') || rest.starts_with(b"nbsp")
}
