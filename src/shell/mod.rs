//! Shell commands as Codex runs them.

mod wrapper;

pub use wrapper::{script_of, unwrap_shell};
