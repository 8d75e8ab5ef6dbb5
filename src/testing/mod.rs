//! A kit for testing programs that are built on Codex, with no account and no network.
//!
//! ```no_run
//! use codex_headless::testing::{self, Reply, Sandbox, ScriptedModel};
//! use codex_headless::{Session, protocol::Version};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let model = ScriptedModel::with(|request| Reply::new().say(request.prompt.to_uppercase()))?;
//! let sandbox = Sandbox::new(&model)?;
//! let session = Session::new(sandbox.options(testing::install(Version::PINNED)?));
//! session.start().await?;
//! assert_eq!(session.prompt("hi").await?.outcome().await.full_text, "HI");
//! # Ok(()) }
//! ```
//!
//! To test with no Codex at all, replay a [`Recording`](crate::recording::Recording).

mod install;
mod model;
mod reply;
mod sandbox;
mod waits;

pub use install::{install, is_installed};
pub use model::{Request, ScriptedModel};
pub use reply::{Gate, Reply};
pub use sandbox::Sandbox;
pub use waits::{Timeout, Watcher};
