//! A bot that lets Codex look at a repository and nothing else, with its own tests.
//!
//!     cargo run --example approval_bot -- "What has changed here?"
//!     cargo test --example approval_bot       # needs no Codex

use std::path::Path;

use codex_headless::event::{Action, ConditionState, Kind};
use codex_headless::policy::{Decision, Policy, Scope};
use codex_headless::{Error, Options, Session, Subscription};

const POLICY: &str = include_str!("starter-policy.toml");

/// Answers approvals until the session ends. `Options::policy` does this in one line; a loop of
/// one's own can also log, or ask somebody.
async fn bot(
    session: &Session,
    mut events: Subscription,
    folder: &Path,
) -> Result<(), Box<dyn std::error::Error>> {
    let (policy, scope) = (POLICY.parse::<Policy>()?, Scope::new(folder));
    while let Some(event) = events.next().await {
        let Kind::Conditions { conditions } = &event.kind else { continue };
        let Some(condition) = conditions.first() else { continue };
        let ConditionState::Approval(approval) = &condition.state else {
            return Err(format!("this needs a person: {:?}", condition.title()).into());
        };
        // Never match on the command's text: `git status` can have a second line.
        let verdict = policy.decide(approval, &scope);
        let action =
            if verdict.decision == Decision::Allow { Action::APPROVE } else { Action::DENY };
        eprintln!("{action}: {:?}", verdict.reason);
        match session.answer_by(&condition.id, action, "bot", Some(&verdict.rule)).await {
            Ok(()) | Err(Error::Stale(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prompt = std::env::args().nth(1).ok_or("usage: approval_bot PROMPT")?;
    let session = Session::new(Options::new("."));
    let events = session.subscribe();
    session.start().await?;
    let outcome = tokio::select! {
        Err(error) = bot(&session, events, Path::new(".")) => Err(error),
        outcome = async { Ok(session.prompt(&prompt).await?.outcome().await) } => outcome,
    };
    session.stop().await;
    println!("{:?}", outcome?.full_text);
    Ok(())
}

#[cfg(test)]
mod tests {
    use codex_headless::recording::Recording;

    use super::*;

    /// The replay fails if the bot's answers are not the recorded ones.
    async fn replay(name: &str) -> Result<(), Box<dyn std::error::Error>> {
        let recording = Recording::open(format!("fixtures/sessions/0.177.4/{name}.jsonl.zst"))?;
        let folder = recording.cwd().unwrap().to_owned();
        let session = Session::replay(recording.unattended(), Options::new(&folder));
        let events = session.subscribe();
        session.start().await?;
        bot(&session, events, &folder).await?;
        Ok(session.replayed().await?)
    }

    #[tokio::test]
    async fn it_approves_git_status() {
        replay("approval-link").await.unwrap();
    }

    #[tokio::test]
    async fn it_denies_an_edit_outside_and_git_status_with_a_second_line() {
        replay("denials-link").await.unwrap();
    }

    #[tokio::test]
    async fn it_does_not_believe_a_command_read_off_the_screen() {
        let error = replay("approval-rollout").await.unwrap_err().to_string();
        assert!(error.contains("the test answers c1 with `deny`"), "{error}");
    }
}
