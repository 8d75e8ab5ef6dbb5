//! Why a command stops early, and the exit status that says so.

use std::{fmt::Display, io, process::ExitCode};

use codex_headless::Error;

use super::output;

/// The exit statuses other than success.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    TurnFailed = 1,
    BadInput = 2,
    Blocked = 3,
    TimedOut = 4,
    NoCodex = 5,
    CtrlC = 130,
}

#[derive(Debug)]
pub struct Failure {
    status: u8,
    message: Option<String>,
}

impl Failure {
    pub fn new(status: Status, message: impl Display) -> Self {
        Self { status: status as u8, message: Some(message.to_string()) }
    }

    pub fn bad_input(message: impl Display) -> Self {
        Self::new(Status::BadInput, message)
    }

    /// Ends with this status and no message.
    pub fn quiet(status: u8) -> Self {
        Self { status, message: None }
    }

    pub fn report(self) -> ExitCode {
        if let Some(message) = &self.message {
            output::note(format_args!("error: {message}"));
        }
        self.status.into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // The reader has all that it wants.
            io::ErrorKind::BrokenPipe => Self::quiet(0),
            _ => Self::bad_input(error),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NoCodex { .. } | Error::Exited(_) => Status::NoCodex,
            Error::Unconfirmed(_) => Status::TurnFailed,
            _ => Status::BadInput,
        };
        Self::new(status, error)
    }
}
