//! Runs a prompt under one Codex home, and goes on under the next when a usage limit stops it.
//!
//!     cargo run --example exec_failover PROMPT HOME [HOME]...
//!
//! The whole conversation goes to each account that takes over.

use std::{error::Error, fs};

use codex_headless::Options;
use codex_headless::exec::{Run, Task};
use codex_headless::history::CodexHome;
use codex_headless::protocol::ThreadId;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let prompt = args.next().ok_or("usage: exec_failover PROMPT HOME [HOME]...")?;
    let homes: Vec<_> = args.map(CodexHome::new).collect();
    // `{:?}` shows any terminal escape in the answer as text.
    println!("{:?}", answer(&Options::new("."), &prompt, &homes).await?);
    Ok(())
}

pub async fn answer(
    options: &Options,
    prompt: &str,
    homes: &[CodexHome],
) -> Result<String, Box<dyn Error>> {
    let mut stopped: Option<(&CodexHome, ThreadId)> = None;
    for home in homes {
        let (mut options, mut task) = (options.clone().home(home.clone()), Task::new(prompt));
        if let Some((from, thread)) = stopped {
            copy_thread(&thread, from, home)?;
            // The thread already holds the prompt, and all that was done about it.
            (options, task) = (options.resume(thread), Task::new("Go on with the task."));
        }
        let outcome = Run::start(&options, task).await?.outcome().await;
        match (outcome.error, outcome.thread_id) {
            (None, _) => return Ok(outcome.final_message.unwrap_or_default()),
            (Some(error), Some(thread)) if error.error_type == "usage_limit_exceeded" => {
                eprintln!("{} has reached its limit", home.path().display());
                stopped = Some((home, thread));
            }
            (Some(error), _) => return Err(error.message.into()),
        }
    }
    Err("no home is left to try".into())
}

/// Codex resumes a thread only from a rollout in its own home.
fn copy_thread(thread: &ThreadId, from: &CodexHome, to: &CodexHome) -> Result<(), Box<dyn Error>> {
    let file = from.resolve(thread.as_str(), None)?.path;
    let copy = to.path().join(file.strip_prefix(from.path())?);
    fs::create_dir_all(copy.parent().unwrap_or(to.path()))?;
    // Two homes can share their sessions folder, and a copy onto itself would empty the file.
    if copy.canonicalize().ok() != Some(file.canonicalize()?) {
        fs::copy(file, copy)?;
    }
    Ok(())
}
