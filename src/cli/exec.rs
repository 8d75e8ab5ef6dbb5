//! `exec`: `codex exec --json` as normalized events.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use codex_headless::exec::{self, Outcome, Run, SandboxMode, Saved, Step, Task};
use codex_headless::protocol::exec::ThreadEvent;

use super::codex_args::CodexArgs;
use super::failure::Status;
use super::out_file::OutFile;
use super::output::print_events;
use super::{Failure, input, run};

/// Run one turn of `codex exec --json`, and print what it did as JSON lines
///
/// There is no TUI, so nothing can be approved: Codex refuses what its sandbox does not allow.
#[derive(Args)]
#[command(after_help = "Examples:
  codex-headless exec \"Summarize the README\"
  codex-headless exec --sandbox workspace-write --resume last - < prompt.txt
  codex-headless exec --from saved.jsonl")]
pub struct Exec {
    /// The prompt; `-` or none reads it from standard input
    #[arg(allow_hyphen_values = true, value_parser = prompt)]
    prompt: Option<String>,
    #[command(flatten)]
    codex: CodexArgs,
    /// The model
    #[arg(short, long)]
    model: Option<String>,
    /// The reasoning effort, such as low or high
    #[arg(long)]
    effort: Option<String>,
    /// What commands may touch [default: as Codex is configured]
    #[arg(short, long, value_name = "MODE")]
    sandbox: Option<SandboxMode>,
    /// Give up after this long, such as 30s or 5m
    #[arg(long, value_parser = input::duration)]
    timeout: Option<Duration>,
    /// Write the final message to this file, if the turn succeeds
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the events of `run --json` in place of the normalized ones
    #[arg(long)]
    semantic: bool,
    /// The output is JSON in any case
    #[arg(long, hide = true)]
    json: bool,
    /// Read a saved stream and run nothing; `-` is standard input
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["prompt", "resume", "args", "model", "effort", "sandbox", "timeout"])]
    from: Option<PathBuf>,
}

/// A prompt may start with a dash, but a mistyped option must not be sent as one.
fn prompt(text: &str) -> Result<String, &'static str> {
    match text.len() > 1 && text.starts_with('-') && !text.contains(char::is_whitespace) {
        true => Err("there is no such option. To send it as the prompt, give it on standard input"),
        false => Ok(text.into()),
    }
}

impl Exec {
    pub async fn run(self) -> Result<(), Failure> {
        let output = self.output.as_deref().map(OutFile::open).transpose()?;
        let outcome = match &self.from {
            Some(file) => self.read(file)?,
            None => self.live().await?,
        };
        if let Some(error) = &outcome.error {
            return Err(run::failure(error));
        }
        let answer = outcome.final_message.unwrap_or_default();
        output.map_or(Ok(()), |output| output.write(answer.as_bytes()))
    }

    fn show(&self, step: &Step) -> Result<(), Failure> {
        if self.semantic { print_events(&step.events) } else { print_events(&step.normalized) }
    }

    fn read(&self, file: &Path) -> Result<Outcome, Failure> {
        let unreadable = |error| Failure::bad_input(format!("{}: {error}", file.display()));
        let reader: Box<dyn BufRead> = match file == "-" {
            true => Box::new(io::stdin().lock()),
            false => Box::new(BufReader::new(File::open(file).map_err(unreadable)?)),
        };
        let (mut saved, mut is_stream) = (Saved::new(reader), false);
        for step in &mut saved {
            let step = step.map_err(unreadable)?;
            is_stream |= !matches!(step.raw, None | Some(ThreadEvent::Unknown(_)));
            self.show(&step)?;
        }
        match is_stream {
            true => saved.outcome().map_err(unreadable),
            false => Err(unreadable(io::Error::other("it has no event of `codex exec --json`"))),
        }
    }

    async fn live(&self) -> Result<Outcome, Failure> {
        if self.prompt.is_none() && io::stdin().is_terminal() {
            return Err(Failure::bad_input("give a prompt, or `-` to type it, or --from FILE"));
        }
        let task = Task {
            model: self.model.clone(),
            effort: self.effort.clone(),
            sandbox: self.sandbox,
            timeout_ms: self.timeout.and_then(|timeout| timeout.as_millis().try_into().ok()),
            ..Task::new(input::prompt(self.prompt.as_deref().unwrap_or("-"))?)
        };
        let signalled = input::cut_short(None)?;
        let mut run = Run::start(&self.codex.options()?, task).await?;
        let shown = tokio::select! {
            shown = self.follow(&mut run) => shown,
            failure = signalled => Err(failure),
        };
        run.canceller().cancel();
        let rest = self.follow(&mut run).await;
        let outcome = run.outcome().await;
        shown.and(rest)?;
        match (outcome.status, self.timeout) {
            (exec::Status::TimedOut, Some(timeout)) => {
                Err(Failure::new(Status::TimedOut, format!("timed out after {timeout:?}")))
            }
            _ => Ok(outcome),
        }
    }

    async fn follow(&self, run: &mut Run) -> Result<(), Failure> {
        while let Some(step) = run.next().await {
            self.show(&step)?;
        }
        Ok(())
    }
}
