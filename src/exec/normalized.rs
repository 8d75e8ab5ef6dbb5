//! What Codex did, one flat event a deed.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::protocol::ThreadId;
use crate::protocol::exec::{Change, Details, Item, Status, ThreadEvent};
use crate::shell::{FileOp, classify, unwrapped};
use crate::source::exec::turn_error;

/// One normalized event. It serializes as one flat JSON object.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Normalized {
    /// What happened.
    #[serde(flatten)]
    pub activity: Activity,
    /// The thread, once the stream has named it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<ThreadId>,
}

/// What a normalized event says. On the wire, the variant is `type` in snake case.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes the fields whose names do not")]
pub enum Activity {
    /// A message of the model's.
    AgentMessage { text: String },
    /// A command that is not surely a read, a search or a listing.
    Command(Ran),
    /// One file of a patch. `kind` is `add`, `delete` or `update`.
    Write { path: PathBuf, kind: String, success: bool },
    /// An error or an advisory, which Codex does not tell apart. Only the one that ends the turn
    /// has an `error_type`.
    Error {
        message: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_type: Option<String>,
    },
    /// A line that is not part of the JSON stream.
    Warning { message: String, stream: Stream },
    /// Any other line, as Codex wrote it.
    Unknown {
        #[cfg_attr(feature = "server", schemars(with = "serde_json::Value"))]
        raw: Box<RawValue>,
    },
    /// A command that is surely a `read`, a `search` or a `list`, which is then its `type`.
    #[serde(untagged)]
    File {
        #[serde(flatten)]
        op: FileOp,
        #[serde(flatten)]
        ran: Ran,
    },
}

/// A command and its result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Ran {
    /// Its script, without the shell wrapper.
    pub command: String,
    /// Its output, as far as Codex kept it.
    pub output: String,
    /// Absent if it was refused or did not end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Whether it ran to its end, with exit code 0.
    pub success: bool,
}

/// Where Codex wrote a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    /// Standard output, or a saved stream.
    Stdout,
    /// Standard error.
    Stderr,
}

#[derive(Debug, Default)]
pub(super) struct Normalizer {
    /// The items that have begun, with their lines. Codex never completes a background command.
    open: Vec<(Item, String)>,
}

impl Normalizer {
    /// `line` is the JSON that `event` was read from.
    pub fn read(&mut self, event: &ThreadEvent, line: String) -> Vec<Activity> {
        match event {
            ThreadEvent::ThreadStarted { .. }
            | ThreadEvent::TurnStarted
            | ThreadEvent::TurnCompleted { .. } => self.unfinished(),
            ThreadEvent::TurnFailed { error } => {
                let error = turn_error(&error.message);
                let mut last = self.unfinished();
                let error_type = Some(error.error_type);
                last.push(Activity::Error { message: error.message, error_type });
                last
            }
            ThreadEvent::ItemStarted { item } => {
                self.open.push((item.clone(), line));
                Vec::new()
            }
            ThreadEvent::ItemCompleted { item } => {
                self.open.retain(|(open, _)| open.id != item.id);
                activities(item.details.clone(), line)
            }
            ThreadEvent::Error { message } => {
                vec![Activity::Error { message: message.clone(), error_type: None }]
            }
            ThreadEvent::ItemUpdated { .. } | ThreadEvent::Unknown(_) => vec![unknown(line)],
        }
    }

    pub fn unfinished(&mut self) -> Vec<Activity> {
        self.open.drain(..).flat_map(|(item, line)| activities(item.details, line)).collect()
    }
}

fn activities(details: Details, line: String) -> Vec<Activity> {
    vec![match details {
        Details::AgentMessage { text, .. } => Activity::AgentMessage { text },
        Details::CommandExecution { command, aggregated_output: output, exit_code, status } => {
            let success = status == Status::Completed && exit_code == Some(0);
            let ran = Ran { command: unwrapped(&command), output, exit_code, success };
            match classify(&ran.command) {
                Some(op) => Activity::File { op, ran },
                None => Activity::Command(ran),
            }
        }
        Details::FileChange { changes, status } if !changes.is_empty() => {
            let success = status == Status::Completed;
            let write = |Change { path, kind }| Activity::Write { path, kind, success };
            return changes.into_iter().map(write).collect();
        }
        Details::Error { message } => Activity::Error { message, error_type: None },
        _ => unknown(line),
    }]
}

fn unknown(line: String) -> Activity {
    Activity::Unknown { raw: RawValue::from_string(line).expect("the line was read as JSON") }
}
