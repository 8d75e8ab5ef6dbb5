//! The mirror, the parsers and the engine, on recorded terminal output.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use codex_headless::Session;
use codex_headless::event::Kind;
use codex_headless::protocol::Version;
use codex_headless::protocol::asciicast::Asciicast;
use codex_headless::recording::Recording;
use codex_headless::terminal::Size;
use codex_headless::testing::{self, Sandbox, ScriptedModel};

use crate::rig::{self, bare, bare_vt100, casts, frames, median, options, until};
use crate::served_screen::{dialog_served, flood_served, replayed};
use crate::{Row, race_timed};

const TEXT: &str = include_str!("../../API.md");

pub fn rows() -> Vec<Row> {
    let runtime = rig::runtime();
    let _inside = runtime.enter();
    let mut rows = Vec::new();
    for version in [Version::PINNED, Version(0, 144, 3)] {
        let fresh = [runtime.block_on(fresh_cast(version))];
        let dialogs = casts(&version.to_string());
        for (name, casts) in [("a session", &fresh[..]), ("start-ups and dialogs", &dialogs)] {
            let name = format!("{version}, {name}");
            rows.push(frame_by_frame(&name, casts));
            rows.extend(flood(&name, repeated(casts, 20)));
        }
        if version == Version::PINNED {
            rows.extend([replayed(&fresh[0]), flood_served(&repeated(&fresh, 20))]);
        }
    }
    rows.extend(flood("plain text", TEXT.replace('\n', "\r\n").repeat(20_000_000 / TEXT.len())));
    rows.extend([runtime.block_on(dialog()), dialog_served()]);
    rows
}

async fn fresh_cast(version: Version) -> Asciicast {
    let model = ScriptedModel::start().unwrap();
    let sandbox = Sandbox::new(&model).unwrap();
    let file = sandbox.root().join("recording");
    let session = Session::new(sandbox.options(testing::install(version).unwrap()).record(&file));
    session.start().await.unwrap();
    for prompt in ["words: 3000", "run: seq 500", "slow: 60", "think: On"] {
        session.prompt(prompt).await.unwrap().outcome().await;
    }
    session.stop().await;
    Recording::open(file).unwrap().to_asciicast()
}

fn frame_by_frame(name: &str, casts: &[Asciicast]) -> Row {
    let dir = tempfile::tempdir().unwrap();
    let sessions: Vec<_> = casts
        .iter()
        .map(|cast| (Size { cols: cast.cols, rows: cast.rows }, frames(cast)))
        .collect();
    let ours = || {
        let each = sessions.iter().map(|(size, frames)| {
            let (_session, mut events, feed) = bare(options(dir.path()).size(*size));
            let start = Instant::now();
            for frame in frames {
                feed.output_blocking(frame.as_bytes());
                while black_box(events.try_next()).is_some() {}
            }
            start.elapsed()
        });
        each.sum()
    };
    let floor = || {
        let each = sessions.iter().map(|(size, frames)| {
            let (mut parser, start) = (bare_vt100(size.cols, size.rows), Instant::now());
            for frame in frames {
                parser.process(frame.as_bytes());
                black_box(parser.screen().contents());
            }
            start.elapsed()
        });
        each.sum()
    };
    let count: usize = sessions.iter().map(|(_, frames)| frames.len()).sum();
    let row = race_timed(
        format!("A frame through the engine ({name}), against `process` + `contents`"),
        2.0,
        ours,
        floor,
    );
    Row {
        ours: row.ours * 1e3 / count as f64,
        floor: row.floor * 1e3 / count as f64,
        unit: "µs",
        ..row
    }
}

pub fn repeated(casts: &[Asciicast], megabytes: usize) -> String {
    let once: String = casts.iter().filter(|cast| cast.cols == 120).flat_map(frames).collect();
    once.repeat(megabytes * 1_000_000 / once.len() + 1)
}

fn flood(name: &str, output: String) -> [Row; 2] {
    const XTERM: &str = "import xterm from '@xterm/headless'; import fs from 'fs';
        const data = fs.readFileSync(process.env.FILE); let best = Infinity;
        for (let round = 0; round < 3; round++) {
            const terminal = new xterm.Terminal({cols: 120, rows: 40, scrollback: 1000, logLevel: 'off'}), start = performance.now();
            for (let from = 0; from < data.length; from += 1 << 24) await new Promise(done => {
                const end = Math.min(data.length, from + (1 << 24));
                for (let at = from; at < end; at += 16384) terminal.write(data.subarray(at, at + 16384), at + 16384 >= end ? done : undefined);
            });
            best = Math.min(best, performance.now() - start);
        }
        console.log(best)";
    let dir = tempfile::tempdir().unwrap();
    let output = output.into_bytes();
    let ours = || {
        let (_session, _events, feed) = bare(options(dir.path()));
        let start = Instant::now();
        output.chunks(16 << 10).for_each(|chunk| feed.output_blocking(chunk));
        start.elapsed()
    };
    let floor = || {
        let (mut parser, start) = (bare_vt100(120, 40), Instant::now());
        output.chunks(16 << 10).for_each(|chunk| parser.process(chunk));
        start.elapsed()
    };
    let times = race_timed(String::new(), 1.0, ours, floor);
    std::fs::write(dir.path().join("flood"), &output).unwrap();
    let xterm: f64 = rig::node("@xterm/headless@6", XTERM, |node| {
        _ = node.env("FILE", dir.path().join("flood"))
    })
    .trim()
    .parse()
    .unwrap();
    let rate = |milliseconds: f64| output.len() as f64 / milliseconds / 1e3;
    [("bare `vt100`", times.floor, 0.8), ("`@xterm/headless`", xterm, 2.0)].map(
        |(peer, time, least)| {
            Row::at_least(
                format!("A flood of 20 MB ({name}), against {peer}"),
                rate(times.ours),
                rate(time),
                "MB/s",
                least,
            )
        },
    )
}

/// A thread feeds the frames that lead up to an approval, and then the one that shows it.
async fn dialog() -> Row {
    let (dir, cast) = (tempfile::tempdir().unwrap(), casts("0.177.4/approval-simple").remove(0));
    let frames = Arc::new(frames(&cast));
    let at = frames.iter().position(|frame| frame.contains("proceed")).unwrap();
    let (mut ours, mut floor) = (Vec::new(), Vec::new());
    let settle = || std::thread::sleep(Duration::from_millis(1));
    for _ in 0..300 {
        let (_session, mut events, feed) = bare(options(dir.path()));
        let ours_frames = frames.clone();
        let feeding = std::thread::spawn(move || {
            ours_frames[..at].iter().for_each(|frame| feed.output_blocking(frame.as_bytes()));
            settle();
            let start = Instant::now();
            feed.output_blocking(ours_frames[at].as_bytes());
            (start, feed)
        });
        until(&mut events, |kind| matches!(kind, Kind::Conditions { .. })).await;
        let end = Instant::now();
        ours.push(end - feeding.join().unwrap().0);

        let ((wake, woken), frames) = (tokio::sync::oneshot::channel(), frames.clone());
        let feeding = std::thread::spawn(move || {
            let mut parser = bare_vt100(120, 40);
            frames[..at].iter().for_each(|frame| parser.process(frame.as_bytes()));
            settle();
            let start = Instant::now();
            parser.process(frames[at].as_bytes());
            wake.send(parser.screen().contents()).unwrap();
            (start, parser)
        });
        woken.await.unwrap();
        let end = Instant::now();
        floor.push(end - feeding.join().unwrap().0);
    }
    let work =
        "Last byte of a dialog to `conditions` (p50), against that frame's parse and a wake-up";
    Row::micros(work, median(ours), median(floor), 3.0)
}
