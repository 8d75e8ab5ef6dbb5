//! `doctor`: what works with this Codex.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use codex_headless::event::{Action, Kind, Source, TurnStatus};
use codex_headless::protocol::Version;
use codex_headless::terminal::Window;
use codex_headless::testing::{Gate, Reply, Sandbox, ScriptedModel, Watcher};
use codex_headless::{Error, Program, Session};
use serde::Serialize;

use super::codex_args::SourceArg;
use super::failure::Status;
use super::output::{print, print_json, printable};
use super::{Failure, input};

const PATIENCE: Duration = Duration::from_secs(15);

/// Check the installed Codex: trust, prompts, binding, streaming and approvals, on each source
///
/// It uses a scripted model and a throwaway home, so it needs no account and spends nothing.
#[derive(Args)]
#[command(after_help = "Examples:
  codex-headless doctor
  codex-headless doctor --json --release 0.160.1")]
pub struct Doctor {
    /// The Codex program [default: codex on the PATH]
    #[arg(long, value_name = "PATH")]
    codex: Option<PathBuf>,
    /// Fetch this release with npm, and check that instead
    #[arg(long, value_name = "VERSION", conflicts_with = "codex", value_parser = input::version)]
    release: Option<Version>,
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    codex: PathBuf,
    version: String,
    ok: bool,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    source: Source,
    name: &'static str,
    /// `ok`, `failed`, `untried` after a failure, or `unavailable` on this release.
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
}

const CHECKS: [&str; 6] = ["trust", "prompt", "binding", "streaming", "tools", "approval"];

impl Doctor {
    pub async fn run(self) -> Result<(), Failure> {
        let fetched = self.release.map(super::sandbox::fetch).transpose()?;
        let sandbox = Sandbox::new(&ScriptedModel::start()?)?;
        let codex =
            Program::find(&sandbox.options(fetched.or(self.codex).unwrap_or("codex".into())))
                .await?;
        let examine = async |source: &SourceArg| Patient::examine(&codex, (*source).into()).await;
        let examining =
            futures_util::future::try_join_all(SourceArg::value_variants().iter().map(examine));
        let checks: Vec<Check> = tokio::select! {
            checks = examining => checks?.into_iter().flatten().collect(),
            failure = input::cut_short(None)? => return Err(failure),
        };
        let ok = checks.iter().all(|check| check.status != "failed");
        let report = Report { codex: codex.path, version: codex.version.to_string(), ok, checks };
        if self.json {
            print_json(&report)?
        } else {
            print(printable(&report.text()))?
        }
        if ok { Ok(()) } else { Err(Failure::quiet(Status::TurnFailed as u8)) }
    }
}

impl Report {
    fn text(&self) -> String {
        let mut text = format!("Codex {} at {}\n\n{:9}", self.version, self.codex.display(), "");
        text.extend(CHECKS.map(|name| format!("{name:13}")));
        let name = |check: &Check| format!("{:?}", check.source).to_lowercase();
        for checks in self.checks.chunks(CHECKS.len()) {
            text = format!("{}\n{:9}", text.trim_end(), name(&checks[0]));
            text.extend(checks.iter().map(|check| format!("{:13}", check.status)));
        }
        text.truncate(text.trim_end().len());
        for check in &self.checks {
            if let (Some(problem), Some(advice)) = (&check.problem, &check.advice) {
                text += &format!("\n\n{}, {}: {problem}\n{advice}", name(check), check.name);
            }
        }
        text + if self.ok { "\n\nAll that this release offers works." } else { "" }
    }
}

struct Patient {
    source: Source,
    session: Session,
    watcher: Watcher,
    sandbox: Sandbox,
    gate: Gate,
}

type Finding = Result<(), Box<dyn std::error::Error>>;

fn require(holds: bool, otherwise: impl Into<String>) -> Finding {
    if holds { Ok(()) } else { Err(otherwise.into().into()) }
}

impl Patient {
    async fn examine(codex: &Program, source: Source) -> Result<Vec<Check>, Failure> {
        let gate = Gate::default();
        let streamed = Reply::new().say_in_two("first part\n\nsecond part\n\n", &gate, "last part");
        let model = ScriptedModel::with(move |request| {
            if request.prompt == "stream" { streamed.clone() } else { Reply::for_prompt(request) }
        })?;
        let sandbox = Sandbox::untrusted(&model)?;
        let session = Session::new(sandbox.options(&codex.path).source(source));
        let mut patient = Self {
            source,
            watcher: Watcher::new(&session).patience(PATIENCE),
            session,
            sandbox,
            gate,
        };

        let newest = format!(
            "`npm install -g @openai/codex@{}` installs the newest release that is tested",
            Version::PINNED
        );
        let mut rest = "ok";
        let mut checks = Vec::new();
        for name in CHECKS {
            let mut check = Check { source, name, status: rest, problem: None, advice: None };
            if rest == "ok"
                && let Err(problem) = patient.check(name).await
            {
                let unavailable = matches!(problem.downcast_ref(), Some(Error::BadOption(_)));
                (check.status, rest) = if unavailable {
                    ("unavailable", "unavailable")
                } else {
                    ("failed", "untried")
                };
                // A wait's report goes on with the events, which say little to a person.
                check.problem =
                    problem.to_string().split("\n--- last events").next().map(Into::into);
                check.advice = Some(match unavailable {
                    true => format!("Sessions use another source. {newest}."),
                    false => format!(
                        "Choose a source that works with --source, and report this output. {newest}."
                    ),
                });
            }
            checks.push(check);
        }
        patient.session.stop().await;
        Ok(checks)
    }

    async fn check(&mut self, name: &str) -> Finding {
        match name {
            "trust" => self.trust().await,
            "prompt" => {
                self.turn("say: /not a command @é\n日本語 $", "/not a command @é\n日本語 $").await
            }
            "binding" => self.binding().await,
            "streaming" => self.streaming().await,
            "tools" => self.tools().await,
            _ => self.approval().await,
        }
    }

    async fn trust(&mut self) -> Finding {
        self.session.start().await?;
        self.answer("codex.trust-dialog", Action::ACCEPT).await?;
        Ok(self.watcher.within("Codex to be ready", self.session.ready()).await??)
    }

    async fn answer(
        &mut self,
        kind: &str,
        action: &str,
    ) -> Result<codex_headless::event::Condition, Box<dyn std::error::Error>> {
        let condition = self.watcher.condition(kind).await?;
        self.watcher.within("the answer", self.session.answer(&condition.id, action)).await??;
        Ok(condition)
    }

    async fn prompt(&mut self, text: &str) -> Finding {
        self.watcher.within("Codex to take the prompt", self.session.prompt(text)).await??;
        Ok(())
    }

    async fn ends_with(&mut self, answer: &str) -> Finding {
        let outcome = self.watcher.outcome().await?;
        require(
            outcome.status == TurnStatus::Completed && outcome.full_text == answer,
            format!("the turn ended as {outcome:?}"),
        )
    }

    async fn turn(&mut self, prompt: &str, answer: &str) -> Finding {
        self.prompt(prompt).await?;
        self.ends_with(answer).await
    }

    async fn binding(&mut self) -> Finding {
        let first = self.session.state().thread_id;
        self.watcher.within("/new", self.session.slash("/new")).await??;
        self.turn("say: second thread", "second thread").await?;
        let state = self.session.state();
        let rollout = std::fs::read_to_string(state.file.as_deref().unwrap_or_default())?;
        require(
            first.is_some() && first != state.thread_id && rollout.contains("say: second thread"),
            "the session did not follow /new to its rollout",
        )
    }

    /// The rollout has no deltas, but the session must still be busy while the text streams.
    async fn streaming(&mut self) -> Finding {
        self.prompt("stream").await?;
        match self.source {
            Source::Rollout => self.watcher.screen("first part").await?,
            _ => {
                self.watcher
                    .event("a delta", |event| {
                        matches!(event.kind, Kind::TurnDelta { .. }).then_some(())
                    })
                    .await?
            }
        }
        require(
            self.session.is_working(),
            format!(
                "the session was idle in mid-stream:\n{}",
                self.session.screen(Window::Viewport)
            ),
        )?;
        self.gate.open();
        self.ends_with("first part\n\nsecond part\n\nlast part").await
    }

    async fn tools(&mut self) -> Finding {
        self.prompt("run: exit 3").await?;
        let result = self.watcher.event("the tool's result", |event| match &event.kind {
            Kind::ToolCompleted { result, .. } => Some(result.clone()),
            _ => None,
        });
        let result = result.await?;
        require(
            result.exit_code == Some(3),
            format!("a command in Codex's sandbox ended as {result:?}"),
        )?;
        self.ends_with("tool finished").await
    }

    async fn approval(&mut self) -> Finding {
        self.prompt("ask: touch approved").await?;
        let condition = self.answer("codex.approval", Action::APPROVE).await?;
        let read =
            condition.approval().map(|approval| (approval.command.as_deref(), approval.exact));
        require(
            read == Some((Some("touch approved"), self.source == Source::Link)),
            format!("the approval was read as {read:?}"),
        )?;
        self.ends_with("tool finished").await?;
        require(
            self.sandbox.project().join("approved").exists(),
            "the approved command did not run",
        )
    }
}
