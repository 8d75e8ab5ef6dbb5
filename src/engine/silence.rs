//! Noticing that evidence has stopped arriving, so that nobody waits for ever.

use super::io::Context;

/// How long the screen may say idle while a turn is open. A source is a moment behind at most.
pub(super) const UNENDED: u64 = 10_000;
/// How long Codex may show nothing that is understood.
pub(super) const UNREADABLE: u64 = 60_000;

/// Rings once when something has been so for long enough.
#[derive(Debug, Default)]
pub(super) struct Alarm(State);

#[derive(Debug, Default)]
enum State {
    #[default]
    Off,
    Set(u64),
    Rung,
}

impl Alarm {
    /// Whether it rings now.
    pub fn advance(&mut self, is_so: bool, limit: u64, cx: &Context) -> bool {
        let rings = is_so && self.deadline().is_some_and(|due| cx.is_due(due));
        match self.0 {
            _ if !is_so => self.0 = State::Off,
            _ if rings => self.0 = State::Rung,
            State::Off => self.0 = State::Set(cx.now + limit),
            _ => {}
        }
        rings
    }

    pub fn has_rung(&self) -> bool {
        matches!(self.0, State::Rung)
    }

    pub fn deadline(&self) -> Option<u64> {
        match self.0 {
            State::Set(due) => Some(due),
            _ => None,
        }
    }
}
