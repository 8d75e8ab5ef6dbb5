//! A stream that was saved.

use std::io::{self, BufRead};

use super::decoder::{Decoder, Stop};
use super::{Outcome, Step, Stream};
use crate::protocol::{LineError, Lines};

/// The steps of a saved stream, which may hold several runs. It ends after an error of the reader.
#[derive(Debug)]
pub struct Saved<R> {
    lines: Option<Lines<R>>,
    decoder: Decoder,
}

impl<R: BufRead> Saved<R> {
    /// Reads what `codex exec --json` printed.
    pub fn new(reader: R) -> Self {
        Self { lines: Some(Lines::new(reader)), decoder: Decoder::new(None) }
    }

    /// Passes over the steps that are left, and says how the last turn ended.
    pub fn outcome(mut self) -> io::Result<Outcome> {
        self.try_for_each(|step| step.map(drop))?;
        Ok(self.decoder.outcome)
    }
}

impl<R: BufRead> Iterator for Saved<R> {
    type Item = io::Result<Step>;

    fn next(&mut self) -> Option<Self::Item> {
        let last = match self.lines.as_mut()?.next() {
            Some(Err(LineError::Io(error))) => Err(error),
            Some(line) => return Some(Ok(self.decoder.line(line, Stream::Stdout))),
            None => Ok(self.decoder.finish(Stop::default())),
        };
        self.lines = None;
        Some(last)
    }
}
