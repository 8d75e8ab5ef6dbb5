//! Stepping through a recording.

use std::collections::VecDeque;
use std::time::Duration;

use super::Recording;
use crate::State;
use crate::engine::{Engine, Input, Output, Watch};
use crate::event::Event;
use crate::terminal::Terminal;

/// How long an asciicast's last screen is taken to stay, in milliseconds.
const AFTERWARDS: u64 = 2000;

/// A recording being played, with no runtime and no clock. As an iterator it gives every event.
#[derive(Debug)]
pub struct Replay {
    inputs: std::vec::IntoIter<(u64, Input)>,
    engine: Engine,
    events: VecDeque<Event>,
    start: u64,
    now: u64,
    has_ticks: bool,
    snapshots: bool,
}

impl Recording {
    /// Plays it from the start.
    pub fn replay(self) -> Replay {
        let Self { mut inputs, has_ticks, .. } = self;
        let end = inputs.last().filter(|_| !has_ticks).map(|(at, _)| at + AFTERWARDS);
        inputs.extend(end.map(|end| (end, Input::Tick)));
        let start = inputs.first().map_or(0, |(at, _)| *at);
        Replay {
            inputs: inputs.into_iter(),
            engine: Engine::default(),
            events: VecDeque::new(),
            start,
            now: start,
            has_ticks,
            snapshots: false,
        }
    }

    /// Its inputs, with the engine's deadlines among them as a live session would have had.
    pub(crate) fn timed_inputs(self) -> impl Iterator<Item = (u64, Input)> {
        let mut replay = self.replay();
        std::iter::from_fn(move || {
            let (at, input) = replay.next_input()?;
            if !replay.has_ticks {
                replay.engine.handle(at, input.clone()).for_each(drop);
            }
            Some((at, input))
        })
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
        let (at, _) = self.inputs.as_slice().first()?;
        Some(Duration::from_millis(self.tick().unwrap_or(*at) - self.start))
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

    /// The deadline that comes before the next input, where the inputs have none of their own.
    fn tick(&self) -> Option<u64> {
        let (next, _) = self.inputs.as_slice().first().filter(|_| !self.has_ticks)?;
        self.engine.deadline().map(|due| due.max(self.now + 1)).filter(|due| due < next)
    }

    fn next_input(&mut self) -> Option<(u64, Input)> {
        let next = self.tick().map(|due| (due, Input::Tick)).or_else(|| self.inputs.next());
        next.inspect(|(at, _)| self.now = *at)
    }

    fn advance(&mut self) -> Option<()> {
        let (at, mut input) = self.next_input()?;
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
