//! Sessions at rest, and the way from the rollout to a subscriber.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use codex_headless::Session;
use codex_headless::event::Kind;
use codex_headless::protocol::Version;
use codex_headless::testing::{self, Sandbox, ScriptedModel};
use notify::Watcher;
use serde_json::json;

use crate::Row;
use crate::front::{Front, command, notification};
use crate::rig::{
    self, bare, casts, frames, median, new_id, options, recorded_turn, rollout_path, until,
};

fn title(id: &str) -> String {
    format!("\x1b]0;Ready | {id}\x07")
}

pub fn idle_rows() -> Vec<Row> {
    rig::runtime().block_on(hundred_idle()).into()
}

pub fn linked_rows() -> Vec<Row> {
    rig::runtime().block_on(real_idle()).into()
}

pub fn long_rows() -> Vec<Row> {
    rig::runtime().block_on(ten_thousand_turns()).into()
}

pub fn rows() -> Vec<Row> {
    let runtime = rig::runtime();
    let (append, beside) = (runtime.block_on(append()), runtime.block_on(beside_history()));
    append.into_iter().chain(append_printed()).chain(beside).collect()
}

/// Appends each line that it is sent, once the reader has had time to fall asleep.
fn appender(path: &Path) -> (mpsc::Sender<String>, mpsc::Receiver<Instant>) {
    let mut file = File::options().append(true).open(path).unwrap();
    let ((lines, to_append), (written, times)) = (mpsc::channel::<String>(), mpsc::channel());
    std::thread::spawn(move || {
        for line in to_append {
            std::thread::sleep(Duration::from_millis(1));
            let start = Instant::now();
            file.write_all(line.as_bytes()).unwrap();
            written.send(start).unwrap();
        }
    });
    (lines, times)
}

async fn append() -> [Row; 2] {
    let (dir, id, (meta, turn, turn_id)) =
        (tempfile::tempdir().unwrap(), new_id(0), recorded_turn());
    let (path, plain) = (rollout_path(dir.path(), &id), dir.path().join("plain"));
    fs::write(&path, meta).unwrap();
    fs::write(&plain, "").unwrap();
    let (session, mut events, feed) = bare(options(dir.path()));
    feed.output(title(&id).as_bytes()).await;
    until(&mut events, |kind| matches!(kind, Kind::SessionMeta { .. })).await;

    let (wake, mut woken) = tokio::sync::mpsc::unbounded_channel();
    let config = notify::Config::default().with_event_kinds(notify::EventKindMask::CORE);
    let mut watcher = notify::RecommendedWatcher::new(move |_| _ = wake.send(()), config).unwrap();
    watcher.watch(&plain, notify::RecursiveMode::NonRecursive).unwrap();
    let mut reader = File::open(&plain).unwrap();

    let lines: Vec<&str> = turn.split_inclusive('\n').collect();
    let message = *lines.iter().rfind(|line| line.contains("\"role\":\"assistant\"")).unwrap();
    let ((to_ours, ours_written), (to_plain, plain_written)) = (appender(&path), appender(&plain));
    let (mut ours, mut floor, mut idle) = (Vec::new(), Vec::new(), Vec::new());
    for n in 0..300 {
        let id = new_id(n);
        to_ours
            .send(
                lines
                    .iter()
                    .find(|line| line.contains("task_started"))
                    .unwrap()
                    .replace(&turn_id, &id),
            )
            .unwrap();
        until(&mut events, |kind| matches!(kind, Kind::TurnStarted { .. })).await;
        ours_written.recv().unwrap();

        to_ours.send(message.into()).unwrap();
        until(&mut events, |kind| matches!(kind, Kind::TurnCommitted { .. })).await;
        ours.push(Instant::now() - ours_written.recv().unwrap());

        to_ours.send(lines.last().unwrap().replace(&turn_id, &id)).unwrap();
        until(&mut events, |kind| matches!(kind, Kind::Activity { active: false, .. })).await;
        idle.push(Instant::now() - ours_written.recv().unwrap());
        assert!(session.is_idle());

        to_plain.send(message.into()).unwrap();
        while woken.recv().await.is_some() && reader.read(&mut [0; 8192]).unwrap() == 0 {}
        floor.push(Instant::now() - plain_written.recv().unwrap());
    }
    let floor = median(floor);
    [
        Row::micros(
            "Rollout append to committed event (p50), against a `notify` wake-up and read",
            median(ours),
            floor,
            2.0,
        ),
        Row::micros(
            "Turn's end in the rollout to idle (p50), against the same",
            median(idle),
            floor,
            2.0,
        ),
    ]
}

fn append_printed() -> [Row; 2] {
    let (home, id, (meta, turn, _)) = (tempfile::tempdir().unwrap(), new_id(0), recorded_turn());
    let (dir, path) = (home.path(), rollout_path(home.path(), &id));
    let message = turn.lines().rfind(|line| line.contains("\"role\":\"assistant\"")).unwrap();
    let wait = |start: &dyn Fn() -> Front, first, each| {
        fs::write(&path, &meta).unwrap();
        let (mut front, (lines, written)) = (start(), appender(&path));
        front.until(first);
        let times = (0..300).map(|_| {
            lines.send(format!("{message}\n")).unwrap();
            front.until(each);
            Instant::now() - written.recv().unwrap()
        });
        median(times.collect())
    };
    let tail = || {
        let mut tail = std::process::Command::new("tail");
        tail.arg("-f").arg(&path);
        Front::spawn(tail)
    };
    let show =
        || Front::spawn(command(dir, &["show", "--json", "--follow", path.to_str().unwrap()]));
    let serve = || {
        let mut server = Front::serve(dir);
        let output = json!({"sessionId": server.bare(&["committed"]), "data": title(&id)});
        server.write(&notification("session.output", output));
        server
    };
    let floor = wait(&tail, "session_meta", "assistant");
    [("`show --follow`", &show as &dyn Fn() -> Front), ("`serve`", &serve)].map(|(name, start)| {
        let work = format!("Rollout append to its event from {name} (p50), against `tail -f`");
        Row::micros(&work, wait(start, "session_meta", "turn_committed"), floor, 2.0)
    })
}

/// From a new session to its first turn's end, with Codex's part already on disk.
async fn beside_history() -> [Row; 2] {
    let (homes, (meta, turn, turn_id)) =
        ([(); 2].map(|()| tempfile::tempdir().unwrap()), recorded_turn());
    crate::history::populate(homes[0].path(), crate::history::SESSIONS, 18_000);
    let (mut times, mut watches) = ([Vec::new(), Vec::new()], [0; 2]);
    for n in 0..400 {
        let (home, start) = (homes[n % 2].path(), Instant::now());
        let (session, mut events, feed) = bare(options(home));
        let (opening, id) = (start.elapsed(), new_id(n));
        let path = rollout_path(home, &id);
        fs::write(&path, meta.clone() + &turn.replace(&turn_id, &new_id(n))).unwrap();
        let start = Instant::now();
        feed.output(title(&id).as_bytes()).await;
        until(&mut events, |kind| matches!(kind, Kind::TurnCompleted(_))).await;
        times[n % 2].push(opening + start.elapsed());
        watches[n % 2] = rig::watches().1;
        session.stop().await;
        fs::remove_file(path).unwrap();
    }
    let [beside, empty] = times.map(median);
    [
        Row::micros(
            "Starting beside 10,000 old sessions (p50), against an empty home",
            beside,
            empty,
            1.2,
        ),
        Row::at_most(
            "Its watches, against the same".into(),
            watches[0] as f64,
            watches[1] as f64,
            "",
            1.0,
        ),
    ]
}

/// What the sessions add to this process, from `before` kB, and what they cost at rest.
async fn at_rest(name: &str, count: usize, before: f64) -> [Row; 2] {
    tokio::time::sleep(Duration::from_secs(25)).await;
    let (cpu, start) = (rig::cpu(), Instant::now());
    tokio::time::sleep(Duration::from_secs(16)).await;
    let share = (rig::cpu() - cpu).as_secs_f64() / start.elapsed().as_secs_f64();
    [
        Row::at_most(
            format!("Memory of each of {count} {name}, against 1.2 MB"),
            (rig::status("RssAnon") - before) / count as f64,
            1200.0,
            "kB",
            1.0,
        ),
        Row::at_most(
            "Their CPU, scaled to 100 sessions, against 0.1% of a core".into(),
            share * 1e6 * 100.0 / count as f64,
            1000.0,
            "µs/s",
            1.0,
        ),
    ]
}

/// A script stands in for Codex: it prints a recorded session, and stays.
async fn hundred_idle() -> [Row; 3] {
    let (dir, (meta, turn, turn_id)) = (tempfile::tempdir().unwrap(), recorded_turn());
    fs::write(dir.path().join("output"), frames(&casts("0.177.4/queue-done")[0]).concat()).unwrap();
    let codex = rig::stand_in(
        dir.path(),
        "stty -echo; cat output; printf '\\033]0;Ready | %s\\007' \"$ID\"; exec sleep 600",
    );
    let (before, mut sessions) = (rig::status("RssAnon"), Vec::new());
    for n in 0..100 {
        let id = new_id(n);
        let session = Session::new(
            options(dir.path())
                .codex(&codex)
                .source(codex_headless::event::Source::Rollout)
                .env("ID", &id),
        );
        let mut events = session.subscribe();
        session.start().await.unwrap();
        fs::write(
            rollout_path(dir.path(), &id),
            meta.clone() + &turn.replace(&turn_id, &new_id(n)),
        )
        .unwrap();
        until(&mut events, |kind| matches!(kind, Kind::TurnCompleted(_))).await;
        sessions.push(session);
    }
    let [memory, cpu] = at_rest("used, idle sessions", 100, before).await;
    [
        memory,
        cpu,
        Row::at_most(
            "Their watcher instances, against one".into(),
            rig::watches().0 as f64,
            1.0,
            "",
            1.0,
        ),
    ]
}

async fn real_idle() -> [Row; 2] {
    let model = ScriptedModel::with(|_| testing::Reply::new().say("word ".repeat(300))).unwrap();
    let (sandbox, codex) =
        (Sandbox::new(&model).unwrap(), testing::install(Version::PINNED).unwrap());
    let (mut before, mut sessions) = (0.0, Vec::new());
    for n in 0..22 {
        // The first two pay for the scripted model, which is in this process too.
        if n == 2 {
            before = rig::status("RssAnon");
        }
        let session = Session::new(sandbox.options(&codex));
        session.start().await.unwrap();
        session.prompt("go").await.unwrap().outcome().await;
        sessions.push(session);
    }
    let rows = at_rest("used, idle sessions of the real Codex on the link", 20, before).await;
    futures_util::future::join_all(sessions.iter().map(Session::stop)).await;
    rows
}

async fn ten_thousand_turns() -> [Row; 2] {
    let (dir, id, (meta, turn, turn_id)) =
        (tempfile::tempdir().unwrap(), new_id(0), recorded_turn());
    let mut file = File::create(rollout_path(dir.path(), &id)).unwrap();
    file.write_all(meta.as_bytes()).unwrap();
    let output = frames(&casts("0.177.4/quoted-overlay")[0]).concat() + &title(&id);
    let (_session, mut events, feed) = bare(options(dir.path()));
    let (mut times, mut memory) = (vec![Duration::MAX; 10_000], Vec::new());
    for (n, time) in times.iter_mut().enumerate() {
        let later = turn.replace("{\"timestamp\":\"2", &format!("{{\"timestamp\":\"3{n:05}"));
        let (turn, start) = (later.replace(&turn_id, &new_id(n)), Instant::now());
        feed.output(output.as_bytes()).await;
        file.write_all(turn.as_bytes()).unwrap();
        until(&mut events, |kind| matches!(kind, Kind::TurnCompleted(_))).await;
        *time = start.elapsed();
        if n % 1000 == 999 {
            memory.push(rig::status("RssAnon"));
        }
    }
    [
        Row::micros(
            "A turn of the last 1,000 of 10,000 (p50), against the first 1,000",
            median(times[9000..].into()),
            median(times[..1000].into()),
            1.2,
        ),
        Row::at_most(
            "Memory after 10,000 turns, against after 1,000".into(),
            memory[9],
            memory[0],
            "kB",
            1.1,
        ),
    ]
}
