//! The events that Codex persists. Deltas, `*_begin` events and approval requests never are.

use std::{collections::BTreeMap, ops::AddAssign, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Content;
use crate::protocol::exec::{McpResult, Problem};
use crate::protocol::tagged::{snake_case, tagged_by_type};
use crate::protocol::{CallId, ItemId, TurnId};

/// Something that happened in a thread.
#[derive(Debug, Clone, Deserialize)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are Codex's own, under its names")]
pub enum EventMsg {
    /// A turn began.
    #[serde(alias = "turn_started")]
    TaskStarted { turn_id: Option<TurnId>, model_context_window: Option<u64> },
    /// A turn ended, well or not.
    #[serde(alias = "turn_complete")]
    TaskComplete(TurnOutcome),
    /// A turn was cut short.
    TurnAborted { turn_id: Option<TurnId>, reason: Option<String> },
    /// The user's prompt, in the older layout.
    UserMessage { message: String },
    /// A whole message of the model's, in the older layout.
    AgentMessage { message: String, phase: Option<String> },
    /// An item was finished. The paginated layout records all of them.
    ItemCompleted { turn_id: Option<TurnId>, item: TurnItem },
    /// Token counts. The same totals can be repeated.
    TokenCount { info: Option<TokenInfo> },
    /// A command ended, in the older layout.
    ExecCommandEnd { call_id: CallId, exit_code: Option<i32> },
    /// A patch was applied or refused, in the older layout.
    PatchApplyEnd { call_id: CallId, success: bool },
    /// An MCP call ended, in the older layout.
    McpToolCallEnd { call_id: CallId, result: Value },
    /// The last turns were undone.
    ThreadRolledBack { num_turns: u32 },
    /// A failure, in releases that record it apart from the turn's end.
    Error(CodexError),
    /// A kind that this crate does not know.
    #[serde(other)]
    Other,
}

/// A finished item of a turn.
#[derive(Debug, Clone, Deserialize)]
#[serde(remote = "Self")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are Codex's own, under its names")]
pub enum TurnItem {
    /// The user's prompt.
    UserMessage { content: Vec<Content> },
    /// A message of the model's.
    AgentMessage { id: ItemId, content: Vec<Content>, phase: Option<String> },
    /// A plan that the model proposes.
    Plan { id: ItemId, text: String },
    /// A command, whether called directly or from JavaScript.
    CommandExecution {
        id: CallId,
        command: Vec<String>,
        status: Option<String>,
        exit_code: Option<i32>,
        aggregated_output: Option<String>,
    },
    /// A patch.
    FileChange { id: CallId, changes: BTreeMap<PathBuf, FileChange>, status: Option<String> },
    /// A call to an MCP server.
    McpToolCall {
        id: CallId,
        server: String,
        tool: String,
        status: Option<String>,
        #[serde(default)]
        arguments: Box<Value>,
        result: Option<Box<McpResult>>,
        error: Option<Box<Problem>>,
    },
    /// A kind that this crate does not know, or that a response item repeats.
    #[serde(other)]
    Other,
}

tagged_by_type!(EventMsg, TurnItem);

/// What a patch does to one file.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct FileChange {
    /// `add`, `delete` or `update`.
    #[serde(rename = "type")]
    pub kind: String,
    /// Where an update moves the file to.
    pub move_path: Option<PathBuf>,
}

/// How a turn ended.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct TurnOutcome {
    /// The turn.
    pub turn_id: Option<TurnId>,
    /// The final answer.
    pub last_agent_message: Option<String>,
    /// Why the turn failed. The older layout never says.
    pub error: Option<CodexError>,
}

/// A failure as Codex reports it, in a rollout or on the link.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct CodexError {
    /// What the user is shown.
    pub message: String,
    /// A name, or an object with that name as its one key.
    #[serde(default, alias = "codexErrorInfo")]
    pub codex_error_info: Value,
    /// The cause behind a notice such as `Reconnecting... 1/5`.
    #[serde(alias = "additionalDetails")]
    pub additional_details: Option<String>,
}

impl CodexError {
    /// The class of the failure in snake case, such as `usage_limit_exceeded`, or `unknown`.
    pub fn class(&self) -> String {
        let info = &self.codex_error_info;
        let key = || Some(info.as_object()?.keys().next()?.as_str());
        snake_case(info.as_str().or_else(key).unwrap_or("unknown"))
    }

    /// The message with its details, as `codex exec` prints it.
    pub(crate) fn full_message(&self) -> String {
        match self.additional_details.as_deref() {
            None | Some("") => self.message.clone(),
            Some(details) => format!("{} ({details})", self.message),
        }
    }
}

/// Token counts after a model request.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct TokenInfo {
    /// The whole thread so far.
    #[serde(alias = "total")]
    pub total_token_usage: TokenUsage,
    /// The last request.
    #[serde(alias = "last")]
    pub last_token_usage: TokenUsage,
}

impl TokenInfo {
    /// Brings `total` up to date, and gives the last request's counts unless they are empty or
    /// Codex is only repeating them.
    pub(crate) fn advance(&self, total: &mut TokenUsage) -> Option<TokenUsage> {
        let repeated = std::mem::replace(total, self.total_token_usage) == *total;
        let last = self.last_token_usage;
        (!repeated && (last.input_tokens > 0 || last.output_tokens > 0)).then_some(last)
    }
}

/// Token counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct TokenUsage {
    /// All input, the cached part included.
    #[serde(alias = "inputTokens")]
    pub input_tokens: u64,
    /// The input that was read from the cache.
    #[serde(alias = "cachedInputTokens")]
    pub cached_input_tokens: u64,
    /// The input that was written to the cache.
    #[serde(alias = "cacheWriteInputTokens")]
    pub cache_write_input_tokens: u64,
    /// All output, reasoning included.
    #[serde(alias = "outputTokens")]
    pub output_tokens: u64,
    /// The output that was reasoning.
    #[serde(alias = "reasoningOutputTokens")]
    pub reasoning_output_tokens: u64,
    /// Input and output together.
    #[serde(alias = "totalTokens")]
    pub total_tokens: u64,
}

impl TokenUsage {
    /// What was added to an earlier total.
    pub(crate) fn since(mut self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub);
        self
    }

    fn combine(&mut self, other: Self, by: fn(u64, u64) -> u64) {
        for (count, other) in [
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.cached_input_tokens, other.cached_input_tokens),
            (&mut self.cache_write_input_tokens, other.cache_write_input_tokens),
            (&mut self.output_tokens, other.output_tokens),
            (&mut self.reasoning_output_tokens, other.reasoning_output_tokens),
            (&mut self.total_tokens, other.total_tokens),
        ] {
            *count = by(*count, other);
        }
    }
}

impl AddAssign for TokenUsage {
    fn add_assign(&mut self, other: Self) {
        self.combine(other, u64::saturating_add);
    }
}
