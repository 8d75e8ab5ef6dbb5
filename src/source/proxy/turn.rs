//! The flows of one turn, frame by frame.

use serde_json::Value;

use super::errors::classify;
use super::{Step, blocks, flow_id};
use crate::event::{
    ApiError, ApiErrorType, Block, BlockKind, BlockRef, Kind, Phase, Source, Track,
};
use crate::protocol::responses::{Frame, Part, Place};
use crate::protocol::{CallId, TurnId};
use crate::source::citations::Citations;
use crate::source::{Fact, Observation};

type Out = Vec<Observation>;

#[derive(Debug)]
pub(super) struct Turn {
    pub id: TurnId,
    /// The calls whose results the rollout has yet to give.
    pub unanswered: Vec<CallId>,
    /// The flow that is being read, until its response is over.
    flow: Option<u64>,
    /// Whether that flow has reported an error. A service may give the same one twice.
    has_failed: bool,
    open: Vec<Open>,
    blocks: usize,
    /// The block of a message that broke off. The retry's message goes on in it.
    abandoned: Option<usize>,
    /// The block that the latest text went to.
    speaking: Option<usize>,
}

#[derive(Debug)]
struct Open {
    at: BlockRef,
    kind: BlockKind,
    output: Option<usize>,
    citations: Citations,
}

impl Turn {
    pub fn new(id: TurnId) -> Self {
        Self {
            id,
            unanswered: Vec::new(),
            flow: None,
            has_failed: false,
            open: Vec::new(),
            blocks: 0,
            abandoned: None,
            speaking: None,
        }
    }

    /// Goes on with this flow, in place of any other.
    pub fn select(&mut self, flow: u64, now: u64, out: &mut Out) {
        let message = self.open.drain(..).rfind(|open| open.kind == BlockKind::Message);
        self.abandoned = message.map(|open| open.at.block_index).or(self.abandoned);
        (self.flow, self.has_failed, self.speaking) = (Some(flow), false, None);
        self.unanswered.clear();
        self.tell(Fact::Started { at: self.id.created_at().unwrap_or(now) }, out);
        if self.abandoned.is_some() {
            self.tell(Fact::Retry, out);
        }
        let reason = "it is a request of the session's thread".into();
        self.detail(
            Kind::FlowSelected { turn_id: self.id.clone(), flow_id: flow_id(flow), reason },
            out,
        );
        self.tell(Fact::Phase { phase: Phase::Requesting, tool: None }, out);
    }

    pub fn step(&mut self, flow: u64, step: Step, out: &mut Out) {
        match step {
            _ if self.flow != Some(flow) => {}
            Step::Frames(frames) => {
                out.reserve(frames.len());
                for frame in frames {
                    if self.flow.is_some() {
                        self.frame(frame, out);
                    }
                }
            }
            Step::Broke(why) => {
                self.flow = None;
                self.fail(ApiError::new(ApiErrorType::Stream, why), out);
            }
            Step::Began(_) | Step::Dropped => self.flow = None,
        }
    }

    fn frame(&mut self, frame: Frame, out: &mut Out) {
        if matches!(frame, Frame::Completed(_) | Frame::Incomplete(_) | Frame::Failed(_)) {
            self.flow = None;
        }
        match frame {
            Frame::Added { output, item } => {
                let open = self.begin(output, &item, out);
                self.open.push(open);
            }
            Frame::Delta(place, delta) => self.delta(place, delta, out),
            Frame::Done { output, item } => self.done(output, item, out),
            Frame::Completed(usage) => {
                usage
                    .into_iter()
                    .for_each(|last| self.tell(Fact::Usage { last, total: None }, out));
                self.open.clear();
                self.abandoned = None;
            }
            Frame::Incomplete(stop_reason) => {
                let is_refusal = stop_reason.as_deref() == Some("refusal");
                self.detail(
                    Kind::TurnStopped { turn_id: self.id.clone(), stop_reason, is_refusal },
                    out,
                );
            }
            Frame::Failed(failure) | Frame::Error(failure) => self.fail(classify(failure), out),
            Frame::Malformed { error_type, message } => self
                .detail(Kind::StreamError { turn_id: self.id.clone(), error_type, message }, out),
        }
    }

    fn begin(&mut self, output: Option<usize>, item: &Value, out: &mut Out) -> Open {
        let mut block = blocks::head(self.id.clone(), self.blocks, item);
        match self.abandoned.take_if(|_| block.kind == BlockKind::Message) {
            Some(index) => block.at.block_index = index,
            None => {
                self.blocks += 1;
                self.detail(Kind::BlockStarted(block.clone().into()), out);
            }
        }
        let open = Open {
            at: block.at.clone(),
            kind: block.kind,
            output,
            citations: Citations::default(),
        };
        match block.kind {
            BlockKind::Message => {
                self.tell(Fact::Phase { phase: Phase::Responding, tool: None }, out)
            }
            BlockKind::Reasoning => {
                self.tell(Fact::Phase { phase: Phase::Thinking, tool: None }, out);
                // This ties the item to its block even if its text only comes whole.
                self.think(&open.at, Track::Summary, 0, String::new(), out);
            }
            BlockKind::WebSearchCall | BlockKind::ImageGenerationCall => {
                self.tell(tool_phase(Phase::ToolUse, &block), out)
            }
            _ if block.kind.is_run_by_codex() => {
                self.tell(tool_phase(Phase::ToolInput, &block), out)
            }
            _ => {}
        }
        open
    }

    /// A delta of no open block is left out, as Codex leaves it out. Its text comes with its item.
    fn delta(&mut self, Place { output, part, index }: Place, delta: String, out: &mut Out) {
        let kind = if part == Part::Text { BlockKind::Message } else { BlockKind::Reasoning };
        let named = self.open.iter().rposition(|open| open.kind == kind && open.output == output);
        let Some(at) = named.or_else(|| self.open.iter().rposition(|open| open.kind == kind))
        else {
            return;
        };
        match part {
            Part::Text => {
                let delta = self.open[at].citations.strip(delta);
                if self.speaking != Some(self.open[at].at.block_index) {
                    self.speak_in(self.open[at].at.clone(), out);
                }
                self.tell(Fact::TextDelta { item: self.open[at].at.item_id.clone(), delta }, out);
            }
            Part::Summary => self.think(&self.open[at].at, Track::Summary, index, delta, out),
            Part::Reasoning => self.think(&self.open[at].at, Track::Full, index, delta, out),
        }
    }

    fn done(&mut self, output: Option<usize>, item: Value, out: &mut Out) {
        let mut block = blocks::head(self.id.clone(), 0, &item);
        let find = |is_same: &dyn Fn(&Open) -> bool| {
            self.open.iter().position(|open| open.kind == block.kind && is_same(open))
        };
        let by_id = find(&|open| open.at.item_id.is_some() && open.at.item_id == block.at.item_id);
        let open = match by_id.or_else(|| find(&|open| open.output == output)) {
            Some(at) => self.open.remove(at),
            None => self.begin(output, &item, out),
        };
        block.at.block_index = open.at.block_index;
        if block.kind == BlockKind::Reasoning && block.at.item_id.is_some() {
            for (track, parts) in blocks::tracks(&item) {
                self.tell(Fact::Thinking { item: block.at.item_id.clone(), track, parts }, out);
            }
        }
        let content = blocks::content(&block, item);
        if let Some(text) = content.text.clone() {
            self.speak_in(block.at.clone(), out);
            self.tell(
                Fact::Message {
                    item: block.at.item_id.clone(),
                    text,
                    phase: block.message_phase.clone(),
                },
                out,
            );
        }
        if matches!(block.kind, BlockKind::FunctionCall | BlockKind::CustomToolCall) {
            self.unanswered.extend(block.call_id.clone());
        }
        // Codex starts a tool as soon as its call is whole, before the response ends.
        let phase = block.kind.is_run_by_codex().then(|| tool_phase(Phase::AwaitingTool, &block));
        self.detail(Kind::BlockCompleted { block: block.into(), content: content.into() }, out);
        phase.into_iter().for_each(|phase| self.tell(phase, out));
    }

    fn speak_in(&mut self, block: BlockRef, out: &mut Out) {
        self.speaking = Some(block.block_index);
        self.tell(Fact::Block(block), out);
    }

    /// Reasoning that has no id could not be told from the rollout's copy, so it is left to that.
    fn think(&self, at: &BlockRef, track: Track, index: usize, delta: String, out: &mut Out) {
        if at.item_id.is_some() {
            let (item, block) = (at.item_id.clone(), Some(at.block_index));
            self.tell(Fact::ThinkingDelta { item, block, track, index, delta }, out);
        }
    }

    fn fail(&mut self, error: ApiError, out: &mut Out) {
        if !std::mem::replace(&mut self.has_failed, true) {
            self.detail(Kind::ApiError { turn_id: self.id.clone(), error }, out);
        }
    }

    fn detail(&self, kind: Kind, out: &mut Out) {
        self.tell(Fact::Detail(kind.into()), out);
    }

    fn tell(&self, fact: Fact, out: &mut Out) {
        out.push(Observation { source: Source::Proxy, turn: self.id.clone(), fact });
    }
}

fn tool_phase(phase: Phase, block: &Block) -> Fact {
    let call = block.call_id.clone().or(block.at.item_id.as_ref().map(|id| id.as_str().into()));
    Fact::Phase { phase, tool: block.tool_name.clone().zip(call) }
}
