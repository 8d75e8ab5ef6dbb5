//! The rollouts in a Codex home. Nothing here writes to it.

mod cursor;
mod home;
mod tail;
mod wake;

pub use home::{CodexHome, RolloutFile};
pub use tail::{Start, Tail, Tailed};
