//! Both ends of the proxy, byte for byte.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use codex_headless::event::Kind;
use codex_headless::history::CodexHome;
use codex_headless::proxy::{ProxyOptions, ResponsesProxy};
use codex_headless::testing::Watcher;
use codex_headless::{Feed, HostPty, Launch, Options, Session};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

pub const KEY: &str = "sk-test-0123456789abcdefghijklmnopqrstuvwxyz";
pub const THREAD: &str = "11111111-1111-4111-8111-111111111111";
pub const STREAM: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
/// These are set empty, so that the machine's own do not apply.
pub const NETWORK: [&str; 6] =
    ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

pub struct Wire(pub TcpStream);

impl Wire {
    pub async fn to(base_url: &str) -> Self {
        Self(TcpStream::connect(base_url.split('/').nth(2).unwrap()).await.unwrap())
    }

    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).await.unwrap();
    }

    /// Pieces of a chunked body, which the proxy gets one by one.
    pub async fn chunks(&mut self, bytes: impl AsRef<[u8]>, size: usize) {
        let chunk =
            |piece: &[u8]| [format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat();
        self.send(bytes.as_ref().chunks(size).flat_map(chunk).collect::<Vec<_>>()).await;
    }

    pub async fn frames(&mut self, events: &[Value]) {
        self.chunks(sse(events), usize::MAX).await;
    }

    pub async fn until(&mut self, end: impl AsRef<[u8]>) -> String {
        let mut read = Vec::new();
        while !read.ends_with(end.as_ref()) {
            let byte = self.0.read_u8().await;
            read.push(byte.unwrap_or_else(|_| panic!("only {}", String::from_utf8_lossy(&read))));
        }
        String::from_utf8_lossy(&read).into()
    }

    pub async fn head(&mut self) -> String {
        self.until("\r\n\r\n").await
    }

    /// Waits until the other end has closed.
    pub async fn rest(&mut self) -> String {
        let mut read = Vec::new();
        let _ = self.0.read_to_end(&mut read).await;
        String::from_utf8_lossy(&read).into()
    }
}

/// Sends `METHOD PATH` and headers, with the proxy's own `Host` unless they have one.
pub async fn request(base_url: &str, line: &str, headers: &str) -> Wire {
    let mut client = Wire::to(base_url).await;
    let host = format!("host: {}\r\n", client.0.peer_addr().unwrap());
    let host = if headers.contains("host:") { "" } else { &host };
    client.send(format!("{line} HTTP/1.1\r\n{host}connection: close\r\n{headers}\r\n")).await;
    client
}

pub fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"])).collect()
}

pub fn lines(file: PathBuf) -> Vec<Value> {
    fs::read_to_string(file).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

/// An upstream, and a Codex home that is configured to use it.
pub struct Site {
    listener: TcpListener,
    pub origin: String,
    pub dir: TempDir,
}

impl Site {
    pub async fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let site = Self { listener, origin, dir: tempfile::tempdir().unwrap() };
        site.write("config.toml", &format!("openai_base_url = \"{}/api\"", site.origin));
        site
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.file(name), text).unwrap();
    }

    pub async fn accept(&self) -> Wire {
        Wire(self.listener.accept().await.unwrap().0)
    }

    pub fn options(&self) -> ProxyOptions {
        let options = ProxyOptions::new().home(CodexHome::new(self.dir.path()));
        NETWORK.iter().fold(options, |options, name| options.env(name, ""))
    }

    /// A proxy whose events go to the file `events`.
    pub async fn proxy(&self) -> (ResponsesProxy, String) {
        let proxy =
            ResponsesProxy::start(self.options().events_file(self.file("events"))).await.unwrap();
        let url = proxy.info().proxy_base_url.clone();
        (proxy, url)
    }

    pub fn session_options(&self) -> Options {
        let options =
            Options::new(self.dir.path()).codex("true").home(CodexHome::new(self.dir.path()));
        NETWORK.iter().fold(options, |options, name| options.env(name, ""))
    }
}

/// A session on the proxy, in which the test plays Codex.
pub struct Stage {
    pub site: Site,
    pub session: Session,
    pub watcher: Watcher,
    url: String,
    feed: Feed,
    rollout: File,
}

pub fn base_url(launch: &Launch) -> String {
    let setting = launch.args.iter().rev().find_map(|arg| arg.to_str()?.split_once("base_url="));
    setting.unwrap().1.trim_matches('"').into()
}

impl Stage {
    pub async fn unbound() -> Self {
        let site = Site::new().await;
        site.write("auth.json", &json!({"OPENAI_API_KEY": KEY}).to_string());
        let day = site.file("sessions/2027/01/02");
        fs::create_dir_all(&day).unwrap();
        let rollout = File::create(day.join(format!("rollout-2027-01-02T00-00-00-{THREAD}.jsonl")));
        let options = site.session_options().record(site.file("recording"));
        let session = Session::new(options.proxy_events(site.file("events")));
        let watcher = Watcher::new(&session);
        let url = base_url(&session.prepare().await.unwrap());
        let feed = session.attach(HostPty::new(std::io::sink(), |_| Ok(()))).unwrap();
        let mut stage = Self { site, session, watcher, url, feed, rollout: rollout.unwrap() };
        stage.record("session_meta", json!({"id": THREAD, "cwd": stage.site.dir.path()}));
        stage
    }

    pub async fn new() -> Self {
        let mut stage = Self::unbound().await;
        stage.bind().await;
        stage.next("session_meta").await;
        stage
    }

    pub async fn bind(&mut self) {
        self.feed.output_blocking(format!("\x1b]0;Ready | {THREAD}\x07").as_bytes());
        self.next("bound").await;
    }

    pub fn record(&mut self, kind: &str, payload: Value) {
        let line = json!({"timestamp": jiff::Timestamp::now().to_string(), "type": kind, "payload": payload});
        self.rollout.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// The client's and the upstream's end of a request with this metadata.
    pub async fn request_with(&self, metadata: Value) -> (Wire, Wire) {
        let headers = format!("x-codex-turn-metadata: {metadata}\r\n");
        let client = request(&self.url, "POST /v1/responses", &headers).await;
        let mut upstream = self.site.accept().await;
        upstream.head().await;
        (client, upstream)
    }

    pub async fn request(&self) -> (Wire, Wire) {
        self.request_with(json!({"thread_id": THREAD, "turn_id": "t", "request_kind": "turn"}))
            .await
    }

    /// One request of the turn, whose answer comes in pieces of `size` bytes.
    pub async fn answer_in_pieces(&self, body: &str, size: usize) {
        let (mut client, mut upstream) = self.request().await;
        upstream.send(STREAM.replace("OK", "OK\r\nconnection: close")).await;
        let sending = async {
            upstream.chunks(body, size).await;
            upstream.send("0\r\n\r\n").await;
        };
        tokio::join!(sending, client.rest());
    }

    pub async fn answer(&self, events: &[Value]) {
        self.answer_in_pieces(&sse(events), usize::MAX).await;
    }

    pub async fn next(&mut self, kind: &str) -> Value {
        let pick = |event: &codex_headless::event::Event| {
            event.to_json().parse().ok().filter(|event: &Value| event["type"] == kind)
        };
        self.watcher.event(kind, pick).await.unwrap()
    }

    /// Ends the turn in the rollout, and gives its answer.
    pub async fn end_turn(&mut self) -> String {
        self.record("event_msg", json!({"type": "task_started", "turn_id": "t"}));
        self.record(
            "event_msg",
            json!({"type": "task_complete", "turn_id": "t", "last_agent_message": ""}),
        );
        let outcome = self.watcher.outcome().await.unwrap();
        let seen = self.watcher.seen();
        assert!(!seen.iter().any(|event| matches!(event.kind, Kind::LifecycleViolation { .. })));
        outcome.full_text
    }

    /// One field of each event of one type so far.
    pub fn field(&mut self, kind: &str, field: &str) -> Vec<Value> {
        let json = self.watcher.seen().iter().map(|event| event.to_json_with_running_text());
        let events = json.map(|json| json.parse::<Value>().unwrap());
        events.filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
    }
}

pub fn added(index: usize, item: &Value) -> Value {
    json!({"type": "response.output_item.added", "output_index": index, "item": item})
}

pub fn done(index: usize, item: &Value) -> Value {
    json!({"type": "response.output_item.done", "output_index": index, "item": item})
}

pub fn completed() -> Value {
    json!({"type": "response.completed", "response": {"usage": {"input_tokens": 3, "total_tokens": 3}}})
}

/// A whole response of one message.
pub fn message(id: &str, deltas: &[&str]) -> Vec<Value> {
    let item =
        |content| json!({"type": "message", "id": id, "role": "assistant", "content": content});
    let delta =
        |text| json!({"type": "response.output_text.delta", "output_index": 0, "delta": text});
    let whole = item(json!([{"type": "output_text", "text": deltas.concat()}]));
    let start = [added(0, &item(json!([])))].into_iter();
    start.chain(deltas.iter().map(delta)).chain([done(0, &whole), completed()]).collect()
}
