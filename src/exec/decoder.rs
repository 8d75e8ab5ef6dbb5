//! The lines of a run in; its three views and its outcome out.

use serde::Serialize;

use super::normalized::Normalizer;
use super::{Activity, Normalized, Stream};
use crate::engine::{Context, Output, Turns, obituary};
use crate::event::{Channel, Draft, Event, Kind, Source, TurnError};
use crate::platform;
use crate::protocol::exec::{Details, Item, ThreadEvent};
use crate::protocol::rollout::TokenUsage;
use crate::protocol::{Line, LineError, ThreadId};
use crate::session::Clock;
use crate::source::Ending;
use crate::source::exec::{ExecSource, turn_error};

/// One line of Codex's, or the end of them, in each vocabulary.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema), schemars(rename = "ExecStep"))]
#[non_exhaustive]
pub struct Step {
    /// The line in Codex's own schema, if it is JSON from standard output.
    #[cfg_attr(feature = "server", schemars(with = "Option<serde_json::Value>"))]
    pub raw: Option<ThreadEvent>,
    /// What Codex did, as flat events.
    pub normalized: Vec<Normalized>,
    /// The events that an interactive session would publish.
    pub events: Vec<Event>,
}

/// How a run ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema), schemars(rename = "ExecOutcome"))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Outcome {
    /// What the closing event said, or why there was none.
    pub status: Status,
    /// The thread, to resume it by.
    pub thread_id: Option<ThreadId>,
    /// The last message of a turn that completed.
    pub final_message: Option<String>,
    /// Why a run failed or is incomplete.
    pub error: Option<TurnError>,
    /// The tokens of the whole thread, if the turn completed.
    pub usage: Option<TokenUsage>,
    /// Codex's exit code, which decides nothing.
    pub exit_code: Option<i32>,
}

/// What the closing event said, or why there was none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema), schemars(rename = "ExecStatus"))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// `turn.completed`.
    Completed,
    /// `turn.failed`.
    Failed,
    /// The stream ended first.
    #[default]
    Incomplete,
    /// The run was cancelled first.
    Cancelled,
    /// The time ran out first.
    TimedOut,
}

/// Why no more lines come.
#[derive(Debug, Default)]
pub(super) struct Stop {
    /// The outcome, unless there was a closing event.
    pub status: Status,
    /// `None` for a saved stream.
    pub exit: Option<platform::Status>,
}

/// How many lines of standard error are kept, to tell why Codex died.
const LAST_WORDS: usize = 20;

#[derive(Debug)]
pub(super) struct Decoder {
    pub outcome: Outcome,
    source: ExecSource,
    turns: Turns,
    cx: Context,
    clock: Clock,
    normalizer: Normalizer,
    last_message: Option<String>,
    last_words: Vec<String>,
}

impl Decoder {
    pub fn new(prompt: Option<String>) -> Self {
        let mut source = ExecSource::default();
        source.prompt = prompt;
        Self {
            outcome: Outcome::default(),
            source,
            turns: Turns::new(Source::Exec, 0),
            cx: Context::default(),
            clock: Clock::default(),
            normalizer: Normalizer::default(),
            last_message: None,
            last_words: Vec::new(),
        }
    }

    pub fn line(&mut self, line: Result<Line, LineError>, stream: Stream) -> Step {
        self.cx.now = self.clock.now();
        let text = match line {
            Ok(line) => line.text,
            Err(error) => return self.warn(error.to_string(), stream),
        };
        let event = (stream == Stream::Stdout).then(|| serde_json::from_str(&text).ok()).flatten();
        let Some(event) = event else { return self.warn(text, stream) };
        let activities = self.normalizer.read(&event, text);
        self.publish(&event);
        self.note(&event);
        self.step(Some(event), activities)
    }

    pub fn finish(&mut self, Stop { status, exit }: Stop) -> Step {
        self.cx.now = self.clock.now();
        if self.outcome.status == Status::Incomplete {
            let ending = match (status, exit) {
                (Status::Cancelled, _) => Ending::interrupted("stopped"),
                (Status::TimedOut, _) => Ending::interrupted("timed_out"),
                (_, Some(exit)) => {
                    let how = obituary(exit.code, exit.signal, &self.last_words.join("\n"));
                    Ending::failed(TurnError::new("codex_exited", how))
                }
                (_, None) => Ending::failed(TurnError::new(
                    "incomplete",
                    "the stream ends without `turn.completed` or `turn.failed`",
                )),
            };
            (self.outcome.status, self.outcome.error) = (status, ending.error.clone());
            self.turns.close(ending, &mut self.cx);
        }
        if let Some(platform::Status { code, signal }) = exit {
            self.outcome.exit_code = code;
            self.cx.emit(Channel::Session, Kind::Exit { exit_code: code, signal });
        }
        let unfinished = self.normalizer.unfinished();
        self.step(None, unfinished)
    }

    fn warn(&mut self, message: String, stream: Stream) -> Step {
        // Codex logs errors that it survives, and those lines begin with the time.
        let is_log = message.starts_with(|c: char| c.is_ascii_digit());
        if stream == Stream::Stderr && !is_log {
            if self.last_words.len() == LAST_WORDS {
                self.last_words.remove(0);
            }
            self.last_words.push(format!("{message:.1000}"));
        }
        let code = if stream == Stream::Stderr { "stderr" } else { "unreadable_line" };
        self.cx.publish(Draft::warning(code, &message));
        self.step(None, vec![Activity::Warning { message, stream }])
    }

    fn publish(&mut self, event: &ThreadEvent) {
        match event {
            ThreadEvent::ThreadStarted { thread_id }
                if self.outcome.thread_id.as_ref() != Some(thread_id) =>
            {
                self.source.switch_thread();
            }
            // The run before this one was cut short.
            ThreadEvent::TurnStarted => {
                self.turns.close(Ending::interrupted("interrupted"), &mut self.cx);
            }
            ThreadEvent::ItemCompleted {
                item: Item { details: Details::Error { message }, .. },
            } => self.cx.publish(Draft::warning("codex", message)),
            ThreadEvent::Error { message } if !self.source.is_in_turn() => {
                self.cx.publish(Draft::warning("codex", message));
            }
            _ => {}
        }
        for observation in self.source.read(event, self.cx.now) {
            self.turns.observe(observation, &mut self.cx);
        }
    }

    fn note(&mut self, event: &ThreadEvent) {
        let open = |thread_id| Outcome { thread_id, ..Outcome::default() };
        let thread = &mut self.outcome.thread_id;
        self.outcome = match event {
            ThreadEvent::ThreadStarted { thread_id } => open(Some(thread_id.clone())),
            ThreadEvent::TurnStarted => open(thread.take()),
            ThreadEvent::TurnCompleted { usage } => Outcome {
                status: Status::Completed,
                final_message: self.last_message.take(),
                usage: Some(*usage),
                ..open(thread.take())
            },
            ThreadEvent::TurnFailed { error } => Outcome {
                status: Status::Failed,
                error: Some(turn_error(&error.message)),
                ..open(thread.take())
            },
            ThreadEvent::ItemCompleted {
                item: Item { details: Details::AgentMessage { text, .. }, .. },
            } => return self.last_message = Some(text.clone()),
            _ => return,
        };
        self.last_message = None;
        self.last_words.clear();
    }

    fn step(&mut self, raw: Option<ThreadEvent>, activities: Vec<Activity>) -> Step {
        let session_id = &self.outcome.thread_id;
        let stamp = |activity| Normalized { activity, session_id: session_id.clone() };
        let events = self.cx.out.drain(..).filter_map(|output| match output {
            Output::Event(event) => Some(event),
            _ => None,
        });
        Step {
            raw,
            normalized: activities.into_iter().map(stamp).collect(),
            events: events.collect(),
        }
    }
}
