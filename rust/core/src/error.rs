//! The crate's error types.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an input error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    Invalid,
    /// The input has more than one valid interpretation.
    Ambiguous,
    /// A value is missing.
    Missing,
    /// The format is recognized, but not supported.
    Unsupported,
    /// The input exceeds a documented limit.
    Limit,
    Memory,
}

/// An option that would fix an error. Python and the command line format it differently.
#[derive(Clone, Debug)]
pub struct Hint {
    pub option: &'static str,
    /// The suggested value as a Python literal, or empty if the user must choose one.
    pub value: String,
    /// The text that follows the option, such as "if it is a header".
    pub suffix: String,
}

impl Hint {
    pub fn new(option: &'static str) -> Self {
        Self { option, value: String::new(), suffix: String::new() }
    }

    pub fn with_value(self, value: impl Into<String>) -> Self {
        Self { value: value.into(), ..self }
    }

    pub fn with_suffix(self, suffix: impl Into<String>) -> Self {
        Self { suffix: suffix.into(), ..self }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct InputError {
    pub kind: ErrorKind,
    /// The description of the problem. Options appear only in `hints`, because their syntax depends
    /// on the interface.
    pub message: String,
    pub hints: Vec<Hint>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(Box<InputError>),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot spill to {}: {source}; free disk space or pass spill_dir=", directory.display())]
    Spill { directory: PathBuf, source: io::Error },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub(crate) fn input(kind: ErrorKind, hints: Vec<Hint>, message: String) -> Self {
        Self::Input(Box::new(InputError { kind, message, hints }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::input(ErrorKind::Invalid, Vec::new(), message.into())
    }

    pub(crate) fn map_file_error(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::File { path: path.to_owned(), source }
    }

    /// Prefixes the message of an input error with `location`.
    pub(crate) fn with_location(self, location: impl std::fmt::Display) -> Self {
        match self {
            Self::Input(mut error) => {
                error.message = format!("{location}: {}", error.message);
                Self::Input(error)
            }
            other => other,
        }
    }
}

/// Returns early with an [`Error::Input`]: `bail!("...")` or `bail!(Kind, [hints], "...")`.
macro_rules! bail {
    ($kind:ident, [$($hint:expr),* $(,)?], $($message:tt)*) => {
        return Err($crate::Error::input($crate::ErrorKind::$kind, vec![$($hint),*], format!($($message)*)))
    };
    ($($message:tt)*) => {
        return Err($crate::Error::input($crate::ErrorKind::Invalid, Vec::new(), format!($($message)*)))
    };
}
pub(crate) use bail;

/// Returns `text` quoted, truncated and escaped, so that it is safe to print on a terminal.
pub(crate) fn quote_text(text: impl AsRef<[u8]>) -> String {
    const MAX_QUOTED_CHARS: usize = 60;
    let text = text.as_ref();
    let prefix = String::from_utf8_lossy(&text[..text.len().min(4 * MAX_QUOTED_CHARS + 1)]);
    let truncated: String = prefix.chars().take(MAX_QUOTED_CHARS).collect();
    format!("{truncated:?}{}", if truncated.len() < prefix.len() { "..." } else { "" })
}
