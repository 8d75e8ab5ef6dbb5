//! A place in a rollout that may be rewritten under the reader.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::Start;
use super::file::parse_line;
use crate::platform;
use crate::protocol::rollout::RolloutLine;
use crate::protocol::{LineError, Lines};

const RECENT_LINES: usize = 200;
const RECENT_BYTES: u64 = 4 << 20;
/// How much of what was last read must still be there for the position to count as valid.
const ANCHOR_BYTES: usize = 128;
/// Bounds the memory for lines that share a timestamp, or have none.
const MAX_TIES: usize = 1 << 16;

#[derive(Debug)]
pub(super) struct Cursor {
    path: PathBuf,
    lines: Lines<BufReader<Anchored>>,
    /// Where to go on after the first line. Line numbers mean nothing from there.
    jump: Option<u64>,
    numbered: bool,
    given: Watermark,
    /// The bad lines that were reported, by the hash of the report.
    reported: HashSet<u64>,
    /// Set while a rewritten file is read again, until it shows something new.
    rereading: bool,
    /// Set from a failed read, which is reported, until one works.
    failing: bool,
}

impl Cursor {
    pub fn open(path: &Path, start: Start) -> io::Result<Self> {
        let file = File::open(path)?;
        let jump = if start == Start::Recent { recent_offset(&file)? } else { None };
        Ok(Self {
            path: path.into(),
            lines: Anchored::lines(file),
            jump,
            numbered: true,
            given: Watermark::default(),
            reported: HashSet::new(),
            rereading: false,
            failing: false,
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
        let read = self.read();
        let known = std::mem::replace(&mut self.failing, read.is_err());
        read.unwrap_or_else(|error| {
            (!known).then(|| Err(format!("cannot read {}: {error}", self.path.display())))
        })
    }

    fn read(&mut self) -> io::Result<Option<Result<RolloutLine, String>>> {
        loop {
            let line = match self.lines.next_complete() {
                None if self.restart()? => continue,
                None => return Ok(None),
                Some(Err(LineError::Io(_))) if self.restart()? => continue,
                Some(Err(LineError::Io(error))) => return Err(error),
                Some(line) => parse_line(line, self.numbered, RolloutLine::parse),
            };
            if let Some(offset) = self.jump.take() {
                self.skip_to(offset)?;
            }
            let repeated = match &line {
                Ok(line) => self.rereading && self.given.covers(line),
                Err(report) => {
                    let room = self.reported.len() < MAX_TIES;
                    room && !self.reported.insert(hash(report)) && self.rereading
                }
            };
            if repeated {
                continue;
            }
            if let Ok(line) = &line {
                self.given.raise(line);
                self.rereading = false;
            }
            return Ok(Some(line));
        }
    }

    fn skip_to(&mut self, offset: u64) -> io::Result<()> {
        let reader = self.lines.get_mut();
        let buffered = reader.buffer().len();
        if offset > reader.get_ref().position - buffered as u64 {
            reader.consume(buffered);
            reader.get_mut().jump(offset)?;
            self.numbered = false;
        }
        Ok(())
    }

    /// Goes back to the start if the file was rewritten, or if another has taken its name.
    fn restart(&mut self) -> io::Result<bool> {
        let ours = self.lines.get_mut().get_ref();
        let file = if ours.rewritten {
            ours.file.try_clone()?
        } else {
            let inode = platform::identity(&ours.file.metadata()?);
            if !fs::metadata(&self.path).is_ok_and(|named| platform::identity(&named) != inode) {
                return Ok(false);
            }
            File::open(&self.path)?
        };
        self.lines = Anchored::lines(file);
        (self.rereading, self.numbered, self.jump) = (true, true, None);
        Ok(true)
    }
}

/// Reads on only while the bytes that it read last are still there. One system call does both, so
/// a rewrite cannot fall between the check and the read.
#[derive(Debug)]
struct Anchored {
    file: File,
    position: u64,
    anchor: Vec<u8>,
    rewritten: bool,
}

impl Anchored {
    fn lines(file: File) -> Lines<BufReader<Self>> {
        let anchored = Self { file, position: 0, anchor: Vec::new(), rewritten: false };
        Lines::new(BufReader::with_capacity(16 << 10, anchored))
    }

    fn jump(&mut self, position: u64) -> io::Result<()> {
        self.position = position;
        self.anchor.resize(position.min(ANCHOR_BYTES as u64) as usize, 0);
        let from = position - self.anchor.len() as u64;
        self.rewritten = platform::read_at(&self.file, &mut self.anchor, from)? < self.anchor.len();
        Ok(())
    }
}

impl Read for Anchored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let known = self.anchor.len();
        let read = platform::read_at(&self.file, buffer, self.position - known as u64)?;
        self.rewritten |= !buffer[..read].starts_with(&self.anchor);
        if self.rewritten {
            return Ok(0);
        }
        self.anchor.clear();
        self.anchor.extend_from_slice(&buffer[read.saturating_sub(ANCHOR_BYTES)..read]);
        buffer.copy_within(known..read, 0);
        self.position += (read - known) as u64;
        Ok(read - known)
    }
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
    Ok(offset)
}

/// Tells the lines that were given from those that were not, in constant memory: a rollout's
/// timestamps never fall, so only the lines of the latest one need remembering.
#[derive(Debug, Default)]
struct Watermark {
    timestamp: Option<String>,
    ties: HashSet<u64>,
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
        self.ties.insert(fingerprint(line));
    }
}

/// A line's length and both its ends tell it from the others of its millisecond.
fn fingerprint(line: &RolloutLine) -> u64 {
    let raw = line.raw().as_bytes();
    let end = raw.len().min(256);
    hash((raw.len(), &raw[..end], &raw[raw.len() - end..]))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
