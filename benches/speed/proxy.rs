//! A streamed answer through the proxy to a subscriber, against a relay that only checks its JSON.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use codex_headless::event::{Kind, Source};
use codex_headless::history::CodexHome;
use codex_headless::{Options, Session};
use http_body_util::BodyExt;
use hyper::{Response, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::front::{Cost, Runner};
use crate::{Row, race_timed, rig};

const THREAD: &str = "11111111-1111-4111-8111-111111111111";
const TEXT: &str = include_str!("../../docs/history.md");

pub fn rows() -> Vec<Row> {
    let (runtime, home) = (rig::runtime(), home());
    let library = [20_000, 200_000].map(|deltas| {
        let upstream = upstream(deltas);
        race_timed(
            format!(
                "Proxy, {},000 deltas to events, against a plain relay with JSON validation",
                deltas / 1000
            ),
            2.0,
            || runtime.block_on(ours(home.path(), upstream)),
            || runtime.block_on(floor(upstream)),
        )
    });
    let upstream = upstream(20_000);
    let printed = Runner::ALL.map(|(name, runner)| {
        let work = format!("Proxy, 20,000 deltas from {name}, against the same");
        race_timed(work, 2.0, || printed(runner, upstream).0, || runtime.block_on(floor(upstream)))
    });
    library.into_iter().chain(printed).collect()
}

fn home() -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    let meta = json!({"type": "session_meta", "payload": {"id": THREAD, "cwd": "/"}});
    fs::write(rig::rollout_path(home.path(), THREAD), format!("{meta}\n")).unwrap();
    let key = json!({"OPENAI_API_KEY": rig::key()});
    fs::write(home.path().join("auth.json"), key.to_string()).unwrap();
    home
}

pub fn printed(runner: Runner, upstream: SocketAddr) -> Cost {
    let (home, url) = (home(), format!("http://{upstream}"));
    rig::relayed_stand_in(home.path());
    let (mut front, args) = runner.start(home.path(), &[("upstream", &url), ("resume", THREAD)]);
    front.until(r#""type":"bound""#);
    let (start, asked) = (Instant::now(), std::thread::spawn(move || ask(address_in(&args))));
    front.until(r#""type":"block_completed""#);
    asked.join().unwrap();
    front.cost(start.elapsed())
}

fn address_in(args: &str) -> SocketAddr {
    args.split_once("://").unwrap().1.split('/').next().unwrap().parse().unwrap()
}

/// Answers each request with a message, in frames as the service writes them, an HTTP chunk each.
pub fn upstream(deltas: usize) -> SocketAddr {
    let id = format!("msg_{}", "0123456789".repeat(5));
    let words = || TEXT.split_inclusive(' ').cycle().take(deltas);
    let item =
        |content| json!({"type": "message", "id": id, "role": "assistant", "content": content});
    let chunk = |kind: &str, fields: Value| {
        let data = format!(r#"{{"type":"response.{kind}",{}"#, &fields.to_string()[1..]);
        let frame = format!("event: response.{kind}\ndata: {data}\n\n");
        format!("{:x}\r\n{frame}\r\n", frame.len())
    };
    let mut answer =
        "HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n".to_owned();
    answer += &chunk("output_item.added", json!({"output_index": 0, "item": item(json!([]))}));
    answer.extend(words().enumerate().map(|(n, word)| {
        chunk("output_text.delta", json!({"sequence_number": n, "item_id": id, "output_index": 0, "content_index": 0, "delta": word, "logprobs": []}))
    }));
    let whole = item(json!([{"type": "output_text", "text": words().collect::<String>()}]));
    answer += &chunk("output_item.done", json!({"output_index": 0, "item": whole}));
    answer += &chunk("completed", json!({"response": {"usage": {"input_tokens": 1}}}));
    answer += "0\r\n\r\n";
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            BufReader::new(&socket).lines().find(|line| line.as_ref().unwrap().is_empty());
            socket.write_all(answer.as_bytes()).unwrap();
        }
    });
    address
}

/// Plays Codex: asks, and reads the answer to its end.
fn ask(relay: SocketAddr) -> u64 {
    let metadata = json!({"thread_id": THREAD, "turn_id": "t"});
    let head = format!("host: {relay}\r\nconnection: close\r\nx-codex-turn-metadata: {metadata}");
    let mut socket = TcpStream::connect(relay).unwrap();
    socket.write_all(format!("POST /v1/responses HTTP/1.1\r\n{head}\r\n\r\n").as_bytes()).unwrap();
    std::io::copy(&mut socket, &mut std::io::sink()).unwrap()
}

async fn ours(home: &Path, upstream: SocketAddr) -> Duration {
    let options = Options::new(home).codex("true").home(CodexHome::new(home)).resume(THREAD.into());
    let options = options.source(Source::Proxy).env("NO_PROXY", "127.0.0.1");
    let session = Session::new(options.upstream(format!("http://{upstream}")));
    let mut events = session.subscribe();
    let launch = session.prepare().await.unwrap();
    let url = launch.args.iter().filter_map(|arg| arg.to_str()).find(|arg| arg.contains("://"));
    let relay = address_in(url.unwrap());
    while !matches!(events.next().await.unwrap().kind, Kind::Bound { .. }) {}

    let start = Instant::now();
    let (asked, mut streamed) = (spawn_blocking(move || ask(relay)), 0);
    loop {
        match &events.next().await.unwrap().kind {
            Kind::TextDelta { text_delta, .. } => streamed += text_delta.len(),
            Kind::BlockCompleted { content, .. } => {
                break assert_eq!(content.text.as_ref().map(String::len), Some(streamed));
            }
            _ => {}
        }
    }
    asked.await.unwrap();
    start.elapsed()
}

/// The same HTTP server and client as the proxy's. Each chunk is known to be one frame.
async fn floor(upstream: SocketAddr) -> Duration {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let relay = service_fn(async |_| {
        let response = Response::from(client.post(format!("http://{upstream}")).send().await?);
        let mut pending = Vec::new();
        let check = move |frame: hyper::body::Frame<bytes::Bytes>| {
            pending.extend_from_slice(frame.data_ref().unwrap());
            if pending.ends_with(b"\n\n") {
                let data = &pending[memchr::memchr(b'{', &pending).unwrap()..];
                serde_json::from_str::<IgnoredAny>(std::str::from_utf8(data).unwrap()).unwrap();
                pending.clear();
            }
            frame
        };
        reqwest::Result::Ok(Response::new(response.into_body().map_frame(check)))
    });

    let start = Instant::now();
    let address = listener.local_addr().unwrap();
    let asked = spawn_blocking(move || ask(address));
    let (socket, _) = listener.accept().await.unwrap();
    socket.set_nodelay(true).unwrap();
    http1::Builder::new().serve_connection(TokioIo::new(socket), relay).await.unwrap();
    asked.await.unwrap();
    start.elapsed()
}
