//! The public vocabulary: every event that a session publishes.

mod block;
mod committed;
mod condition;
mod kind;
mod ownership;
mod running_text;
mod turn;

use serde::{Deserialize, Serialize};

pub use block::{
    Block, BlockContent, BlockKind, BlockRef, ImageGeneration, LocalShellCall, WebSearchAction,
};
pub use committed::Payload;
pub use condition::{
    Action, Approval, Condition, ConditionState, Conditions, Menu, Question, Subject, TrustDialog,
    TrustOption,
};
pub use kind::Kind;
pub use ownership::{OwnerAction, OwnerDecision, OwnerState, OwnerStatus, Violation};
pub use running_text::RunningText;
pub use turn::{
    ApiError, ApiErrorType, Outcome, Phase, PlanStep, Tool, ToolCall, ToolResult, ToolStatus,
    Track, TurnError, TurnStatus,
};

/// One event. It serializes as one flat JSON object.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Event {
    /// The event's place among all events of its session, from 1.
    pub seq: u64,
    /// When it happened, in epoch milliseconds.
    pub ts: u64,
    /// Which kind of truth it tells.
    pub channel: Channel,
    /// What happened.
    #[serde(flatten)]
    pub kind: Kind,
    /// Where a semantic or shadow event came from.
    #[serde(flatten)]
    pub provenance: Option<Provenance>,
}

// A larger value is moved by a call of `memmove`, which then takes a tenth of a stream's time.
const _: () = assert!(size_of::<Event>() <= 128);

impl Event {
    /// The event as one line of JSON, without a line ending.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an event holds only JSON values")
    }

    /// Like [`Event::to_json`], with the running text of a delta (`fullText`, `textSoFar` or
    /// `thinkingSoFar`). Over a whole message that is quadratic in its length.
    pub fn to_json_with_running_text(&self) -> String {
        let mut json = self.to_json();
        if let Some((name, text)) = self.kind.running_text() {
            json.pop();
            json += &format!(",\"{name}\":{}}}", serde_json::Value::from(text.to_string()));
        }
        json
    }

    /// Whether the event is bulky or only of use for debugging: a snapshot, raw terminal data, a
    /// raw rollout line or anything on the shadow channel.
    pub fn is_verbose(&self) -> bool {
        self.channel == Channel::Shadow
            || matches!(
                self.kind,
                Kind::Snapshot { .. } | Kind::PtyData { .. } | Kind::RolloutLine { .. }
            )
    }
}

/// The streams of a session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    /// What Codex is producing.
    Semantic,
    /// What the terminal shows.
    Screen,
    /// What the rollout holds.
    Committed,
    /// Readiness, conditions, ownership, warnings and the exit.
    Session,
    /// Turns as they are guessed from the screen, for debugging.
    Shadow,
}

/// Where an event came from, and how far to trust it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Provenance {
    /// The source that reported it.
    pub source: Source,
    /// How far to trust it.
    pub confidence: Confidence,
}

/// A way to learn what Codex does. A greater source outranks a lesser one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The terminal.
    Screen,
    /// The transcript on disk: whole messages, after the fact.
    Rollout,
    /// The Responses API traffic.
    Proxy,
    /// The TUI's connection to its app-server.
    Link,
    /// The output of `codex exec --json`.
    Exec,
}

/// How far to trust an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    /// Codex said so.
    High,
    /// It was worked out from what Codex recorded.
    Medium,
    /// It was read off the screen, or stands in for a report that never came.
    Fallback,
}

/// An event that has no place in a stream yet.
#[derive(Debug, Clone)]
pub(crate) struct Draft {
    pub channel: Channel,
    pub kind: Kind,
    pub provenance: Option<Provenance>,
}

impl Draft {
    pub fn new(channel: Channel, kind: Kind) -> Self {
        Self { channel, kind, provenance: None }
    }

    pub fn semantic(kind: Kind, source: Source, confidence: Confidence) -> Self {
        Self {
            channel: Channel::Semantic,
            kind,
            provenance: Some(Provenance { source, confidence }),
        }
    }

    pub fn warning(code: &str, message: impl Into<String>) -> Self {
        Self::new(Channel::Session, Kind::Warning { code: code.into(), message: message.into() })
    }

    pub fn stamp(self, seq: u64, ts: u64) -> Event {
        Event { seq, ts, channel: self.channel, kind: self.kind, provenance: self.provenance }
    }
}
