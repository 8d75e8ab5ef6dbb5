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
        let (mut time, instant) = (self.base.0, Instant::now());
        time += instant - self.base.1;
        // Within a millisecond, the wall clock has nothing to add.
        if self.base.0.is_zero() || time.as_millis() != self.base.0.as_millis() {
            time = time.max(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
            self.base = (time, instant);
        }
        self.stopped.unwrap_or(time.as_millis() as u64)
    }

    pub fn stop_at(&mut self, time: u64) {
        self.stopped = Some(time);
    }
}
