//! The PTY: ours for a managed session, the host's otherwise.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, mpsc};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use tokio::sync::oneshot;

use super::Launch;
use super::core::Shared;
use super::driver::Message;
use super::launch::Backend;
use crate::engine::{Cause, Exit, Input};
use crate::lock;
use crate::platform::{self, Process};
use crate::terminal::Size;

/// What Codex reads to adapt to a terminal that, here, it is not in.
const TERMINAL_VARIABLES: &[&str] = &[
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMUX",
    "TMUX_PANE",
    "STY",
    "ZELLIJ",
    "ZELLIJ_SESSION_NAME",
    "ZELLIJ_VERSION",
    "KITTY_WINDOW_ID",
    "WEZTERM_VERSION",
    "ITERM_SESSION_ID",
    "ITERM_PROFILE",
    "TERM_SESSION_ID",
    "ALACRITTY_SOCKET",
    "KONSOLE_VERSION",
    "GNOME_TERMINAL_SCREEN",
    "VTE_VERSION",
    "WT_SESSION",
    "NO_COLOR",
];

type Resize = Box<dyn FnMut(Size) -> io::Result<()> + Send>;

/// A host's PTY, as far as a session needs it. Both parts are called on a thread of their own, so
/// they may block.
pub struct HostPty {
    writer: Box<dyn Write + Send>,
    resize: Resize,
    pid: Option<u32>,
}

impl HostPty {
    /// The way to write to the PTY, and the way to resize it.
    pub fn new(
        writer: impl Write + Send + 'static,
        resize: impl FnMut(Size) -> io::Result<()> + Send + 'static,
    ) -> Self {
        Self { writer: Box::new(writer), resize: Box::new(resize), pid: None }
    }

    /// Codex's process id. On Linux it tells a bare session's rollout from others like it.
    #[must_use]
    pub fn pid(mut self, pid: u32) -> Self {
        self.pid = Some(pid);
        self
    }
}

impl std::fmt::Debug for HostPty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HostPty").field("pid", &self.pid).finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub(super) enum ToPty {
    Write(Vec<u8>),
    Resize(Size),
}

/// Where a host pushes its PTY's output. Keep it until Codex has exited, even past
/// [`Session::stop`](crate::Session::stop): it holds the link that Codex talks to, and the writer,
/// whose drop can type into the PTY.
#[derive(Debug)]
#[must_use]
pub struct Feed {
    shared: Arc<Shared>,
    _backend: Arc<Backend>,
    _writer: mpsc::Sender<ToPty>,
}

impl Feed {
    pub(super) fn new(
        shared: Arc<Shared>,
        backend: Arc<Backend>,
        pty: HostPty,
    ) -> io::Result<Self> {
        let (writer, work) = mpsc::channel();
        let HostPty { writer: mut pty_writer, mut resize, pid } = pty;
        platform::thread("codex-write", move || {
            for work in work {
                let done = match work {
                    ToPty::Write(bytes) => {
                        pty_writer.write_all(&bytes).and_then(|()| pty_writer.flush())
                    }
                    ToPty::Resize(size) => resize(size),
                };
                if let Err(error) = done {
                    tracing::debug!(%error, "the PTY refused a write or a resize");
                }
            }
        })?;
        let mut core = shared.core();
        (core.pty, core.pid) = (Some(writer.clone()), pid);
        drop(core);
        Ok(Self { shared, _backend: backend, _writer: writer })
    }

    /// Gives the session more output. It waits only while a subscriber holds the session back.
    pub async fn output(&self, bytes: &[u8]) {
        self.shared.room().await;
        self.shared.input(Input::Pty(bytes.into()));
    }

    /// Like [`Feed::output`], for a thread outside the async runtime.
    pub fn output_blocking(&self, bytes: &[u8]) {
        self.shared.wait_for_room();
        self.shared.input(Input::Pty(bytes.into()));
    }

    /// Reads a PTY to its end, for a host that has no use for the output itself. It blocks.
    pub fn copy_from(&self, mut reader: impl Read) {
        let mut buffer = [0; 16 << 10];
        loop {
            match reader.read(&mut buffer) {
                Ok(length @ 1..) => self.output_blocking(&buffer[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    }

    /// Says how Codex exited. Dropping the feed says that it did, without the how.
    pub fn exited(self, code: Option<i32>, signal: Option<i32>) {
        self.shared.tell(Message::End(Exit { code, signal, cause: Cause::Exited }));
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.shared.tell(Message::End(Exit::default()));
    }
}

/// A Codex in a PTY of ours.
#[derive(Debug)]
pub(super) struct Managed {
    pub process: Process,
    /// Resolves when all its output has been read.
    drained: Mutex<Option<oneshot::Receiver<()>>>,
    /// After `process`, so that the writer types its parting newline into a dead child.
    _feed: Arc<Feed>,
}

impl Managed {
    pub fn spawn(shared: &Arc<Shared>, launch: Launch, backend: Arc<Backend>) -> io::Result<Self> {
        let pty_size = |Size { cols, rows }| PtySize { cols, rows, ..PtySize::default() };
        let pair = native_pty_system()
            .openpty(pty_size(shared.options.setup.size))
            .map_err(io::Error::other)?;
        let mut command = CommandBuilder::new(launch.program);
        command.args(launch.args);
        command.cwd(launch.cwd);
        if !shared.options.real_terminal {
            TERMINAL_VARIABLES.iter().for_each(|name| command.env_remove(name));
            command.env("TERM", "xterm-256color");
        }
        launch.env.iter().for_each(|(name, value)| command.env(name, value));

        let reader = pair.master.try_clone_reader().map_err(io::Error::other)?;
        let writer = pair.master.take_writer().map_err(io::Error::other)?;
        let resize = move |size| pair.master.resize(pty_size(size)).map_err(io::Error::other);
        let feed = Arc::new(Feed::new(shared.clone(), backend, HostPty::new(writer, resize))?);
        let child = pair.slave.spawn_command(command).map_err(io::Error::other)?;
        let process = Process::adopt(child.process_id().ok_or(io::ErrorKind::Unsupported)?)?;
        shared.core().pid = Some(process.id());

        let (done, drained) = oneshot::channel();
        let reading = feed.clone();
        platform::thread("codex-read", move || {
            reading.copy_from(reader);
            drop(reading);
            let _ = done.send(());
        })?;
        Ok(Self { process, drained: Mutex::new(Some(drained)), _feed: feed })
    }

    pub fn take_drained(&self) -> Option<oneshot::Receiver<()>> {
        lock(&self.drained).take()
    }
}
