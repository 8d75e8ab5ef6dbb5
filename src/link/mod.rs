//! The link: a private app-server, and a relay between it and the TUI that listens in.

mod relay;
mod sieve;

use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use crate::engine::Inlet;
use crate::platform::{self, Process};
pub(crate) use relay::Answers;

/// The app-server's socket, in the link's folder.
const SERVER: &str = "server";
/// How long the app-server may take to start.
const PATIENCE: Duration = Duration::from_secs(600);

/// Everything ends when this is dropped.
#[derive(Debug)]
pub(crate) struct Link {
    _relay: JoinSet<()>,
    pub server: Process,
    pub answers: Answers,
    errors: Arc<std::fs::File>,
    dir: TempDir,
}

impl Link {
    /// `server` is `codex` with its folder, environment and configuration, and no subcommand.
    pub fn start(mut server: Command, inlet: impl Inlet) -> io::Result<Self> {
        let dir = platform::socket_dir()?;
        let upstream = dir.path().join(SERVER);
        let listener = UnixListener::bind(dir.path().join("relay"))?;
        let errors = tempfile::tempfile_in(dir.path())?;
        server.args(["app-server", "--listen", &format!("unix://{}", upstream.display())]);
        server.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors.try_clone()?);
        let (server, _) = Process::spawn(&mut server, Some(dir.path()))?;
        let answers = Answers::default();
        let mut relay = JoinSet::new();
        relay.spawn(relay::serve(listener, upstream, answers.clone(), inlet));
        Ok(Self { _relay: relay, server, answers, errors: errors.into(), dir })
    }

    /// Waits until the app-server listens or has exited. It first indexes any history that is new
    /// to it, which can take longer than the 10 s for which the TUI would wait.
    pub async fn listening(&self) {
        let (socket, start) = (self.dir.path().join(SERVER), Instant::now());
        let appears = async {
            while socket.symlink_metadata().is_err() && start.elapsed() < PATIENCE {
                tokio::time::sleep(start.elapsed() / 64).await;
            }
        };
        tokio::select! {
            () = appears => {}
            _ = self.server.exited() => {}
        }
    }

    /// The value for the TUI's `--remote`.
    pub fn address(&self) -> String {
        format!("unix://{}", self.dir.path().join("relay").display())
    }

    /// Resolves when the app-server has exited, with the reason.
    pub fn lost(&self) -> impl Future<Output = String> + Send + use<> {
        let (exited, errors) = (self.server.exited(), self.errors.clone());
        async move {
            let status = exited.await;
            match (status.signal, status.code) {
                (Some(signal), _) => format!("Codex's app-server was killed by signal {signal}"),
                (_, code) => format!(
                    "Codex's app-server exited with status {}{}",
                    code.unwrap_or(0),
                    last_error(&errors)
                ),
            }
        }
    }
}

/// The first line of the error that the server gave as it quit. Its log, and the lines of a
/// configuration file that such an error goes on to quote, may hold credentials.
fn last_error(mut log: &std::fs::File) -> String {
    let mut tail = Vec::new();
    let _ = log.seek(SeekFrom::End(-4096)).or_else(|_| log.seek(SeekFrom::Start(0)));
    let _ = log.read_to_end(&mut tail);
    let tail = String::from_utf8_lossy(&tail);
    let error = tail.lines().rfind(|line| line.starts_with("Error") || line.starts_with("error"));
    error.map(|line| format!(": {line}")).unwrap_or_default()
}
