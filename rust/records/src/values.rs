//! JSON values, given as their source text: their fields, and their spelling in a cell.

use std::borrow::Cow;

use jiter::{Jiter, JiterResult, JsonWriter, Peek};

use crate::numbers::{push_float, push_integer};
use crate::strings::strip;

pub const NULL: &[u8] = b"null";

/// Python's `json` writes and reads NaN and Infinity, which strict JSON lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum NonFinite {
    AsPython,
    /// NaN is null, and infinity is text.
    Strict,
}

pub fn reader(source: &[u8]) -> Jiter<'_> {
    Jiter::new(source).with_allow_inf_nan()
}

/// Passes over the next value, and gives its source.
pub fn next_source<'a>(json: &mut Jiter<'a>) -> JiterResult<&'a [u8]> {
    let peek = json.peek()?;
    let start = json.current_index();
    json.known_skip(peek)?;
    Ok(json.slice_to_current(start))
}

/// The items of an array.
pub fn items(source: &[u8]) -> JiterResult<Vec<&[u8]>> {
    let (mut json, mut found) = (reader(source), Vec::new());
    let mut next = json.next_array()?;
    while next.is_some() {
        found.push(next_source(&mut json)?);
        next = json.array_step()?;
    }
    Ok(found)
}

/// The field at `path`, or null. A list of objects gives a list of their fields.
pub fn pick<'a>(source: &'a [u8], path: &[String]) -> JiterResult<Cow<'a, [u8]>> {
    let Some((wanted, below)) = path.split_first() else {
        return Ok(source.into());
    };
    if source.starts_with(b"[") {
        let mut list = vec![b'['];
        for item in items(source)?
            .into_iter()
            .filter(|item| item.starts_with(b"{"))
        {
            let found = pick(item, path)?;
            let inner = match &*found {
                [b'[', inner @ .., b']'] => inner.trim_ascii(),
                NULL => b"",
                other => other,
            };
            if list.len() > 1 && !inner.is_empty() {
                list.extend_from_slice(b", ");
            }
            list.extend_from_slice(inner);
        }
        list.push(b']');
        return Ok(list.into());
    }
    if !source.starts_with(b"{") {
        return Ok(NULL.into());
    }
    let (mut json, mut found) = (reader(source), NULL);
    let mut key = json.next_object()?.map(|key| key == wanted);
    while let Some(is_wanted) = key {
        let value = next_source(&mut json)?;
        found = if is_wanted { value } else { found };
        key = json.next_key()?.map(|key| key == wanted);
    }
    pick(found, below)
}

/// A value as a CSV file would hold it: 7.0 is `7`, and null, NaN, `[]` and `{}` are empty.
pub fn push_cell(out: &mut Vec<u8>, source: &[u8]) -> JiterResult<()> {
    let mut json = reader(source);
    match json.peek()? {
        Peek::Null | Peek::NaN => {}
        Peek::String => out.extend_from_slice(strip(json.known_str()?).as_bytes()),
        Peek::Array | Peek::Object if source[1..].trim_ascii().len() == 1 => {}
        peek if peek.is_num() && !is_integer(source) => match json.known_float(peek)? {
            whole if whole.fract() == 0.0 && whole.abs() <= (1u64 << 53) as f64 => {
                push_integer(out, whole as i64);
            }
            value => push_float(out, value),
        },
        _ => push_value(out, &mut json, NonFinite::AsPython)?,
    }
    Ok(())
}

/// The next value, as Python's `json.dumps` would spell it.
pub fn push_value(out: &mut Vec<u8>, json: &mut Jiter, style: NonFinite) -> JiterResult<()> {
    match json.peek()? {
        Peek::String => push_string(out, json.known_str()?),
        Peek::Array => {
            out.push(b'[');
            let mut more = json.known_array()?.is_some();
            while more {
                push_value(out, json, style)?;
                more = json.array_step()?.is_some();
                out.extend_from_slice(if more { b", " } else { b"" });
            }
            out.push(b']');
        }
        Peek::Object => {
            out.push(b'{');
            let mut key = json.known_object()?;
            while let Some(name) = key {
                push_string(out, name);
                out.extend_from_slice(b": ");
                push_value(out, json, style)?;
                key = json.next_key()?;
                out.extend_from_slice(if key.is_some() { b", " } else { b"" });
            }
            out.push(b'}');
        }
        peek => match next_source(json)? {
            b"-0" => out.push(b'0'),
            number if peek.is_num() && !is_integer(number) => {
                push_number(out, reader(number).next_float()?, style);
            }
            other => out.extend_from_slice(other),
        },
    }
    Ok(())
}

pub fn push_number(out: &mut Vec<u8>, value: f64, style: NonFinite) {
    if value.is_finite() {
        return push_float(out, value);
    }
    let [nan, above, below] = match style {
        NonFinite::AsPython => ["NaN", "Infinity", "-Infinity"],
        NonFinite::Strict => ["null", "\"inf\"", "\"-inf\""],
    };
    let infinite = if value > 0.0 { above } else { below };
    out.extend_from_slice(if value.is_nan() { nan } else { infinite }.as_bytes());
}

pub fn push_string(out: &mut Vec<u8>, text: &str) {
    let mut writer = JsonWriter::new(out);
    writer.write_str(text).expect("memory for a JSON string");
    writer.finish();
}

fn is_integer(number: &[u8]) -> bool {
    number
        .iter()
        .all(|&byte| byte.is_ascii_digit() || byte == b'-')
}
