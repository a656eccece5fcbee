//! Numbers as Python prints them.

pub fn push_integer(out: &mut Vec<u8>, value: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// As `repr`: the shortest digits that read back, with an exponent of two digits or none.
pub fn push_float(out: &mut Vec<u8>, value: f64) {
    if value == 0.0 || (1e-4..1e16).contains(&value.abs()) {
        return out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
    let text = format!("{value:e}");
    let text = match text.split_once('e') {
        Some((digits, power)) => format!("{digits}e{:+03}", power.parse().unwrap_or(0)),
        None => text,
    };
    out.extend_from_slice(text.as_bytes());
}

/// Through text, a float32 keeps its short form: 0.1, not 0.10000000149011612.
pub fn widen(value: f32) -> f64 {
    let short = zmij::Buffer::new().format(value).parse();
    short.unwrap_or(f64::from(value))
}
