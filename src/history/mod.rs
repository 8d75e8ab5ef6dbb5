//! The rollouts in a Codex home: list them, read them and follow them. Nothing here writes to it.
//!
//! ```no_run
//! use codex_headless::history::{CodexHome, Entry, ListOptions};
//!
//! let home = CodexHome::from_env();
//! for session in home.list(&ListOptions::default())?.sessions {
//!     for entry in home.read(session.session_id.as_str())?.entries() {
//!         if let Entry::User { text } = entry {
//!             println!("{text}");
//!         }
//!     }
//! }
//! # Ok::<(), codex_headless::history::Error>(())
//! ```

mod cursor;
mod entry;
mod error;
mod file;
mod home;
mod list;
mod reader;
mod resolve;
mod summary;
mod tail;
mod thread;
mod transcript;
mod undone;
mod wake;

pub use crate::protocol::rollout::RolloutFile;
pub use entry::Entry;
pub use error::{Error, Problem};
pub use home::CodexHome;
pub use list::{ListOptions, SessionInfo, SessionPage};
pub use reader::{Follow, Reader};
pub use tail::{Start, Tail, Tailed};
pub use thread::Thread;
