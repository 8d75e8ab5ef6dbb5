//! `demo`: the real Codex against a scripted model.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use codex_headless::Program;
use codex_headless::event::{Approval, Subject};
use codex_headless::policy::{Decision, Verdict};
use codex_headless::protocol::Version;
use codex_headless::testing::{Reply, Request, Sandbox, ScriptedModel};

use super::Failure;
use super::failure::Status;
use super::output::note;
use super::progress::Progress;
use super::run::{Job, View};
use super::sandbox::fetch;

const PROMPTS: [&str; 3] =
    ["What can you do?", "How long is notes.txt?", "Create approved.txt, outside the sandbox."];
const APPROVED: &str = "touch approved.txt";

/// Watch the real Codex give a reply, call a tool and ask for approval
///
/// It needs no account: the model is scripted, and the Codex home and the folder are thrown away.
#[derive(Args)]
pub struct Demo {
    /// The Codex program [default: codex on the PATH, else one fetched with npm]
    #[arg(long, value_name = "PATH")]
    codex: Option<PathBuf>,
    /// Print events, a JSON object a line
    #[arg(long)]
    json: bool,
}

impl Demo {
    pub async fn run(self) -> Result<(), Failure> {
        let model = ScriptedModel::with(script)?;
        let sandbox = Sandbox::new(&model)?;
        std::fs::write(sandbox.project().join("notes.txt"), "one\ntwo\nthree\n")?;
        let codex = find_or_fetch(self.codex, &sandbox).await?;
        note(format_args!(
            "Driving Codex {} against a scripted model, in a throwaway home.",
            codex.version
        ));

        let view = if self.json {
            View::Json { all: false }
        } else {
            View::Text { progress: Some(Progress::new()), announce: true }
        };
        let job = Job {
            prompts: PROMPTS.map(Into::into).into(),
            timeout: Some(Duration::from_secs(120)),
            view,
            person: None,
        };
        job.run(sandbox.options(codex.path).decide(decide)).await?;
        if !sandbox.project().join("approved.txt").exists() {
            return Err(Failure::new(Status::TurnFailed, "the approved command did not run"));
        }
        note("\nNext, with your own login: codex-headless run \"Summarize the README\"");
        Ok(())
    }
}

async fn find_or_fetch(named: Option<PathBuf>, sandbox: &Sandbox) -> Result<Program, Failure> {
    let find = async |program: PathBuf| -> Result<Program, _> {
        Program::find(&sandbox.options(program)).await
    };
    if let Some(program) = named {
        return Ok(find(program).await?);
    }
    if let Ok(installed) = find("codex".into()).await {
        return Ok(installed);
    }
    note("No `codex` is installed, so this uses one from npm.");
    Ok(find(fetch(Version::PINNED)?).await?)
}

fn script(request: &Request) -> Reply {
    let reply = Reply::new().pace(Duration::from_millis(30));
    let said = request
        .tool_output
        .as_deref()
        .map(|output| output.trim_end().lines().last().unwrap_or_default());
    match (PROMPTS.iter().position(|prompt| *prompt == request.prompt), said) {
        (Some(1), None) => reply.run("wc -l notes.txt"),
        (Some(1), Some(said)) => reply.say(format!("The command said: {said}")),
        (Some(2), None) => reply.ask(APPROVED),
        (Some(2), Some(_)) => reply.say("That needed an approval, and the program gave it."),
        _ => reply
            .say("I am a scripted model, but the Codex that streams these words is the real one."),
    }
}

/// The script is ours, so here even a command read off the screen is known.
fn decide(approval: &Approval) -> Verdict {
    let is_ours =
        approval.subject == Subject::Command && approval.command.as_deref() == Some(APPROVED);
    let decision = if is_ours { Decision::Allow } else { Decision::Deny };
    Verdict::new(decision, format!("the demo approves only `{APPROVED}`"))
}
