//! Rows of text. The last `dim` fields are the vector, so a key may hold spaces.

use std::io::{BufRead, Read};

use super::table::Table;
use super::{MAX_LINE_BYTES, failed};
use crate::knn::MAX_DIMENSIONS;
use crate::{Error, Result};

/// Reads the lines after the first `skipped`, and returns the number of rows.
pub fn read(
    name: &str,
    mut file: impl BufRead,
    table: &mut Table,
    skipped: usize,
) -> Result<usize> {
    let mut line = Vec::new();
    let mut rows = 0;
    for number in skipped + 1.. {
        line.clear();
        let mut bounded = file.by_ref().take(MAX_LINE_BYTES as u64 + 1);
        if bounded
            .read_until(b'\n', &mut line)
            .map_err(|error| failed(name, error))?
            == 0
        {
            break;
        }
        if line.len() > MAX_LINE_BYTES || !line.trim_ascii().is_empty() {
            add_row(&line, table)
                .map_err(|cause| Error::Invalid(format!("{name}, line {number}: {cause}")))?;
            rows += 1;
        }
    }
    Ok(rows)
}

fn add_row(line: &[u8], table: &mut Table) -> std::result::Result<(), String> {
    if line.len() > MAX_LINE_BYTES {
        return Err(format!(
            "over the limit of {MAX_LINE_BYTES} bytes; put each word and its numbers on one line"
        ));
    }
    if table.dim == 0 {
        table.dim = first_dimension(line)?;
    }
    let dim = table.dim;
    let count = count_fields(line);
    // Some files hold a vector for a word that is itself white space.
    if count < dim + usize::from(!line[0].is_ascii_whitespace()) {
        return Err(format!(
            "{} numbers where the file's vectors have {dim}; correct or remove the line, or copy \
             the file again if it was cut short",
            count - 1
        ));
    }
    let line = line.trim_ascii();
    let (key, numbers) = line.split_at(end_of_field(line, count - dim));
    let ends_in_fraction = |field: &[u8]| field.contains(&b'.') && number(field).is_some();
    if count > dim + 1 && fields(key).next_back().is_some_and(ends_in_fraction) {
        return Err(format!(
            "{} numbers where the file's first line gives {dim}; correct or remove the line that \
             is wrong",
            trailing_numbers(line)
        ));
    }
    table.add(key, |values| {
        for (value, field) in values.iter_mut().zip(fields(numbers)) {
            *value = number(field).ok_or_else(|| not_a_number(field))?;
        }
        Ok(())
    })
}

/// Without a header, the first row says how many dimensions there are.
fn first_dimension(line: &[u8]) -> std::result::Result<usize, String> {
    if line.trim_ascii().contains(&b'\r') {
        return Err("lines end in a bare carriage return; save the file with LF or CRLF".into());
    }
    match trailing_numbers(line) {
        0 => Err(not_a_number(fields(line).next_back().unwrap_or_default())),
        dim if dim > MAX_DIMENSIONS => Err(format!(
            "{dim} numbers, over the limit of {MAX_DIMENSIONS} dimensions; put each word and its \
             numbers on one line"
        )),
        dim => Ok(dim),
    }
}

/// How many fields at the end of a line are numbers. The first field is a word, even `nan` or `7`.
pub fn trailing_numbers(line: &[u8]) -> usize {
    let numbers = fields(line)
        .rev()
        .take_while(|field| number(field).is_some());
    numbers.count().min(count_fields(line).saturating_sub(1))
}

fn not_a_number(field: &[u8]) -> String {
    let shown = String::from_utf8_lossy(&field[..field.len().min(40)]);
    format!(
        "{shown:?} is not a number; a line must be a word and then its numbers, such as \
         \"cat 0.25 -1.5\", with spaces or tabs between"
    )
}

fn number(field: &[u8]) -> Option<f32> {
    str::from_utf8(field).ok()?.parse().ok()
}

/// Only ASCII separates: a no-break space is part of a word in GloVe's and fastText's files.
fn fields(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace)
        .filter(|field| !field.is_empty())
}

/// The same as `fields(line).count()`, but vectorised: it is all that a skipped row costs.
fn count_fields(line: &[u8]) -> usize {
    let blank = |b: u8| (b == b' ') | (b == b'\t') | (b == b'\n') | (b == b'\x0c') | (b == b'\r');
    let Some((&first, rest)) = line.split_first() else {
        return 0;
    };
    let chunks = line
        .chunks(128)
        .zip(rest.chunks(128))
        .map(|(before, after)| {
            let starts = before
                .iter()
                .zip(after)
                .map(|(&a, &b)| u8::from(blank(a) & !blank(b)));
            usize::from(starts.fold(0, u8::wrapping_add))
        });
    usize::from(!blank(first)) + chunks.sum::<usize>()
}

/// Where the first `count` fields of a line end.
fn end_of_field(line: &[u8], count: usize) -> usize {
    let last = fields(line).take(count).last();
    last.map_or(0, |field| {
        field.as_ptr_range().end.addr() - line.as_ptr().addr()
    })
}
