//! Lists the sessions of the current folder and prints the newest one. Codex is not started.
//!
//!     cargo run --example read_history [FOLDER]

use codex_headless::history::{CodexHome, Entry, ListOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = CodexHome::from_env();
    let cwd = std::env::args_os().nth(1).unwrap_or(".".into());
    let page = home.list(&ListOptions { cwd: Some(cwd.into()), ..ListOptions::default() })?;
    // Text from a rollout can hold terminal escapes, which `{:?}` shows as text.
    for session in &page.sessions {
        println!("{} · {:?}", session.session_id, session.summary);
    }

    let newest = page.sessions.first().ok_or("this folder has no sessions")?;
    for entry in home.read(newest.session_id.as_str())?.entries() {
        match entry {
            Entry::User { text } => println!("[user] {text:?}"),
            Entry::Assistant { text } => println!("[assistant] {text:?}"),
            Entry::Tool { call, result, .. } => {
                println!("[tool] {:?}: {:?}", call.label, result.status);
            }
            Entry::Problem(problem) => eprintln!("{problem:?}"),
            _ => {}
        }
    }
    Ok(())
}
