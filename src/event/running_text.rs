//! The text of a message so far, shared between its deltas.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::lock;

/// All text of a message up to one delta. The deltas of a message share one buffer, so holding
/// this costs nothing until it is read.
#[derive(Clone, Default)]
pub struct RunningText {
    /// Only ever appended to, so each holder's prefix stays valid.
    buffer: Arc<Mutex<String>>,
    len: usize,
}

impl RunningText {
    /// The length in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Borrows the text. The message cannot grow meanwhile, so `read` should be quick.
    pub fn with<T>(&self, read: impl FnOnce(&str) -> T) -> T {
        read(&lock(&self.buffer)[..self.len])
    }

    /// Only the newest holder may push.
    pub(crate) fn push(&mut self, text: &str) {
        let mut buffer = lock(&self.buffer);
        buffer.push_str(text);
        self.len = buffer.len();
    }
}

impl fmt::Display for RunningText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with(str::to_owned))
    }
}

impl fmt::Debug for RunningText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RunningText({} bytes)", self.len)
    }
}
