//! Recordings: every input of a session's engine, with its time.

mod write;

pub(crate) use write::Recorder;

/// The version of the format that this release writes. It reads this and every earlier one.
pub const FORMAT_VERSION: u32 = 1;

const FORMAT: &str = "codex-headless-recording";
