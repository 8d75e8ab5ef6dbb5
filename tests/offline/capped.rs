//! Streams that pass their limits, into a `run` that has 1 GiB. A script stands in for Codex.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio_tungstenite::tungstenite;

const THREAD: &str = "11111111-1111-4111-8111-111111111111";

struct Run {
    child: Child,
    events: io::Lines<BufReader<ChildStdout>>,
    /// Those that the TUI would have had.
    args: String,
    home: tempfile::TempDir,
}

impl Run {
    fn start(args: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let (codex, pipe) = (home.path().join("codex"), home.path().join("args"));
        let script = r#"#!/bin/sh
            case $1 in
            --version) exit;;
            app-server) ln -s "$PWD/server" "${3#unix://}";;
            *) echo "$@" >args;;
            esac
            exec sleep 600"#;
        fs::write(&codex, script).unwrap();
        fs::set_permissions(&codex, PermissionsExt::from_mode(0o755)).unwrap();
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let day = home.path().join("sessions/2027/01/02");
        fs::create_dir_all(&day).unwrap();
        let meta = json!({"type": "session_meta", "payload": {"id": THREAD}});
        let rollout = day.join(format!("rollout-2027-01-02T00-00-00-{THREAD}.jsonl"));
        fs::write(rollout, format!("{meta}\n")).unwrap();

        let script =
            r#"ulimit -d 1048576 && exec "$0" run --json --timeout 2m --codex ./codex go "$@""#;
        let mut command = Command::new("sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_codex-headless")]).args(args);
        command.current_dir(&home).env("CODEX_HOME", home.path()).env("NO_PROXY", "127.0.0.1");
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let events = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, events, args: fs::read_to_string(pipe).unwrap(), home }
    }

    #[track_caller]
    fn says(&mut self, text: &str) {
        assert!(self.events.any(|event| event.unwrap().contains(text)), "no {text}");
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        self.events.by_ref().for_each(drop);
        self.child.wait().unwrap();
    }
}

#[test]
fn an_endless_message_ends_its_connection_of_the_link() {
    let mut run = Run::start(&[]);
    let relay = run.args.split(' ').find_map(|arg| arg.strip_prefix("unix://")).unwrap();
    let server = UnixListener::bind(run.home.path().join("server")).unwrap();
    let _tui = tungstenite::client("ws://localhost/", UnixStream::connect(relay).unwrap()).unwrap();
    let mut server = tungstenite::accept(server.accept().unwrap().0).unwrap();
    // Frames of 1 MiB: one that begins a binary message, then those that continue it.
    let frame = |kind| [&[kind, 127][..], &(1u64 << 20).to_be_bytes(), &[0; 1 << 20]].concat();
    let (first, next) = (frame(2), frame(0));
    let frames = [&first].into_iter().chain(std::iter::repeat_n(&next, 2000));
    let taken = frames.take_while(|frame| server.get_mut().write_all(frame).is_ok()).count();
    assert!((256..300).contains(&taken), "{taken}");
    run.says("link_message_too_large");
}

#[test]
fn a_frame_past_its_limit_passes_the_proxy_whole_and_is_reported() {
    const SIZE: u64 = 100 << 20;
    let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", upstream.local_addr().unwrap());
    let mut run = Run::start(&["--resume", THREAD, "--upstream", &url]);
    run.says(r#""type":"bound""#);
    let proxy = run.args.split('/').nth(2).unwrap();
    let mut codex = TcpStream::connect(proxy).unwrap();
    let metadata = json!({"thread_id": THREAD, "turn_id": "t"});
    let head = format!("host: {proxy}\r\nconnection: close\r\nx-codex-turn-metadata: {metadata}");
    codex.write_all(format!("POST /v1/responses HTTP/1.1\r\n{head}\r\n\r\n").as_bytes()).unwrap();
    let reading = std::thread::spawn(move || io::copy(&mut codex, &mut io::sink()).unwrap());

    let (mut service, _) = upstream.accept().unwrap();
    BufReader::new(&service).lines().find(|line| line.as_ref().unwrap().is_empty());
    write!(service, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\ndata: ", SIZE + 6).unwrap();
    io::copy(&mut io::repeat(b'x').take(SIZE), &mut service).unwrap();
    assert!(reading.join().unwrap() > SIZE);
    run.says("frame_too_large");
}
