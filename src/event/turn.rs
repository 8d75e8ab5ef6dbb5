//! The parts of a turn that semantic events carry.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::protocol::rollout::CodexError;
use crate::protocol::{CallId, TurnId};

/// How a turn ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The turn.
    pub turn_id: TurnId,
    /// Whether it ran to its end.
    pub status: TurnStatus,
    /// The final answer: the turn's last message, as far as it got.
    pub full_text: String,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<TurnError>,
}

/// Whether a turn ran to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    /// It did.
    Completed,
    /// An error ended it.
    Failed,
    /// The user ended it.
    Interrupted,
}

/// Why a turn failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    /// Codex's class for it in snake case (`usage_limit_exceeded`, `context_window_exceeded`, ...),
    /// or `codex_exited`, `link_lost` or `unknown`.
    pub error_type: String,
    /// What went wrong, for a person.
    pub message: String,
}

impl TurnError {
    pub(crate) fn new(error_type: &str, message: impl Into<String>) -> Self {
        Self { error_type: error_type.into(), message: message.into() }
    }
}

impl From<&CodexError> for TurnError {
    fn from(error: &CodexError) -> Self {
        Self { error_type: error.class(), message: error.message.clone() }
    }
}

/// A model request that failed. Codex may still retry it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ApiError {
    /// The class of the failure.
    pub error_type: ApiErrorType,
    /// What went wrong, for a person.
    pub message: String,
    /// How long the service asks to wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// The HTTP status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Whether the class is `server_overloaded`.
    pub is_overloaded: bool,
}

impl ApiError {
    pub(crate) fn new(error_type: ApiErrorType, message: impl Into<String>) -> Self {
        let is_overloaded = error_type == ApiErrorType::ServerOverloaded;
        Self {
            error_type,
            message: message.into(),
            retry_after_ms: None,
            status: None,
            is_overloaded,
        }
    }
}

/// The classes of a failed model request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ApiErrorType {
    /// The conversation no longer fits the model.
    ContextWindowExceeded,
    /// A usage or spending limit was reached.
    QuotaExceeded,
    /// The plan does not cover Codex.
    UsageNotIncluded,
    /// The service has no capacity.
    ServerOverloaded,
    /// The request was refused, and would be again.
    InvalidRequest,
    /// Another try may work.
    Retryable,
    /// The connection or the stream broke.
    Stream,
}

/// A call of a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its output and result.
    pub call_id: CallId,
    /// The kind of tool.
    pub tool: Tool,
    /// For a command, its script without the shell wrapper. For MCP, `server.tool`. Otherwise the
    /// tool's name.
    pub label: String,
    /// The files that a patch touches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PathBuf>,
}

impl ToolCall {
    pub(crate) fn new(call_id: CallId, tool: Tool, label: impl Into<String>) -> Self {
        Self { call_id, tool, label: label.into(), paths: Vec::new() }
    }

    pub(crate) fn patch(call_id: CallId, paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::new(call_id, Tool::Custom, "apply_patch") }
    }
}

/// The kinds of tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    /// A shell command.
    Exec,
    /// A tool of an MCP server.
    Mcp,
    /// A tool with free-form input: a patch, or JavaScript that calls other tools.
    Custom,
    /// Any other tool.
    Function,
}

/// How a tool call ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolResult {
    /// The call.
    pub call_id: CallId,
    /// Whether it worked.
    pub status: ToolStatus,
    /// A command's exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// All of its output, as far as Codex kept it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl ToolResult {
    pub(crate) fn new(call_id: CallId, status: ToolStatus) -> Self {
        Self { call_id, status, exit_code: None, output: None }
    }
}

/// Whether a tool call worked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    /// It did.
    Completed,
    /// It failed, or a command's exit code was not 0.
    Failed,
    /// It was not approved.
    Declined,
    /// The turn ended first.
    Unfinished,
}

impl ToolStatus {
    /// From the status of one of Codex's items.
    pub(crate) fn from_codex(status: Option<&str>) -> Self {
        match status {
            Some("completed") | None => Self::Completed,
            Some("declined") => Self::Declined,
            Some("in_progress" | "inProgress" | "interrupted") => Self::Unfinished,
            Some(_) => Self::Failed,
        }
    }
}

/// What the model is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// No turn is running.
    #[default]
    Idle,
    /// A request is on its way.
    Requesting,
    /// The model is reasoning.
    Thinking,
    /// The model is writing a message.
    Responding,
    /// The model is writing a tool call.
    ToolInput,
    /// A tool is running.
    ToolUse,
    /// The model has called a tool that has not begun yet.
    AwaitingTool,
}

/// The two kinds of reasoning text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Track {
    /// A summary of the reasoning.
    Summary,
    /// The reasoning itself.
    Full,
}

/// One step of the model's to-do list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct PlanStep {
    /// What is to be done.
    pub step: String,
    /// `pending`, `in_progress` or `completed`.
    pub status: String,
}
