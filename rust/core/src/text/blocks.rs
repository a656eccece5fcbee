//! Cutting documents, however they arrive, into blocks that threads can tokenise independently.

use std::collections::VecDeque;
use std::mem;

use super::normalize::last_cut;
use super::{MAX_TOKEN_BYTES, token_too_long};
use crate::{Error, Result};

/// Stands for a line break inside a document, since a line feed ends one.
pub const LINE_BREAK: u8 = b'\r';

/// A run of documents. The last may continue in the next block.
pub enum Block {
    /// UTF-8 in which a line feed ends each document.
    Text(Vec<u8>),
    /// Ready-made tokens back to back, with the length of each, or `None` where a document ends.
    Tokens(Vec<u8>, Vec<Option<u32>>),
}

#[derive(Default)]
pub struct Blocks {
    block_bytes: usize,
    whole_documents: bool,
    ready: VecDeque<Block>,
    text: Vec<u8>,
    /// How much of `text` is known to be UTF-8. The rest is the start of one character.
    valid: usize,
    /// The length at which to look for a cut in `text`.
    cut_at: usize,
    token_bytes: Vec<u8>,
    token_lengths: Vec<Option<u32>>,
    /// Lines ended so far in the current file, and its last byte.
    lines: usize,
    last_byte: Option<u8>,
}

impl Blocks {
    /// With `whole_documents` no document spans two blocks, which exact document frequencies need.
    pub fn new(block_bytes: usize, whole_documents: bool) -> Self {
        Self {
            block_bytes,
            whole_documents,
            cut_at: block_bytes,
            ..Self::default()
        }
    }

    pub fn pop(&mut self) -> Option<Block> {
        self.ready.pop_front()
    }

    /// Adds the next bytes of a file or of one document. With `by_line`, LF, CRLF and CR each end a
    /// document. Bytes that are not UTF-8 are an error that names their line.
    pub fn push_text(&mut self, bytes: &[u8], by_line: bool) -> Result<()> {
        self.flush_tokens();
        for piece in bytes.chunks(self.block_bytes) {
            let start = self.text.len();
            self.append_with_line_feeds(piece);
            match simdutf8::compat::from_utf8(&self.text[self.valid..]) {
                Ok(_) => self.valid = self.text.len(),
                Err(error) => {
                    self.valid += error.valid_up_to();
                    if error.error_len().is_some() {
                        let before = &self.text[start.min(self.valid)..self.valid];
                        self.lines += memchr::memchr_iter(b'\n', before).count();
                        return Err(self.not_utf8());
                    }
                }
            }
            let added = &mut self.text[start..];
            self.lines += memchr::memchr_iter(b'\n', added).count();
            if !by_line {
                added
                    .iter_mut()
                    .for_each(|byte| *byte = if *byte == b'\n' { LINE_BREAK } else { *byte });
            }
            if !self.whole_documents && self.text.len() >= self.cut_at {
                self.cut_text()?;
            }
        }
        Ok(())
    }

    /// Ends the file or document that [`Self::push_text`] was adding.
    pub fn end_text(&mut self, by_line: bool) -> Result<()> {
        self.flush_tokens();
        if self.valid < self.text.len() {
            return Err(self.not_utf8());
        }
        if !by_line || !matches!(self.last_byte, None | Some(b'\n' | b'\r')) {
            self.text.push(b'\n');
            self.valid += 1;
        }
        (self.lines, self.last_byte) = (0, None);
        if self.text.len() >= self.block_bytes {
            self.flush_text();
        }
        Ok(())
    }

    /// Adds one ready-made token, or with `None` ends a document of them.
    pub fn push_token(&mut self, token: Option<&str>) -> Result<()> {
        self.flush_text();
        if token.is_some_and(|token| token.len() > MAX_TOKEN_BYTES) {
            return Err(token_too_long());
        }
        self.token_bytes
            .extend_from_slice(token.unwrap_or_default().as_bytes());
        self.token_lengths
            .push(token.map(|token| token.len() as u32));
        let size = self.token_bytes.len() + self.token_lengths.len();
        if size >= self.block_bytes && (token.is_none() || !self.whole_documents) {
            self.flush_tokens();
        }
        Ok(())
    }

    /// Makes blocks of all that is held. Call it only between documents.
    pub fn flush(&mut self) {
        self.flush_text();
        self.flush_tokens();
    }

    fn append_with_line_feeds(&mut self, piece: &[u8]) {
        let mut rest = piece;
        while !rest.is_empty() {
            if self.last_byte == Some(b'\r') && rest[0] == b'\n' {
                (rest, self.last_byte) = (&rest[1..], Some(b'\n'));
                continue;
            }
            let len = memchr::memchr(b'\r', rest).map_or(rest.len(), |found| found + 1);
            self.text.extend_from_slice(&rest[..len]);
            self.last_byte = Some(rest[len - 1]);
            if let Some(last @ b'\r') = self.text.last_mut() {
                *last = b'\n';
            }
            rest = &rest[len..];
        }
    }

    fn cut_text(&mut self) -> Result<()> {
        let valid = &self.text[..self.valid];
        let cut = match memchr::memrchr3(b' ', b'\n', LINE_BREAK, valid) {
            Some(space) => Some(space + 1),
            None => simdutf8::basic::from_utf8(valid).ok().and_then(last_cut),
        };
        match cut {
            Some(cut) => {
                let mut rest = Vec::with_capacity(self.text.len());
                rest.extend_from_slice(&self.text[cut..]);
                self.text.truncate(cut);
                self.ready
                    .push_back(Block::Text(mem::replace(&mut self.text, rest)));
                self.valid -= cut;
                self.cut_at = self.block_bytes;
            }
            // Composition can shrink text threefold, so only this much is surely too long.
            None if self.valid > 4 * MAX_TOKEN_BYTES => return Err(token_too_long()),
            None => self.cut_at = 2 * self.text.len(),
        }
        Ok(())
    }

    fn flush_text(&mut self) {
        if !self.text.is_empty() {
            self.ready.push_back(Block::Text(mem::take(&mut self.text)));
            (self.valid, self.cut_at) = (0, self.block_bytes);
        }
    }

    fn flush_tokens(&mut self) {
        if !self.token_lengths.is_empty() {
            let (bytes, lengths) = (&mut self.token_bytes, &mut self.token_lengths);
            self.ready
                .push_back(Block::Tokens(mem::take(bytes), mem::take(lengths)));
        }
    }

    fn not_utf8(&self) -> Error {
        Error::Invalid(format!(
            "line {} is not valid UTF-8; name the file's encoding with the encoding option",
            self.lines + 1
        ))
    }
}
