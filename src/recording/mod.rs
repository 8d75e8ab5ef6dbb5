//! Recordings: every input of a session's engine, with its time.
//!
//! The engine gives the same events for the same inputs, so a recording replays as the very events
//! of its session. Step through it with [`Recording::replay`], or put
//! [`Session::replay`](crate::Session::replay) in a live session's place.

mod cast;
mod read;
mod replay;
mod scrub;
mod write;

use std::io::{self, Write};
use std::path::Path;

pub use read::ReadError;
pub use replay::Replay;
pub(crate) use write::Recorder;

use crate::engine::{Input, Setup};

/// The version of the format that this release writes. It reads this and every earlier one.
pub const FORMAT_VERSION: u32 = 1;

const FORMAT: &str = "codex-headless-recording";

/// A recorded session, or an asciicast made into one.
#[derive(Debug, Clone)]
pub struct Recording {
    /// Times in epoch milliseconds, which never fall.
    pub(crate) inputs: Vec<(u64, Input)>,
    /// Whether the engine's deadlines are among the inputs, as they are not in an asciicast.
    pub(crate) has_ticks: bool,
    pub(crate) unattended: bool,
    cut_at: Option<u64>,
}

impl Recording {
    /// Makes a replayed session play the recorded prompts, interrupts and trust by itself, and wait
    /// only for answers. That suits the test of a bot.
    #[must_use]
    pub fn unattended(self) -> Self {
        Self { unattended: true, ..self }
    }

    /// The line at which the file breaks off, if a crash cut it short there.
    pub fn cut_at(&self) -> Option<u64> {
        self.cut_at
    }

    /// The session's folder. An asciicast has none.
    pub fn cwd(&self) -> Option<&Path> {
        self.setup()?.cwd.as_deref()
    }

    /// The same recording with the terminal's output in pieces of at most `size` bytes, to show that
    /// nothing depends on how it arrives.
    #[must_use]
    pub fn rechunked(&self, size: usize) -> Self {
        let split = |(at, input): &(u64, Input)| match input {
            Input::Pty(bytes) => {
                bytes.chunks(size.max(1)).map(|piece| (*at, Input::Pty(piece.into()))).collect()
            }
            input => vec![(*at, input.clone())],
        };
        Self { inputs: self.inputs.iter().flat_map(split).collect(), ..*self }
    }

    /// Writes it in the present format.
    pub fn write(&self, mut writer: impl Write) -> io::Result<()> {
        write::write_header(&mut writer)?;
        self.clone().timed_inputs().try_for_each(|input| write::write_line(&mut writer, &input))?;
        writer.flush()
    }

    fn setup(&self) -> Option<&Setup> {
        self.inputs.iter().find_map(|(_, input)| match input {
            Input::Start(setup) => Some(setup),
            _ => None,
        })
    }
}
