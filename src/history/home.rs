//! Where Codex keeps its rollouts, and how it names them.

use std::fs::DirEntry;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use jiff::{Timestamp, ToSpan, tz::TimeZone};

use super::RolloutFile;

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

    /// Where archiving moves a thread's rollouts.
    pub fn archive_dir(&self) -> PathBuf {
        self.0.join("archived_sessions")
    }

    /// Every rollout that is not archived, in no order. Folders that cannot be read are left out.
    pub fn rollouts(&self) -> Vec<RolloutFile> {
        rollouts_in(&self.sessions_dir())
    }

    /// Every rollout, archived or not.
    pub(super) fn all_rollouts(&self) -> Vec<RolloutFile> {
        [self.rollouts(), rollouts_in(&self.archive_dir())].concat()
    }

    /// The rollouts made about now. Codex's time zone is unknown, so that spans three dates.
    pub(crate) fn new_rollouts(&self) -> Vec<RolloutFile> {
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let mut found = Vec::new();
        for offset in -1..=1 {
            let day = today.saturating_add(offset.days()).strftime("%Y/%m/%d").to_string();
            found.extend(rollouts_in(&self.sessions_dir().join(day)));
        }
        found
    }
}

pub(super) fn rollouts_in(dir: &Path) -> Vec<RolloutFile> {
    let mut found = Vec::new();
    walk(dir, &mut |file, _| found.push(file), &mut |_, _| {});
    found
}

/// Visits the rollouts under `dir`, and tells `failed` of each folder that cannot be read.
pub(super) fn walk(
    dir: &Path,
    visit: &mut impl FnMut(RolloutFile, &DirEntry),
    failed: &mut impl FnMut(&Path, io::Error),
) {
    // The depth of `YYYY/MM/DD` bounds the walk, so a loop of symlinks ends.
    let mut folders = vec![(dir.to_owned(), 3)];
    while let Some((dir, depth)) = folders.pop() {
        match fs::read_dir(&dir) {
            Ok(entries) => {
                for entry in entries.flatten() {
                    match RolloutFile::from_path(entry.path()) {
                        Some(file) => visit(file, &entry),
                        None if depth > 0 => folders.push((entry.path(), depth - 1)),
                        None => {}
                    }
                }
            }
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {}
            Err(error) => failed(&dir, error),
        }
    }
}
