//! The lines that come from one of Codex's pipes.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;

use tokio::net::unix::pipe::Receiver;

use crate::protocol::{Line, LineError, Lines};

/// The most that a pipe can be made to hold, so one read of this size empties it.
const CAPACITY: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Pipe {
    /// `None` once nothing more will come.
    receiver: Option<Receiver>,
    lines: Lines<VecDeque<u8>>,
}

impl Pipe {
    pub fn new(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Self> {
        let receiver = pipe.map(|pipe| Receiver::from_owned_fd(pipe.into())).transpose()?;
        Ok(Self { receiver, lines: Lines::new(VecDeque::new()) })
    }

    /// The next line that has been read.
    pub fn line(&mut self) -> Option<Result<Line, LineError>> {
        if self.receiver.is_some() { self.lines.next_complete() } else { self.lines.next() }
    }

    /// Waits for more, which is for ever on a closed pipe. Cancelling it loses nothing.
    pub async fn fill(&mut self) {
        let Some(receiver) = &self.receiver else { return std::future::pending().await };
        let ready = receiver.readable().await;
        let mut chunk = [0; 16 << 10];
        match ready.and_then(|()| receiver.try_read(&mut chunk)) {
            Ok(read @ 1..) => self.lines.get_mut().extend(&chunk[..read]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.receiver = None,
        }
    }

    /// Takes what is in the pipe now. Its end may never come: a daemon can have inherited it.
    pub fn close(&mut self) {
        if let Some(receiver) = self.receiver.take() {
            let mut rest = vec![0; CAPACITY];
            let read = rustix::io::read(&receiver, &mut rest[..]).unwrap_or(0);
            self.lines.get_mut().extend(&rest[..read]);
        }
    }
}
