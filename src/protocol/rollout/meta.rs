//! The lines that describe a thread and its turns.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::protocol::{ThreadId, TurnId};

/// The first line of a rollout.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct SessionMeta {
    /// The thread.
    pub id: ThreadId,
    /// When the thread was made, in ISO 8601.
    pub timestamp: Option<String>,
    /// The folder that it was made in.
    pub cwd: Option<PathBuf>,
    /// The client that made it, such as `codex-tui`.
    pub originator: Option<String>,
    /// The version of Codex.
    pub cli_version: Option<String>,
    /// A name such as `cli` or `exec`, or an object for a subagent.
    #[serde(default)]
    pub source: Value,
    /// The model provider's id.
    pub model_provider: Option<String>,
    /// A subagent's nickname.
    pub agent_nickname: Option<String>,
    /// A subagent's role.
    pub agent_role: Option<String>,
    /// A subagent's place in the tree of agents.
    pub agent_path: Option<String>,
    /// The thread that this one was forked from.
    pub forked_from_id: Option<ThreadId>,
    /// Where a paginated thread's earlier history lies.
    pub history_base: Option<HistoryBase>,
    /// Where a paginated subagent's own lines begin. Those before are a copy of its parent's.
    pub subagent_history_start_ordinal: Option<u64>,
    /// Whether this is a fork that Codex hides from its lists.
    pub attached_thread: Option<bool>,
    /// The state of the repository.
    pub git: Option<GitInfo>,
}

impl SessionMeta {
    /// Whether Codex made this thread for itself: a subagent, a review or other background work.
    pub fn is_subagent(&self) -> bool {
        ["subagent", "internal"].iter().any(|key| self.source.get(key).is_some())
    }

    /// When the thread was made, in epoch milliseconds. The id says so best: the timestamp of a
    /// reverted thread is that of the revert.
    pub fn created_at(&self) -> Option<u64> {
        let from_id = TurnId::from(self.id.as_str()).created_at();
        from_id.or_else(|| epoch_millis(self.timestamp.as_deref()?))
    }
}

pub(super) fn epoch_millis(timestamp: &str) -> Option<u64> {
    timestamp.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok()
}

/// A prefix of another rollout that a thread continues from.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct HistoryBase {
    /// The file that holds the prefix, by the last id in its name. After a revert that is not the
    /// id of its thread.
    pub thread_id: ThreadId,
    /// The first ordinal that is not part of it.
    pub end_ordinal_exclusive: u64,
}

/// The repository that a thread was made in.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct GitInfo {
    /// The branch checked out.
    pub branch: Option<String>,
    /// The commit checked out.
    pub commit_hash: Option<String>,
    /// The remote, without any credentials that Codex recorded in it.
    pub repository_url: Option<String>,
}

/// The settings that a turn ran with.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TurnContext {
    /// The turn.
    pub turn_id: Option<TurnId>,
    /// Its folder.
    pub cwd: Option<PathBuf>,
    /// Its model.
    pub model: Option<String>,
    /// The date that the model was told.
    pub current_date: Option<String>,
    /// The time zone that the model was told.
    pub timezone: Option<String>,
    /// A name such as `on-request`, or an object.
    pub approval_policy: Value,
    /// The sandbox, where Codex records it under this name.
    pub sandbox_policy: Value,
}

/// A compaction.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Compacted {
    /// The summary. It is empty when the service keeps it encrypted.
    #[serde(default)]
    pub message: String,
}
