//! What stops a call, and what does not.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::protocol::ThreadId;

/// Why a session could not be found or read at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages show what the fields are")]
pub enum Error {
    /// Nothing has this id or path.
    #[error("no file is named {name:?}, and no session in {} has an id that begins so", home.display())]
    NotFound { name: String, home: PathBuf },
    /// `last` was asked for, and there is none.
    #[error("{} has no sessions", place.display())]
    NoSessions { place: PathBuf },
    /// Several ids begin with this prefix.
    #[error("{prefix:?} begins the ids of {} sessions, such as {} and {}", ids.len(), ids[0], ids[1])]
    Ambiguous { prefix: String, ids: Vec<ThreadId> },
    /// The file holds something else.
    #[error("{} is not a Codex rollout: {reason}", path.display())]
    NotRollout { path: PathBuf, reason: String },
    /// The file or folder could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// The cursor did not come from an earlier page.
    #[error("{0:?} is not the cursor of an earlier page")]
    Cursor(String),
}

impl Error {
    pub(super) fn io(path: &Path, cause: io::Error) -> Self {
        Self::Io { path: path.into(), cause }
    }

    pub(super) fn not_rollout(path: &Path, reason: impl Into<String>) -> Self {
        Self::NotRollout { path: path.into(), reason: reason.into() }
    }
}

/// A line or a file that was passed over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Problem {
    /// The file.
    pub file: Arc<str>,
    /// What is wrong, with the line's number if it is about one line.
    pub message: String,
}

impl Problem {
    pub(super) fn new(file: &Path, message: impl Into<String>) -> Self {
        Self { file: file.to_string_lossy().into(), message: message.into() }
    }

    pub(super) fn of_file(file: &Path, error: Error) -> Self {
        match error {
            Error::Io { cause, .. } => Self::new(file, cause.to_string()),
            Error::NotRollout { reason, .. } => Self::new(file, format!("not a rollout: {reason}")),
            other => Self::new(file, other.to_string()),
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.file, self.message)
    }
}
