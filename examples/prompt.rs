//! One prompt, its text as it streams, and what the rollout commits.
//!
//!     cargo run --example prompt -- "Summarize the README in two sentences."

use std::io::Write;

use codex_headless::event::Kind;
use codex_headless::{Options, Session};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prompt = std::env::args().nth(1).ok_or("usage: prompt TEXT")?;
    let session = Session::new(Options::new("."));
    let mut events = session.subscribe();
    session.start().await?;

    let watch = async {
        while let Some(event) = events.next().await {
            match &event.kind {
                Kind::TurnDelta { text_delta, .. } => {
                    print!("{}", text_delta.replace(|c: char| c.is_control() && c != '\n', ""));
                    std::io::stdout().flush()?;
                }
                Kind::TurnCommitted { role, injected: false, .. } => {
                    eprintln!("[committed {role}]")
                }
                Kind::Conditions { conditions } if !conditions.is_empty() => {
                    return Err(format!("Codex asks: {:?}", conditions[0].title()).into());
                }
                Kind::TurnCompleted(outcome) => return Ok(outcome.status),
                _ => {}
            }
        }
        Err::<_, Box<dyn std::error::Error>>(session.exited().await.into())
    };
    let ended = tokio::try_join!(async { Ok(session.prompt(&prompt).await?) }, watch);
    session.stop().await;
    println!("\n[{:?}]", ended?.1);
    Ok(())
}
