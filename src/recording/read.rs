//! Reading a recording, or an asciicast in its place.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value;

use super::{FORMAT, FORMAT_VERSION, Recording};
use crate::engine::Input;
use crate::protocol::asciicast::{Asciicast, CastError};
use crate::protocol::{Line, LineError, Lines, contents};

/// The latest time that a file may give, in epoch milliseconds: the year 9999.
pub(super) const END_OF_TIME: u64 = 253_402_300_800_000;

/// A recording is held whole, and a small `.zst` can stand for any amount.
const MAX_BYTES: usize = 1 << 30;
/// What a line takes in memory besides its text, at most.
const LINE_BYTES: usize = 256;

/// Fails the line with which the file passes [`MAX_BYTES`].
fn budget() -> impl FnMut(Result<Line, LineError>) -> Result<Line, LineError> {
    let mut spent = 0;
    move |line| {
        spent += line.as_ref().map_or(0, |line| line.text.len() + LINE_BYTES);
        let too_large = || io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 1 GiB");
        if spent > MAX_BYTES { Err(LineError::Io(too_large())) } else { line }
    }
}

/// Why a file cannot be replayed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It could not be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A line is damaged.
    #[error("line {line}: {problem}")]
    Damaged {
        /// The line's number.
        line: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// A newer release wrote it.
    #[error(
        "it has format version {0}, from a newer codex-headless; this one reads up to version {FORMAT_VERSION}"
    )]
    Newer(u64),
}

impl From<LineError> for ReadError {
    fn from(error: LineError) -> Self {
        match error {
            LineError::Io(error) => error.into(),
            LineError::NotText { number } => damaged(number, "it is not UTF-8 text"),
            LineError::TooLong { number, limit } => {
                damaged(number, format!("it is longer than {limit} bytes"))
            }
        }
    }
}

pub(super) fn damaged(line: u64, problem: impl ToString) -> ReadError {
    ReadError::Damaged { line, problem: problem.to_string() }
}

impl Recording {
    /// Reads a recording, or an asciicast of version 2 or 3. A file named `*.zst` is decompressed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        Self::read(contents(path.as_ref())?)
    }

    /// Like [`Recording::open`], from any reader.
    pub fn read(reader: impl Read) -> Result<Self, ReadError> {
        let mut lines = Lines::new(BufReader::with_capacity(64 << 10, reader));
        let first = lines.next().ok_or(damaged(1, "the file is empty"))??;
        let header: Value = serde_json::from_str(&first.text).unwrap_or_default();
        match (header["format"] == FORMAT, header["version"].as_u64()) {
            (true, Some(version)) if version > FORMAT_VERSION.into() => {
                Err(ReadError::Newer(version))
            }
            (true, Some(_)) => Self::read_inputs(lines),
            (false, Some(_)) => {
                match Asciicast::from_lines([Ok(first)].into_iter().chain(lines.map(budget()))) {
                    Ok(cast) => Ok(Self::from_asciicast(cast)),
                    Err(CastError::Line(error)) => Err(error.into()),
                    Err(CastError::Invalid { line, problem }) => Err(damaged(line, problem)),
                }
            }
            (_, None) => Err(damaged(
                first.number,
                "this is not the header of a recording or of an asciicast",
            )),
        }
    }

    fn read_inputs(mut lines: Lines<impl BufRead>) -> Result<Self, ReadError> {
        let mut recording =
            Self { inputs: Vec::new(), has_ticks: true, unattended: false, cut_at: None };
        for line in std::iter::from_fn(|| lines.next_complete()).map(budget()) {
            recording.push(line?)?;
        }
        // Only a last line without its line ending can be the work of a crash.
        match lines.next().map(|line| recording.push(line?)) {
            Some(Err(ReadError::Damaged { line, .. })) => recording.cut_at = Some(line),
            Some(result) => result?,
            None => {}
        }
        Ok(recording)
    }

    fn push(&mut self, Line { number, text }: Line) -> Result<(), ReadError> {
        let (at, input): (u64, Input) = serde_json::from_str(&text).map_err(|error| {
            let problem = error.to_string();
            damaged(
                number,
                format!(
                    "{:.200} (column {})",
                    problem.split(" at line ").next().unwrap_or_default(),
                    error.column()
                ),
            )
        })?;
        match self.inputs.last() {
            Some((before, _)) if at < *before => {
                return Err(damaged(number, "its time is before that of the line above"));
            }
            _ if at > END_OF_TIME => return Err(damaged(number, "its time is out of range")),
            last if last.is_none() != matches!(input, Input::Start(_)) => {
                return Err(damaged(number, "a recording has one `start`, on its second line"));
            }
            _ => self.inputs.push((at, input)),
        }
        Ok(())
    }
}
