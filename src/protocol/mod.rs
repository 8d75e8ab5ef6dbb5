//! The formats that Codex writes and speaks. Unknown kinds and fields never fail a parse.

pub(crate) mod app_server;
pub mod asciicast;
pub mod exec;
#[cfg_attr(not(feature = "proxy"), expect(dead_code, reason = "only a replay reads frames then"))]
pub(crate) mod responses;
pub mod rollout;

mod args;
mod deltas;
#[cfg(all(test, feature = "testing"))]
mod drift;
mod envelope;
mod ids;
mod lines;
mod tagged;
mod version;

pub(crate) use args::{Arg, read_args};
pub(crate) use deltas::MessageReader;
pub(crate) use ids::uuid_time;
pub use ids::{CallId, ConditionId, ItemId, ThreadId, TurnId};
pub use lines::{Line, LineError, Lines, MAX_LINE_BYTES};
pub(crate) use lines::{contents, is_compressed};
pub(crate) use tagged::snake_case;
pub use version::Version;
