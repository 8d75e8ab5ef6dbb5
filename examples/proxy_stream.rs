//! Streams a turn block by block, through the proxy.
//!
//!     cargo run --example proxy_stream -- "Explain this project."

use std::io::{self, Write};

use codex_headless::event::{Kind, Source, Track};
use codex_headless::{Options, Session};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prompt = std::env::args().nth(1).ok_or("give a prompt")?;
    // Nothing answers a dialog here, so run it in a folder that Codex trusts.
    let session = Session::new(Options::new(".").source(Source::Proxy));
    session.start().await?;
    let mut turn = session.prompt(&prompt).await?;
    while let Some(event) = turn.next().await {
        match &event.kind {
            Kind::BlockStarted(block) => eprintln!("[{} {:?}]", block.at.block_index, block.kind),
            Kind::TextDelta { text_delta, .. } => print!("{}", printable(text_delta)),
            Kind::ThinkingDelta { track: Track::Summary, thinking_delta, .. } => {
                eprint!("{}", printable(thinking_delta))
            }
            Kind::BlockCompleted { block, .. } => eprintln!("\n[{} done]", block.at.block_index),
            Kind::UsageUpdated { usage, .. } => eprintln!("[{} tokens]", usage.total_tokens),
            Kind::StreamPhase { phase, .. } => eprintln!("[{phase:?}]"),
            _ => {}
        }
        io::stdout().flush()?;
    }
    session.stop().await;
    Ok(())
}

/// A model's text must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}
