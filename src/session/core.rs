//! The engine behind its lock, and the delivery of what it gives.
//!
//! Whoever has an input takes the lock and runs the engine, so no event waits for another task.
//! Nothing that is done under the lock waits for Codex or for a subscriber.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, mpsc as sync_mpsc};

use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc, oneshot};

use super::Options;
use super::clock::Clock;
use super::driver::Message;
use super::pty::ToPty;
use super::secrets::Secrets;
use super::spelling::Spelling;
use super::subscription::{Filter, Queue, Reader, Span};
use crate::engine::{Answer, Command, CommandId, Engine, Inlet, Input, Output, Setup, Watch};
use crate::event::{Channel, Condition, Event, Kind, Source};
use crate::link::Answers;
use crate::protocol::TurnId;
use crate::recording::Recorder;
use crate::{Error, lock};

pub(super) type Reply = Result<Option<TurnId>, Error>;

#[derive(Debug)]
pub(super) struct Shared {
    pub options: Options,
    core: Mutex<Core>,
    driver: mpsc::UnboundedSender<Message>,
    /// Rung when a subscriber may no longer hold the session back.
    room: Arc<Notify>,
    runtime: OnceLock<Handle>,
}

#[derive(Debug, Default)]
pub(super) struct Core {
    pub engine: Engine,
    pub clock: Clock,
    pub started: bool,
    pub pty: Option<sync_mpsc::Sender<ToPty>>,
    pub pid: Option<u32>,
    pub link: Option<Answers>,
    pub secrets: Secrets,
    /// The deadline that the driver sleeps until.
    pub alarm: Option<u64>,
    pub replay: Option<Replaying>,
    /// Set while the session ends, when nothing holds it back.
    pub ending: bool,
    spelling: Spelling,
    recorder: Option<Recorder>,
    queues: Vec<Arc<Queue>>,
    watch: Watch,
    /// The `conditions` event that is in force, for those who subscribe later.
    blocked: Option<Arc<Event>>,
    calls: HashMap<CommandId, Call>,
    last_call: u64,
}

#[derive(Debug, Default)]
pub(super) struct Replaying {
    /// The user's commands, which wait here to be held against the recorded ones.
    pub asked: Vec<(CommandId, Command)>,
    pub diverged: Option<String>,
    /// What was watched when it was recorded.
    watch: Watch,
}

#[derive(Debug)]
struct Call {
    reply: oneshot::Sender<Reply>,
    turn: Option<Arc<Queue>>,
}

impl Shared {
    pub fn new(options: Options) -> (Arc<Self>, mpsc::UnboundedReceiver<Message>) {
        let (driver, messages) = mpsc::unbounded_channel();
        (
            Arc::new(Self {
                options,
                core: Mutex::default(),
                driver,
                room: Arc::default(),
                runtime: OnceLock::new(),
            }),
            messages,
        )
    }

    pub fn core(&self) -> MutexGuard<'_, Core> {
        lock(&self.core)
    }

    pub fn tell(&self, message: Message) {
        // Once the driver is gone, the session is over.
        let _ = self.driver.send(message);
    }

    /// Starts the engine, and the recording if there is to be one.
    pub fn begin(&self, source: Source) -> Result<(), Error> {
        let create = |file: &std::path::PathBuf| {
            Recorder::create(file).map_err(Error::io(format!("record to {}", file.display())))
        };
        let recorder = self.options.record.as_ref().map(create).transpose()?;
        let _ = self.runtime.set(Handle::current());
        let mut core = self.core();
        (core.recorder, core.secrets, core.started) = (recorder, Secrets::of(&self.options), true);
        let cwd = Some(self.options.cwd.clone());
        let (now, setup) = (core.clock.now(), Setup { source, cwd, ..self.options.setup.clone() });
        self.handle(&mut core, now, Input::Start(setup));
        self.rewatch(&mut core, now);
        Ok(())
    }

    pub fn input(&self, input: Input) {
        let mut core = self.core();
        let now = core.clock.now();
        self.handle(&mut core, now, input);
    }

    /// Takes an input of a recording, at its own time.
    pub fn replay(&self, at: u64, input: Input) {
        let mut core = self.core();
        core.clock.stop_at(at);
        match (input, &mut core.replay) {
            (Input::Watch(watch), Some(replay)) => replay.watch = watch,
            (input @ Input::Start(_), _) => {
                core.watch = Watch::default();
                self.handle(&mut core, at, input);
            }
            (input, _) => return self.handle(&mut core, at, input),
        }
        self.rewatch(&mut core, at);
    }

    pub fn handle(&self, core: &mut Core, now: u64, input: Input) {
        if !core.spelling.concerns(&input, &core.secrets) {
            return self.run(core, now, input);
        }
        for input in core.spelling.pass(input, &core.secrets) {
            self.run(core, now, input);
        }
    }

    /// Runs the engine, and then the policy, which so comes before any subscriber.
    fn run(&self, core: &mut Core, now: u64, mut input: Input) {
        core.spelling.is_exposed |= core.secrets.mask(&mut input);
        let may_spell = core.spelling.is_exposed && matches!(input, Input::Pty(_));
        let recorded =
            core.recorder.as_mut().map(|recorder| recorder.write(now, &input, &core.engine));
        let Core { engine, pty, link, queues, blocked, calls, spelling, .. } = core;
        let (mut raised, mut typed, listeners) = (Vec::new(), String::new(), queues.len());

        for output in engine.handle(now, input) {
            match output {
                Output::Event(event) => {
                    let event = Arc::new(event);
                    queues.retain(|queue| queue.push(&event));
                    if matches!(event.kind, Kind::TurnStarted { .. })
                        && event.channel == Channel::Semantic
                    {
                        spelling.is_painting = false;
                    }
                    if let Kind::Conditions { conditions } = &event.kind {
                        tracing::debug!(kinds = ?conditions.iter().map(Condition::kind).collect::<Vec<_>>(), "conditions");
                        *blocked = (!conditions.is_empty()).then_some(event);
                    }
                }
                Output::Keys(keys) => {
                    spelling.is_painting = false;
                    typed += &keys;
                }
                Output::QueryReply(reply) if !self.options.real_terminal => typed += &reply,
                Output::QueryReply(_) => {}
                Output::Link(message) => link.iter().for_each(|link| link.send(message.clone())),
                Output::Reply(id, reply) => _ = calls.remove(&id).map(|call| call.end(reply)),
                Output::Raised(condition) => raised.push(condition),
                Output::Rollout(errand) => self.tell(Message::Errand(errand)),
            }
        }
        if may_spell {
            spelling.look(&mut engine.terminal, &core.secrets);
        }
        if let Some(pty) = pty.as_ref().filter(|_| !typed.is_empty()) {
            let _ = pty.send(ToPty::Write(typed.into()));
        }
        if let Some(deadline) =
            core.engine.deadline().filter(|&due| core.alarm.is_none_or(|alarm| due < alarm))
        {
            core.alarm = Some(deadline);
            self.tell(Message::Alarm);
        }
        if let Some(Err(error)) = recorded {
            core.recorder = None;
            let message = format!("the recording stops here, and the session goes on: {error}");
            self.handle(core, now, Input::Warning { code: "recording_failed".into(), message });
        }
        if core.queues.len() != listeners {
            self.rewatch(core, now);
        }
        for answer in raised.into_iter().filter_map(|condition| self.options.answer(condition)) {
            self.submit(core, now, CommandId::OWN, Command::Answer(answer));
        }
    }

    fn submit(&self, core: &mut Core, now: u64, id: CommandId, command: Command) {
        match &mut core.replay {
            Some(replay) => {
                replay.asked.push((id, command));
                self.tell(Message::Alarm);
            }
            None => self.handle(core, now, Input::Command(id, command)),
        }
    }

    /// Runs a command. Dropping the future withdraws a prompt that has not been submitted yet.
    pub async fn call(&self, command: Command, turn: Option<Arc<Queue>>) -> Reply {
        struct Withdraw<'a>(&'a Shared, CommandId);
        impl Drop for Withdraw<'_> {
            fn drop(&mut self) {
                let mut core = self.0.core();
                if core.calls.remove(&self.1).is_some() && core.replay.is_none() {
                    drop(core);
                    self.0.input(Input::Cancel(self.1));
                }
            }
        }
        let (reply, replied) = oneshot::channel();
        let id = {
            let mut core = self.core();
            core.check_running()?;
            let text = match &command {
                Command::Submit(_, text) | Command::Answer(Answer { text: Some(text), .. }) => {
                    text.as_str()
                }
                _ => "",
            };
            core.secrets.refuse(text)?;
            core.last_call += 1;
            let id = CommandId(core.last_call);
            core.calls.insert(id, Call { reply, turn });
            let now = core.clock.now();
            self.submit(&mut core, now, id, command);
            id
        };
        let _withdraw = Withdraw(self, id);
        self.room.notify_waiters();
        replied.await.unwrap_or_else(|_| Err(Error::Exited("the session is over".into())))
    }

    pub fn subscribe(&self, core: &mut Core, filter: Filter, span: Span) -> Reader {
        let queue = Queue::new(filter, span, self.room.clone());
        core.blocked.iter().for_each(|event| _ = queue.push(event));
        if core.engine.exit().is_some() {
            queue.close();
        }
        core.queues.retain(|queue| !queue.is_closed());
        core.queues.push(queue.clone());
        let now = core.clock.now();
        self.rewatch(core, now);
        Reader(queue)
    }

    fn rewatch(&self, core: &mut Core, now: u64) {
        let watch = core.wanted();
        if core.check_running().is_ok() && std::mem::replace(&mut core.watch, watch) != watch {
            self.handle(core, now, Input::Watch(watch));
        }
    }

    fn is_held(&self) -> bool {
        self.core().is_held()
    }

    pub async fn room(&self) {
        while self.is_held() {
            let rung = self.room.notified();
            if self.is_held() {
                rung.await;
            }
        }
    }

    pub fn wait_for_room(&self) {
        if let (true, Some(runtime)) = (self.is_held(), self.runtime.get()) {
            runtime.block_on(self.room());
        }
    }

    /// Lifts any hold for good.
    pub fn hurry(&self) {
        self.core().ending = true;
        self.room.notify_waiters();
    }
}

impl Core {
    pub fn check_running(&self) -> Result<(), Error> {
        if let Some(why) = self.replay.as_ref().and_then(|replay| replay.diverged.clone()) {
            return Err(Error::Diverged(why));
        }
        match self.engine.exit() {
            Some(why) => Err(Error::Exited(why.into())),
            None if !self.started => Err(Error::WrongStage("has not been started")),
            None => Ok(()),
        }
    }

    /// A call that needs Codex's output overrides a hold, so that one made from inside an event
    /// loop cannot deadlock.
    fn is_held(&self) -> bool {
        !self.ending && self.calls.is_empty() && self.queues.iter().any(|queue| queue.holds_back())
    }

    fn wanted(&self) -> Watch {
        let any = |wants: fn(&Filter) -> bool| self.queues.iter().any(|queue| wants(&queue.filter));
        let recorded = self.replay.as_ref().map(|replay| replay.watch).unwrap_or_default();
        Watch {
            snapshots: recorded.snapshots
                || any(|f| f.snapshots || f.channels.contains(&Channel::Shadow)),
            pty_data: recorded.pty_data || any(|f| f.pty_data),
        }
    }

    /// Lets go of all that a session needs only while it runs.
    pub fn release(&mut self) {
        (self.pty, self.link, self.recorder) = (None, None, None);
    }

    pub fn fail_call(&mut self, id: CommandId, error: Error) {
        if let Some(call) = self.calls.remove(&id) {
            call.end(Err(error));
        }
    }
}

impl Call {
    fn end(self, reply: Reply) {
        self.turn.iter().for_each(|queue| queue.keep_to_this_turn());
        let _ = self.reply.send(reply);
    }
}

impl Inlet for Arc<Shared> {
    fn room(&self) -> impl Future<Output = ()> + Send {
        Shared::room(self)
    }

    fn input(&self, input: Input) {
        Shared::input(self, input);
    }
}
