//! `run`: prompts in, answers out.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, ValueEnum};
use codex_headless::event::{
    Action, Condition, ConditionState, Event, Kind, Outcome, TurnError, TurnStatus,
};
use codex_headless::exec::Projection;
use codex_headless::{Error, Filter, Options, Overflow, Session, Subscription, normalize_prompt};

use super::ask::{Person, Reply, describe};
use super::codex_args::SessionArgs;
use super::failure::Status;
use super::out_file::OutFile;
use super::output::{note, print_events};
use super::progress::Progress;
use super::{Failure, input};

/// How many events that are there already are shown in one write.
const BATCH: usize = 256;

/// Give Codex prompts, one turn each, and print the answers
///
/// On a terminal it asks you about any dialog. Without one it denies approvals, and stops at other
/// dialogs.
#[derive(Args)]
#[command(after_help = "Examples:
  codex-headless run \"Summarize the README\"
  git diff | codex-headless run --json -
  codex-headless run --policy policy.toml --timeout 10m \"Fix the tests\" -- -m MODEL")]
pub struct Run {
    /// Each is one turn; `-` reads one from standard input
    #[arg(value_name = "PROMPT", required = true)]
    prompts: Vec<String>,
    #[command(flatten)]
    session: SessionArgs,
    /// Print events, a JSON object a line, in place of the answers
    #[arg(long)]
    json: bool,
    /// What to print
    #[arg(long, default_value = "text", conflicts_with = "json")]
    format: Format,
    /// With --json: also snapshots, raw rollout lines and the shadow channel
    #[arg(long)]
    all: bool,
    /// Give up after this long, such as 30s or 5m
    #[arg(long, value_parser = input::duration)]
    timeout: Option<Duration>,
    /// Write the last answer to this file, if every turn succeeds
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The answers
    Text,
    /// The same as --json
    Json,
    /// The lines that `codex exec --json` would print
    Exec,
}

impl Run {
    pub async fn run(self) -> Result<(), Failure> {
        let read = |prompt: &String| Ok(normalize_prompt(&input::prompt(prompt)?)?);
        let prompts = self.prompts.iter().map(read).collect::<Result<Vec<_>, Failure>>()?;
        let output = self.output.as_deref().map(OutFile::open).transpose()?;
        let view = match if self.json { Format::Json } else { self.format } {
            Format::Json => View::Json { all: self.all },
            _ if self.all => return Err(Failure::bad_input("--all goes with --json")),
            Format::Text => View::Text { progress: Some(Progress::new()), announce: false },
            Format::Exec => View::Exec(Box::default()),
        };
        let job = Job { prompts, timeout: self.timeout, view, person: Person::present() };
        let last = job.run(self.session.options()?).await?;
        output.map_or(Ok(()), |output| output.write(last.as_bytes()))
    }
}

/// How a run is shown.
pub enum View {
    Text {
        /// `None` while the person is being asked.
        progress: Option<Progress>,
        /// Whether to show each prompt as its turn begins.
        announce: bool,
    },
    Json {
        all: bool,
    },
    Exec(Box<Projection>),
}

impl View {
    fn show(&mut self, events: &[Arc<Event>]) -> Result<(), Failure> {
        match self {
            Self::Text { progress, announce } => {
                let progress = progress.get_or_insert_with(Progress::new);
                events.iter().try_for_each(|event| {
                    if let (Kind::UserMessage { text, .. }, true) = (&event.kind, *announce) {
                        progress.note(format_args!("\n› {text}"));
                    }
                    progress.show(event)
                })
            }
            Self::Json { .. } => print_events(events),
            Self::Exec(projection) => print_events(events.iter().flat_map(|event| {
                // The stream has a place only for Codex's own warnings.
                if let Kind::Warning { code, message } = &event.kind
                    && code != "codex"
                {
                    note(format_args!("warning: {message}"));
                }
                projection.push(event)
            })),
        }
    }
}

pub struct Job {
    pub prompts: Vec<String>,
    pub timeout: Option<Duration>,
    pub view: View,
    pub person: Option<Person>,
}

impl Job {
    /// Gives the last answer. However it ends, Codex is gone by then.
    pub async fn run(mut self, options: Options) -> Result<String, Failure> {
        let cut_short = input::cut_short(self.timeout)?;
        let session = Session::new(options);
        let filter = if let View::Json { all: true } = self.view {
            Filter::all()
        } else {
            Filter::default()
        };
        let mut events = session.subscribe_with(Filter { overflow: Overflow::Hold, ..filter });
        let prompts = std::mem::take(&mut self.prompts);
        let result = tokio::select! {
            result = converse(&session, &prompts) => result,
            Err(failure) = self.attend(&session, &mut events) => Err(failure),
            failure = cut_short => Err(failure),
        };
        session.stop().await;
        let shown = self.view.show(&Vec::from_iter(std::iter::from_fn(|| events.try_next())));
        result.and_then(|answer| shown.map(|()| answer))
    }

    /// Shows the events, and deals with what blocks the session.
    async fn attend(
        &mut self,
        session: &Session,
        events: &mut Subscription,
    ) -> Result<(), Failure> {
        while let Some(event) = events.next().await {
            let ready = std::iter::from_fn(|| events.try_next()).take(BATCH);
            let batch: Vec<_> = [event].into_iter().chain(ready).collect();
            self.view.show(&batch)?;
            for event in batch {
                // A policy may have answered it since.
                if let Kind::Conditions { conditions } = &event.kind
                    && let Some(condition) = conditions.first()
                    && session.is_open(&condition.id)
                {
                    self.resolve(session, condition).await?;
                }
            }
        }
        Ok(())
    }

    async fn resolve(&mut self, session: &Session, condition: &Condition) -> Result<(), Failure> {
        let blocked = |advice: &str| {
            Failure::new(Status::Blocked, format!("{}\n{advice}", describe(condition)))
        };
        if matches!(&condition.state, ConditionState::Menu(menu) if menu.is_login()) {
            return Err(Failure::new(
                Status::Blocked,
                "Codex is not logged in. Run `codex login`, then try again",
            ));
        }
        let reply = match &mut self.person {
            Some(person) if !condition.actions.is_empty() => {
                if let View::Text { progress, .. } = &mut self.view {
                    *progress = None;
                }
                person.ask(condition);
                tokio::select! {
                    reply = person.reply(condition) => reply,
                    () = closed(session, condition) => {
                        note("(no longer asked)");
                        return Ok(());
                    }
                }
            }
            _ => None,
        };
        let answered = match (reply, &condition.state) {
            (Some(Reply::Action(action)), ConditionState::Trust(_)) if action == Action::REJECT => {
                return Err(Failure::new(Status::Blocked, "the folder is not trusted"));
            }
            (Some(Reply::Action(action)), _) => session.answer(&condition.id, &action).await,
            (Some(Reply::Text(text)), _) => session.answer_text(&condition.id, &text).await,
            (None, ConditionState::Approval(_)) => {
                session
                    .answer_by(
                        &condition.id,
                        Action::DENY,
                        "default",
                        Some("no terminal to ask on"),
                    )
                    .await
            }
            (None, ConditionState::Trust(_)) => {
                return Err(blocked("Pass --trust to trust it, or run on a terminal to be asked"));
            }
            (None, _) => {
                return Err(blocked(
                    "Codex waits for an answer to this. Run on a terminal to be asked, or settle it in `codex`",
                ));
            }
        };
        match answered {
            Err(Error::BadText(why)) => {
                note(why);
                Box::pin(self.resolve(session, condition)).await
            }
            Ok(()) | Err(Error::Stale(_) | Error::Exited(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

async fn closed(session: &Session, condition: &Condition) {
    let mut events = session.subscribe();
    while session.is_open(&condition.id) && events.next().await.is_some() {}
}

async fn converse(session: &Session, prompts: &[String]) -> Result<String, Failure> {
    session.start().await?;
    let mut answer = String::new();
    for prompt in prompts {
        let outcome = session.prompt(prompt).await?.outcome().await;
        check(&outcome)?;
        answer = outcome.full_text;
    }
    Ok(answer)
}

/// Fails unless the turn completed.
pub fn check(outcome: &Outcome) -> Result<(), Failure> {
    Err(match (outcome.status, &outcome.error) {
        (TurnStatus::Completed, _) => return Ok(()),
        (_, Some(error)) => failure(error),
        (_, None) => Failure::new(Status::TurnFailed, "the turn was interrupted"),
    })
}

pub fn failure(TurnError { error_type, message }: &TurnError) -> Failure {
    match error_type.as_str() {
        "codex_exited" | "link_lost" => Failure::new(Status::NoCodex, message),
        _ => Failure::new(Status::TurnFailed, format!("the turn failed ({error_type}): {message}")),
    }
}
