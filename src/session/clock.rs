//! The engine's time.

use std::time::{Duration, Instant, SystemTime};

/// Epoch milliseconds that follow the wall clock forwards, and never back.
#[derive(Debug)]
pub(crate) struct Clock {
    base: (Duration, Instant),
    /// In a replay, the time is that of the last input.
    stopped: Option<u64>,
}

impl Default for Clock {
    fn default() -> Self {
        Self { base: (Duration::ZERO, Instant::now()), stopped: None }
    }
}

impl Clock {
    pub fn now(&mut self) -> u64 {
        let (wall, instant) =
            (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
        self.base = (wall.max(self.base.0 + (instant - self.base.1)), instant);
        self.stopped.unwrap_or(self.base.0.as_millis() as u64)
    }

    pub fn stop_at(&mut self, time: u64) {
        self.stopped = Some(time);
    }
}
