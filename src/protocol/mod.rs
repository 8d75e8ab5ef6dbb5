//! The formats that Codex writes and speaks. Unknown kinds and fields never fail a parse.

pub mod rollout;

mod ids;
mod lines;
mod tagged;

pub use ids::{CallId, ConditionId, ItemId, ThreadId, TurnId};
pub use lines::{Line, LineError, Lines, MAX_LINE_BYTES};
