//! What the live tests share.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use codex_headless::event::{Event, Kind, Outcome, Source};
use codex_headless::protocol::Version;
use codex_headless::terminal::Window;
use codex_headless::testing::{self, Reply, Request, Sandbox, ScriptedModel, Watcher};
use codex_headless::{Feed, HostPty, Options, Session};
use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};
use serde_json::Value;

pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn version() -> Version {
    std::env::var("CODEX_VERSION").map_or(Version::PINNED, |text| Version::parse(&text).unwrap())
}

pub fn codex() -> PathBuf {
    testing::install(version()).unwrap()
}

/// The sources that this release allows, the default first.
pub fn sources() -> Vec<Source> {
    let link = version().supports_link().then_some(Source::Link);
    link.into_iter().chain([Source::Rollout, Source::Proxy]).collect()
}

pub fn name(source: Source) -> String {
    format!("{source:?}").to_lowercase()
}

pub struct Rig {
    pub model: ScriptedModel,
    pub sandbox: Sandbox,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(Reply::for_prompt)
    }

    pub fn with(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let model = ScriptedModel::with(script).unwrap();
        Self { sandbox: Sandbox::new(&model).unwrap(), model }
    }

    pub fn untrusted() -> Self {
        let model = ScriptedModel::start().unwrap();
        Self { sandbox: Sandbox::untrusted(&model).unwrap(), model }
    }

    pub fn options(&self, source: Source) -> Options {
        println!("source: {source:?}");
        self.sandbox.options(codex()).source(source)
    }

    pub async fn start(&self, source: Source) -> Live {
        Live::start(self.options(source)).await
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.sandbox.project().join(name)
    }

    /// `codex-headless ARGS`, in the project folder, with this Codex on the `PATH`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_codex-headless"));
        let path =
            format!("{}:{}", codex().parent().unwrap().display(), std::env::var("PATH").unwrap());
        command
            .args(args)
            .envs(self.sandbox.env())
            .env("PATH", path)
            .current_dir(self.sandbox.project());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// The command lines of the processes that have this rig's home in their environment.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let marker = format!("HOME={}", self.sandbox.root().display());
        let read = |dir: &Path, file| {
            String::from_utf8_lossy(&std::fs::read(dir.join(file)).unwrap_or_default())
                .replace('\0', " ")
        };
        let dirs = std::fs::read_dir("/proc").unwrap().flatten();
        let ours = dirs.filter(|dir| read(&dir.path(), "environ").contains(&marker));
        ours.filter_map(|dir| {
            Some((dir.file_name().to_str()?.parse().ok()?, read(&dir.path(), "cmdline")))
        })
        .collect()
    }

    pub fn pid_of(&self, command: &str) -> i32 {
        // A process has no environment to read until its program is loaded.
        let mut found = None;
        eventually(command, || {
            found = self.processes().into_iter().find(|(_, line)| line.contains(command));
            found.is_some()
        });
        found.unwrap().0
    }
}

pub struct Live {
    pub session: Session,
    pub watcher: Watcher,
}

impl Live {
    pub fn new(options: Options) -> Self {
        // To look into a failure: `RECORD=FILE cargo test NAME`, then `codex-headless replay FILE`.
        let session =
            Session::new(std::env::var_os("RECORD").into_iter().fold(options, Options::record));
        Self { watcher: Watcher::new(&session).patience(PATIENCE), session }
    }

    pub async fn start(options: Options) -> Self {
        let live = Self::new(options);
        live.session.start().await.unwrap();
        live
    }

    pub async fn prompt(&mut self, text: &str) -> codex_headless::Turn {
        let turn = self.watcher.within("the prompt", self.session.prompt(text)).await.unwrap();
        turn.unwrap_or_else(|error| {
            panic!("{text:.80}: {error}\n{}", self.session.screen(Window::Viewport))
        })
    }

    pub async fn turn(&mut self, text: &str) -> Outcome {
        let turn = self.prompt(text).await;
        self.finish(turn).await
    }

    pub async fn finish(&mut self, turn: codex_headless::Turn) -> Outcome {
        self.watcher.within("the turn's end", turn.outcome()).await.unwrap()
    }

    pub async fn answer(&mut self, kind: &str, action: &str) -> codex_headless::event::Condition {
        let condition = self.watcher.condition(kind).await.unwrap();
        self.watcher
            .within("the answer", self.session.answer(&condition.id, action))
            .await
            .unwrap()
            .unwrap();
        condition
    }

    /// The events of one type so far, as JSON.
    pub fn events(&mut self, kind: &str) -> Vec<Value> {
        let json = |event: &std::sync::Arc<Event>| {
            serde_json::from_str::<Value>(&event.to_json()).unwrap()
        };
        self.watcher.seen().iter().map(json).filter(|event| event["type"] == kind).collect()
    }

    /// Stops, and checks the lifecycle of all that happened.
    pub async fn stop(mut self) {
        self.session.stop().await;
        let mut open = None;
        for event in self.watcher.seen() {
            match &event.kind {
                Kind::TurnStarted { turn_id, .. } => assert_eq!(open.replace(turn_id), None),
                Kind::TurnCompleted(outcome) => assert_eq!(open.take(), Some(&outcome.turn_id)),
                Kind::LifecycleViolation { .. } | Kind::Error { .. } => {
                    panic!("{}", event.to_json())
                }
                _ => {}
            }
        }
        assert_eq!(open, None);
        assert!(matches!(self.watcher.seen().last().unwrap().kind, Kind::Exit { .. }));
    }
}

/// A program in a PTY of the test's own, which a session is attached to.
pub struct Host(pub Box<dyn Child + Send + Sync>);

impl Host {
    pub fn spawn(session: &Session, command: CommandBuilder, tell_pid: bool) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize { cols: 120, rows: 40, ..PtySize::default() })
            .unwrap();
        let (reader, writer) =
            (pair.master.try_clone_reader().unwrap(), pair.master.take_writer().unwrap());
        let child = pair.slave.spawn_command(command).unwrap();
        let pty = HostPty::new(writer, move |size| {
            pair.master
                .resize(PtySize { cols: size.cols, rows: size.rows, ..PtySize::default() })
                .map_err(std::io::Error::other)
        });
        let feed: Feed = session
            .attach(if tell_pid { pty.pid(child.process_id().unwrap()) } else { pty })
            .unwrap();
        std::thread::spawn(move || feed.copy_from(reader));
        Self(child)
    }

    pub async fn prepared(session: &Session) -> Self {
        let launch = session.prepare().await.unwrap();
        Self::spawn(session, command(&launch.program, launch.args, launch.env, &launch.cwd), false)
    }

    pub fn with_daemon(session: &Session, rig: &Rig) -> Self {
        Self::spawn(
            session,
            command(&codex(), Vec::new(), rig.sandbox.env(), &rig.sandbox.project()),
            true,
        )
    }

    /// Codex as a person starts it, but for the daemon, which would outlive the test.
    pub fn bare(session: &Session, rig: &Rig, tell_pid: bool) -> Self {
        let args = (version() >= Version(0, 156, 0)).then(|| "--no-daemon".into());
        Self::spawn(
            session,
            command(
                &codex(),
                args.into_iter().collect(),
                rig.sandbox.env(),
                &rig.sandbox.project(),
            ),
            tell_pid,
        )
    }
}

fn command(
    program: &Path,
    args: Vec<std::ffi::OsString>,
    env: Vec<(std::ffi::OsString, std::ffi::OsString)>,
    cwd: &Path,
) -> CommandBuilder {
    let mut command = CommandBuilder::new(program);
    command.args(args);
    command.cwd(cwd);
    command.env("TERM", "xterm-256color");
    env.iter().for_each(|(name, value)| command.env(name, value));
    command
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32, saying: &str) -> Self {
        assert!(
            self.status == Some(status) && self.stderr.contains(saying),
            "{:?} {}\n{:.3000}",
            self.status,
            self.stderr,
            self.stdout
        );
        self
    }

    /// One field of each event of one type.
    pub fn field(&self, kind: &str, field: &str) -> Vec<Value> {
        let events = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
    }
}

pub fn kill(pid: i32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), signal).unwrap();
}

/// For what gives no event, such as the end of a process that is not our child.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "never: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[tokio::test]
async fn the_release_installs() {
    let program = codex_headless::Program::find(&Rig::new().sandbox.options(codex())).await;
    assert_eq!(program.unwrap().version, version());
}
