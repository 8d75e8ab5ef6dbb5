//! How rollouts are named.

use std::path::{Path, PathBuf};

use crate::protocol::{ThreadId, is_compressed};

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
        let thread = stem(&path)?.split('_').next()?;
        let thread_id = thread.get(thread.len().checked_sub(36)?..)?.into();
        Some(Self { path, thread_id })
    }

    /// Whether Codex has compressed it with zstd.
    pub fn is_compressed(&self) -> bool {
        is_compressed(&self.path)
    }

    /// Orders the files of one thread: each revert makes a newer one.
    pub(crate) fn generation(&self) -> Option<&str> {
        stem(&self.path)?.split_once('_').map(|(_, revert)| revert)
    }

    /// The greatest of a thread's files is its current one. A plain file outranks its compressed
    /// copy, as Codex appends only to that.
    pub(crate) fn rank(&self) -> (Option<&str>, bool) {
        (self.generation(), !self.is_compressed())
    }

    /// The id by which a `history_base` names this file.
    pub(crate) fn rollout_id(&self) -> &str {
        self.generation().unwrap_or(self.thread_id.as_str())
    }
}

fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?;
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")
}
