//! Binary rows. The word2vec tool ends each with a newline, and gensim does not.

use std::io::{BufRead, ErrorKind, Read};

use super::table::Table;
use super::{MAX_KEY_BYTES, failed};
use crate::{Error, Result};

/// Reads the rows after the header, and returns their number.
pub fn read(name: &str, mut file: impl BufRead, table: &mut Table) -> Result<usize> {
    let mut key = Vec::new();
    let mut bytes = vec![[0; 4]; table.dim];
    let mut rows = 0;
    loop {
        key.clear();
        // Room for a newline, the space, and one byte to show that a key is over the limit.
        let mut bounded = file.by_ref().take(MAX_KEY_BYTES as u64 + 3);
        bounded
            .read_until(b' ', &mut key)
            .map_err(|error| failed(name, error))?;
        if matches!(key[..], [] | [b'\n']) {
            return Ok(rows);
        }
        rows += 1;
        let invalid = |cause| Error::Invalid(format!("{name}, binary vector {rows}: {cause}"));
        let word = key.strip_suffix(b" ").unwrap_or(&key);
        let word = word.strip_prefix(b"\n").unwrap_or(word);
        match file.read_exact(bytes.as_flattened_mut()) {
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => {
                return Err(failed(name, error));
            }
            Err(_) if word.len() <= MAX_KEY_BYTES => {
                return Err(invalid("the file is cut short; copy it again".into()));
            }
            _ => {}
        }
        let fill = |values: &mut [f32]| {
            for (value, &bytes) in values.iter_mut().zip(&bytes) {
                *value = f32::from_le_bytes(bytes);
            }
            Ok(())
        };
        table.add(word, fill).map_err(invalid)?;
    }
}
