//! An engine on a clock that a test moves.

use super::{Engine, Input, Output};
use crate::event::Event;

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

    pub fn wait(&mut self, time: u64) {
        let until = self.now + time;
        while let Some(due) = self.engine.deadline().filter(|due| *due <= until) {
            self.now = due.max(self.now + 1);
            self.take(Input::Tick);
        }
        self.now = self.now.max(until);
    }
}
