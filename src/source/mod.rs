//! Sources turn what they see into observations. They publish nothing themselves.

pub(crate) mod committed;
pub(crate) mod exec;
pub(crate) mod link;
pub(crate) mod proxy;
pub(crate) mod requests;
pub(crate) mod rollout;

mod citations;
mod tool_items;

use crate::event::{
    BlockRef, Kind, Phase, Source, ToolCall, ToolResult, Track, TurnError, TurnStatus,
};
use crate::protocol::rollout::TokenUsage;
use crate::protocol::{CallId, ItemId, TurnId};

/// What one source saw of one turn. Each source reports in order; sources race each other.
#[derive(Debug, Clone)]
pub(crate) struct Observation {
    pub source: Source,
    pub turn: TurnId,
    pub fact: Fact,
}

#[derive(Debug, Clone)]
pub(crate) enum Fact {
    /// The turn began at this time, in epoch milliseconds.
    Started {
        at: u64,
    },
    UserMessage(String),
    TextDelta {
        item: Option<ItemId>,
        delta: String,
    },
    /// A whole message, which may have been streamed before.
    Message {
        item: Option<ItemId>,
        text: String,
        phase: Option<String>,
    },
    /// The text that this source gives next belongs to this block.
    Block(BlockRef),
    /// The request under way broke off, and Codex will make it again.
    Retry,
    ThinkingDelta {
        item: Option<ItemId>,
        block: Option<usize>,
        track: Track,
        index: usize,
        delta: String,
    },
    /// All parts of one track of a reasoning block, which may have been streamed before.
    Thinking {
        item: Option<ItemId>,
        track: Track,
        parts: Vec<String>,
    },
    ToolStarted(Box<ToolCall>),
    ToolOutput {
        call: CallId,
        delta: String,
    },
    ToolCompleted(Box<ToolResult>),
    /// The tokens of one request, and of the thread if the source knows them.
    Usage {
        last: TokenUsage,
        total: Option<Box<TokenUsage>>,
    },
    Phase {
        phase: Phase,
        tool: Option<(String, CallId)>,
    },
    /// An event that only one source can give, so it needs no merging.
    Detail(Box<Kind>),
    Ended(Ending),
}

#[derive(Debug, Clone)]
pub(crate) struct Ending {
    pub status: TurnStatus,
    pub error: Option<TurnError>,
    /// Why an interrupted turn was.
    pub reason: Option<String>,
}

impl Ending {
    pub const COMPLETED: Self = Self { status: TurnStatus::Completed, error: None, reason: None };

    pub fn failed(error: TurnError) -> Self {
        Self { status: TurnStatus::Failed, error: Some(error), reason: None }
    }

    pub fn interrupted(reason: impl Into<String>) -> Self {
        Self { status: TurnStatus::Interrupted, error: None, reason: Some(reason.into()) }
    }
}
