//! The lines of one rollout file, plain or compressed.

use std::collections::VecDeque;
use std::fs;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Error;
use crate::protocol::rollout::{RolloutItem, RolloutLine, SessionMeta};
use crate::protocol::{Line, LineError, Lines, contents};

/// A file is a rollout if one of its first lines is a rollout's.
const PROBED_LINES: usize = 16;
pub(super) const BUFFER_BYTES: usize = 64 << 10;

/// A line, or the report of why it could not be read.
pub(super) type Parsed = Result<Arc<RolloutLine>, String>;

pub(super) type Parse = fn(String) -> Result<RolloutLine, serde_json::Error>;

pub(super) fn parse_line(
    line: Result<Line, LineError>,
    numbered: bool,
    parse: Parse,
) -> Result<RolloutLine, String> {
    let Line { number, text } = line.map_err(|error| error.to_string())?;
    parse(text).map_err(|error| {
        // The parser counts lines too, but has seen only this one.
        let error = error.to_string().replace(" at line 1 column ", " at column ");
        match numbered {
            true => format!("line {number} is not a rollout line: {error}"),
            false => format!("a line is not a rollout line: {error}"),
        }
    })
}

/// A file that is known to be a rollout, as an iterator over its lines.
pub(super) struct FileLines {
    pub path: PathBuf,
    /// Absent if the first line is damaged.
    pub meta: Option<SessionMeta>,
    pub paginated: bool,
    pub parse: Parse,
    ready: VecDeque<Parsed>,
    /// `None` after a failed read, which would only fail again.
    lines: Option<Lines<BufReader<Box<dyn Read + Send>>>>,
}

impl FileLines {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let failed = |cause| Error::io(path, cause);
        // A rollout is read more than once, and opening a pipe could wait for ever.
        if !fs::metadata(path).map_err(failed)?.is_file() {
            return Err(Error::not_rollout(path, "it is not a regular file"));
        }
        let contents = contents(path).map_err(failed)?;
        let mut lines = Lines::new(BufReader::with_capacity(BUFFER_BYTES, contents));
        let (mut ready, parse): (_, Parse) = (VecDeque::new(), RolloutLine::parse);
        while ready.len() < PROBED_LINES {
            match lines.next() {
                Some(Err(LineError::Io(cause))) => return Err(failed(cause)),
                Some(line) => parse_into(line, parse, &mut ready),
                None => break,
            }
            if let Some(Ok(line)) = ready.back()
                && !matches!(line.item(), RolloutItem::Other)
            {
                let (meta, paginated) = (line.session_meta().cloned(), line.ordinal.is_some());
                return Ok(Self {
                    path: path.into(),
                    meta,
                    paginated,
                    parse,
                    ready,
                    lines: Some(lines),
                });
            }
        }
        Err(match ready.pop_front() {
            None => Error::not_rollout(path, "it is empty"),
            Some(Err(report)) => Error::not_rollout(path, report),
            Some(Ok(_)) => Error::not_rollout(path, "its lines are of no kind that Codex writes"),
        })
    }
}

/// A line of a known kind in an unknown shape still comes, but its content is lost to a transcript.
fn parse_into(line: Result<Line, LineError>, parse: Parse, ready: &mut VecDeque<Parsed>) {
    let number = line.as_ref().map_or(0, |line| line.number);
    let line = parse_line(line, true, parse).map(Arc::new);
    if line.as_ref().is_ok_and(|line| line.is_misshapen()) {
        ready.push_back(Err(format!("line {number} has fields that do not fit its type")));
    }
    ready.push_back(line);
}

impl Iterator for FileLines {
    type Item = Parsed;

    fn next(&mut self) -> Option<Parsed> {
        if self.ready.is_empty() {
            match self.lines.as_mut()?.next()? {
                Err(LineError::Io(error)) => {
                    self.lines = None;
                    return Some(Err(format!("the rest cannot be read: {error}")));
                }
                line => parse_into(line, self.parse, &mut self.ready),
            }
        }
        self.ready.pop_front()
    }
}
