//! Shell commands as Codex runs them.

mod classify;
mod program;
mod script;
#[cfg(test)]
mod tests;
mod word;
mod wrapper;

pub use classify::{FileOp, classify};
pub(crate) use program::{launched, program_name, steers};
pub(crate) use script::Script;
pub(crate) use wrapper::unwrapped;
pub use wrapper::{script_of, unwrap_shell};
