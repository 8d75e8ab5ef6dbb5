//! The types of event.

use std::sync::Arc;

use serde::Serialize;

use super::{
    ApiError, Approval, Block, BlockContent, BlockRef, Conditions, Outcome, OwnerDecision, Payload,
    Phase, PlanStep, RunningText, Source, ToolCall, ToolResult, Track, TrustDialog, Violation,
};
use crate::protocol::rollout::{RolloutLine, TokenUsage};
use crate::protocol::{CallId, ConditionId, ItemId, ThreadId, TurnId};

/// What an event says. On the wire, the variant is `type` in snake case and fields are camel case.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes the fields whose names do not")]
pub enum Kind {
    // The semantic channel.
    /// A turn began. `role` is always `assistant`.
    TurnStarted { turn_id: TurnId, role: &'static str },
    /// Codex took a prompt, or a steering message, into the turn.
    UserMessage { turn_id: TurnId, text: String },
    /// New text of a message. A turn's messages are numbered from 0 by `message_index`, and
    /// `full_text` is that message so far.
    TurnDelta {
        turn_id: TurnId,
        message_index: usize,
        text_delta: String,
        #[serde(skip)]
        full_text: RunningText,
        /// Only on the shadow channel: the whole message, with its emphasis.
        #[serde(skip_serializing_if = "Option::is_none")]
        markdown_text: Option<String>,
    },
    /// A message is whole. One that broke off has no such event. `phase` is `commentary` or
    /// `final_answer`, where the model says.
    MessageCompleted {
        turn_id: TurnId,
        message_index: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
        #[serde(skip)]
        full_text: RunningText,
    },
    /// The model began a block. Only the proxy reports blocks.
    BlockStarted(Box<Block>),
    /// The text of the `turn_delta` before it, with its block.
    TextDelta {
        #[serde(flatten)]
        block: BlockRef,
        text_delta: String,
        #[serde(skip)]
        text_so_far: RunningText,
    },
    /// The model finished a block. One whose request broke off may never have this.
    BlockCompleted {
        #[serde(flatten)]
        block: Box<Block>,
        #[serde(flatten)]
        content: Box<BlockContent>,
    },
    /// New reasoning text. `index` numbers the parts of one track of one block.
    ThinkingDelta {
        turn_id: TurnId,
        block_index: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        item_id: Option<ItemId>,
        track: Track,
        index: usize,
        thinking_delta: String,
        #[serde(skip)]
        thinking_so_far: RunningText,
    },
    /// The turn, or one of its requests, was cut short.
    TurnStopped { turn_id: TurnId, stop_reason: Option<String>, is_refusal: bool },
    /// A turn ended. Every turn that began has exactly one of these.
    TurnCompleted(Outcome),
    /// The text that follows comes from another source than the text before it.
    SourceChanged { turn_id: TurnId, previous_source: Option<Source> },
    /// A tool was called.
    ToolStarted {
        turn_id: TurnId,
        #[serde(flatten)]
        call: Box<ToolCall>,
    },
    /// New output of a running tool.
    ToolOutputDelta { turn_id: TurnId, call_id: CallId, text_delta: String },
    /// A tool call ended. Every call that began has exactly one of these, before its turn's end.
    ToolCompleted {
        turn_id: TurnId,
        #[serde(flatten)]
        result: Box<ToolResult>,
    },
    /// The model's to-do list changed.
    PlanUpdated { turn_id: TurnId, explanation: Option<String>, steps: Vec<PlanStep> },
    /// A model request ended. `usage` counts that request, `turn_usage` the turn so far, and
    /// `thread_usage` the whole thread.
    UsageUpdated {
        turn_id: TurnId,
        usage: TokenUsage,
        turn_usage: Box<TokenUsage>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thread_usage: Option<Box<TokenUsage>>,
    },
    /// A model request failed.
    ApiError {
        turn_id: TurnId,
        #[serde(flatten)]
        error: ApiError,
    },
    /// The proxy could not read part of a response. The turn goes on.
    StreamError { turn_id: TurnId, error_type: String, message: String },
    /// The proxy reports this request as part of the turn.
    FlowSelected { turn_id: TurnId, flow_id: String, reason: String },
    /// The proxy passes this request on, and reports nothing more of it.
    FlowIgnored { flow_id: String, reason: String },
    /// The model went on to do something else.
    StreamPhase {
        turn_id: Option<TurnId>,
        phase: Phase,
        #[serde(skip_serializing_if = "Option::is_none")]
        tool_name: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        tool_use_id: Option<CallId>,
    },
    /// A source's report did not fit the open turn.
    LifecycleViolation {
        kind: Violation,
        attempted_turn_id: TurnId,
        active_turn_id: Option<TurnId>,
    },

    // The screen channel.
    /// The screen changed. `recent` adds scrollback, up to 200 rows in all.
    Snapshot { plain: String, markdown: String, recent: String, recent_markdown: String },
    /// Output of the PTY, for a terminal of one's own. It echoes all that is typed, on the login
    /// screen too, so it is not for logs.
    PtyData { data: String },
    /// Codex became busy or idle, or its status row changed.
    Activity { active: bool, status: Option<String> },
    /// The trust dialog appeared or left.
    TrustDialog { state: TrustDialog },
    /// An approval overlay appeared, changed or left. This is only what the screen shows.
    Approval { visible: bool, state: Option<Box<Approval>> },

    // The committed channel.
    /// Any line of the rollout.
    RolloutLine {
        #[cfg_attr(feature = "server", schemars(with = "serde_json::Value"))]
        line: Arc<RolloutLine>,
        file: Arc<str>,
    },
    /// A rollout's first line.
    SessionMeta { meta: Payload, file: Arc<str> },
    /// A response item, messages included.
    ResponseItem { item: Payload, file: Arc<str> },
    /// A message. `turn_id` is the message's own id. `injected` marks context that Codex added.
    TurnCommitted {
        turn_id: String,
        role: String,
        text: String,
        injected: bool,
        item: Payload,
        file: Arc<str>,
    },
    /// Part of the rollout could not be read.
    Error { message: String, file: Arc<str> },

    // The session channel.
    /// Codex takes prompts. `source` is the best source that this session has.
    Ready { source: Source },
    /// The session knows its rollout, for the first time or after a switch of thread.
    Bound { thread_id: ThreadId, file: Arc<str> },
    /// What blocks the session changed.
    Conditions { conditions: Conditions },
    /// A condition was answered through this session, `by` the `user`, a `policy` or an `option`.
    Answered {
        condition_id: ConditionId,
        action: String,
        by: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        rule: Option<String>,
    },
    /// The live turn changed hands.
    LiveOwnerChange(Box<OwnerDecision>),
    /// Something went wrong that the session survives. `code` is stable, `message` is not.
    Warning { code: String, message: String },
    /// This subscriber fell behind, and `missed` events up to this `seq` were dropped.
    Gap { missed: u64 },
    /// Codex exited, or the session was stopped. It is the last event.
    Exit {
        exit_code: Option<i32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        signal: Option<i32>,
    },
}

impl Kind {
    /// The running text of a delta, and its name on the wire.
    pub(super) fn running_text(&self) -> Option<(&'static str, &RunningText)> {
        match self {
            Self::TurnDelta { full_text, .. } | Self::MessageCompleted { full_text, .. } => {
                Some(("fullText", full_text))
            }
            Self::TextDelta { text_so_far, .. } => Some(("textSoFar", text_so_far)),
            Self::ThinkingDelta { thinking_so_far, .. } => Some(("thinkingSoFar", thinking_so_far)),
            _ => None,
        }
    }
}
