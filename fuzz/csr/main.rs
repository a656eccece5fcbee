//! Arbitrary arrays as a CSR matrix: every kernel must give the exact result or refuse.
//! `fuzz/csr/run` builds and runs it.

#![no_main]

#[path = "../../rust/core/tests/csr/case.rs"]
mod case;

use libfuzzer_sys::arbitrary::{Result, Unstructured};

/// Builds a valid matrix and then damages it, since random arrays would fail the first check.
fn decode(input: &mut Unstructured) -> Result<case::Case> {
    let (n_cols, width) = (input.int_in_range(0..=600)?, input.int_in_range(0..=140)?);
    let tuning = input.arbitrary()?;
    let damage: Vec<(u8, u8, i64, u8)> = (0..input.int_in_range(0..=3)?)
        .map(|_| input.arbitrary())
        .collect::<Result<_>>()?;

    let (mut indptr, mut indices, mut data) = (vec![0], Vec::new(), Vec::new());
    while !input.is_empty() && indptr.len() < 300 && indices.len() < 2000 {
        // Columns step through the row, forwards, backwards or not at all.
        let (len, mut column, step): (u8, u16, i8) = input.arbitrary()?;
        for _ in 0..len {
            indices.push(i64::from(column % n_cols.max(1)));
            data.push(step ^ indices.len() as i8);
            column = column.wrapping_add_signed(step.into());
        }
        indptr.push(indices.len() as i64);
    }
    let mut shape = (indptr.len() - 1, usize::from(n_cols));
    for (kind, at, value, shift) in damage {
        let (at, value) = (usize::from(at), value >> (shift % 64));
        match kind % 8 {
            0 => indptr.truncate(at),
            1 => indices.truncate(at),
            2 => data.truncate(at),
            3 => shape.0 = at,
            4 => shape.1 = at,
            5 => indptr
                .iter_mut()
                .rev()
                .skip(at)
                .take(1)
                .for_each(|end| *end = value),
            _ => indices
                .iter_mut()
                .skip(at)
                .take(1)
                .for_each(|column| *column = value),
        }
    }
    Ok(case::Case {
        shape,
        indptr,
        indices,
        data,
        width,
        tuning,
    })
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(case) = decode(&mut Unstructured::new(bytes)) {
        case.check();
    }
});
