//! One open turn: the facts of all sources in, each event once out.

use std::collections::{HashMap, HashSet};

use super::io::Context;
use super::messages::{Fresh, Messages};
use crate::event::{
    BlockRef, Confidence, Draft, Kind, Outcome, Phase, RunningText, Source, Tool, ToolCall,
    ToolResult, ToolStatus, Track,
};
use crate::protocol::rollout::TokenUsage;
use crate::protocol::{CallId, ItemId, TurnId};
use crate::shell::classify;
use crate::source::{Ending, Fact};

#[derive(Debug)]
pub(super) struct Turn {
    pub id: TurnId,
    pub phase: (Phase, Option<CallId>),
    /// The source of the latest text.
    pub speaker: Option<Source>,
    messages: Messages,
    /// The block of the proxy's latest text.
    block: Option<BlockRef>,
    thoughts: Vec<Thought>,
    /// The calls under way, and whether each has had output.
    running: Vec<(CallId, bool)>,
    called: HashSet<CallId>,
    prompts: Tally,
    requests: Tally,
    usage: TokenUsage,
}

#[derive(Debug)]
struct Thought {
    item: Option<ItemId>,
    block: usize,
    parts: HashMap<(Track, usize), RunningText>,
    whole: Vec<Track>,
}

/// Counts things that have no id: a source's nth is every other source's nth.
#[derive(Debug, Default)]
struct Tally {
    counts: HashMap<Source, usize>,
    most: usize,
}

impl Tally {
    fn is_new(&mut self, source: Source) -> bool {
        let count = self.counts.entry(source).or_default();
        *count += 1;
        let is_new = *count > self.most;
        self.most = self.most.max(*count);
        is_new
    }
}

/// Publishes in the name of one source.
pub(super) struct Voice<'a> {
    pub cx: &'a mut Context,
    pub source: Source,
    pub confidence: Confidence,
}

impl Voice<'_> {
    pub fn say(&mut self, kind: Kind) {
        self.cx.publish(Draft::semantic(kind, self.source, self.confidence));
    }
}

impl Turn {
    pub fn begin(id: TurnId, voice: &mut Voice<'_>) -> Self {
        voice.say(Kind::TurnStarted { turn_id: id.clone(), role: "assistant" });
        let mut turn = Self {
            id,
            phase: (Phase::Idle, None),
            speaker: None,
            messages: Messages::default(),
            block: None,
            thoughts: Vec::new(),
            running: Vec::new(),
            called: HashSet::new(),
            prompts: Tally::default(),
            requests: Tally::default(),
            usage: TokenUsage::default(),
        };
        turn.enter(Phase::Requesting, None, voice);
        turn
    }

    pub fn text(&self) -> RunningText {
        self.messages.last()
    }

    /// Takes any fact but the turn's end.
    pub fn apply(&mut self, fact: Fact, voice: &mut Voice<'_>) {
        match fact {
            // The rollout is being read again.
            Fact::Started { .. } if voice.source == Source::Rollout => {
                self.prompts.counts.remove(&voice.source);
                self.requests.counts.remove(&voice.source);
            }
            Fact::UserMessage(text) if self.prompts.is_new(voice.source) => {
                voice.say(Kind::UserMessage { turn_id: self.id.clone(), text });
            }
            Fact::TextDelta { item, delta } => {
                let fresh = self.messages.delta(item, delta);
                self.speak(fresh, voice);
            }
            Fact::Message { item, text, phase } => {
                let (fresh, finished) = self.messages.whole(voice.source, item, text);
                self.speak(fresh, voice);
                if let Some((message_index, full_text)) = finished {
                    let turn_id = self.id.clone();
                    voice.say(Kind::MessageCompleted { turn_id, message_index, phase, full_text });
                }
            }
            Fact::Block(block) => self.block = Some(block),
            Fact::Retry => self.messages.retry(),
            Fact::ThinkingDelta { item, block, track, index, delta } => {
                let at = self.thought(item, block);
                if !self.thoughts[at].whole.contains(&track) {
                    self.think(at, (track, index), delta, voice);
                }
            }
            Fact::Thinking { item, track, parts } if !parts.is_empty() => {
                self.thought_whole(item, track, parts, voice)
            }
            Fact::ToolStarted(call) => self.tool_started(call, voice),
            Fact::ToolOutput { call, delta } => self.tool_output(call, delta, voice),
            Fact::ToolCompleted(result) => {
                let was_last = self.tool_completed(result, voice) && self.running.is_empty();
                if was_last && self.phase.0 == Phase::ToolUse {
                    self.enter(Phase::Requesting, None, voice);
                }
            }
            Fact::Usage { last: usage, total } if self.requests.is_new(voice.source) => {
                self.usage += usage;
                voice.say(Kind::UsageUpdated {
                    turn_id: self.id.clone(),
                    usage,
                    turn_usage: self.usage.into(),
                    thread_usage: total,
                });
            }
            Fact::Phase { phase, tool } => self.enter(phase, tool, voice),
            Fact::Detail(kind) => voice.say(*kind),
            _ => {}
        }
    }

    pub fn end(mut self, Ending { status, error, reason }: Ending, voice: &mut Voice<'_>) {
        for (call, _) in self.running.clone() {
            self.tool_completed(ToolResult::new(call, ToolStatus::Unfinished).into(), voice);
        }
        if reason.is_some() {
            voice.say(Kind::TurnStopped {
                turn_id: self.id.clone(),
                stop_reason: reason,
                is_refusal: false,
            });
        }
        self.enter(Phase::Idle, None, voice);
        let full_text = self.text().to_string();
        voice.say(Kind::TurnCompleted(Outcome { turn_id: self.id, status, full_text, error }));
    }

    fn enter(&mut self, phase: Phase, tool: Option<(String, CallId)>, voice: &mut Voice<'_>) {
        let (tool_name, tool_use_id) = tool.unzip();
        if (self.phase.0, &self.phase.1) != (phase, &tool_use_id) {
            self.phase = (phase, tool_use_id.clone());
            voice.say(Kind::StreamPhase {
                turn_id: Some(self.id.clone()),
                phase,
                tool_name,
                tool_use_id,
            });
        }
    }

    fn speak(&mut self, fresh: Option<Fresh>, voice: &mut Voice<'_>) {
        let Some(Fresh { index, delta, so_far }) = fresh else { return };
        let previous_source = self.speaker.replace(voice.source);
        if previous_source.is_some_and(|previous| previous != voice.source) {
            voice.say(Kind::SourceChanged { turn_id: self.id.clone(), previous_source });
        }
        self.enter(Phase::Responding, None, voice);
        let in_block = self.block.as_ref().filter(|_| voice.source == Source::Proxy).map(|block| {
            Kind::TextDelta {
                block: block.clone(),
                text_delta: delta.clone(),
                text_so_far: so_far.clone(),
            }
        });
        voice.say(Kind::TurnDelta {
            turn_id: self.id.clone(),
            message_index: index,
            text_delta: delta,
            full_text: so_far,
            markdown_text: None,
        });
        in_block.into_iter().for_each(|kind| voice.say(kind));
    }

    fn thought(&mut self, item: Option<ItemId>, block: Option<usize>) -> usize {
        let is_same = |t: &Thought| t.item == item && (item.is_some() || t.whole.is_empty());
        self.thoughts.iter().rposition(is_same).unwrap_or_else(|| {
            let block = block.unwrap_or(self.thoughts.len());
            self.thoughts.push(Thought { item, block, parts: HashMap::new(), whole: Vec::new() });
            self.thoughts.len() - 1
        })
    }

    fn thought_whole(
        &mut self,
        item: Option<ItemId>,
        track: Track,
        parts: Vec<String>,
        voice: &mut Voice<'_>,
    ) {
        let at = self.thought(item, None);
        self.thoughts[at].whole.push(track);
        for (index, text) in parts.into_iter().enumerate() {
            let so_far = self.thoughts[at].parts.entry((track, index)).or_default();
            let rest = so_far.with(|so_far| text.strip_prefix(so_far)).unwrap_or_default();
            self.think(at, (track, index), rest.into(), voice);
        }
    }

    fn think(
        &mut self,
        at: usize,
        (track, index): (Track, usize),
        delta: String,
        voice: &mut Voice<'_>,
    ) {
        if delta.is_empty() {
            return;
        }
        self.enter(Phase::Thinking, None, voice);
        let thought = &mut self.thoughts[at];
        let so_far = thought.parts.entry((track, index)).or_default();
        so_far.push(&delta);
        voice.say(Kind::ThinkingDelta {
            turn_id: self.id.clone(),
            block_index: thought.block,
            item_id: thought.item.clone(),
            track,
            index,
            thinking_delta: delta,
            thinking_so_far: so_far.clone(),
        });
    }

    fn tool_started(&mut self, mut call: Box<ToolCall>, voice: &mut Voice<'_>) {
        if self.called.insert(call.call_id.clone()) {
            call.file_op =
                (call.tool == Tool::Exec).then(|| classify(&call.label)).flatten().map(Box::new);
            self.running.push((call.call_id.clone(), false));
            let tool = (call.label.clone(), call.call_id.clone());
            voice.say(Kind::ToolStarted { turn_id: self.id.clone(), call });
            self.enter(Phase::ToolUse, Some(tool), voice);
        }
    }

    fn tool_output(&mut self, call_id: CallId, text_delta: String, voice: &mut Voice<'_>) {
        let running = self.running.iter_mut().find(|(call, _)| *call == call_id);
        if let Some((_, has_output)) = running.filter(|_| !text_delta.is_empty()) {
            *has_output = true;
            voice.say(Kind::ToolOutputDelta { turn_id: self.id.clone(), call_id, text_delta });
        }
    }

    /// Whether the call was still running.
    fn tool_completed(&mut self, result: Box<ToolResult>, voice: &mut Voice<'_>) -> bool {
        let Some(at) = self.running.iter().position(|(call, _)| *call == result.call_id) else {
            return false;
        };
        if let (false, Some(output)) = (self.running[at].1, &result.output) {
            self.tool_output(result.call_id.clone(), output.clone(), voice);
        }
        self.running.remove(at);
        voice.say(Kind::ToolCompleted { turn_id: self.id.clone(), result });
        true
    }
}
