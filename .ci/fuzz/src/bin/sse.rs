//! The body of a response, from an upstream on loopback, through the proxy and into a session.
#![no_main]

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};

use codex_headless::history::CodexHome;
use codex_headless::{Feed, HostPty, Options, Session, Subscription};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

const THREAD: &str = "11111111-1111-4111-8111-111111111111";

struct Stage {
    upstream: TcpListener,
    proxy: String,
    events: Mutex<Subscription>,
    _kept: Mutex<(Session, Feed, tempfile::TempDir)>,
}

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static STAGE: LazyLock<Stage> = LazyLock::new(|| RUNTIME.block_on(stage()));
static TURN: AtomicU64 = AtomicU64::new(0);

async fn stage() -> Stage {
    let upstream = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let dir = tempfile::tempdir().unwrap();
    let options = Options::new(dir.path()).codex("true").home(CodexHome::new(dir.path()));
    let options = options.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
    let session =
        Session::new(options.upstream(format!("http://{}", upstream.local_addr().unwrap())));
    let launch = session.prepare().await.unwrap();
    let url = launch.args.iter().find_map(|arg| arg.to_str()?.split_once("http://")).unwrap().1;
    let proxy = url.split('/').next().unwrap().into();
    let feed = session.attach(HostPty::new(std::io::sink(), |_| Ok(()))).unwrap();
    feed.output_blocking(format!("\x1b]0;Ready | {THREAD}\x07").as_bytes());
    Stage {
        upstream,
        proxy,
        events: session.subscribe().into(),
        _kept: (session, feed, dir).into(),
    }
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Stage { upstream, proxy, events, .. } = &*STAGE;
    let turn = TURN.fetch_add(1, Ordering::Relaxed).to_string();
    let metadata =
        serde_json::json!({"thread_id": THREAD, "turn_id": turn, "request_kind": "turn"});
    RUNTIME.block_on(async {
        let mut client = TcpStream::connect(proxy).await.unwrap();
        let request = format!(
            "POST /v1/responses HTTP/1.1\r\nhost: {proxy}\r\nconnection: close\r\nx-codex-turn-metadata: {metadata}\r\n\r\n"
        );
        client.write_all(request.as_bytes()).await.unwrap();
        let (mut server, _) = upstream.accept().await.unwrap();
        assert!(server.read(&mut [0; 4096]).await.unwrap() > 0);
        let head = format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
        server.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
        let mut passed = Vec::new();
        client.read_to_end(&mut passed).await.unwrap();
        assert!(passed.ends_with(body), "the proxy changed the body");
    });
    std::iter::from_fn(|| events.lock().unwrap().try_next())
        .for_each(|event| drop(event.to_json()));
});
