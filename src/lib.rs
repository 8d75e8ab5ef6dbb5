//! Drive the real, interactive OpenAI Codex CLI from a program.
//!
//! A [`Session`] mirrors Codex's terminal, recognises its dialogs, follows its turns, and publishes
//! all that as one ordered stream of [`Event`](event::Event)s.
//!
//! ```no_run
//! use codex_headless::{Options, Session};
//!
//! # async fn example() -> Result<(), codex_headless::Error> {
//! let session = Session::new(Options::new("."));
//! session.start().await?;
//! let turn = session.prompt("Summarize the README in two sentences.").await?;
//! println!("{}", turn.outcome().await.full_text);
//! session.stop().await;
//! # Ok(()) }
//! ```
//!
//! A session answers no dialog unless it is told to, so that example waits at the trust dialog in
//! a new folder, and at any approval. See [`Options::trust`], [`Options::policy`] and
//! [`Session::answer`].
//!
//! [`terminal`], [`tui`], [`protocol`], [`history`] and [`policy`] work without a session.

#![deny(missing_docs, unsafe_code)]

pub mod event;
pub mod exec;
pub mod history;
pub mod policy;
pub mod protocol;
#[cfg(feature = "proxy")]
pub mod proxy;
pub mod recording;
#[cfg(feature = "server")]
pub mod server;
pub mod shell;
pub mod terminal;
#[cfg(feature = "testing")]
pub mod testing;
pub mod tui;

mod engine;
mod error;
mod link;
mod platform;
mod private_file;
mod secrets;
mod session;
mod source;

pub use engine::{MAX_PROMPT_CHARS, State, normalize_prompt};
pub use error::Error;
pub use session::{
    Feed, Filter, HostPty, Launch, Options, Overflow, Program, Session, Subscription, Turn,
};

/// A panic elsewhere must not keep a session from ending its processes.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
