//! The lines of a thread, across the files that hold them.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::{FileLines, Parsed};
use super::home::rollouts_in;
use super::undone::undone;
use super::{CodexHome, Error, Problem, RolloutFile, Start, Tail};
use crate::protocol::is_compressed;
use crate::protocol::rollout::{HistoryBase, RolloutLine, SessionMeta};

/// A line and its file.
pub(super) type Record = Result<(Arc<RolloutLine>, Arc<str>), Problem>;

/// An open thread, ready to be read as [entries](Thread::entries) or [events](Thread::events).
pub struct Thread {
    home: CodexHome,
    /// A base that could not be opened.
    lost: Option<Problem>,
    /// The files that the thread continues from, oldest last, and the ordinal where each ends.
    /// They are opened in turn, so a long chain holds no more files open than a short one.
    bases: Vec<(PathBuf, u64)>,
    base: Option<(Part, u64)>,
    own: Part,
}

impl Thread {
    /// Opens a rollout. The files that it continues from are sought in `home`, and around it.
    pub fn open(home: &CodexHome, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = &std::path::absolute(&path).map_err(|e| Error::io(path.as_ref(), e))?;
        let home = home_of(path).unwrap_or_else(|| home.clone());
        let own = FileLines::open(path)?;
        let known = OnceCell::new();
        let around = || {
            let beside = path.parent().map(rollouts_in);
            [beside.unwrap_or_default(), home.all_rollouts()].concat()
        };
        let mut thread = Self::with_bases(&home, own, |id| {
            let files: &Vec<_> = known.get_or_init(around);
            files.iter().filter(|file| file.rollout_id() == id).min_by_key(|f| f.is_compressed())
        });
        if !thread.own.lines.paginated {
            thread.own.sieve.undone = undone(path);
        }
        Ok(thread)
    }

    /// Leaves rollbacks as they are, so that reading the start of a thread costs only that.
    pub(super) fn with_bases<'a>(
        home: &CodexHome,
        own: FileLines,
        find: impl Fn(&str) -> Option<&'a RolloutFile>,
    ) -> Self {
        let base_of = |lines: &FileLines| lines.meta.as_ref()?.history_base.clone();
        let (mut bases, mut seen, mut lost) = (Vec::new(), HashSet::new(), None);
        let mut next = base_of(&own);
        while let Some(HistoryBase { thread_id, end_ordinal_exclusive: end }) = next.take() {
            let Some(file) = find(thread_id.as_str())
                .filter(|file| file.path != own.path && seen.insert(thread_id.clone()))
            else {
                let message = format!("its earlier history is in {thread_id}, which is missing");
                lost = Some(Problem::new(&own.path, message));
                break;
            };
            let later_end = bases.last().map_or(u64::MAX, |(_, end)| *end);
            bases.push((file.path.clone(), end.min(later_end)));
            next = FileLines::open(&file.path).ok().as_ref().and_then(base_of);
        }
        Self { home: home.clone(), lost, bases, base: None, own: Part::new(own) }
    }

    /// The thread's current file.
    pub fn path(&self) -> &Path {
        &self.own.lines.path
    }

    /// The first line of that file, unless it is damaged.
    pub fn meta(&self) -> Option<&SessionMeta> {
        self.own.lines.meta.as_ref()
    }

    pub(super) fn skim(&mut self) {
        self.own.lines.parse = RolloutLine::skim;
    }

    pub(super) fn next(&mut self) -> Option<Record> {
        self.next_of_bases().or_else(|| self.own.next())
    }

    /// The next of the lines that can no longer change.
    pub(super) fn next_settled(&mut self) -> Option<Record> {
        if is_compressed(self.path()) { self.next() } else { self.next_of_bases() }
    }

    fn next_of_bases(&mut self) -> Option<Record> {
        if let Some(lost) = self.lost.take() {
            return Some(Err(lost));
        }
        loop {
            if let Some((part, end)) = &mut self.base {
                match part.next() {
                    Some(Ok((line, _))) if line.ordinal >= Some(*end) => {}
                    Some(record) => return Some(record),
                    None => {}
                }
            }
            self.base = None;
            let (path, end) = self.bases.pop()?;
            match FileLines::open(&path) {
                Ok(mut lines) => {
                    lines.parse = self.own.lines.parse;
                    self.base = Some((Part::new(lines), end));
                }
                Err(error) => return Some(Err(Problem::of_file(&path, error))),
            }
        }
    }

    /// A tail of the current file from its start, and the sieve that drops what was read of it.
    pub(super) fn tail(&self) -> (Tail, Sieve) {
        let mut path = self.path().to_owned();
        if is_compressed(&path) {
            // Codex restores the plain file before it appends.
            path.set_extension("");
        }
        let tail = match RolloutFile::from_path(path.clone()) {
            Some(file) if path.starts_with(self.home.sessions_dir()) => {
                Tail::rollout(&self.home, file, Start::Whole)
            }
            _ => Tail::file(path, Start::Whole),
        };
        let Sieve { index, .. } = self.own.sieve;
        (tail, Sieve { index: 0, given: index, ..self.own.sieve.clone() })
    }
}

/// The home that a rollout lies in.
fn home_of(path: &Path) -> Option<CodexHome> {
    let is_root = |dir: &&Path| dir.ends_with("sessions") || dir.ends_with("archived_sessions");
    path.ancestors().take(5).find(is_root)?.parent().map(CodexHome::new)
}

struct Part {
    lines: FileLines,
    sieve: Sieve,
}

impl Part {
    fn new(lines: FileLines) -> Self {
        let mut sieve = Sieve::new(&lines.path);
        sieve.first_own = lines.meta.as_ref().and_then(|m| m.subagent_history_start_ordinal);
        Self { lines, sieve }
    }

    fn next(&mut self) -> Option<Record> {
        self.lines.find_map(|line| self.sieve.pass(line))
    }
}

/// Drops the lines of a file that are no part of its thread.
#[derive(Clone)]
pub(super) struct Sieve {
    file: Arc<str>,
    /// How many readable lines have come.
    index: u64,
    /// How many of them an earlier reader has dealt with.
    given: u64,
    undone: Vec<Range<u64>>,
    first_own: Option<u64>,
}

impl Sieve {
    pub fn new(path: &Path) -> Self {
        let file = path.to_string_lossy().into();
        Self { file, index: 0, given: 0, undone: Vec::new(), first_own: None }
    }

    pub fn pass(&mut self, line: Parsed) -> Option<Record> {
        let index = self.index;
        self.index += u64::from(line.is_ok());
        if index < self.given {
            return None;
        }
        let line = match line {
            Ok(line) => line,
            Err(message) => return Some(Err(Problem { file: self.file.clone(), message })),
        };
        self.undone.pop_if(|range| range.end <= index);
        let undone = self.undone.last().is_some_and(|range| range.contains(&index));
        let copied = index > 0 && line.ordinal.is_some() && line.ordinal < self.first_own;
        (!undone && !copied).then(|| Ok((line, self.file.clone())))
    }
}
