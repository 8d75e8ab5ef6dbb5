//! Session history, on what seven releases of Codex wrote.

#[cfg(feature = "cli")]
mod cli;
mod list;
mod read;
mod support;
mod tail;
