//! Turns, as `codex exec --json` tells them.

use serde_json::json;

use super::link::api_error;
use super::{Ending, Fact, Observation};
use crate::event::{
    Kind, PlanStep, Source, Tool, ToolCall, ToolResult, ToolStatus, Track, TurnError,
};
use crate::protocol::exec::{Details, Item, Status, ThreadEvent, Todo};
use crate::protocol::rollout::{CodexError, TokenUsage};
use crate::protocol::{CallId, TurnId};

/// The stream gives a failure only in words. These are Codex's, by the class that it gives the same
/// failure on the link. The first that fits wins.
const CLASSES: &[(&str, &[&str])] = &[
    (
        "usage_limit_exceeded",
        &[
            "hit your usage limit",
            "Quota exceeded",
            "To use Codex with your ChatGPT plan",
            "Your workspace is out of credits",
            "You hit your spend cap",
        ],
    ),
    ("context_window_exceeded", &["ran out of room in the model"]),
    ("server_overloaded", &["model is at capacity"]),
    ("session_budget_exceeded", &["budget exhausted"]),
    ("rate_limit_exceeded", &["rate limit exceeded: "]),
    ("unauthorized", &["Your access token could not be refreshed", "unexpected status 401"]),
    ("internal_server_error", &["experiencing high demand"]),
    ("response_too_many_failed_attempts", &["exceeded retry limit"]),
    ("http_connection_failed", &["Connection failed: "]),
    ("response_stream_connection_failed", &["Error while reading the server response"]),
    ("response_stream_disconnected", &["stream disconnected before completion"]),
];

fn classified(message: &str) -> CodexError {
    let fits = |(_, signs): &&(&str, &[&str])| signs.iter().any(|sign| message.contains(sign));
    let class = CLASSES.iter().find(fits).map_or("unknown", |(class, _)| class);
    CodexError { message: message.into(), codex_error_info: class.into(), additional_details: None }
}

/// The failure that these words of a `turn.failed` stand for.
pub(crate) fn turn_error(message: &str) -> TurnError {
    (&classified(if message.is_empty() { "the turn failed" } else { message })).into()
}

#[derive(Debug, Default)]
pub(crate) struct ExecSource {
    /// What the next turn was asked, which the stream does not repeat.
    pub prompt: Option<String>,
    turn: Option<TurnId>,
    turns: usize,
    total: TokenUsage,
}

impl ExecSource {
    pub fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    pub fn read(&mut self, event: &ThreadEvent, now: u64) -> Vec<Observation> {
        let mut facts = Vec::new();
        if let ThreadEvent::TurnStarted = event {
            self.turns += 1;
            self.turn = Some(format!("exec-{now}-{}", self.turns).into());
            // No turn of this stream is history, however many begin in one millisecond.
            facts.push(Fact::Started { at: u64::MAX });
            facts.extend(self.prompt.take().map(Fact::UserMessage));
        }
        let Some(turn) = self.turn.clone() else { return Vec::new() };
        match event {
            ThreadEvent::ItemStarted { item } | ThreadEvent::ItemUpdated { item } => {
                facts.extend(match &item.details {
                    Details::TodoList { items } => Some(plan(&turn, items)),
                    _ => tool_call(item).map(Box::new).map(Fact::ToolStarted),
                });
            }
            ThreadEvent::ItemCompleted { item } => facts.extend(completed(item)),
            ThreadEvent::Error { message } => {
                let error = api_error(&classified(message), message.starts_with("Reconnecting"));
                facts.push(Fact::Detail(Kind::ApiError { turn_id: turn.clone(), error }.into()));
            }
            &ThreadEvent::TurnCompleted { usage: total } => {
                let last = total.since(std::mem::replace(&mut self.total, total));
                facts.extend([
                    Fact::Usage { last, total: Some(total.into()) },
                    self.end(Ending::COMPLETED),
                ]);
            }
            ThreadEvent::TurnFailed { error } => {
                facts.push(self.end(Ending::failed(turn_error(&error.message))));
            }
            _ => {}
        }
        let observe = |fact| Observation { source: Source::Exec, turn: turn.clone(), fact };
        facts.into_iter().map(observe).collect()
    }

    /// The counts that follow are another thread's.
    pub fn switch_thread(&mut self) {
        self.total = TokenUsage::default();
    }

    fn end(&mut self, ending: Ending) -> Fact {
        self.turn = None;
        Fact::Ended(ending)
    }
}

fn plan(turn: &TurnId, items: &[Todo]) -> Fact {
    let step = |todo: &Todo| PlanStep {
        step: todo.text.clone(),
        status: if todo.completed { "completed" } else { "pending" }.into(),
    };
    let steps = items.iter().map(step).collect();
    Fact::Detail(Kind::PlanUpdated { turn_id: turn.clone(), explanation: None, steps }.into())
}

fn tool_call(item: &Item) -> Option<ToolCall> {
    let id = CallId::from(item.id.as_str());
    Some(match &item.details {
        Details::CommandExecution { command, .. } => ToolCall::command(id, command),
        Details::FileChange { changes, .. } => {
            ToolCall::patch(id, changes.iter().map(|c| (c.path.as_path(), c.kind.as_str(), None)))
        }
        Details::McpToolCall { server, tool, arguments, .. } => {
            ToolCall::mcp(id, server, tool, arguments.clone())
        }
        Details::CollabToolCall { tool, agents, .. } => ToolCall {
            arguments: Some(json!(agents).into()),
            ..ToolCall::new(id, Tool::Function, tool)
        },
        Details::WebSearch { .. } => ToolCall::new(id, Tool::Function, "web_search"),
        _ => return None,
    })
}

fn completed(item: &Item) -> Vec<Fact> {
    let Some(call) = tool_call(item) else {
        let id = Some(item.id.clone());
        return match item.details.clone() {
            Details::AgentMessage { text, phase } => vec![Fact::Message { item: id, text, phase }],
            Details::Reasoning { text } => {
                vec![Fact::Thinking { item: id, track: Track::Summary, parts: vec![text] }]
            }
            _ => Vec::new(),
        };
    };
    let ended = |status: &Status| ToolResult::new(call.call_id.clone(), tool_status(status));
    let result = match &item.details {
        Details::CommandExecution { aggregated_output, exit_code, status, .. } => {
            let output = Some(aggregated_output.clone());
            ToolResult { exit_code: *exit_code, output, ..ended(status) }
        }
        Details::FileChange { status, .. } => ended(status),
        Details::McpToolCall { result, error, status, .. } => {
            ended(status).of_mcp(result.as_ref(), error.as_ref())
        }
        Details::CollabToolCall { agents, status, .. } => {
            ToolResult { data: Some(json!(agents).into()), ..ended(status) }
        }
        Details::WebSearch { query, action, .. } => {
            ended(&Status::Completed).of_search(query, action)
        }
        _ => ended(&Status::Completed),
    };
    vec![Fact::ToolStarted(call.into()), Fact::ToolCompleted(result.into())]
}

fn tool_status(status: &Status) -> ToolStatus {
    match status {
        Status::Completed => ToolStatus::Completed,
        Status::InProgress => ToolStatus::Unfinished,
        Status::Declined => ToolStatus::Declined,
        Status::Failed | Status::Other(_) => ToolStatus::Failed,
    }
}
