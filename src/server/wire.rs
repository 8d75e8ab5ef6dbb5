//! Lines in and out, each on a thread of its own.

use std::io::{self, BufReader, BufWriter, Read, Write};

use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use crate::platform;
use crate::protocol::{LineError, Lines};

/// The longest message that the server takes, 16 MiB: room for Codex's longest prompt, escaped.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

pub(super) fn read(
    input: impl Read + Send + 'static,
) -> io::Result<mpsc::Receiver<Result<String, LineError>>> {
    let (sender, lines) = mpsc::channel(8);
    platform::thread("server-read", move || {
        let lines = Lines::with_limit(BufReader::with_capacity(64 << 10, input), MAX_MESSAGE_BYTES);
        let mut lines = lines.take_while(|line| !matches!(line, Err(LineError::Io(_))));
        let _ = lines.try_for_each(|line| sender.blocking_send(line.map(|line| line.text)));
    })?;
    Ok(lines)
}

#[derive(Debug, Clone)]
pub(super) struct Outbox(mpsc::Sender<String>);

/// The receiver resolves once every outbox is dropped and all is written.
pub(super) fn write(
    output: impl Write + Send + 'static,
) -> io::Result<(Outbox, oneshot::Receiver<io::Result<()>>)> {
    let (sender, mut messages) = mpsc::channel::<String>(256);
    let (done, written) = oneshot::channel();
    let mut output = BufWriter::with_capacity(64 << 10, output);
    let mut write_all = move || {
        while let Some(message) = messages.blocking_recv() {
            writeln!(output, "{message}")?;
            if messages.is_empty() {
                output.flush()?;
            }
        }
        output.flush()
    };
    platform::thread("server-write", move || drop(done.send(write_all())))?;
    Ok((Outbox(sender), written))
}

impl Outbox {
    /// Once the client has gone, messages go nowhere.
    pub async fn send(&self, message: String) {
        let _ = self.0.send(message).await;
    }

    pub fn send_blocking(&self, message: String) -> io::Result<()> {
        self.0.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    pub async fn closed(&self) {
        self.0.closed().await;
    }
}

pub(super) fn notification(method: &str, params: &impl Serialize) -> String {
    let params = serde_json::to_string(params).expect("parameters hold only JSON values");
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#)
}
