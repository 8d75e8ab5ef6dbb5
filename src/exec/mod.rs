//! `codex exec --json`, Codex's own way to run one turn with no terminal.
//!
//! ```no_run
//! use codex_headless::Options;
//! use codex_headless::exec::{Run, Task};
//!
//! # async fn example() -> Result<(), codex_headless::Error> {
//! let mut run = Run::start(&Options::new("."), Task::new("Summarize the README")).await?;
//! while let Some(step) = run.next().await {
//!     step.normalized.iter().for_each(|event| println!("{:?}", event.activity));
//! }
//! println!("{:?}", run.outcome().await.final_message);
//! # Ok(()) }
//! ```
//!
//! [`Saved`] reads a stream from a file in the same [`Step`]s. [`Projection`] goes the other way:
//! it tells an interactive session in the stream's schema.

mod decoder;
mod normalized;
mod pipe;
mod projection;
mod run;
mod saved;
mod task;
mod tool_item;

pub use decoder::{Outcome, Status, Step};
pub use normalized::{Activity, Normalized, Ran, Stream};
pub use projection::Projection;
pub use run::{Canceller, Run};
pub use saved::Saved;
pub use task::{SandboxMode, Task};
