//! Deltas from an app-server, through the relay, to a subscriber and to the TUI.
//!
//! Both ends are ours here: the real ones are far slower than the relay between them.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use codex_headless::event::Kind;
use codex_headless::{Filter, Overflow, Session};
use futures_util::{SinkExt, StreamExt, stream};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::net::{UnixListener, UnixStream};
use tokio_tungstenite::tungstenite::Message;

use crate::front::{Cost, Runner};
use crate::rig::{self, new_id, options};
use crate::{Row, race_timed};

pub fn rows() -> Vec<Row> {
    let dir = tempfile::tempdir().unwrap();
    let codex = rig::relayed_stand_in(dir.path());
    let floor = |count, prints| rig::runtime().block_on(plain_relay(dir.path(), count, prints));
    let library = [20_000, 200_000].map(|count| {
        let work = format!(
            "Link, {},000 deltas to events, against a plain relay with JSON validation",
            count / 1000
        );
        let ours = || rig::runtime().block_on(through_a_session(dir.path(), &codex, count));
        race_timed(work, 2.0, ours, || floor(count, false))
    });
    let printed = Runner::ALL.map(|(name, runner)| {
        let work = format!("Link, 20,000 deltas from {name}, against that relay writing to a pipe");
        race_timed(work, 2.0, || printed(runner, 20_000).0, || floor(20_000, true))
    });
    library.into_iter().chain(printed).collect()
}

pub fn printed(runner: Runner, count: usize) -> Cost {
    let dir = tempfile::tempdir().unwrap();
    rig::relayed_stand_in(dir.path());
    let (mut front, args) = runner.start(dir.path(), &[]);
    let ends = ends(dir.path(), relay(args.split(' ').nth(1).unwrap()), count);
    front.until(r#""type":"turn_completed""#);
    front.cost(ends.join().unwrap().elapsed())
}

fn relay(address: &str) -> String {
    address.strip_prefix("unix://").unwrap().into()
}

/// Plays the server and the TUI on a thread of their own, and gives the time of the first delta.
fn ends(dir: &Path, relay: String, count: usize) -> std::thread::JoinHandle<Instant> {
    let socket = dir.join("server");
    let _ = std::fs::remove_file(&socket);
    let listener = std::os::unix::net::UnixListener::bind(socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    let (thread, turn) = (new_id(1), new_id(2));
    let event = |method: &str| {
        format!(
            r#"{{"method":"{method}","params":{}}}"#,
            json!({"threadId": thread, "turn": {"id": turn, "status": "completed"}})
        )
    };
    let delta = |n| {
        format!(
            r#"{{"method":"item/agentMessage/delta","params":{{"threadId":"{thread}","turnId":"{turn}","itemId":"msg_5","delta":"word{n} "}},"emittedAtMs":1798887186638}}"#
        )
    };
    let opened = json!({"id": 1, "result": {"thread": {"id": thread}}}).to_string();
    let messages: Vec<String> = [opened, event("turn/started")]
        .into_iter()
        .chain((0..count).map(delta))
        .chain([event("turn/completed")])
        .collect();
    std::thread::spawn(move || {
        rig::runtime().block_on(async {
            let total = messages.len();
            let server = async {
                let (socket, _) = UnixListener::from_std(listener).unwrap().accept().await.unwrap();
                let mut socket = tokio_tungstenite::accept_async(socket).await.unwrap();
                socket.next().await;
                let start = Instant::now();
                socket
                    .send_all(&mut stream::iter(messages).map(Message::text).map(Ok))
                    .await
                    .unwrap();
                (start, socket)
            };
            let tui = async {
                let socket = UnixStream::connect(relay).await.unwrap();
                let (mut socket, _) =
                    tokio_tungstenite::client_async("ws://localhost/rpc", socket).await.unwrap();
                socket.send(Message::text(r#"{"id":1,"method":"thread/start"}"#)).await.unwrap();
                assert_eq!(socket.take(total).count().await, total);
            };
            tokio::join!(server, tui).0.0
        })
    })
}

async fn finish(ends: std::thread::JoinHandle<Instant>) -> Duration {
    tokio::task::spawn_blocking(|| ends.join().unwrap().elapsed()).await.unwrap()
}

async fn through_a_session(dir: &Path, codex: &Path, count: usize) -> Duration {
    let session = Session::new(options(dir).codex(codex));
    let mut events =
        session.subscribe_with(Filter { overflow: Overflow::Hold, ..Filter::default() });
    let launch = session.prepare().await.unwrap();
    let ends = ends(dir, relay(launch.args[1].to_str().unwrap()), count);
    let mut deltas = 0;
    while deltas < count {
        deltas += usize::from(matches!(events.next().await.unwrap().kind, Kind::TurnDelta { .. }));
    }
    finish(ends).await
}

async fn plain_relay(dir: &Path, count: usize, prints: bool) -> Duration {
    let mut pipe = prints.then(rig::drained_pipe);
    let (path, server) = (dir.join("relay"), dir.join("server"));
    let _ = std::fs::remove_file(&path);
    let listener = UnixListener::bind(&path).unwrap();
    let ends = ends(dir, path.display().to_string(), count);
    tokio::spawn(async move {
        let (to_tui, from_tui) =
            tokio_tungstenite::accept_async(listener.accept().await.unwrap().0)
                .await
                .unwrap()
                .split();
        let server = tokio_tungstenite::client_async(
            "ws://localhost/rpc",
            UnixStream::connect(server).await.unwrap(),
        );
        let (to_server, from_server) = server.await.unwrap().0.split();
        let validated = from_server.inspect(|message| {
            if let Ok(Message::Text(text)) = message {
                serde_json::from_str::<IgnoredAny>(text).unwrap();
                pipe.iter_mut().for_each(|pipe| writeln!(pipe, "{text}").unwrap());
            }
        });
        let _ = tokio::join!(from_tui.forward(to_server), validated.forward(to_tui));
    });
    finish(ends).await
}
