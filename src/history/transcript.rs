//! From a thread's lines to its entries, by way of the source that reads live rollouts.

use std::collections::{HashMap, HashSet, VecDeque};

use super::Entry;
use super::reader::View;
use super::thread::Record;
use crate::event::{Kind, ToolCall, ToolResult, ToolStatus};
use crate::protocol::rollout::{
    EventMsg, ResponseItem, RolloutItem, RolloutLine, SessionMeta, TokenUsage, TurnItem,
    is_context, join_text,
};
use crate::protocol::{CallId, TurnId};
use crate::source::rollout::RolloutSource;
use crate::source::{Ending, Fact};

type Out = VecDeque<Entry>;

#[derive(Default)]
pub(super) struct Transcript {
    source: RolloutSource,
    turn: Option<Turn>,
    turns: u64,
    /// When the thread was forked, if it was.
    forked_at: Option<u64>,
    /// Whether the file has prompt events. Response items stand in for them only until it has.
    has_prompt_events: bool,
    /// Response items that are prompts unless a prompt event follows, and their times.
    candidates: Vec<(String, Option<u64>)>,
}

struct Turn {
    id: TurnId,
    /// Whether a line began it. Early releases mark no turns, so each prompt begins one.
    marked: bool,
    inherited: bool,
    /// Whether the model has had the last word.
    answered: bool,
    usage: Option<TokenUsage>,
    /// The calls that await a result, each with its place among the turn's calls, and its input.
    open: HashMap<CallId, (usize, ToolCall, Option<String>)>,
    done: HashSet<CallId>,
}

impl View<Entry> for Transcript {
    fn push(&mut self, record: Record, out: &mut Out) {
        match record {
            Ok((line, _)) => self.line(&line, out),
            Err(problem) => out.push_back(Entry::Problem(problem)),
        }
    }

    fn reverted(&mut self, out: &mut Out) {
        self.finish(out);
        out.push_back(Entry::Undone { turns: None });
    }

    fn finish(&mut self, out: &mut Out) {
        self.take_candidates(out);
        self.close(out);
    }
}

impl Transcript {
    pub fn new(meta: Option<&SessionMeta>) -> Self {
        let fork = meta.filter(|meta| meta.forked_from_id.is_some());
        Self { forked_at: fork.and_then(SessionMeta::created_at), ..Self::default() }
    }

    fn line(&mut self, line: &RolloutLine, out: &mut Out) {
        match line.item() {
            RolloutItem::EventMsg(EventMsg::TaskStarted { .. }) => self.finish(out),
            RolloutItem::EventMsg(EventMsg::UserMessage { message }) => {
                // Some releases that mark no turns also write this event for their own context.
                if !self.is_marked() && is_context(message) {
                    return;
                }
                self.prompt_event(line, out);
            }
            RolloutItem::EventMsg(EventMsg::ItemCompleted {
                item: TurnItem::UserMessage { .. },
                ..
            }) => self.prompt_event(line, out),
            RolloutItem::ResponseItem(ResponseItem::Message(message))
                if message.role != "assistant" =>
            {
                let is_prompt = !self.has_prompt_events && !message.is_injected();
                self.candidates.extend(is_prompt.then(|| (message.text(), line.written_at())));
            }
            RolloutItem::ResponseItem(_) | RolloutItem::EventMsg(EventMsg::AgentMessage { .. }) => {
                self.take_candidates(out);
                if self.turn.is_none() {
                    self.open_unmarked(line.written_at(), out);
                }
            }
            RolloutItem::EventMsg(EventMsg::TaskComplete(_) | EventMsg::TurnAborted { .. }) => {
                self.take_candidates(out);
            }
            _ => {}
        }
        for seen in self.source.read(line, 0) {
            match seen.fact {
                Fact::Started { at } => self.begin(seen.turn, Some(at), true, out),
                Fact::Ended(ending) => self.end(Some(ending), out),
                fact => {
                    if let Some(turn) = &mut self.turn {
                        turn.fact(fact, Some(line), out);
                    }
                }
            }
        }
        match line.item() {
            RolloutItem::Compacted(compacted) => {
                out.push_back(Entry::Compacted { summary: compacted.message.clone() });
            }
            RolloutItem::ResponseItem(ResponseItem::AgentMessage { author, content }) => {
                let text = join_text(content, "\n");
                out.push_back(Entry::Agent { author: author.clone(), text });
            }
            RolloutItem::EventMsg(EventMsg::ThreadRolledBack { num_turns }) => {
                self.finish(out);
                out.push_back(Entry::Undone { turns: Some(*num_turns) });
            }
            _ => {}
        }
    }

    fn is_marked(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.marked)
    }

    fn prompt_event(&mut self, line: &RolloutLine, out: &mut Out) {
        self.has_prompt_events = true;
        self.candidates.clear();
        if !self.is_marked() {
            self.open_unmarked(line.written_at(), out);
        }
    }

    fn take_candidates(&mut self, out: &mut Out) {
        for (text, at) in std::mem::take(&mut self.candidates) {
            if !self.is_marked() {
                self.open_unmarked(at, out);
            }
            out.push_back(Entry::User { text });
        }
    }

    fn open_unmarked(&mut self, at: Option<u64>, out: &mut Out) {
        self.close(out);
        let id = TurnId::from(format!("turn-{}", self.turns + 1));
        self.source.open(id.clone());
        self.begin(id, at, false, out);
    }

    fn begin(&mut self, id: TurnId, at: Option<u64>, marked: bool, out: &mut Out) {
        let inherited = at.is_some() && at < self.forked_at;
        out.push_back(Entry::TurnStarted { turn_id: id.clone(), at, inherited });
        let (open, done) = Default::default();
        self.turn = Some(Turn { id, marked, inherited, answered: false, usage: None, open, done });
        self.turns += 1;
    }

    /// Ends a turn that no line has ended.
    fn close(&mut self, out: &mut Out) {
        let Some(turn) = &mut self.turn else { return };
        if let Some(held) = self.source.close() {
            turn.fact(held, None, out);
        }
        let ending = (!turn.marked && turn.answered).then_some(Ending::COMPLETED);
        self.end(ending, out);
    }

    fn end(&mut self, ending: Option<Ending>, out: &mut Out) {
        let Some(turn) = self.turn.take() else { return };
        let mut open: Vec<_> = turn.open.into_values().collect();
        open.sort_by_key(|(place, ..)| *place);
        out.extend(open.into_iter().map(|(_, call, input)| {
            let result = ToolResult::new(call.call_id.clone(), ToolStatus::Unfinished);
            Entry::Tool { call, input, result }
        }));
        out.push_back(Entry::TurnEnded {
            turn_id: turn.id,
            status: ending.as_ref().map(|ending| ending.status),
            error: ending.and_then(|ending| ending.error),
            usage: turn.usage.filter(|_| !turn.inherited),
        });
    }
}

impl Turn {
    fn fact(&mut self, fact: Fact, line: Option<&RolloutLine>, out: &mut Out) {
        match fact {
            Fact::UserMessage(text) => out.push_back(Entry::User { text }),
            Fact::Message { text, .. } => {
                self.answered = true;
                out.push_back(Entry::Assistant { text });
            }
            Fact::Thinking { parts, .. } if !parts.is_empty() => {
                out.push_back(Entry::Reasoning { text: parts.join("\n\n") });
            }
            Fact::ToolStarted(call) => self.call(*call, line.and_then(RolloutLine::response_item)),
            // The paginated layout gives a result twice. The first closes the call.
            Fact::ToolCompleted(result) => {
                if let Some((id, (_, call, input))) = self.open.remove_entry(&result.call_id) {
                    self.done.insert(id);
                    out.push_back(Entry::Tool { call, input, result: *result });
                }
            }
            Fact::Usage { last, .. } => *self.usage.get_or_insert_default() += last,
            Fact::Detail(kind) => {
                if let Kind::PlanUpdated { explanation, steps, .. } = *kind {
                    out.push_back(Entry::Plan { explanation, steps });
                }
            }
            _ => {}
        }
    }

    /// A response item is always a new call, even under a used id. A finished item may repeat one.
    fn call(&mut self, call: ToolCall, item: Option<&ResponseItem>) {
        let id = call.call_id.clone();
        let input = match item {
            Some(ResponseItem::FunctionCall { arguments: input, .. })
            | Some(ResponseItem::CustomToolCall { input, .. }) => Some(input.clone()),
            Some(ResponseItem::WebSearchCall { action, .. }) => {
                action.as_ref().map(ToString::to_string)
            }
            None if self.open.contains_key(&id) || self.done.contains(&id) => return,
            _ => None,
        };
        self.answered = false;
        self.open.insert(id, (self.open.len() + self.done.len(), call, input));
    }
}
