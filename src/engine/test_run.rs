//! An engine on a clock that a test moves.

use serde_json::{Value, json};

use super::{Engine, Input, Output};
use crate::event::Event;
use crate::protocol::rollout::RolloutLine;

pub(super) fn rollout(kind: &str, payload: Value) -> Input {
    Input::Rollout(
        RolloutLine::parse(json!({"ordinal": 1, "type": kind, "payload": payload}).to_string())
            .unwrap()
            .into(),
    )
}

#[derive(Default)]
pub(super) struct Run {
    pub engine: Engine,
    pub now: u64,
    pub events: Vec<Event>,
    pub keys: String,
}

impl Run {
    pub fn take(&mut self, input: Input) {
        for output in self.engine.handle(self.now, input) {
            match output {
                Output::Event(event) => self.events.push(event),
                Output::Keys(keys) => self.keys += &keys,
                _ => {}
            }
        }
    }

    /// A frame with one row above the composer.
    pub fn paint(&mut self, above: &str, draft: &str) {
        let frame = format!("\x1b[H\x1b[2J{above}\r\n\x1b[1m›\x1b[m {draft}");
        self.take(Input::Pty(format!("\x1b[?2004h\x1b[?2026h{frame}\x1b[?2026l").into()));
    }

    pub fn wait(&mut self, time: u64) {
        let until = self.now + time;
        while let Some(due) = self.engine.deadline().filter(|due| *due <= until) {
            self.now = due.max(self.now + 1);
            self.take(Input::Tick);
        }
        self.now = self.now.max(until);
    }
}
