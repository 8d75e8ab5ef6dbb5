//! Turns, as the app-server tells them to the TUI.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::requests::Request;
use super::{Ending, Fact, Observation};
use crate::event::{
    ApiError, ApiErrorType, Kind, Phase, PlanStep, Source, Tool, ToolCall, ToolResult, ToolStatus,
    Track, TurnError,
};
use crate::protocol::app_server::{Change, Delta, Item, ItemEvent, Method, ServerMessage, Turn};
use crate::protocol::rollout::{CodexError, TokenUsage, join_text};
use crate::protocol::{CallId, ItemId, ThreadId, TurnId};

/// What a message of the server's comes to.
#[derive(Debug)]
pub(crate) enum Heard {
    Observation(Observation),
    /// Any thread can ask, a subagent's too.
    Request(Box<Request>),
    Resolved(Value),
    /// A turn of any thread ended, and its requests with it.
    TurnOver(TurnId),
    Warning(String),
}

#[derive(Debug, Default)]
pub(crate) struct LinkSource {
    /// The user's thread. The turns of all others are hidden.
    pub thread: Option<ThreadId>,
    /// The paths of the patches under way. The request to approve one does not repeat them.
    patches: HashMap<(ThreadId, CallId), Vec<PathBuf>>,
    total: TokenUsage,
    /// The last prompt. Unlike other items, prompts are not merged by id later on.
    prompt: Option<ItemId>,
}

impl LinkSource {
    pub fn read(&mut self, message: ServerMessage, now: u64, mut hear: impl FnMut(Heard)) {
        let Self { thread: ours, patches, total, prompt } = self;
        let mut over = None;
        let mut observe = |thread: &ThreadId, turn: &TurnId, fact| {
            if ours.as_ref() == Some(thread) {
                hear(Heard::Observation(Observation {
                    source: Source::Link,
                    turn: turn.clone(),
                    fact,
                }));
            }
        };
        let thinking = |track, Delta { item_id, delta, index, .. }| Fact::ThinkingDelta {
            item: Some(item_id),
            block: None,
            track,
            index,
            delta,
        };
        match message.method {
            Method::TurnStarted { thread_id, turn } => {
                observe(&thread_id, &turn.id, Fact::Started { at: now })
            }
            Method::TurnCompleted { thread_id, turn } => {
                patches.retain(|(thread, _), _| *thread != thread_id);
                over = Some((ours.as_ref() == Some(&thread_id)).then(|| ending(&turn)))
                    .map(|e| (turn.id, e));
            }
            Method::TextDelta(Delta { thread_id, turn_id, item_id, delta, .. }) => {
                observe(&thread_id, &turn_id, Fact::TextDelta { item: Some(item_id), delta });
            }
            Method::SummaryDelta(d) => {
                observe(&d.thread_id.clone(), &d.turn_id.clone(), thinking(Track::Summary, d))
            }
            Method::ReasoningDelta(d) => {
                observe(&d.thread_id.clone(), &d.turn_id.clone(), thinking(Track::Full, d))
            }
            Method::OutputDelta(Delta { thread_id, turn_id, item_id, delta, .. }) => {
                observe(
                    &thread_id,
                    &turn_id,
                    Fact::ToolOutput { call: item_id.as_str().into(), delta },
                );
            }
            Method::ItemStarted(event) => {
                let ItemEvent { thread_id, turn_id, item } = *event;
                if let Item::FileChange { id, changes, .. } = &item {
                    patches.insert((thread_id.clone(), id.clone()), patch(id, changes).paths);
                }
                started(&item).into_iter().for_each(|fact| observe(&thread_id, &turn_id, fact));
            }
            Method::ItemCompleted(event) => {
                let ItemEvent { thread_id, turn_id, item } = *event;
                if matches!(&item, Item::UserMessage { id, .. } if prompt.replace(id.clone()).as_ref() == Some(id))
                {
                    return;
                }
                completed(item).into_iter().for_each(|fact| observe(&thread_id, &turn_id, fact));
            }
            Method::PlanUpdated { thread_id, turn_id, explanation, plan } => {
                let step = |s: crate::protocol::app_server::Step| PlanStep {
                    step: s.step,
                    status: s.status.replace("inProgress", "in_progress"),
                };
                let steps = plan.into_iter().map(step).collect();
                let kind = Kind::PlanUpdated { turn_id: turn_id.clone(), explanation, steps };
                observe(&thread_id, &turn_id, Fact::Detail(kind.into()));
            }
            Method::Usage { thread_id, turn_id, token_usage }
                if ours.as_ref() == Some(&thread_id) =>
            {
                if let Some(last) = token_usage.advance(total) {
                    observe(
                        &thread_id,
                        &turn_id,
                        Fact::Usage { last, total: Some(Box::new(*total)) },
                    );
                }
            }
            Method::Error { thread_id, turn_id, error, will_retry } => {
                let kind = Kind::ApiError {
                    turn_id: turn_id.clone(),
                    error: api_error(&error, will_retry),
                };
                observe(&thread_id, &turn_id, Fact::Detail(kind.into()));
                if will_retry {
                    observe(&thread_id, &turn_id, Fact::Retry);
                }
            }
            Method::Warning { thread_id, message } if thread_id.is_none() || thread_id == *ours => {
                hear(Heard::Warning(message));
            }
            Method::Rerouted { thread_id, from_model, to_model }
                if ours.as_ref() == Some(&thread_id) =>
            {
                hear(Heard::Warning(format!("model rerouted: {from_model} -> {to_model}")));
            }
            Method::Resolved { request_id } => hear(Heard::Resolved(request_id)),
            method => {
                let paths = |thread: &ThreadId, call: &CallId| {
                    patches.get(&(thread.clone(), call.clone())).cloned()
                };
                let request =
                    message.id.and_then(|id| Request::new(*id, method, ours.as_ref(), paths));
                request.into_iter().for_each(|request| hear(Heard::Request(request.into())));
            }
        }
        if let Some((turn, ending)) = over {
            hear(Heard::TurnOver(turn.clone()));
            if let Some(ending) = ending {
                hear(Heard::Observation(Observation {
                    source: Source::Link,
                    turn,
                    fact: Fact::Ended(ending),
                }));
            }
        }
    }
}

fn ending(turn: &Turn) -> Ending {
    match (turn.status.as_str(), &turn.error) {
        ("completed", _) => Ending::COMPLETED,
        ("interrupted", _) => Ending::interrupted("interrupted"),
        (_, Some(error)) => Ending::failed((&**error).into()),
        (status, None) => {
            Ending::failed(TurnError::new("unknown", format!("the turn ended as `{status}`")))
        }
    }
}

pub(super) fn api_error(error: &CodexError, will_retry: bool) -> ApiError {
    let class = error.class();
    let error_type = match class.as_str() {
        "context_window_exceeded" => ApiErrorType::ContextWindowExceeded,
        "server_overloaded" => ApiErrorType::ServerOverloaded,
        "rate_limit_exceeded" | "internal_server_error" => ApiErrorType::Retryable,
        _ if class.ends_with("limit_exceeded") || class.ends_with("budget_exceeded") => {
            ApiErrorType::QuotaExceeded
        }
        _ if class.starts_with("response_") || class.starts_with("http_") => ApiErrorType::Stream,
        _ if will_retry => ApiErrorType::Retryable,
        _ => ApiErrorType::InvalidRequest,
    };
    let details = error.codex_error_info.as_object().and_then(|info| info.values().next());
    let status = details.and_then(|details| details["httpStatusCode"].as_u64()?.try_into().ok());
    ApiError { status, ..ApiError::new(error_type, error.full_message()) }
}

fn patch(id: &CallId, changes: &[Change]) -> ToolCall {
    let changes = changes.iter().map(|c| (&*c.path, &*c.kind.kind, c.kind.move_path.as_deref()));
    ToolCall::patch(id.clone(), changes)
}

fn tool_call(item: &Item) -> Option<ToolCall> {
    let function = |id: &CallId, name: &str| ToolCall::new(id.clone(), Tool::Function, name);
    Some(match item {
        Item::CommandExecution { id, command, .. } => ToolCall::command(id.clone(), command),
        Item::FileChange { id, changes, .. } => patch(id, changes),
        Item::McpToolCall { id, server, tool, arguments, .. } => {
            ToolCall::mcp(id.clone(), server, tool, arguments.clone())
        }
        Item::CollabAgentToolCall { id, tool, agents, .. } => ToolCall {
            arguments: agents.as_ref().map(|agents| json!(agents).into()),
            ..function(id, tool)
        },
        Item::DynamicToolCall { id, tool, .. } => function(id, tool),
        Item::WebSearch { id, .. } => function(id, "web_search"),
        Item::ImageView { id } => function(id, "view_image"),
        Item::ImageGeneration { id } => function(id, "image_generation"),
        _ => return None,
    })
}

fn started(item: &Item) -> Option<Fact> {
    match item {
        Item::Reasoning { .. } => Some(Fact::Phase { phase: Phase::Thinking, tool: None }),
        item => tool_call(item).map(Box::new).map(Fact::ToolStarted),
    }
}

fn completed(item: Item) -> Vec<Fact> {
    let Some(call) = tool_call(&item) else {
        return match item {
            Item::UserMessage { content, .. } => vec![Fact::UserMessage(join_text(&content, ""))],
            Item::AgentMessage { id, text, phase } => {
                vec![Fact::Message { item: Some(id), text, phase }]
            }
            Item::Reasoning { id, summary, content } => {
                [(Track::Summary, summary), (Track::Full, content)]
                    .map(|(track, parts)| Fact::Thinking { item: Some(id.clone()), track, parts })
                    .into()
            }
            _ => Vec::new(),
        };
    };
    let ended = |status: Option<String>| {
        ToolResult::new(call.call_id.clone(), ToolStatus::from_codex(status.as_deref()))
    };
    let result = match item {
        Item::CommandExecution { status, exit_code, aggregated_output, .. } => {
            ToolResult { exit_code, output: aggregated_output, ..ended(status) }
        }
        Item::McpToolCall { status, result, error, .. } => {
            ended(status).of_mcp(result.as_ref(), error.as_ref())
        }
        Item::CollabAgentToolCall { status, .. } => {
            ToolResult { data: call.arguments.clone(), ..ended(status) }
        }
        Item::WebSearch { query, action, .. } => ended(None).of_search(&query, &action),
        Item::FileChange { status, .. } | Item::DynamicToolCall { status, .. } => ended(status),
        _ => ended(None),
    };
    vec![Fact::ToolStarted(call.into()), Fact::ToolCompleted(result.into())]
}
