//! An interactive session, told as `codex exec --json` would tell it.

use std::collections::{BTreeMap, HashMap};

use super::tool_item;
use crate::event::{
    Channel, Event, Kind, Outcome, PlanStep, RunningText, Source, ToolCall, ToolResult, Track,
    TurnStatus,
};
use crate::protocol::exec::{Details, Item, Problem, ThreadEvent, Todo};
use crate::protocol::rollout::TokenUsage;
use crate::protocol::{CallId, ItemId, ThreadId};

/// Turns a session's events into the lines of `codex exec --json`. It depends on nothing but the
/// events, so a replay gives the same lines as the session did.
#[derive(Debug, Default)]
pub struct Projection {
    thread: Option<ThreadId>,
    /// Whether the first line has been given. Warnings wait for it.
    begun: bool,
    items: usize,
    usage: TokenUsage,
    turn: Turn,
    out: Vec<ThreadEvent>,
}

#[derive(Debug, Default)]
struct Turn {
    /// The calls that have an item, and their output so far.
    calls: HashMap<CallId, (ItemId, ToolCall, String)>,
    /// The block of reasoning under way, and the parts of its summary.
    thought: Option<(usize, BTreeMap<usize, RunningText>)>,
    todo: Option<Item>,
    last_error: Option<String>,
}

impl Projection {
    /// The lines that one more event leads to. It must be given every semantic and session event,
    /// in order.
    pub fn push(&mut self, event: &Event) -> Vec<ThreadEvent> {
        // The proxy has the service's words for an error, and `codex exec` prints Codex's own.
        let is_services = matches!(event.kind, Kind::ApiError { .. })
            && event.provenance.is_some_and(|from| from.source == Source::Proxy);
        if matches!(event.channel, Channel::Semantic | Channel::Session) && !is_services {
            self.take(&event.kind);
        }
        if self.begun { std::mem::take(&mut self.out) } else { Vec::new() }
    }

    fn take(&mut self, kind: &Kind) {
        if self.ends_thought(kind) {
            self.close_thought();
        }
        match kind {
            Kind::Bound { thread_id, .. } if self.thread.as_ref() != Some(thread_id) => {
                (self.thread, self.begun) = (Some(thread_id.clone()), true);
                self.usage = TokenUsage::default();
                self.out.insert(0, ThreadEvent::ThreadStarted { thread_id: thread_id.clone() });
            }
            Kind::TurnStarted { .. } => {
                self.begun = true;
                self.out.push(ThreadEvent::TurnStarted);
            }
            Kind::ThinkingDelta {
                block_index,
                track: Track::Summary,
                index,
                thinking_so_far,
                ..
            } => {
                let (_, parts) = self.turn.thought.get_or_insert((*block_index, BTreeMap::new()));
                parts.insert(*index, thinking_so_far.clone());
            }
            Kind::MessageCompleted { full_text, phase, .. } => {
                self.complete(Details::AgentMessage {
                    text: full_text.to_string(),
                    phase: phase.clone(),
                });
            }
            Kind::ToolStarted { call, .. } => self.tool_started(call),
            Kind::ToolOutputDelta { call_id, text_delta, .. } => {
                if let Some((_, _, output)) = self.turn.calls.get_mut(call_id) {
                    output.push_str(text_delta);
                }
            }
            Kind::ToolCompleted { result, .. } => self.tool_completed(result),
            Kind::PlanUpdated { steps, .. } => self.plan(steps),
            Kind::UsageUpdated { thread_usage: Some(total), .. } => self.usage = **total,
            Kind::UsageUpdated { usage, .. } => self.usage += *usage,
            Kind::ApiError { error, .. } => {
                self.turn.last_error = Some(error.message.clone());
                self.out.push(ThreadEvent::Error { message: error.message.clone() });
            }
            Kind::Warning { code, message } if code == "codex" => {
                self.complete(Details::Error { message: message.clone() });
            }
            Kind::TurnCompleted(outcome) => self.end(outcome),
            Kind::Exit { .. } => self.begun = true,
            _ => {}
        }
    }

    /// Reasoning has no event for its end: it is over when the model goes on to something else.
    fn ends_thought(&self, kind: &Kind) -> bool {
        match kind {
            Kind::ThinkingDelta { block_index, .. } => {
                self.turn.thought.as_ref().is_some_and(|(block, _)| block != block_index)
            }
            Kind::TurnDelta { .. }
            | Kind::ToolStarted { .. }
            | Kind::PlanUpdated { .. }
            | Kind::UsageUpdated { .. }
            | Kind::ApiError { .. }
            | Kind::TurnCompleted(_) => true,
            _ => false,
        }
    }

    fn close_thought(&mut self) {
        let Some((_, parts)) = self.turn.thought.take() else { return };
        let text = parts.values().map(ToString::to_string).collect::<Vec<_>>().join("\n");
        if !text.trim().is_empty() {
            self.complete(Details::Reasoning { text });
        }
    }

    /// Only what is printed takes an id, so the numbers have no holes.
    fn item(&mut self, details: Details) -> Item {
        self.items += 1;
        Item { id: format!("item_{}", self.items - 1).into(), details }
    }

    fn complete(&mut self, details: Details) {
        let item = self.item(details);
        self.out.push(ThreadEvent::ItemCompleted { item });
    }

    fn tool_started(&mut self, call: &ToolCall) {
        if let Some(details) = tool_item::details(call, None) {
            let item = self.item(details);
            let open = (item.id.clone(), call.clone(), String::new());
            self.turn.calls.insert(call.call_id.clone(), open);
            self.out.push(ThreadEvent::ItemStarted { item });
        }
    }

    /// The session ends every call before its turn, so no item stays open.
    fn tool_completed(&mut self, result: &ToolResult) {
        let Some((id, call, so_far)) = self.turn.calls.remove(&result.call_id) else { return };
        let mut result = result.clone();
        result.output = result.output.or((!so_far.is_empty()).then_some(so_far));
        if let Some(details) = tool_item::details(&call, Some(&result)) {
            self.out.push(ThreadEvent::ItemCompleted { item: Item { id, details } });
        }
    }

    fn plan(&mut self, steps: &[PlanStep]) {
        let todo = |s: &PlanStep| Todo { text: s.step.clone(), completed: s.status == "completed" };
        let details = Details::TodoList { items: steps.iter().map(todo).collect() };
        let (item, is_new) = match self.turn.todo.take() {
            Some(Item { id, .. }) => (Item { id, details }, false),
            None => (self.item(details), true),
        };
        self.turn.todo = Some(item.clone());
        self.out.push(match is_new {
            true => ThreadEvent::ItemStarted { item },
            false => ThreadEvent::ItemUpdated { item },
        });
    }

    fn end(&mut self, outcome: &Outcome) {
        let Turn { todo, last_error, .. } = std::mem::take(&mut self.turn);
        let failure = outcome.error.as_ref().map(|error| error.message.clone());
        // Codex reports a failure twice, and the rollout holds it once.
        let unreported = failure.clone().filter(|_| failure != last_error);
        self.out.extend(unreported.map(|message| ThreadEvent::Error { message }));
        self.out.extend(todo.map(|item| ThreadEvent::ItemCompleted { item }));
        self.out.extend(match outcome.status {
            TurnStatus::Completed => Some(ThreadEvent::TurnCompleted { usage: self.usage }),
            TurnStatus::Failed => {
                let message = failure.unwrap_or_else(|| "turn failed".into());
                Some(ThreadEvent::TurnFailed { error: Problem { message } })
            }
            TurnStatus::Interrupted => None,
        });
    }
}
