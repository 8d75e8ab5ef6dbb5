//! Turns, as a rollout of either layout tells them.

use std::collections::HashMap;
use std::path::PathBuf;

use super::citations::without_citations;
use super::tool_items::{self, Reply};
use super::{Ending, Fact, Observation};
use crate::event::{Kind, Source, ToolResult, ToolStatus, Track, TurnError};
use crate::protocol::rollout::{
    Content, EventMsg, ResponseItem, RolloutItem, RolloutLine, TokenUsage, TurnItem, TurnOutcome,
    join_text, parse_function_args,
};
use crate::protocol::{CallId, TurnId};

/// Reads one rollout's lines in order. Lines outside a turn give nothing.
#[derive(Debug, Default)]
pub(crate) struct RolloutSource {
    turn: Option<Turn>,
    total: TokenUsage,
    ordinal: Option<u64>,
}

#[derive(Debug)]
struct Turn {
    id: TurnId,
    cwd: PathBuf,
    /// Whether the model has had the last word. The older layout marks a failure in no other way.
    settled: bool,
    /// Whether the request under way has called a tool, so that another must follow.
    called: bool,
    prompted: bool,
    error: Option<TurnError>,
    /// Commands that went on in the background, by session id.
    running: HashMap<String, CallId>,
    /// The session that each `write_stdin` call asks after.
    polls: HashMap<CallId, String>,
    /// How many calls have come without an id.
    unnamed: usize,
    /// How many messages an event has announced that are still to come as response items.
    announced: usize,
    /// A message that no event announced. It is a summary for the model if a compaction follows.
    held: Option<Fact>,
}

impl RolloutSource {
    /// `now` stands in for a timestamp that the line lacks.
    pub fn read(&mut self, line: &RolloutLine, now: u64) -> Vec<Observation> {
        let mut facts = Vec::new();
        // A revert takes the totals back too, so reaching the same ones again is no repeat.
        if std::mem::replace(&mut self.ordinal, line.ordinal) > line.ordinal {
            self.total = TokenUsage::default();
        }
        if let Some(EventMsg::TaskStarted { turn_id, .. }) = line.event_msg() {
            let written = || line.written_at().unwrap_or(now);
            let id = turn_id.clone().unwrap_or_else(|| format!("rollout-{}", written()).into());
            // A fork copies old turns under new timestamps, so the id is the better clock.
            facts.push(Fact::Started { at: id.created_at().unwrap_or_else(written) });
            self.turn = Some(Turn::new(id));
        }
        let usage = match line.event_msg() {
            Some(EventMsg::TokenCount { info: Some(info) }) => info.advance(&mut self.total),
            _ => None,
        };
        let Some(turn) = &mut self.turn else { return Vec::new() };
        if let Some(usage) = usage {
            turn.settled = !std::mem::take(&mut turn.called);
            facts.push(Fact::Usage { last: usage, total: Some(self.total.into()) });
        }
        match line.item() {
            RolloutItem::Compacted(_) => turn.held = None,
            RolloutItem::EventMsg(EventMsg::TokenCount { .. }) | RolloutItem::Other => {}
            _ => facts.extend(turn.held.take()),
        }
        match line.item() {
            RolloutItem::ResponseItem(item) => turn.response_item(item, &mut facts),
            RolloutItem::EventMsg(event) => turn.event(event, line.ordinal.is_some(), &mut facts),
            RolloutItem::TurnContext(context) => turn.cwd = context.cwd.clone().unwrap_or_default(),
            RolloutItem::Compacted(_) => turn.settled = !turn.prompted,
            _ => {}
        }
        let id = turn.id.clone();
        if let Some(Fact::Ended(_)) = facts.last() {
            self.turn = None;
        }
        let observe = |fact| Observation { source: Source::Rollout, turn: id.clone(), fact };
        facts.into_iter().map(observe).collect()
    }

    /// Begins a turn that the file does not mark, as those of early releases do not.
    pub fn open(&mut self, id: TurnId) {
        self.turn = Some(Turn::new(id));
    }

    /// Ends the open turn without a line that says so, and gives the message that it held back.
    pub fn close(&mut self) -> Option<Fact> {
        self.turn.take()?.held
    }
}

impl Turn {
    fn new(id: TurnId) -> Self {
        Self {
            id,
            cwd: PathBuf::new(),
            settled: false,
            called: false,
            prompted: false,
            error: None,
            running: HashMap::new(),
            polls: HashMap::new(),
            unnamed: 0,
            announced: 0,
            held: None,
        }
    }

    fn response_item(&mut self, item: &ResponseItem, facts: &mut Vec<Fact>) {
        let fresh_id = || {
            self.unnamed += 1;
            format!("web_search_{}", self.unnamed).into()
        };
        if let Some(call) = tool_items::call(item, &self.cwd, fresh_id) {
            facts.push(Fact::ToolStarted(call.clone().into()));
            match item {
                ResponseItem::WebSearchCall { status, action, .. } => {
                    let status = ToolStatus::from_codex(status.as_deref());
                    let action = action.clone().unwrap_or_default();
                    let query =
                        action["query"].as_str().or(action["url"].as_str()).unwrap_or_default();
                    let result = ToolResult::new(call.call_id, status).of_search(query, &action);
                    facts.push(Fact::ToolCompleted(result.into()));
                }
                _ => self.called = true,
            }
        }
        match item {
            ResponseItem::Message(message) if message.role == "assistant" => {
                let text = without_citations(join_text(&message.content, ""));
                let message =
                    Fact::Message { item: message.id.clone(), text, phase: message.phase.clone() };
                match self.announced.checked_sub(1) {
                    Some(left) => {
                        self.announced = left;
                        facts.push(message);
                    }
                    None => self.held = Some(message),
                }
            }
            ResponseItem::Message(message) if !self.prompted => {
                self.settled |= message.text().starts_with("<user_shell_command>");
            }
            ResponseItem::Reasoning { id, summary, content } => {
                for (track, parts) in [(Track::Summary, summary), (Track::Full, content)] {
                    let parts = parts.iter().filter_map(|part| part.text.clone()).collect();
                    facts.push(Fact::Thinking { item: id.clone(), track, parts });
                }
            }
            ResponseItem::FunctionCall { call_id, name, arguments, .. } => {
                facts.extend(self.function_call(call_id, name, arguments));
            }
            ResponseItem::FunctionCallOutput { call_id: Some(call_id), output }
            | ResponseItem::CustomToolCallOutput { call_id, output } => {
                self.tool_reply(call_id, output.text(), facts);
            }
            _ => {}
        }
    }

    fn function_call(&mut self, id: &CallId, name: &str, arguments: &str) -> Option<Fact> {
        match name {
            "write_stdin" => {
                let session = parse_function_args(arguments).get("session_id")?.to_string();
                self.polls.insert(id.clone(), session);
                None
            }
            "update_plan" => {
                let mut arguments = parse_function_args(arguments);
                Some(Fact::Detail(Box::new(Kind::PlanUpdated {
                    turn_id: self.id.clone(),
                    steps: serde_json::from_value(arguments.remove("plan")?).ok()?,
                    explanation: arguments
                        .get("explanation")
                        .and_then(|e| e.as_str())
                        .map(Into::into),
                })))
            }
            _ => None,
        }
    }

    fn tool_reply(&mut self, id: &CallId, text: String, facts: &mut Vec<Fact>) {
        match (tool_items::reply(id, text), self.polls.remove(id)) {
            (Reply::Running { session }, None) => drop(self.running.insert(session, id.clone())),
            (Reply::Running { .. }, Some(_)) => {
                facts.push(Fact::ToolCompleted(
                    ToolResult::new(id.clone(), ToolStatus::Completed).into(),
                ));
            }
            (Reply::Done(result), polled) => {
                if let Some(call_id) = polled.and_then(|session| self.running.remove(&session)) {
                    facts
                        .push(Fact::ToolCompleted(ToolResult { call_id, ..result.clone() }.into()));
                }
                facts.push(Fact::ToolCompleted(result.into()));
            }
        }
    }

    fn event(&mut self, event: &EventMsg, paginated: bool, facts: &mut Vec<Fact>) {
        let is_ours = |id: &Option<TurnId>| id.as_ref().is_none_or(|id| *id == self.id);
        match event {
            EventMsg::UserMessage { message } => facts.push(self.prompt(message.clone())),
            EventMsg::AgentMessage { .. }
            | EventMsg::ItemCompleted { item: TurnItem::AgentMessage { .. }, .. } => {
                self.announced += 1;
            }
            EventMsg::ItemCompleted { turn_id, item } if is_ours(turn_id) => match item {
                TurnItem::UserMessage { content } => facts.push(self.prompt(prompt_text(content))),
                item => facts.extend(tool_items::finished(item).into_iter().flat_map(
                    |(call, result)| {
                        [Fact::ToolStarted(call.into()), Fact::ToolCompleted(result.into())]
                    },
                )),
            },
            EventMsg::Error(error) => self.error = Some(error.into()),
            EventMsg::TaskComplete(outcome) if is_ours(&outcome.turn_id) => {
                facts.push(Fact::Ended(self.ending(outcome, paginated)));
            }
            EventMsg::TurnAborted { turn_id, reason } if is_ours(turn_id) => {
                facts.push(Fact::Ended(Ending::interrupted(
                    reason.as_deref().unwrap_or("interrupted"),
                )));
            }
            _ => {}
        }
    }

    fn prompt(&mut self, text: String) -> Fact {
        (self.prompted, self.settled) = (true, false);
        Fact::UserMessage(text)
    }

    fn ending(&mut self, outcome: &TurnOutcome, paginated: bool) -> Ending {
        if let Some(error) = &outcome.error {
            Ending::failed(error.into())
        } else if outcome.last_agent_message.is_some() {
            Ending::COMPLETED
        } else if let Some(error) = self.error.take() {
            Ending::failed(error)
        } else if paginated || self.settled {
            Ending::COMPLETED
        } else {
            let message = "the turn ended without an answer, and this Codex records no cause";
            Ending::failed(TurnError::new("unknown", message))
        }
    }
}

/// The text of a prompt, without its attachments.
pub(crate) fn prompt_text(content: &[Content]) -> String {
    join_text(content, "")
}
