//! A running `codex exec`.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::decoder::{Decoder, Stop};
use super::pipe::Pipe;
use super::task::withheld_trust;
use super::{Outcome, Status, Step, Stream, Task};
use crate::engine::check_prompt;
use crate::platform::Process;
use crate::protocol::{Line, LineError, ThreadId};
use crate::session::{Secrets, warm_up};
use crate::{Error, Options, Program};

/// How long Codex has to save the thread and exit, once its turn is closed.
const LINGER: Duration = Duration::from_secs(10);

/// One turn of `codex exec --json`. Dropping it kills Codex, with all that it started.
///
/// Codex waits while its output is not read, so nothing is lost and memory is bounded.
#[derive(Debug)]
pub struct Run {
    process: Arc<Process>,
    canceller: Canceller,
    stdout: Pipe,
    stderr: Pipe,
    secrets: Secrets,
    decoder: Decoder,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    Running { supervisor: JoinHandle<Stop>, closed_at: Option<Instant> },
    Draining(Stop),
    Over,
}

/// Ends a [`Run`] from anywhere. The run still gives its last steps and its outcome.
#[derive(Debug, Clone, Default)]
pub struct Canceller(Arc<Notify>);

impl Canceller {
    /// Ends Codex, if it is still running.
    pub fn cancel(&self) {
        self.0.notify_one();
    }
}

impl Run {
    /// Starts Codex. Of the options, the program, folder, home, environment, arguments and thread
    /// to resume count. There are no dialogs, so those that answer dialogs do not: Codex refuses
    /// whatever needs approval.
    pub async fn start(options: &Options, task: Task) -> Result<Self, Error> {
        check_prompt(&task.prompt)?;
        let secrets = Secrets::of(options);
        secrets.refuse(&task.prompt)?;
        let args = task.args(options)?;
        let program = Program::find(options).await?;
        warm_up(&program, options).await;
        let mut command = Command::new(&program.path);
        if program.version.trusts_on_exec() {
            command.args(withheld_trust(&task, options));
        }
        command.args(args).envs(options.environment()).current_dir(&options.cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self::spawn(command, task, secrets).map_err(Error::io("start `codex exec`"))
    }

    fn spawn(mut command: Command, task: Task, secrets: Secrets) -> std::io::Result<Self> {
        let (process, child) = Process::spawn(&mut command, None)?;
        let (process, canceller) = (Arc::new(process), Canceller::default());
        let (stdout, stderr) = (Pipe::new(child.stdout)?, Pipe::new(child.stderr)?);
        let stdin = child.stdin.map(|pipe| Sender::from_owned_fd(pipe.into())).transpose()?;
        let decoder = Decoder::new(Some(task.prompt.clone()));
        let supervisor = tokio::spawn(supervise(process.clone(), stdin, task, canceller.clone()));
        let stage = Stage::Running { supervisor, closed_at: None };
        Ok(Self { process, canceller, stdout, stderr, secrets, decoder, stage })
    }

    /// A handle that cancels this run.
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// The thread, once a step has named it.
    pub fn thread_id(&self) -> Option<&ThreadId> {
        self.decoder.outcome.thread_id.as_ref()
    }

    /// The next step, or `None` once Codex is gone. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Option<Step> {
        loop {
            if let Some(line) = self.stderr.line() {
                return Some(self.decoder.line(self.masked(line), Stream::Stderr));
            }
            if let Some(line) = self.stdout.line() {
                return Some(self.decoder.line(self.masked(line), Stream::Stdout));
            }
            let Stage::Running { supervisor, closed_at } = &mut self.stage else {
                return match std::mem::replace(&mut self.stage, Stage::Over) {
                    Stage::Draining(stop) => Some(self.decoder.finish(stop)),
                    _ => None,
                };
            };
            let is_closed = self.decoder.outcome.status != Status::Incomplete;
            let since = is_closed.then(|| *closed_at.get_or_insert_with(Instant::now));
            let overstayed = async {
                if let Some(since) = since {
                    sleep_until(since + LINGER).await;
                    self.canceller.cancel();
                }
                std::future::pending().await
            };
            tokio::select! {
                () = self.stdout.fill() => {}
                () = self.stderr.fill() => {}
                () = overstayed => {}
                stop = supervisor => {
                    self.stage = Stage::Draining(stop.unwrap_or_default());
                    self.stdout.close();
                    self.stderr.close();
                }
            }
        }
    }

    /// Passes over the steps that are left, and says how the run ended. Codex is gone by then.
    pub async fn outcome(mut self) -> Outcome {
        while self.next().await.is_some() {}
        std::mem::take(&mut self.decoder.outcome)
    }

    fn masked(&self, line: Result<Line, LineError>) -> Result<Line, LineError> {
        let Line { number, text } = line?;
        Ok(Line { number, text: self.secrets.masked(text.as_bytes()).unwrap_or(text) })
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.process.kill();
    }
}

/// A task of its own, so that a timeout or a cancel works while nobody reads.
async fn supervise(
    process: Arc<Process>,
    stdin: Option<Sender>,
    task: Task,
    canceller: Canceller,
) -> Stop {
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A Codex that stops reading says why as it exits.
            let _ = stdin.write_all(task.prompt.as_bytes()).await;
        }
        std::future::pending().await
    };
    let status = tokio::select! {
        never = feed => never,
        _ = process.exited() => Status::Incomplete,
        () = canceller.0.notified() => Status::Cancelled,
        () = sleep(task.timeout_ms.map_or(Duration::MAX, Duration::from_millis)) => Status::TimedOut,
    };
    Stop { status, exit: Some(process.end().await) }
}
