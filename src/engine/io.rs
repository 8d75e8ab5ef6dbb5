//! What goes into the engine, and what comes out.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::event::{Channel, Condition, Draft, Event, Kind, Source};
use crate::protocol::app_server::ServerMessage;
use crate::protocol::rollout::RolloutLine;
use crate::protocol::{ConditionId, ThreadId, TurnId};
use crate::source::proxy::Traffic;
use crate::terminal::Size;

/// Everything that can happen to a session. A recording is a list of these, so their serialized
/// form is a stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    Start(Setup),
    Pty(#[serde(with = "text_or_base64")] Vec<u8>),
    Resize(Size),
    RolloutOpened(PathBuf),
    Rollout(Arc<RolloutLine>),
    RolloutError(String),
    /// The rollouts that could be ours, in answer to [`Output::Discover`].
    Discovered(Vec<PathBuf>),
    /// The TUI turned to this thread. It is `fresh` if it has no history.
    LinkThread {
        id: ThreadId,
        file: Option<PathBuf>,
        fresh: bool,
    },
    Link(ServerMessage),
    /// The TUI answered the request with this id.
    LinkAnswered(Value),
    Proxy(Traffic),
    Command(CommandId, Command),
    /// Nobody waits for this command any more.
    Cancel(CommandId),
    Watch(Watch),
    Warning {
        code: String,
        message: String,
    },
    /// The deadline came.
    Tick,
    Exit(Exit),
}

/// Which of the events that cost time to make are wanted by anyone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// Snapshots, and the shadow channel that is read from them.
    pub snapshots: bool,
    pub pty_data: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    /// The best source that this session has.
    pub source: Source,
    pub cwd: Option<PathBuf>,
    pub size: Size,
    pub scrollback: usize,
    pub snapshot_interval_ms: u64,
    /// The thread that Codex was told to resume.
    pub resume: Option<ThreadId>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            source: Source::Rollout,
            cwd: None,
            size: Size::default(),
            scrollback: 1000,
            snapshot_interval_ms: 16,
            resume: None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
    pub cause: Cause,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    #[default]
    Exited,
    Stopped,
    LinkLost(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct CommandId(pub u64);

impl CommandId {
    /// For commands whose reply nobody waits for.
    pub const OWN: Self = Self(0);
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Command {
    Submit(Delivery, String),
    Answer(Answer),
    Interrupt,
    /// Interrupts any turn, and waits a moment for the rollout to hold its end.
    Settle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Delivery {
    Prompt,
    Steer,
    Queue,
    Slash,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub condition: ConditionId,
    pub action: String,
    pub text: Option<String>,
    pub by: String,
    pub rule: Option<String>,
}

#[derive(Debug)]
pub(crate) enum Output {
    Event(Event),
    /// Keys for Codex.
    Keys(String),
    /// A reply to a terminal query.
    QueryReply(String),
    /// A message for the app-server.
    Link(String),
    /// A command is over. A prompt's reply names its turn, and comes before that turn's end.
    Reply(CommandId, Result<Option<TurnId>, Error>),
    /// A condition appeared, though it may be waiting behind another.
    Raised(Condition),
    Rollout(Errand),
}

/// Work for whoever reads the rollouts.
#[derive(Debug, Clone)]
pub(crate) enum Errand {
    /// Tail this thread in place of any other. An `old` one may have a long history.
    Follow { prefix: String, file: Option<PathBuf>, old: bool },
    /// Codex is about to write.
    Expect,
    /// List the rollouts of our folder that have taken a prompt since then. Ours is `prompt` if we
    /// sent it, and otherwise shows on `screen`. Until it is `replied` to, it may not be written yet.
    Discover { since: u64, replied: bool, prompt: Option<String>, screen: String },
}

/// The time of the input in hand, and all that it has led to.
#[derive(Debug, Default)]
pub(crate) struct Context {
    pub now: u64,
    pub out: Vec<Output>,
    pub seq: u64,
}

impl Context {
    pub fn publish(&mut self, draft: Draft) {
        self.seq += 1;
        self.out.push(Output::Event(draft.stamp(self.seq, self.now)));
    }

    pub fn emit(&mut self, channel: Channel, kind: Kind) {
        self.publish(Draft::new(channel, kind));
    }

    pub fn keys(&mut self, keys: impl Into<String>) {
        self.out.push(Output::Keys(keys.into()));
    }

    pub fn reply(&mut self, id: CommandId, result: Result<(), Error>) {
        self.out.push(Output::Reply(id, result.map(|()| None)));
    }

    pub fn is_due(&self, deadline: u64) -> bool {
        self.now >= deadline
    }
}

/// Where the IO layers put their inputs.
pub(crate) trait Inlet: Clone + Send + Sync + 'static {
    /// Waits while a subscriber holds the session back.
    fn room(&self) -> impl Future<Output = ()> + Send;

    fn input(&self, input: Input);
}

/// Bytes as a string where they are UTF-8, which keeps a recording readable.
mod text_or_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Stored<T> {
        Text(T),
        Bytes { base64: String },
    }

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        let binary = |_| Stored::Bytes { base64: BASE64_STANDARD.encode(bytes) };
        std::str::from_utf8(bytes).map_or_else(binary, Stored::Text).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        match Stored::<String>::deserialize(deserializer)? {
            Stored::Text(text) => Ok(text.into_bytes()),
            Stored::Bytes { base64 } => {
                BASE64_STANDARD.decode(base64).map_err(serde::de::Error::custom)
            }
        }
    }
}
