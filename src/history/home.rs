//! Where Codex keeps its rollouts, and how it names them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use jiff::{Timestamp, ToSpan, tz::TimeZone};

use crate::protocol::ThreadId;

/// Codex's own folder: its login, its configuration and its rollouts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodexHome(PathBuf);

impl CodexHome {
    /// The home at this path.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self(std::path::absolute(&path).unwrap_or(path))
    }

    /// `$CODEX_HOME` if it is set and not empty, else `~/.codex`.
    pub fn from_env() -> Self {
        match env::var_os("CODEX_HOME").filter(|home| !home.is_empty()) {
            Some(home) => Self::new(home),
            None => Self::new(env::home_dir().unwrap_or_default().join(".codex")),
        }
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The root of the `YYYY/MM/DD` tree of rollouts.
    pub fn sessions_dir(&self) -> PathBuf {
        self.0.join("sessions")
    }

    /// Every rollout that is not archived, in no order. Folders that cannot be read are left out.
    pub fn rollouts(&self) -> Vec<RolloutFile> {
        let mut found = Vec::new();
        walk(&self.sessions_dir(), 3, &mut found);
        found
    }

    /// The rollouts made about now. Codex's time zone is unknown, so that spans three dates.
    pub(crate) fn new_rollouts(&self) -> Vec<RolloutFile> {
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let mut found = Vec::new();
        for offset in -1..=1 {
            let day = today.saturating_add(offset.days()).strftime("%Y/%m/%d").to_string();
            walk(&self.sessions_dir().join(day), 0, &mut found);
        }
        found
    }
}

fn walk(dir: &Path, depth: usize, found: &mut Vec<RolloutFile>) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        match RolloutFile::from_path(entry.path()) {
            Some(file) => found.push(file),
            None if depth > 0 => walk(&entry.path(), depth - 1, found),
            None => {}
        }
    }
}

/// A file that is named like a rollout: `rollout-TIME-THREAD[_REVERT].jsonl[.zst]`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RolloutFile {
    /// Where it is.
    pub path: PathBuf,
    /// The thread that its name gives.
    pub thread_id: ThreadId,
}

impl RolloutFile {
    /// Reads the name of a file, which need not exist.
    pub fn from_path(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?;
        let stem = name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")?;
        let thread = stem.split('_').next()?;
        let thread_id = thread.get(thread.len().checked_sub(36)?..)?.into();
        Some(Self { path, thread_id })
    }

    /// Whether Codex has compressed it with zstd.
    pub fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "zst")
    }

    /// Orders the files of one thread: each revert makes a newer one.
    pub(crate) fn generation(&self) -> Option<&str> {
        self.path.file_name()?.to_str()?.split_once('_').map(|(_, revert)| revert)
    }
}
