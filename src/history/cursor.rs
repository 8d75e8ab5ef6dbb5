//! A place in a rollout that may be rewritten under the reader.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::Start;
use crate::protocol::rollout::RolloutLine;
use crate::protocol::{Line, LineError, Lines};

const RECENT_LINES: usize = 200;
const RECENT_BYTES: u64 = 4 << 20;
/// How much of what was last read must still be there for the position to count as valid.
const ANCHOR_BYTES: u64 = 128;
/// Bounds the memory for lines that share a timestamp, or have none.
const MAX_TIES: usize = 1 << 16;

#[derive(Debug)]
pub(super) struct Cursor {
    path: PathBuf,
    lines: Lines<BufReader<File>>,
    /// Where to go on after the first line. Line numbers mean nothing from there.
    jump: Option<u64>,
    numbered: bool,
    /// Set at the end of the file: the position, and the bytes before it.
    anchor: Option<(u64, Vec<u8>)>,
    given: Watermark,
    /// Set while a rewritten file is read again, until it shows something new.
    rereading: bool,
}

impl Cursor {
    pub fn open(path: &Path, start: Start) -> io::Result<Self> {
        let file = File::open(path)?;
        let jump = if start == Start::Recent { recent_offset(&file)? } else { None };
        Ok(Self {
            path: path.into(),
            lines: Lines::new(BufReader::new(file)),
            jump,
            numbered: true,
            anchor: None,
            given: Watermark::default(),
            rereading: false,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file still has its name.
    pub fn is_in_place(&self) -> bool {
        self.path.exists()
    }

    pub fn next(&mut self) -> Option<Result<RolloutLine, String>> {
        self.read().unwrap_or_else(|error| Some(Err(error.to_string())))
    }

    fn read(&mut self) -> io::Result<Option<Result<RolloutLine, String>>> {
        if let Some((position, bytes)) = self.anchor.take()
            && before(self.lines.get_mut().get_ref(), position).ok() != Some(bytes)
        {
            let file = self.lines.get_mut().get_ref().try_clone()?;
            self.reread(file)?;
        }
        loop {
            let Some(line) = self.lines.next_complete() else {
                if let Some(replacement) = self.replacement()? {
                    self.reread(replacement)?;
                    continue;
                }
                let reader = self.lines.get_mut();
                let position = reader.stream_position()?;
                // A file that shrinks at this very moment fails the check at the next read.
                self.anchor =
                    Some((position, before(reader.get_ref(), position).unwrap_or(vec![0])));
                return Ok(None);
            };
            let line = self.parse(line);
            if let Some(offset) = self.jump.take() {
                self.lines.get_mut().seek(SeekFrom::Start(offset))?;
                self.numbered = false;
            }
            match &line {
                Ok(line) if self.rereading && self.given.covers(line) => continue,
                Ok(line) => self.given.raise(line),
                Err(_) => return Ok(Some(line)),
            }
            self.rereading = false;
            return Ok(Some(line));
        }
    }

    fn parse(&self, line: Result<Line, LineError>) -> Result<RolloutLine, String> {
        let Line { number, text } = line.map_err(|error| error.to_string())?;
        RolloutLine::parse(text).map_err(|error| match self.numbered {
            true => format!("line {number} is not a rollout line: {error}"),
            false => format!("a line is not a rollout line: {error}"),
        })
    }

    /// Another file that has taken this one's name.
    fn replacement(&mut self) -> io::Result<Option<File>> {
        let ours = self.lines.get_mut().get_ref().metadata()?.ino();
        let replaced = fs::metadata(&self.path).is_ok_and(|named| named.ino() != ours);
        Ok(replaced.then(|| File::open(&self.path).ok()).flatten())
    }

    fn reread(&mut self, mut file: File) -> io::Result<()> {
        file.rewind()?;
        self.lines = Lines::new(BufReader::new(file));
        (self.rereading, self.numbered) = (true, true);
        Ok(())
    }
}

fn before(file: &File, position: u64) -> io::Result<Vec<u8>> {
    let length = position.min(ANCHOR_BYTES);
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, position - length)?;
    Ok(bytes)
}

/// Where the recent lines begin, or `None` if they are the whole file.
fn recent_offset(mut file: &File) -> io::Result<Option<u64>> {
    let from = file.metadata()?.len().saturating_sub(RECENT_BYTES);
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(from))?;
    file.take(RECENT_BYTES).read_to_end(&mut tail)?;
    let ends = memchr::memrchr_iter(b'\n', &tail).take(RECENT_LINES + 1).collect::<Vec<_>>();
    let offset = match ends.last() {
        _ if from == 0 && ends.len() <= RECENT_LINES => None,
        Some(&end) => Some(from + end as u64 + 1),
        None => Some(from + tail.len() as u64 + BufReader::new(file).skip_until(b'\n')? as u64),
    };
    file.rewind()?;
    Ok(offset)
}

/// Tells the lines that were given from those that were not, in constant memory: a rollout's
/// timestamps never fall, so only the lines of the latest one need remembering.
#[derive(Debug, Default)]
struct Watermark {
    timestamp: Option<String>,
    ties: Vec<u64>,
}

impl Watermark {
    fn covers(&self, line: &RolloutLine) -> bool {
        line.timestamp < self.timestamp || self.ties.contains(&fingerprint(line))
    }

    fn raise(&mut self, line: &RolloutLine) {
        if line.timestamp > self.timestamp || self.ties.len() == MAX_TIES {
            self.timestamp.clone_from(&line.timestamp);
            self.ties.clear();
        }
        self.ties.push(fingerprint(line));
    }
}

/// A line's length and both its ends tell it from the others of its millisecond.
fn fingerprint(line: &RolloutLine) -> u64 {
    let raw = line.raw().as_bytes();
    let end = raw.len().min(256);
    let mut hasher = DefaultHasher::new();
    (raw.len(), &raw[..end], &raw[raw.len() - end..]).hash(&mut hasher);
    hasher.finish()
}
