//! Passing WebSocket messages between the TUI and the app-server, unchanged.

use std::future::ready;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt, TryStreamExt, stream};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_tungstenite::{accept_async_with_config, client_async_with_config};

use super::sieve::Sieve;
use crate::engine::{Inlet, Input};
use crate::lock;
use crate::protocol::MAX_LINE_BYTES;

/// How many messages that are there already are passed on in one write.
const BURST: usize = 1024;

/// Sends our own messages to the app-server, on the connection that holds the user's thread. The
/// TUI opens others, for its pickers.
#[derive(Debug, Clone, Default)]
pub(crate) struct Answers(Arc<Mutex<Option<mpsc::UnboundedSender<String>>>>);

impl Answers {
    pub fn send(&self, message: String) {
        // If the connection is gone, so is the session.
        let _ = lock(&self.0).as_ref().map(|connection| connection.send(message));
    }
}

pub(super) async fn serve(
    listener: UnixListener,
    upstream: PathBuf,
    answers: Answers,
    inlet: impl Inlet,
) {
    let mut connections = JoinSet::new();
    while let Ok((tui, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let (upstream, answers, inlet) = (upstream.clone(), answers.clone(), inlet.clone());
        connections.spawn(async move {
            match relay(tui, &upstream, answers, inlet.clone()).await {
                Err(tungstenite::Error::Capacity(_)) => inlet.input(Input::Warning {
                    code: "link_message_too_large".into(),
                    message: "a message on the link is over 256 MiB, so its connection ends".into(),
                }),
                Err(error) => tracing::debug!(%error, "a connection of the link ended"),
                Ok(()) => {}
            }
        });
    }
}

async fn relay(
    tui: UnixStream,
    upstream: &Path,
    answers: Answers,
    inlet: impl Inlet,
) -> tungstenite::Result<()> {
    let limit = Some(MAX_LINE_BYTES);
    let config = WebSocketConfig::default()
        .read_buffer_size(64 << 10)
        .max_message_size(limit)
        .max_frame_size(limit);
    let (mut to_tui, from_tui) = accept_async_with_config(tui, Some(config)).await?.split();
    // If the server has died, the session ends with that cause, and this with it.
    let server = loop {
        match UnixStream::connect(upstream).await {
            Ok(server) => break server,
            Err(_) => tokio::time::sleep(Duration::from_millis(1)).await,
        }
    };
    let (to_server, from_server) =
        client_async_with_config("ws://localhost/rpc", server, Some(config)).await?.0.split();

    let (own, mut own_messages) = mpsc::unbounded_channel();
    let sieve = Mutex::new(Sieve::default());
    // Each message is heard before it is passed on, so that the engine never learns of it second.
    let tell = |input: Input| {
        if let Input::LinkThread { .. } = input {
            *lock(&answers.0) = Some(own.clone());
        }
        inlet.input(input);
    };
    let up = from_tui.inspect_ok(|message| {
        if let Message::Text(text) = message {
            let input = lock(&sieve).hear_tui(text);
            input.map(tell);
        }
    });
    let up = up.chain(stream::iter([Err(tungstenite::Error::ConnectionClosed)]));
    let own = stream::poll_fn(move |cx| own_messages.poll_recv(cx)).map(Message::text).map(Ok);
    let up = stream::select(up, own).try_filter(|message| ready(is_data(message)));
    let down = async {
        let mut bursts = from_server.ready_chunks(BURST);
        while let Some(burst) = bursts.next().await {
            inlet.room().await;
            for message in burst {
                let message = message?;
                let heard = match &message {
                    Message::Text(text) => lock(&sieve).hear_server(text.clone().into()),
                    other => is_data(other).then_some(None),
                };
                let Some(input) = heard else { continue };
                input.map(tell);
                to_tui.feed(message).await?;
            }
            to_tui.flush().await?;
        }
        Ok(())
    };
    tokio::select! {
        ended = up.forward(to_server) => ended,
        ended = down => ended,
    }
}

/// Pings are answered on each leg.
fn is_data(message: &Message) -> bool {
    message.is_text() || message.is_binary()
}
