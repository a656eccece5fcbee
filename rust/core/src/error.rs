//! The one error type of the kernels.

use std::{fmt, io};

/// Why a kernel stopped. Messages are written for the end user.
#[derive(Debug)]
pub enum Error {
    /// The input is wrong. The message names the argument, the cause and the fix.
    Invalid(String),
    /// The system refused an allocation.
    Memory(String),
    /// A read or write failed while doing what the text describes.
    Io(String, io::Error),
    /// The caller cancelled the job through its [`Control`](crate::Control).
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) | Self::Memory(message) => f.write_str(message),
            Self::Io(action, source) => write!(f, "{action}: {source}"),
            Self::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Error {}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
