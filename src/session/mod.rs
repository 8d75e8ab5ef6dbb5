//! A running Codex, and the handle that drives it.

mod clock;
mod core;
mod discover;
mod driver;
mod launch;
mod link_fit;
mod options;
mod program;
#[cfg(feature = "proxy")]
mod proxied;
mod pty;
mod replayed;
mod secrets;
mod spelling;
mod subscription;
mod warm_up;

use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{Notify, mpsc};

pub(crate) use clock::Clock;
pub use launch::Launch;
pub use options::Options;
pub use program::Program;
pub use pty::{Feed, HostPty};
pub(crate) use secrets::Secrets;
#[cfg(feature = "server")]
pub(crate) use subscription::weight;
pub use subscription::{Filter, Overflow, Subscription, Turn};
pub(crate) use warm_up::warm_up;

use self::core::{Replaying, Shared};
use crate::engine::{Answer, Cause, Command, Delivery, Exit, Input, STOPPED};
use crate::event::{Action, Channel, Conditions, Kind, Source};
use crate::protocol::ConditionId;
use crate::recording::Recording;
use crate::terminal::{Size, Terminal, Window};
use crate::{Error, State, lock, tui};
use driver::{Driver, Message};
use launch::Backend;
use pty::{Managed, ToPty};
use replayed::Replayer;
use subscription::Span;

/// One interactive Codex.
///
/// It is inert until it is started in one of three ways:
///
/// - managed: [`start`](Self::start);
/// - in a host's PTY: [`prepare`](Self::prepare), run that command, then [`attach`](Self::attach);
/// - bare, for a Codex that was started any other way: [`attach`](Self::attach) alone.
///
/// Clones share the session. When the last is dropped it ends, and a managed Codex is killed.
#[derive(Debug, Clone)]
pub struct Session {
    shared: Arc<Shared>,
    owner: Arc<Owner>,
}

#[derive(Debug)]
struct Owner {
    shared: Arc<Shared>,
    stage: Mutex<Stage>,
    /// Cuts short a start that still waits for Codex.
    stopping: Notify,
    /// What a start plays in Codex's place.
    recording: Mutex<Option<Recording>>,
}

#[derive(Debug)]
enum Stage {
    Inert(mpsc::UnboundedReceiver<Message>),
    Preparing,
    Prepared(Arc<Backend>),
    Running(Weak<Managed>),
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.shared.tell(Message::End(Exit { cause: Cause::Stopped, ..Exit::default() }));
        if let Stage::Running(codex) = &*lock(&self.stage) {
            codex.upgrade().inspect(|codex| codex.process.kill());
        }
    }
}

/// Starting and stopping.
impl Session {
    /// An inert session. Subscribe to it before it starts, to miss nothing.
    pub fn new(options: Options) -> Self {
        let (shared, messages) = Shared::new(options);
        Self {
            owner: Arc::new(Owner {
                shared: shared.clone(),
                stage: Mutex::new(Stage::Inert(messages)),
                stopping: Notify::new(),
                recording: Mutex::default(),
            }),
            shared,
        }
    }

    /// An inert session that plays a recording, at once and with no Codex, when it is started.
    ///
    /// At each recorded prompt or answer it waits up to five seconds for the same from its user, or
    /// from the policy in `options`. Anything else ends it with [`Error::Diverged`], which
    /// [`Session::replayed`] reports.
    pub fn replay(recording: Recording, options: Options) -> Self {
        let session = Self::new(options);
        *lock(&session.owner.recording) = Some(recording);
        session
    }

    /// Waits for a replay's end. It fails if what was asked of it differed from the recording.
    pub async fn replayed(&self) -> Result<(), Error> {
        match self.exited().await {
            diverged @ Error::Diverged(_) => Err(diverged),
            _ => Ok(()),
        }
    }

    /// Starts Codex in a PTY of the session's own. It returns at once; see [`Session::ready`].
    pub async fn start(&self) -> Result<(), Error> {
        if let Some(recording) = lock(&self.owner.recording).take() {
            let (shared, messages) = (self.shared.clone(), self.leave_inert()?);
            let mut core = shared.core();
            (core.started, core.replay) = (true, Some(Replaying::default()));
            drop(core);
            tokio::spawn(
                Replayer { last: driver::Last::new(shared.clone()), shared, messages }
                    .run(recording),
            );
            return Ok(());
        }
        let launch = self.prepare().await?;
        let backend = self.take_backend().ok_or(Error::WrongStage("has been started already"))?;
        let codex = Managed::spawn(&self.shared, launch, backend)
            .map_err(Error::io("start Codex in a PTY"));
        let codex =
            Arc::new(codex.inspect_err(|_| self.shared.tell(Message::End(Exit::default())))?);
        *lock(&self.owner.stage) = Stage::Running(Arc::downgrade(&codex));
        self.shared.tell(Message::Manage(codex));
        Ok(())
    }

    /// Gives the command for a host to run in its own PTY, and starts the link that it names.
    pub async fn prepare(&self) -> Result<Launch, Error> {
        let messages = self.leave_inert()?;
        // If this fails or is cancelled, subscribers and later calls learn that the session is over.
        let last = driver::Last::new(self.shared.clone());
        let (launch, backend) = tokio::select! {
            prepared = launch::prepare(&self.shared) => prepared?,
            () = self.owner.stopping.notified() => {
                return Err(Error::Exited(STOPPED.into()));
            }
        };
        self.drive(backend, messages, last);
        Ok(launch)
    }

    /// Connects the host's PTY. The host pushes Codex's output into the feed, from its first byte.
    /// The session never kills that Codex.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn attach(&self, pty: HostPty) -> Result<Feed, Error> {
        if let Ok(messages) = self.leave_inert() {
            let last = driver::Last::new(self.shared.clone());
            if self.shared.options.source.is_some_and(|source| source != Source::Rollout) {
                return Err(Error::BadOption(
                    "a bare session has only the rollout; call `prepare` first".into(),
                ));
            }
            self.shared.begin(Source::Rollout)?;
            self.drive(Backend::default(), messages, last);
        }
        let backend = self.take_backend().ok_or(Error::WrongStage("has been started already"))?;
        Feed::new(self.shared.clone(), backend, pty).map_err(Error::io("start the PTY's writer"))
    }

    fn leave_inert(&self) -> Result<mpsc::UnboundedReceiver<Message>, Error> {
        let mut stage = lock(&self.owner.stage);
        match std::mem::replace(&mut *stage, Stage::Preparing) {
            Stage::Inert(messages) => Ok(messages),
            other => {
                *stage = other;
                Err(Error::WrongStage("has been started already"))
            }
        }
    }

    fn drive(
        &self,
        backend: Backend,
        messages: mpsc::UnboundedReceiver<Message>,
        last: driver::Last,
    ) {
        let backend = Arc::new(backend);
        *lock(&self.owner.stage) = Stage::Prepared(backend.clone());
        tokio::spawn(Driver { shared: self.shared.clone(), backend, messages, last }.run());
    }

    fn take_backend(&self) -> Option<Arc<Backend>> {
        let mut stage = lock(&self.owner.stage);
        let Stage::Prepared(backend) = &*stage else { return None };
        let backend = backend.clone();
        *stage = Stage::Running(Weak::new());
        Some(backend)
    }

    /// Waits until Codex takes prompts. A start-up dialog that nothing answers keeps it waiting.
    pub async fn ready(&self) -> Result<(), Error> {
        self.wait_until(|state| state.ready).await
    }

    /// Ends the session. A managed Codex has its turn interrupted, and is ended with all that it
    /// started; a host's is left as it is.
    pub async fn stop(&self) {
        self.owner.stopping.notify_one();
        let is_managed =
            matches!(&*lock(&self.owner.stage), Stage::Running(codex) if codex.strong_count() > 0);
        if is_managed {
            let _ = self.shared.call(Command::Settle, None).await;
        }
        drop(self.leave_inert().map(|_| driver::Last::new(self.shared.clone())));
        drop(self.take_backend());
        self.shared.tell(Message::End(Exit { cause: Cause::Stopped, ..Exit::default() }));
        let _ = self.wait_until(|_| false).await;
    }

    /// Waits for the session's end, and says why it came.
    pub async fn exited(&self) -> Error {
        loop {
            if let Err(why) = self.wait_until(|_| false).await {
                return why;
            }
        }
    }

    async fn wait_until(&self, holds: impl Fn(&State) -> bool) -> Result<(), Error> {
        let mut events =
            self.subscribe_with(Filter { capacity: 0, ..Filter::channels([Channel::Session]) });
        while !holds(&self.state()) {
            if events.next().await.is_none_or(|event| matches!(event.kind, Kind::Exit { .. })) {
                return self.shared.core().check_running();
            }
        }
        Ok(())
    }
}

/// Driving.
impl Session {
    /// Gives Codex a task. It waits until Codex is ready, idle and free of dialogs, and resolves once
    /// Codex has taken the text, which arrives as [`normalize_prompt`](crate::normalize_prompt) gives it.
    ///
    /// Dropping the future withdraws a prompt that has not been submitted yet.
    pub async fn prompt(&self, text: &str) -> Result<Turn, Error> {
        let filter = Filter::channels([Channel::Semantic]);
        let reader = self.shared.subscribe(&mut self.shared.core(), filter, Span::LatestTurn);
        let command = Command::Submit(Delivery::Prompt, text.into());
        let id = self.shared.call(command, Some(reader.0.clone())).await?;
        Ok(Turn { id: id.ok_or(Error::NoTurn)?, reader })
    }

    /// Adds a message to the running turn.
    pub async fn steer(&self, text: &str) -> Result<(), Error> {
        self.run(Command::Submit(Delivery::Steer, text.into())).await
    }

    /// Puts a prompt in Codex's own queue, to run after the present turn, or at once if there is none.
    pub async fn queue(&self, text: &str) -> Result<(), Error> {
        self.run(Command::Submit(Delivery::Queue, text.into())).await
    }

    /// Runs a slash command, such as `/new`. Any menu that it opens becomes a condition.
    pub async fn slash(&self, command: &str) -> Result<(), Error> {
        self.run(Command::Submit(Delivery::Slash, command.into())).await
    }

    /// Ends the running turn, if there is one, and waits for that.
    pub async fn interrupt(&self) -> Result<(), Error> {
        self.run(Command::Interrupt).await
    }

    /// Takes one of a condition's actions: once, and on that very dialog, or it fails as stale.
    pub async fn answer(&self, condition: &ConditionId, action: &str) -> Result<(), Error> {
        self.answer_by(condition, action, "user", None).await
    }

    /// Like [`Session::answer`], with who decided and by what rule, for the `answered` event.
    pub async fn answer_by(
        &self,
        condition: &ConditionId,
        action: &str,
        by: &str,
        rule: Option<&str>,
    ) -> Result<(), Error> {
        let (condition, rule) = (condition.clone(), rule.map(Into::into));
        self.run(Command::Answer(Answer {
            condition,
            action: action.into(),
            text: None,
            by: by.into(),
            rule,
        }))
        .await
    }

    /// Answers a question that offers the action `text`. A form takes a JSON object.
    pub async fn answer_text(&self, condition: &ConditionId, text: &str) -> Result<(), Error> {
        let (condition, text) = (condition.clone(), Some(text.into()));
        self.run(Command::Answer(Answer {
            condition,
            action: Action::TEXT.into(),
            text,
            by: "user".into(),
            rule: None,
        }))
        .await
    }

    async fn run(&self, command: Command) -> Result<(), Error> {
        self.shared.call(command, None).await.map(drop)
    }

    /// Writes to the PTY, with no safeguard: a `\r` confirms any dialog that is up. It is not recorded.
    pub fn write(&self, bytes: impl Into<Vec<u8>>) -> Result<(), Error> {
        self.send(ToPty::Write(bytes.into()))
    }

    /// Resizes the PTY and the mirror together, to within [`Size::clamped`].
    pub fn resize(&self, size: Size) -> Result<(), Error> {
        if self.shared.core().pty.is_some() {
            self.shared.input(Input::Resize(size.clamped()));
        }
        self.send(ToPty::Resize(size.clamped()))
    }

    fn send(&self, work: ToPty) -> Result<(), Error> {
        let core = self.shared.core();
        core.check_running()?;
        match &core.pty {
            Some(pty) => drop(pty.send(work)),
            None if core.replay.is_some() => {}
            None => return Err(Error::WrongStage("has no PTY attached")),
        }
        Ok(())
    }
}

/// Observing.
impl Session {
    /// The present state, and every later event but the bulky ones.
    pub fn subscribe(&self) -> Subscription {
        self.subscribe_with(Filter::default())
    }

    /// The present state, and every later event that the filter admits.
    pub fn subscribe_with(&self, filter: Filter) -> Subscription {
        let mut core = self.shared.core();
        Subscription {
            state: core.engine.state(),
            reader: self.shared.subscribe(&mut core, filter, Span::Session),
        }
    }

    /// The present state.
    pub fn state(&self) -> State {
        self.shared.core().engine.state()
    }

    /// Whether a turn is running, or a prompt is on its way to one.
    pub fn is_working(&self) -> bool {
        self.shared.core().engine.is_working()
    }

    /// The opposite of [`Session::is_working`]. A dialog may still be up.
    pub fn is_idle(&self) -> bool {
        !self.is_working()
    }

    /// What blocks the session.
    pub fn conditions(&self) -> Conditions {
        self.state().conditions
    }

    /// Whether a condition still waits for an answer, with none under way.
    pub fn is_open(&self, condition: &ConditionId) -> bool {
        self.shared.core().engine.is_open(condition)
    }

    /// The process id of Codex, or of its npm launcher, where the session knows it.
    pub fn pid(&self) -> Option<u32> {
        self.shared.core().pid
    }

    /// Rows of the terminal as plain text.
    pub fn screen(&self, window: Window) -> String {
        self.shared.core().engine.terminal.plain(window)
    }

    /// Rows of the terminal, with bold and italics as Markdown.
    pub fn screen_markdown(&self, window: Window) -> String {
        self.shared.core().engine.terminal.markdown(window)
    }

    /// The model's latest message, as the screen shows it.
    pub fn assistant_in_progress(&self) -> String {
        tui::assistant_in_progress(&self.screen(Window::Recent(200)))
    }

    /// Reads the mirror, cell by cell if need be. `read` must not call the session.
    pub fn with_terminal<T>(&self, read: impl FnOnce(&Terminal) -> T) -> T {
        read(&self.shared.core().engine.terminal)
    }
}
