//! Following a rollout as Codex writes it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use tokio::sync::Notify;

use super::cursor::Cursor;
use super::wake::Watch;
use super::{CodexHome, RolloutFile};
use crate::protocol::rollout::RolloutLine;

/// The poll starts at this pace after any sign of life, and slows down from there.
const FASTEST_POLL: Duration = Duration::from_millis(4);
const SLOWEST_POLL: Duration = Duration::from_secs(8);
/// The slowest pace where no watch can be relied on.
const UNWATCHED_POLL: Duration = Duration::from_millis(100);

/// How much of what a file already holds is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// All of it.
    Whole,
    /// Its first line, and its last 200 lines as far as they lie within its last 4 MiB.
    Recent,
}

/// What a [`Tail`] gives.
#[derive(Debug)]
pub enum Tailed {
    /// The lines that follow are from this file.
    Opened(PathBuf),
    /// The next line.
    Line(RolloutLine),
    /// Something could not be read. The tail goes on, and reports a lasting failure once.
    Error(String),
}

/// Gives each line of a rollout once, as soon as it is whole.
///
/// It waits for a file that does not exist yet, keeps reading one that is moved, and carries on
/// after one is truncated or replaced.
#[derive(Debug)]
pub struct Tail {
    target: Target,
    start: Start,
    open: Option<(Cursor, Option<Watch>)>,
    /// Whether the next read that finds nothing also looks for a new file.
    search: bool,
    /// The file that could not be opened, once that has been reported.
    refused: Option<PathBuf>,
    pace: Duration,
    wake: Arc<Notify>,
}

#[derive(Debug)]
enum Target {
    File(PathBuf),
    Thread { home: CodexHome, prefix: String, known: Option<RolloutFile> },
}

impl Tail {
    /// Follows one file.
    pub fn file(path: impl Into<PathBuf>, start: Start) -> Self {
        Self::new(Target::File(path.into()), start)
    }

    /// Follows the thread whose id begins with `prefix`, from file to file if it is reverted.
    pub fn thread(home: &CodexHome, prefix: &str, start: Start) -> Self {
        let known = match start {
            Start::Recent => newest(home.rollouts(), prefix),
            Start::Whole => newest(home.new_rollouts(), prefix),
        };
        Self::new(Target::Thread { home: home.clone(), prefix: prefix.into(), known }, start)
    }

    /// Follows a thread whose file is known, though it need not exist yet.
    pub fn rollout(home: &CodexHome, file: RolloutFile, start: Start) -> Self {
        let prefix = file.thread_id.to_string();
        Self::new(Target::Thread { home: home.clone(), prefix, known: Some(file) }, start)
    }

    fn new(target: Target, start: Start) -> Self {
        Self {
            target,
            start,
            open: None,
            search: true,
            refused: None,
            pace: FASTEST_POLL,
            wake: Arc::default(),
        }
    }

    /// Waits for what comes next. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Tailed {
        loop {
            tokio::task::consume_budget().await;
            if let Some(next) = self.try_next() {
                self.pace = FASTEST_POLL;
                return next;
            }
            let watched = self.open.as_ref().is_none_or(|(cursor, watch)| {
                crate::platform::WATCH_SEES_APPENDS
                    && watch.is_some()
                    && (self.pace <= UNWATCHED_POLL || cursor.is_in_place())
            });
            let wait = match self.pace {
                pace if !watched => pace.min(UNWATCHED_POLL),
                SLOWEST_POLL => until_shared_poll(),
                pace => pace,
            };
            if tokio::time::timeout(wait, self.wake.notified()).await.is_err() {
                // A thread that has long been idle costs no search, until `expect_more`.
                self.search |=
                    self.open.is_none() || (UNWATCHED_POLL..SLOWEST_POLL).contains(&self.pace);
                self.pace = (self.pace * 3 / 2).min(SLOWEST_POLL);
            }
        }
    }

    /// Says that Codex is about to write, which quickens the poll.
    pub fn expect_more(&mut self) {
        (self.pace, self.search) = (FASTEST_POLL, self.search || self.open.is_none());
    }

    /// What comes next, if it is there already.
    pub fn try_next(&mut self) -> Option<Tailed> {
        if let Some(next) = self.open.as_mut().and_then(|(cursor, _)| cursor.next()) {
            return Some(next.map_or_else(Tailed::Error, Tailed::Line));
        }
        if !std::mem::take(&mut self.search) {
            return None;
        }
        let path = self.target.locate(self.open.is_some())?;
        if self.open.as_ref().is_some_and(|(cursor, _)| cursor.path() == path) {
            return None;
        }
        // The watch comes first, so that no write falls between it and the first read.
        let watch = Watch::new(&path, &self.wake);
        match Cursor::open(&path, self.start) {
            Ok(cursor) => {
                let watch =
                    watch.inspect_err(|error| tracing::warn!(%error, "polling the rollout"));
                (self.open, self.refused) = (Some((cursor, watch.ok())), None);
                Some(Tailed::Opened(path))
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(_) if self.refused.as_ref() == Some(&path) => None,
            Err(error) => {
                let message = format!("cannot open {}: {error}", path.display());
                self.refused = Some(path);
                Some(Tailed::Error(message))
            }
        }
    }
}

impl Target {
    fn locate(&mut self, is_open: bool) -> Option<PathBuf> {
        match self {
            Self::File(path) => Some(path.clone()),
            Self::Thread { home, prefix, known } => {
                if is_open || known.as_ref().is_none_or(|file| !file.path.exists()) {
                    *known = newest(home.new_rollouts().into_iter().chain(known.take()), prefix);
                }
                known.as_ref().map(|file| file.path.clone())
            }
        }
    }
}

/// Waking up costs far more than looking, so all idle tails wake together.
fn until_shared_poll() -> Duration {
    let past = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() % SLOWEST_POLL.as_nanos();
    SLOWEST_POLL - Duration::from_nanos_u128(past)
}

/// A compressed file counts under its plain name, which Codex restores before it appends.
fn newest(files: impl IntoIterator<Item = RolloutFile>, prefix: &str) -> Option<RolloutFile> {
    let ours = files.into_iter().filter(|file| file.thread_id.as_str().starts_with(prefix));
    let mut file = ours.max_by(|a, b| a.rank().cmp(&b.rank()))?;
    if file.is_compressed() {
        file.path.set_extension("");
    }
    Some(file)
}
