//! Rollouts: the JSON-lines transcripts under `$CODEX_HOME/sessions`.
//!
//! The types name the fields that most programs need. Every line also keeps its text, so nothing
//! that Codex wrote is out of reach: see [`RolloutLine::raw`] and [`RolloutLine::payload`].

mod event_msg;
mod file_name;
mod line;
mod meta;
mod response_item;
mod scan;

pub use event_msg::{
    CodexError, EventMsg, FileChange, TokenInfo, TokenUsage, TurnItem, TurnOutcome,
};
pub use file_name::RolloutFile;
pub use line::{RolloutItem, RolloutLine};
pub use meta::{Compacted, GitInfo, HistoryBase, SessionMeta, TurnContext};
pub(crate) use response_item::is_context;
pub use response_item::{
    Content, Message, ResponseItem, ToolOutput, join_text, parse_function_args,
};
pub(crate) use scan::string_field;
