//! Stepping through a recording.

use std::collections::VecDeque;
use std::time::Duration;

use super::Recording;
use crate::State;
use crate::engine::{Engine, Input, Output, Watch};
use crate::event::Event;
use crate::terminal::Terminal;

/// A recording being played, with no runtime and no clock. As an iterator it gives every event.
#[derive(Debug)]
pub struct Replay {
    inputs: std::vec::IntoIter<(u64, Input)>,
    engine: Engine,
    events: VecDeque<Event>,
    start: u64,
    snapshots: bool,
}

impl Recording {
    /// Plays it from the start.
    pub fn replay(self) -> Replay {
        let inputs = self.with_ticks().inputs;
        let start = inputs.first().map_or(0, |(at, _)| *at);
        Replay {
            inputs: inputs.into_iter(),
            engine: Engine::default(),
            events: VecDeque::new(),
            start,
            snapshots: false,
        }
    }
}

impl Replay {
    /// Also gives snapshots and the shadow channel, even if nobody wanted them when it was recorded.
    /// In that case they shift the `seq` of other events.
    #[must_use]
    pub fn with_snapshots(self) -> Self {
        Self { snapshots: true, ..self }
    }

    /// When the next input comes, from the start. `None` at the end.
    pub fn next_at(&self) -> Option<Duration> {
        self.inputs.as_slice().first().map(|(at, _)| Duration::from_millis(at - self.start))
    }

    /// Takes one input, and gives the events that have not been given yet. `None` at the end.
    pub fn step(&mut self) -> Option<Vec<Event>> {
        self.advance()?;
        Some(self.events.drain(..).collect())
    }

    /// Takes every input up to this time from the start, and gives their events.
    pub fn run_until(&mut self, time: Duration) -> Vec<Event> {
        while self.next_at().is_some_and(|at| at <= time) {
            self.advance();
        }
        self.events.drain(..).collect()
    }

    /// The state after the inputs taken so far.
    pub fn state(&self) -> State {
        self.engine.state()
    }

    /// The terminal after the inputs taken so far.
    pub fn terminal(&mut self) -> &mut Terminal {
        &mut self.engine.terminal
    }

    fn advance(&mut self) -> Option<()> {
        let (at, mut input) = self.inputs.next()?;
        if let Input::Watch(watch) = &mut input {
            watch.snapshots |= self.snapshots;
        }
        let is_watched = matches!(self.inputs.as_slice().first(), Some((_, Input::Watch(_))));
        let watch = self.snapshots && matches!(input, Input::Start(_)) && !is_watched;
        for input in [input]
            .into_iter()
            .chain(watch.then_some(Input::Watch(Watch { snapshots: true, pty_data: false })))
        {
            self.events.extend(self.engine.handle(at, input).filter_map(|output| match output {
                Output::Event(event) => Some(event),
                _ => None,
            }));
        }
        Some(())
    }
}

impl Iterator for Replay {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        while self.events.is_empty() {
            self.advance()?;
        }
        self.events.pop_front()
    }
}
