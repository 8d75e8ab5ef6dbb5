//! Messages through the relay and into a session, one on each line: the TUI's after a `>`, and
//! else the app-server's. The user's thread is the first one named.
#![no_main]

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use codex_headless::history::CodexHome;
use codex_headless::{Options, Session, Subscription};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::{UnixListener, UnixStream};
use tokio::runtime::{Builder, Runtime};
use tokio_tungstenite::{accept_async, client_async, tungstenite::Message};

struct Stage {
    server: UnixListener,
    relay: PathBuf,
    events: Mutex<Subscription>,
    _kept: (Session, tempfile::TempDir),
}

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static STAGE: LazyLock<Stage> = LazyLock::new(|| RUNTIME.block_on(stage()));

async fn stage() -> Stage {
    let dir = tempfile::tempdir().unwrap();
    let codex = dir.path().join("codex");
    std::fs::write(&codex, "#!/bin/sh\n[ \"$1\" = --version ] || exec sleep 86400").unwrap();
    std::fs::set_permissions(&codex, PermissionsExt::from_mode(0o755)).unwrap();
    let options = Options::new(dir.path()).codex(codex).home(CodexHome::new(dir.path()));
    let session = Session::new(options);
    let launch = session.prepare().await.unwrap();
    let relay = PathBuf::from(launch.args[1].to_str().unwrap().strip_prefix("unix://").unwrap());
    let server = UnixListener::bind(relay.with_file_name("server")).unwrap();
    Stage { server, relay, events: session.subscribe().into(), _kept: (session, dir) }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Stage { server, relay, events, .. } = &*STAGE;
    let thread = text.split_once("\"threadId\":\"").and_then(|(_, rest)| rest.split('"').next());
    let opened = json!({"id": 0, "result": {"thread": {"id": thread}}}).to_string();
    let opening = [r#">{"id":0,"method":"thread/start"}"#, &opened];
    RUNTIME.block_on(async {
        let tui = UnixStream::connect(relay).await.unwrap();
        let (mut tui, _) = client_async("ws://localhost/rpc", tui).await.unwrap();
        let mut server = accept_async(server.accept().await.unwrap().0).await.unwrap();
        // The responses to the session's own requests are not passed on.
        let is_passed = |line: &&str| {
            !line.parse::<Value>().is_ok_and(|message| message["id"] == "codex-headless")
                && !line.contains("-headless")
        };
        for line in opening.into_iter().chain(text.lines()).filter(is_passed) {
            let (from, to, text) = match line.strip_prefix('>') {
                Some(text) => (&mut tui, &mut server, text),
                None => (&mut server, &mut tui, line),
            };
            from.send(Message::text(text)).await.unwrap();
            assert_eq!(to.next().await.unwrap().unwrap(), Message::text(text));
        }
    });
    std::iter::from_fn(|| events.lock().unwrap().try_next())
        .for_each(|event| drop(event.to_json()));
});
