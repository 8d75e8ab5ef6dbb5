//! Drive the real, interactive OpenAI Codex CLI from a program.

#![deny(missing_docs)]

pub mod event;
pub mod history;
pub mod policy;
pub mod protocol;
pub mod shell;

mod source;
