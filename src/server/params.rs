//! The parameters and results of the methods, and the parameters of the notifications.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::rpc::Fault;
use crate::event::{Channel, Event, Source};
use crate::history::{CodexHome, Entry, ListOptions};
use crate::policy::Policy;
use crate::protocol::{ConditionId, TurnId};
use crate::terminal::Size;
use crate::{Filter, Options, Overflow, exec};

macro_rules! wire_types {
    ($derive:path, $rules:tt; $($item:item)*) => {$(
        #[derive($derive, JsonSchema)]
        #[serde $rules]
        $item
    )*};
}

wire_types! {
    Deserialize, (rename_all = "camelCase", deny_unknown_fields);

    /// How a session is set up.
    pub struct SessionOptions {
        /// The folder to work in.
        pub cwd: PathBuf,
        /// The Codex program, in place of `codex` on the server's `PATH`.
        pub codex: Option<PathBuf>,
        /// Codex's home, in place of the server's `CODEX_HOME`.
        pub home: Option<PathBuf>,
        /// More arguments for Codex.
        #[serde(default)]
        pub args: Vec<String>,
        /// More variables for its environment.
        #[serde(default)]
        pub env: BTreeMap<String, String>,
        /// Whether to accept the trust dialog.
        #[serde(default)]
        pub trust: bool,
        /// The path of a policy file.
        pub policy: Option<PathBuf>,
        /// The text of a policy, in place of a file.
        pub policy_text: Option<String>,
        /// `link`, `proxy` or `rollout`, in place of the best that works.
        pub source: Option<Source>,
        /// The base URL that the proxy sends to, in place of the one that Codex would have used.
        /// It makes `proxy` the source, unless one is given.
        pub upstream: Option<String>,
        /// A thread to go on with: its id, a unique start of it, its file, or `last`.
        pub resume: Option<String>,
        /// A file to record the session in.
        pub record: Option<PathBuf>,
        /// The terminal's size, in place of 120x40.
        pub size: Option<Size>,
        /// The rows of scrollback to keep, in place of 1,000.
        pub scrollback: Option<usize>,
        /// The least time between two snapshots, in place of 16.
        pub snapshot_interval_ms: Option<u64>,
        /// Whether a real terminal also gets the output, and answers Codex's queries.
        #[serde(default)]
        pub real_terminal: bool,
        /// Which events to send.
        #[serde(default)]
        pub events: Selection,
    }

    /// Which events a client gets.
    #[derive(Clone, Default)]
    #[serde(default)]
    pub struct Selection {
        /// By default, all but `shadow`.
        pub channels: Option<Vec<Channel>>,
        /// Whether the screen channel includes snapshots.
        pub snapshots: bool,
        /// Whether the screen channel includes the PTY's raw output.
        pub pty_data: bool,
        /// Whether the committed channel includes every raw line.
        pub rollout_lines: bool,
        /// Whether each delta carries the text so far, which is quadratic in its length.
        pub running_text: bool,
    }

    pub struct ReplayParams {
        /// A recording or an asciicast.
        pub file: PathBuf,
        /// Whether it plays the recorded prompts by itself, and waits only for answers.
        #[serde(default)]
        pub unattended: bool,
        /// Its `trust`, `policy` and `events` apply. By default, the recorded folder and no policy.
        pub options: Option<SessionOptions>,
    }

    pub struct NoParams {}

    pub struct SessionParams {
        pub session_id: String,
    }

    pub struct AttachParams {
        pub session_id: String,
        /// Codex's process id, which helps a bare session to find its rollout.
        pub pid: Option<u32>,
    }

    pub struct BytesParams {
        pub session_id: String,
        pub data: String,
        /// Whether `data` is base64 rather than text.
        #[serde(default)]
        pub base64: bool,
    }

    pub struct ExitedParams {
        pub session_id: String,
        pub exit_code: Option<i32>,
        pub signal: Option<i32>,
    }

    pub struct TextParams {
        pub session_id: String,
        pub text: String,
    }

    pub struct TurnParams {
        pub session_id: String,
        pub turn_id: TurnId,
    }

    pub struct AnswerParams {
        pub session_id: String,
        pub condition_id: ConditionId,
        pub action: String,
        /// With the action `text`, the answer.
        pub text: Option<String>,
        /// Who decided, for the `answered` event, in place of `user`. Not with `text`.
        pub by: Option<String>,
        /// By what rule, for the `answered` event. Not with `text`.
        pub rule: Option<String>,
    }

    pub struct ResizeParams {
        pub session_id: String,
        pub cols: u16,
        pub rows: u16,
    }

    pub struct ScreenParams {
        pub session_id: String,
        /// The last so many rows, scrollback included, in place of the viewport.
        pub rows: Option<usize>,
    }

    pub struct SubscribeParams {
        pub session_id: String,
        pub events: Selection,
    }

    pub struct EventsParams {
        pub session_id: String,
        /// The first `seq` that is wanted.
        #[serde(default)]
        pub from_seq: u64,
    }

    pub struct CancelParams {
        /// The id of the request.
        pub id: Value,
    }

    pub struct ListParams {
        /// In place of the server's `CODEX_HOME`.
        pub home: Option<PathBuf>,
        #[serde(flatten)]
        pub options: ListOptions,
    }

    pub struct ReadParams {
        /// A thread's id, a unique start of it, its file, or `last`.
        pub id: String,
        /// In place of the server's `CODEX_HOME`.
        pub home: Option<PathBuf>,
        /// The most entries to give, in place of 1,000.
        pub limit: Option<NonZeroUsize>,
        /// The `nextCursor` of the page before.
        pub cursor: Option<String>,
    }

    pub struct RecordingParams {
        /// A recording or an asciicast.
        pub file: PathBuf,
        /// The rollout that goes with an asciicast.
        pub rollout: Option<PathBuf>,
        /// Stop at this many milliseconds from the start.
        pub until_ms: Option<u64>,
        #[serde(default)]
        pub events: Selection,
    }

    pub struct ExecStart {
        /// Its `cwd`, `codex`, `home`, `args`, `env` and `resume` apply.
        pub options: SessionOptions,
        pub task: exec::Task,
    }

    pub struct ExecParams {
        pub exec_id: u64,
    }

    pub struct FileParams {
        pub file: PathBuf,
    }

    pub struct CheckParams {
        /// The path of a policy file.
        pub policy: PathBuf,
        /// The session's folder.
        pub cwd: PathBuf,
        pub script: String,
    }
}

wire_types! {
    Serialize, (rename_all = "camelCase");

    pub struct Done {}

    pub struct Opened {
        pub session_id: String,
        /// The process id of a Codex that the server started.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub pid: Option<u32>,
    }

    /// The command to run in a PTY, before `session.attach`.
    pub struct Prepared {
        pub session_id: String,
        pub program: PathBuf,
        pub args: Vec<String>,
        /// The variables to add to its environment.
        pub env: BTreeMap<String, String>,
        pub cwd: PathBuf,
    }

    pub struct Prompted {
        pub turn_id: TurnId,
    }

    pub struct SessionIds {
        /// Those that have ended included, for as long as their events are kept.
        pub session_ids: Vec<String>,
    }

    pub struct Screen {
        pub plain: String,
        pub markdown: String,
        /// The model's latest message, as the screen shows it.
        pub assistant_in_progress: String,
        /// Escape sequences that bring a terminal of the same size to this screen.
        pub repaint: String,
        /// `repaint` holds the `pty_data` events up to this one, some of which may be yet to come.
        pub seq: u64,
        pub size: Size,
    }

    pub struct Backlog {
        #[schemars(with = "Vec<Event>")]
        pub events: Vec<Box<RawValue>>,
        /// Whether events from `fromSeq` on have been dropped to bound memory.
        pub truncated: bool,
    }

    pub struct TranscriptPage {
        /// Oldest first.
        pub entries: Vec<Entry>,
        /// Asks for the next page. It is absent on the last.
        pub next_cursor: Option<String>,
    }

    pub struct Played {
        #[schemars(with = "Vec<Event>")]
        pub events: Vec<Box<RawValue>>,
        /// The screen at the end.
        pub screen: String,
    }

    pub struct ExecOpened {
        pub exec_id: u64,
    }

    pub struct SavedExec {
        pub steps: Vec<exec::Step>,
        pub outcome: exec::Outcome,
    }

    pub struct StepNotice {
        pub exec_id: u64,
        pub step: exec::Step,
    }

    /// Only for the schema: an event is written without a second pass over it.
    pub struct EventNotice {
        pub session_id: String,
        pub event: Event,
    }

    /// Text for the client to write to its PTY.
    pub struct WriteNotice {
        pub session_id: String,
        pub data: String,
    }

    /// A size for the client to give its PTY.
    pub struct ResizeNotice {
        pub session_id: String,
        pub cols: u16,
        pub rows: u16,
    }
}

pub(super) fn home(path: Option<PathBuf>) -> CodexHome {
    path.map_or_else(CodexHome::from_env, CodexHome::new)
}

impl SessionOptions {
    /// It reads the policy file, and the home if there is a thread to resume.
    pub fn read(self) -> Result<(Options, Selection), Fault> {
        let mut options = Options::new(&self.cwd)
            .args(self.args)
            .trust(self.trust)
            .real_terminal(self.real_terminal);
        options =
            self.env.into_iter().fold(options, |options, (name, value)| options.env(name, value));
        options = self.codex.into_iter().fold(options, Options::codex);
        options = self.home.map(CodexHome::new).into_iter().fold(options, Options::home);
        options = self.source.into_iter().fold(options, Options::source);
        options = match self.upstream {
            #[cfg(feature = "proxy")]
            Some(url) => options.upstream(url),
            #[cfg(not(feature = "proxy"))]
            Some(_) => return Err(Fault::params("`upstream` needs the feature `proxy`")),
            None => options,
        };
        options = self.record.into_iter().fold(options, Options::record);
        options = self.size.into_iter().fold(options, Options::size);
        options = self.scrollback.into_iter().fold(options, Options::scrollback);
        options = self
            .snapshot_interval_ms
            .map(Duration::from_millis)
            .into_iter()
            .fold(options, Options::snapshot_interval);
        options = match (self.policy, self.policy_text) {
            (Some(_), Some(_)) => {
                return Err(Fault::params("give `policy` or `policyText`, not both"));
            }
            (Some(file), _) => options.policy(Policy::load(file).map_err(Fault::params)?),
            (_, Some(text)) => options.policy(text.parse().map_err(Fault::params)?),
            _ => options,
        };
        if let Some(name) = self.resume {
            let file =
                options.codex_home().resolve(&name, Some(&self.cwd)).map_err(Fault::params)?;
            options = options.resume(file.thread_id);
        }
        Ok((options, self.events))
    }
}

impl Selection {
    pub fn filter(&self) -> Filter {
        let Self { snapshots, pty_data, rollout_lines, .. } = *self;
        let channels = self.channels.clone().unwrap_or_else(|| Filter::default().channels);
        Filter {
            snapshots,
            pty_data,
            rollout_lines,
            overflow: Overflow::Hold,
            ..Filter::channels(channels)
        }
    }

    pub fn json(&self, event: &Event) -> String {
        if self.running_text { event.to_json_with_running_text() } else { event.to_json() }
    }

    pub fn pick<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Vec<Box<RawValue>> {
        let filter = self.filter();
        events
            .into_iter()
            .filter(|event| filter.admits(event))
            .flat_map(|event| RawValue::from_string(self.json(event)))
            .collect()
    }
}

impl BytesParams {
    pub fn bytes(self) -> Result<Vec<u8>, Fault> {
        use base64::Engine;
        match self.base64 {
            true => base64::prelude::BASE64_STANDARD.decode(self.data).map_err(Fault::params),
            false => Ok(self.data.into()),
        }
    }
}
