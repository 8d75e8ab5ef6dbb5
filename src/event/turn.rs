//! The parts of a turn that semantic events carry.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::protocol::exec::{Change, McpResult, Problem};
use crate::protocol::rollout::CodexError;
use crate::protocol::{CallId, TurnId, snake_case};
use crate::shell::{FileOp, unwrapped};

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
    /// or `codex_exited`, `link_lost`, `evidence_lost`, `incomplete` or `unknown`.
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
        Self { error_type: error.class(), message: error.full_message() }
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
    /// What a patch does to each file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// A command in its shell wrapper, where the source has that from the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// On a `tool_started` event, the read, search or listing that a command surely is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_op: Option<Box<FileOp>>,
    /// The arguments of an MCP call, or the agents that a call is addressed to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Arc<Value>>,
}

impl ToolCall {
    pub(crate) fn new(call_id: CallId, tool: Tool, label: impl Into<String>) -> Self {
        Self {
            call_id,
            tool,
            label: label.into(),
            paths: Vec::new(),
            changes: Vec::new(),
            command: None,
            file_op: None,
            arguments: None,
        }
    }

    pub(crate) fn command(call_id: CallId, wrapped: &str) -> Self {
        Self { command: Some(wrapped.into()), ..Self::new(call_id, Tool::Exec, unwrapped(wrapped)) }
    }

    /// Each change is a file, its kind, and where the file moves to.
    pub(crate) fn patch<'a>(
        call_id: CallId,
        changes: impl IntoIterator<Item = (&'a Path, &'a str, Option<&'a Path>)>,
    ) -> Self {
        let mut call = Self::new(call_id, Tool::Custom, "apply_patch");
        for (path, kind, moved) in changes {
            call.paths.extend([path].into_iter().chain(moved).map(Into::into));
            call.changes.push(Change { path: path.into(), kind: kind.into() });
        }
        call
    }

    pub(crate) fn mcp(call_id: CallId, server: &str, tool: &str, arguments: Value) -> Self {
        Self {
            arguments: Some(arguments.into()),
            ..Self::new(call_id, Tool::Mcp, format!("{server}.{tool}"))
        }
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
    /// A command in its shell wrapper, where the source has that only at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// An MCP call's whole result, a web search's `query` and `action`, or the agents' states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Arc<Value>>,
}

impl ToolResult {
    pub(crate) fn new(call_id: CallId, status: ToolStatus) -> Self {
        Self { call_id, status, exit_code: None, output: None, command: None, data: None }
    }

    pub(crate) fn of_mcp(self, result: Option<&McpResult>, error: Option<&Problem>) -> Self {
        let text = |result: &McpResult| {
            let parts = result.content.iter().filter_map(|part| part["text"].as_str());
            parts.collect::<Vec<_>>().join("\n")
        };
        let output = result.map(text).or_else(|| Some(error?.message.clone()));
        Self { output, data: result.map(|result| json!(result).into()), ..self }
    }

    pub(crate) fn of_search(self, query: &str, action: &Value) -> Self {
        let mut action = action.clone();
        if let Some(Value::String(kind)) = action.get_mut("type") {
            *kind = snake_case(kind);
        }
        if let Some(fields) = action.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        Self { data: Some(json!({"query": query, "action": action}).into()), ..self }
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
