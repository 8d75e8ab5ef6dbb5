//! The engine's time.

use std::time::{Duration, Instant, SystemTime};

/// Epoch milliseconds that follow the wall clock forwards, and never back.
#[derive(Debug)]
pub(crate) struct Clock {
    base: (Duration, Instant),
}

impl Default for Clock {
    fn default() -> Self {
        Self { base: (Duration::ZERO, Instant::now()) }
    }
}

impl Clock {
    pub fn now(&mut self) -> u64 {
        let (wall, instant) =
            (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
        self.base = (wall.max(self.base.0 + (instant - self.base.1)), instant);
        self.base.0.as_millis() as u64
    }
}
