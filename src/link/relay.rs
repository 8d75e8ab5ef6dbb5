//! Passing WebSocket messages between the TUI and the app-server, unchanged.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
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
            if let Err(error) = relay(tui, &upstream, answers, inlet).await {
                tracing::debug!(%error, "a connection of the link ended");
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
    let (to_tui, from_tui) = accept_async_with_config(tui, Some(config)).await?.split();
    // The server starts beside the TUI. If it dies instead, the session ends and this with it.
    let server = loop {
        match UnixStream::connect(upstream).await {
            Ok(server) => break server,
            Err(_) => tokio::time::sleep(Duration::from_millis(1)).await,
        }
    };
    let (to_server, from_server) =
        client_async_with_config("ws://localhost/rpc", server, Some(config)).await?.0.split();

    let (own, mut own_messages) = mpsc::unbounded_channel();
    let listener = Arc::new(Listener { sieve: Mutex::default(), own, answers, inlet });
    let up = from_tui.try_filter_map(|message| listener.clone().hear_tui(message));
    let up = up.chain(stream::iter([Err(tungstenite::Error::ConnectionClosed)]));
    let own = stream::poll_fn(move |cx| own_messages.poll_recv(cx)).map(Message::text).map(Ok);
    let down = from_server.try_filter_map(|message| listener.clone().hear_server(message));
    tokio::select! {
        ended = stream::select(up, own).forward(to_server) => ended,
        ended = down.forward(to_tui) => ended,
    }
}

/// Hears each message before it is passed on, so that the engine never learns of it second.
struct Listener<I> {
    sieve: Mutex<Sieve>,
    own: mpsc::UnboundedSender<String>,
    answers: Answers,
    inlet: I,
}

impl<I: Inlet> Listener<I> {
    async fn hear_tui(self: Arc<Self>, message: Message) -> tungstenite::Result<Option<Message>> {
        if let Message::Text(text) = &message {
            let input = lock(&self.sieve).hear_tui(text);
            self.tell(input).await;
        }
        Ok(is_data(&message).then_some(message))
    }

    async fn hear_server(
        self: Arc<Self>,
        message: Message,
    ) -> tungstenite::Result<Option<Message>> {
        if let Message::Text(text) = &message {
            let Some(input) = lock(&self.sieve).hear_server(text.clone().into()) else {
                return Ok(None);
            };
            self.tell(input).await;
        }
        Ok(is_data(&message).then_some(message))
    }

    async fn tell(&self, input: Option<Input>) {
        let Some(input) = input else { return };
        if let Input::LinkThread { .. } = input {
            *lock(&self.answers.0) = Some(self.own.clone());
        }
        self.inlet.send(input).await;
    }
}

/// Pings are answered on each leg.
fn is_data(message: &Message) -> bool {
    message.is_text() || message.is_binary()
}
