//! Byte strings kept in memory up to a budget, and past it in one temporary file.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// The file has no name, so it vanishes however the process ends, and it costs one descriptor. It
/// is read rather than mapped, because mapped pages count as resident memory.
pub struct Store {
    budget: usize,
    resident: AtomicUsize,
    directory: PathBuf,
    file: OnceLock<io::Result<File>>,
    file_len: AtomicU64,
}

/// One byte string of a [`Store`].
pub enum Blob {
    Memory(Box<[u8]>),
    Disk { offset: u64 },
}

impl Store {
    pub fn new(budget: usize, directory: PathBuf) -> Self {
        Self {
            budget,
            resident: AtomicUsize::new(0),
            directory,
            file: OnceLock::new(),
            file_len: AtomicU64::new(0),
        }
    }

    /// An empty store in the same directory.
    pub fn sibling(&self, budget: usize) -> Self {
        Self::new(budget, self.directory.clone())
    }

    pub fn resident_bytes(&self) -> usize {
        self.resident.load(Relaxed)
    }

    pub fn disk_bytes(&self) -> u64 {
        self.file_len.load(Relaxed)
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Blob> {
        let grown = |held: usize| Some(held + bytes.len()).filter(|&sum| sum <= self.budget);
        if self.resident.fetch_update(Relaxed, Relaxed, grown).is_ok() {
            return Ok(Blob::Memory(bytes.into()));
        }
        self.write(self.file_len.fetch_add(bytes.len() as u64, Relaxed), bytes)
    }

    /// Puts `bytes` in the place of `old`, which must be at least as long.
    pub fn replace(&self, old: Blob, bytes: &[u8]) -> Result<Blob> {
        match old {
            Blob::Memory(held) => {
                self.resident.fetch_sub(held.len() - bytes.len(), Relaxed);
                let mut held = held.into_vec();
                held.clear();
                held.extend_from_slice(bytes);
                Ok(Blob::Memory(held.into()))
            }
            Blob::Disk { offset } => self.write(offset, bytes),
        }
    }

    pub fn remove(&self, blob: Blob) {
        if let Blob::Memory(held) = blob {
            self.resident.fetch_sub(held.len(), Relaxed);
        }
    }

    /// Fills `out` from `start` bytes into `blob`.
    pub fn read(&self, blob: &Blob, start: usize, out: &mut [u8]) -> Result<()> {
        match blob {
            Blob::Memory(held) => out.copy_from_slice(&held[start..][..out.len()]),
            Blob::Disk { offset } => {
                self.with_file(|file| positioned::read(file, out, offset + start as u64))?;
            }
        }
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<Blob> {
        self.with_file(|file| positioned::write(file, bytes, offset))?;
        Ok(Blob::Disk { offset })
    }

    fn with_file(&self, action: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let outcome = match self
            .file
            .get_or_init(|| tempfile::tempfile_in(&self.directory))
        {
            Ok(file) => action(file),
            Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
        };
        outcome.map_err(|error| {
            let place = self.directory.display();
            let action = format!(
                "cannot use a temporary file in {place} (choose another temp_dir, or raise memory_limit)"
            );
            Error::Io(action, error)
        })
    }
}

#[cfg(unix)]
mod positioned {
    use std::os::unix::fs::FileExt;
    use std::{fs::File, io};

    pub fn read(file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
        file.read_exact_at(out, offset)
    }

    pub fn write(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }
}

#[cfg(not(unix))]
mod positioned {
    use std::io::{self, Read, Seek, SeekFrom, Write};
    use std::{fs::File, sync::Mutex};

    /// The file has one cursor, so threads take turns.
    static CURSOR: Mutex<()> = Mutex::new(());

    pub fn read(mut file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
        let _turn = CURSOR.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(out)
    }

    pub fn write(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        let _turn = CURSOR.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)
    }
}
