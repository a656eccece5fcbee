//! Feeding documents to the pool's threads, which tokenise them while Python reads on.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use dsgc_core::text::{self, Blocks, Encoded, tally};
use dsgc_core::{Control, Result};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyList, PyString, PyTuple};
use rayon::ThreadPool;

use super::stream::Stream;
use super::tokens::Tokens;
use super::vocabulary::{Removed, Rule, Vocabulary, removed};
use super::{tokenizer, utf8};
use crate::errors::to_python;
use crate::pool::{self, Job};
use crate::records::Borrowed;

/// `pull` returns to Python after this much, so that it can show progress and see Ctrl-C.
const PULL_BYTES: u64 = 4 << 20;
const PULL_DOCUMENTS: usize = 4096;

#[pyclass(module = "dsgc_fast._native.text")]
pub struct Encoder {
    encoder: Arc<text::Encoder>,
    blocks: Blocks,
    pool: Arc<ThreadPool>,
    sender: Sender<Result<()>>,
    outcomes: Mutex<Receiver<Result<()>>>,
    n_sent: usize,
    n_running: usize,
    /// The bytes of text taken so far.
    #[pyo3(get)]
    n_bytes: u64,
}

impl Encoder {
    /// Waits until at most `most` blocks are being tokenised.
    fn wait(&mut self, py: Python<'_>, most: usize) -> PyResult<()> {
        while self.n_running > most {
            let outcomes = self.outcomes.get_mut().expect("never locked");
            let outcome = py
                .detach(move || outcomes.recv())
                .expect("self holds a sender");
            self.n_running -= 1;
            outcome.map_err(to_python)?;
            py.check_signals()?;
        }
        Ok(())
    }

    fn send_ready(&mut self, py: Python<'_>) -> PyResult<()> {
        while let Some(block) = self.blocks.pop() {
            self.wait(py, 3 * self.pool.current_num_threads())?;
            let (encoder, sender, sequence) =
                (self.encoder.clone(), self.sender.clone(), self.n_sent);
            self.pool
                .spawn(move || drop(sender.send(encoder.encode(sequence, &block))));
            self.n_sent += 1;
            self.n_running += 1;
        }
        Ok(())
    }

    fn push_tokens(&mut self, tokens: &Bound<'_, PyAny>) -> PyResult<()> {
        for token in tokens.try_iter()? {
            let token = token?;
            let Ok(token) = token.cast::<PyString>() else {
                let kind = token.get_type().name()?;
                return Err(PyTypeError::new_err(format!(
                    "tokens must be strings; got {kind}, so convert each with str()"
                )));
            };
            let token = token.to_string_lossy();
            self.n_bytes += 1 + token.len() as u64;
            self.blocks.push_token(Some(&token)).map_err(to_python)?;
            self.send_ready(tokens.py())?;
        }
        self.blocks.push_token(None).map_err(to_python)?;
        self.send_ready(tokens.py())
    }

    /// Runs `kernel` on all that has been read. Call it only between documents, or on a prefix.
    fn look<T: Send>(
        &mut self,
        job: &Job<'_>,
        kernel: impl FnOnce(&Encoded, &Control) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.wait(job.py(), 0)?;
        job.run(|control| {
            let encoded = self.encoder.take()?;
            let outcome = kernel(&encoded, control);
            self.encoder.put_back(encoded);
            outcome
        })
    }
}

#[pymethods]
impl Encoder {
    /// With `whole_documents` the document counts are exact, but each document is held whole.
    #[new]
    fn new(
        py: Python<'_>,
        n_threads: isize,
        memory_limit: usize,
        temp_dir: PathBuf,
        whole_documents: bool,
        fold: bool,
    ) -> PyResult<Self> {
        let pool = pool::pool(py, Some(n_threads))?;
        let encoder = Arc::new(text::Encoder::new(
            tokenizer(fold),
            pool.current_num_threads(),
            memory_limit,
            temp_dir,
            crate::simd::arch(),
        ));
        let (sender, outcomes) = channel();
        Ok(Self {
            blocks: Blocks::new(encoder.block_bytes(), whole_documents),
            encoder,
            pool,
            sender,
            outcomes: Mutex::new(outcomes),
            n_sent: 0,
            n_running: 0,
            n_bytes: 0,
        })
    }

    #[getter]
    fn disk_bytes(&self) -> u64 {
        self.encoder.store().disk_bytes()
    }

    /// Adds the next UTF-8 of one document or, with `by_line`, of a file with one a line.
    fn push(&mut self, py: Python<'_>, text: &[u8], by_line: bool) -> PyResult<()> {
        self.n_bytes += text.len() as u64;
        text.chunks(self.encoder.block_bytes())
            .try_for_each(|piece| {
                self.blocks.push_text(piece, by_line).map_err(to_python)?;
                self.send_ready(py)
            })
    }

    /// Ends the document or file that `push` was adding.
    fn end(&mut self, py: Python<'_>, by_line: bool) -> PyResult<()> {
        self.blocks.end_text(by_line).map_err(to_python)?;
        self.send_ready(py)
    }

    /// Adds each of `texts` as a document. Those that may be markup go through `visible` first.
    fn push_all(
        &mut self,
        py: Python<'_>,
        texts: Borrowed<'_>,
        visible: Option<Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        for bytes in texts.view()?.iter() {
            match visible.as_ref().filter(|_| text::may_be_markup(bytes)) {
                Some(visible) => {
                    let plain = visible.call1((String::from_utf8_lossy(bytes),))?;
                    self.push(py, utf8(plain.cast()?)?.as_bytes(), false)?;
                }
                None => self.push(py, bytes, false)?,
            }
            self.end(py, false)?;
        }
        Ok(())
    }

    /// Takes strings and token lists from `documents` for a while. Returns `None` once there are no
    /// more, or else a list, which holds the next item if that is of another kind.
    fn pull<'py>(
        &mut self,
        documents: Bound<'py, PyIterator>,
        tokenizer: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let (py, enough) = (documents.py(), self.n_bytes + PULL_BYTES);
        for (index, document) in documents.enumerate() {
            let document = document?;
            match (document.cast::<PyString>(), &tokenizer) {
                (Ok(text), None) => {
                    self.push(py, utf8(text)?.as_bytes(), false)?;
                    self.end(py, false)?;
                }
                (Ok(text), Some(tokenizer)) => {
                    let tokens = tokenizer.call1((text,))?;
                    if tokens.is_instance_of::<PyString>() || tokens.is_none() {
                        let kind = tokens.get_type().name()?;
                        return Err(PyTypeError::new_err(format!(
                            "tokenizer must return a list of strings; got {kind}"
                        )));
                    }
                    self.push_tokens(&tokens)?;
                }
                _ if document.is_instance_of::<PyList>()
                    || document.is_instance_of::<PyTuple>() =>
                {
                    self.push_tokens(&document)?;
                }
                _ => return Ok(Some(vec![document])),
            }
            if self.n_bytes >= enough || index >= PULL_DOCUMENTS {
                return Ok(Some(Vec::new()));
            }
        }
        Ok(None)
    }

    /// Tokenises what is left. Call it after the last document.
    fn flush(&mut self, py: Python<'_>) -> PyResult<()> {
        self.blocks.flush();
        self.send_ready(py)?;
        self.wait(py, 0)
    }

    /// The vocabulary that `rule` gives for the text so far.
    fn select(&mut self, rule: Rule, job: Job<'_>) -> PyResult<(Vocabulary, Removed)> {
        let rule = rule.into();
        self.look(&job, |encoded, control| {
            let selection = encoded.select(&rule, control)?;
            let rejected = removed(selection.rejected);
            Ok((Vocabulary(selection.into_vocabulary()?), rejected))
        })
    }

    /// The counts of every word, in `n_parts` tallies that share no word on any machine.
    fn tallies<'py>(
        &mut self,
        n_parts: std::num::NonZero<usize>,
        job: Job<'py>,
    ) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        let parts = self.look(&job, |encoded, control| {
            let mut parts = vec![Vec::new(); n_parts.get()];
            for bucket in 0..tally::BUCKETS {
                encoded.merge_bucket(bucket, control, &mut |entry| {
                    entry.append_to(&mut parts[bucket % n_parts]);
                    Ok(())
                })?;
            }
            Ok(parts)
        })?;
        Ok(parts
            .into_iter()
            .map(|part| PyBytes::new(job.py(), &part))
            .collect())
    }

    /// A copy of the text so far as ids, without the tokens outside `vocabulary` or in `ignored`.
    fn prefix(
        &mut self,
        vocabulary: &Vocabulary,
        ignored: &Vocabulary,
        job: Job<'_>,
    ) -> PyResult<Stream> {
        self.look(&job, |encoded, control| {
            encoded.to_stream(&vocabulary.0, &ignored.0, control)
        })
        .map(Stream)
    }

    /// The text with all of its words, which leaves the encoder empty. It needs `whole_documents`.
    fn tokens(&mut self, job: Job<'_>) -> PyResult<Tokens> {
        self.wait(job.py(), 0)?;
        job.run(|control| self.encoder.take()?.into_tokens(control))
            .map(Tokens)
    }

    /// As `prefix`, but in place, which leaves the encoder empty.
    fn finish(
        &mut self,
        vocabulary: &Vocabulary,
        ignored: &Vocabulary,
        job: Job<'_>,
    ) -> PyResult<Stream> {
        self.wait(job.py(), 0)?;
        job.run(|control| {
            self.encoder
                .take()?
                .into_stream(&vocabulary.0, &ignored.0, control)
        })
        .map(Stream)
    }
}
