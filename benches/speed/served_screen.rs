//! Terminal output through the command line and the server.

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use codex_headless::protocol::asciicast::{Asciicast, CastEvent};
use serde_json::{Value, json};

use crate::front::{Cost, Front, command, notification, time};
use crate::rig::{bare_vt100, casts, frames, median};
use crate::{Row, race_timed, timed};

pub fn replayed(cast: &Asciicast) -> Row {
    let (dir, frames) = (tempfile::tempdir().unwrap(), frames(cast));
    let frames = (0..20_000).zip(frames.into_iter().cycle());
    let events = frames.map(|(n, frame)| (n * 16, CastEvent::Output(frame))).collect();
    let mut file = Vec::new();
    Asciicast { events, ..cast.clone() }.write(&mut file).unwrap();
    std::fs::write(dir.path().join("cast"), &file).unwrap();
    let floor = || {
        let mut parser = bare_vt100(cast.cols, cast.rows);
        for line in std::str::from_utf8(&file).unwrap().lines().skip(1) {
            let (_, _, frame): (f64, &str, String) = serde_json::from_str(line).unwrap();
            parser.process(frame.as_bytes());
            black_box(parser.screen().contents());
        }
    };
    let work = "`replay --json` of 20,000 frames, against decoding each, `process` + `contents`";
    let ours = || time(command(dir.path(), &["replay", "--json", "cast"]));
    race_timed(work.into(), 2.0, ours, || timed(floor))
}

fn output(session: &Value, data: &str) -> String {
    notification("session.output", json!({"sessionId": session, "data": data}))
}

/// For a server's first session, in pieces of 16 KiB.
pub fn as_messages(mut flood: &str) -> String {
    let mut messages = String::new();
    while !flood.is_empty() {
        let (piece, rest) = flood.split_at(flood.floor_char_boundary(16 << 10));
        messages += &output(&json!("s1"), piece);
        flood = rest;
    }
    messages
}

pub fn served(messages: &str, times: usize) -> Cost {
    let dir = tempfile::tempdir().unwrap();
    let mut server = Front::serve(dir.path());
    let (session, start) = (server.bare(&[]), Instant::now());
    (0..times).for_each(|_| server.write(messages));
    assert_ne!(server.call("session.screen", json!({"sessionId": session}))["plain"], "");
    server.cost(start.elapsed())
}

fn decode(parser: &mut vt100::Parser, message: &str) {
    let message: Value = message.parse().unwrap();
    parser.process(message["params"]["data"].as_str().unwrap().as_bytes());
}

pub fn flood_served(flood: &str) -> Row {
    let messages = as_messages(flood);
    let floor = || {
        let mut parser = bare_vt100(120, 40);
        messages.lines().for_each(|message| decode(&mut parser, message));
    };
    let work = "A flood of 20 MB through `serve`, against decoding its messages and bare `vt100`";
    race_timed(work.into(), 1.25, || served(&messages, 1).0, || timed(floor))
}

pub fn dialog_served() -> Row {
    let (dir, frames) =
        (tempfile::tempdir().unwrap(), frames(&casts("0.177.4/approval-simple")[0]));
    let at = frames.iter().position(|frame| frame.contains("proceed")).unwrap();
    let (mut server, mut cat) = (Front::serve(dir.path()), Front::spawn(Command::new("cat")));
    let settled = || {
        std::thread::sleep(Duration::from_millis(1));
        Instant::now()
    };
    let rounds = (0..300).map(|_| {
        let (session, before) = (server.bare(&["session"]), frames[..at].concat());
        server.call("session.output", json!({"sessionId": session, "data": before}));
        let (message, start) = (output(&session, &frames[at]), settled());
        server.write(&message);
        server.until("codex.approval");
        let ours = start.elapsed();
        server.call("session.exited", json!({"sessionId": session}));
        server.call("session.stop", json!({"sessionId": session}));

        let mut parser = bare_vt100(120, 40);
        parser.process(before.as_bytes());
        let start = settled();
        cat.write(&message);
        decode(&mut parser, cat.until("proceed"));
        black_box(parser.screen().contents());
        (ours, start.elapsed())
    });
    let (ours, floor) = rounds.unzip();
    let work = "The same through `serve`, against that parse and a round trip through `cat`";
    Row::micros(work, median(ours), median(floor), 3.0)
}
