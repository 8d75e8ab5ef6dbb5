//! Why a call on a session failed.

use std::{io, path::PathBuf};

use crate::protocol::ConditionId;

/// Why a call on a [`Session`](crate::Session) failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The Codex program could not be run.
    #[error(
        "cannot run `{}`: {cause}. Install Codex with `npm install -g @openai/codex`, or give its path",
        program.display()
    )]
    NoCodex {
        /// The program.
        program: PathBuf,
        /// Why not.
        cause: String,
    },
    /// An option names something that cannot be used.
    #[error("{0}")]
    BadOption(String),
    /// The call does not fit the session's stage, such as a prompt before the start.
    #[error("the session {0}")]
    WrongStage(&'static str),
    /// The text cannot be delivered as it is. Nothing was sent.
    #[error("{0}")]
    BadText(String),
    /// No turn is running.
    #[error("no turn is running")]
    NoTurn,
    /// The dialog is gone, or was answered already.
    #[error("condition {0} is no longer waiting for an answer")]
    Stale(ConditionId),
    /// The dialog does not take this action.
    #[error("this dialog does not offer `{action}`; it offers: {}", offered.join(", "))]
    NoSuchAction {
        /// The action that was asked for.
        action: String,
        /// The actions that it takes.
        offered: Vec<String>,
    },
    /// Codex gave no sign of taking the input. It may still do so.
    #[error("{0}")]
    Unconfirmed(String),
    /// Codex exited, or the session was stopped.
    #[error("{0}")]
    Exited(String),
    /// A replayed session was asked to do something other than what was recorded.
    #[error("the replay diverged from its recording: {0}")]
    Diverged(String),
    /// The operating system refused something.
    #[error("cannot {doing}: {source}")]
    Io {
        /// What was being done.
        doing: String,
        /// The refusal.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn io(doing: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { doing: doing.into(), source }
    }
}
