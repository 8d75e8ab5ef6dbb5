//! Reading and listing rollouts, on recorded lines grown to the sizes that users have.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use codex_headless::history::{CodexHome, ListOptions, Thread};
use serde::de::IgnoredAny;

use crate::{Row, race};

pub const SESSIONS: usize = 10_000;
/// Real text with quotes and line breaks, for what the fixtures leave out or keep short.
const TEXT: &str = include_str!("../../src/history/list.rs");

pub fn rows() -> Vec<Row> {
    let dir = tempfile::tempdir().unwrap();
    let mut rows = Vec::new();
    for version in ["0.177.4", "0.144.3"] {
        rows.push(reading(dir.path(), version, "short lines only", "out\n"));
        rows.push(reading(dir.path(), version, "tool output of 8 KB", &TEXT[..8000]));
    }
    rows.extend(listing(dir.path()));
    rows
}

/// The first and longest thread that a release recorded.
pub fn recorded(version: &str) -> String {
    let home = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/rollouts").join(version);
    let files = CodexHome::new(home).rollouts();
    fs::read_to_string(files.into_iter().map(|file| file.path).min().unwrap()).unwrap()
}

fn escaped(text: &str) -> String {
    let json = serde_json::to_string(text).unwrap();
    json[1..json.len() - 1].into()
}

/// That thread with this output for its commands, and its turns repeated.
pub fn grow(dir: &Path, version: &str, output: &str, megabytes: usize) -> PathBuf {
    let rollout = recorded(version).replace("out\\n", &escaped(output));
    let (meta, turns) = rollout.split_at(rollout.find('\n').unwrap() + 1);
    let turns: String =
        turns.split_inclusive('\n').filter(|line| !line.contains("thread_rolled_back")).collect();
    let path = dir.join("large.jsonl");
    fs::write(&path, meta.to_owned() + &turns.repeat(megabytes * 1_000_000 / turns.len())).unwrap();
    path
}

fn reading(dir: &Path, version: &str, shape: &str, output: &str) -> Row {
    let path = grow(dir, version, output, 100);
    let home = CodexHome::new(dir);
    let ours = || Thread::open(&home, &path).unwrap().events().map(black_box).count();
    let floor = || {
        let mut reader = BufReader::with_capacity(64 << 10, File::open(&path).unwrap());
        let (mut line, mut count) = (String::new(), 0);
        while reader.read_line(&mut line).unwrap() > 0 {
            serde_json::from_str::<IgnoredAny>(&line).unwrap();
            line.clear();
            count += 1;
        }
        count
    };
    race(format!("Reading a 100 MB rollout into events ({version}, {shape})"), 1.5, ours, floor)
}

/// Ten sessions a day, all named. Only the oldest 20 were made in `/home/user/old`.
pub fn populate(dir: &Path, sessions: usize, instructions: usize) {
    let rollout = recorded("0.177.4");
    let id = &rollout[rollout.find("\"id\":\"").unwrap() + 6..][..36];
    let first_turn: String = rollout.split_inclusive('\n').take(18).collect();
    let first_turn =
        first_turn.replacen("[instructions]", &escaped(&TEXT.repeat(3)[..instructions]), 2);
    let mut names = String::new();
    for n in 0..sessions {
        let day = dir.join(format!(
            "sessions/{}/{:02}/{:02}",
            2025 + n / 3360,
            n / 280 % 12 + 1,
            n / 10 % 28 + 1
        ));
        fs::create_dir_all(&day).unwrap();
        let thread = format!("{}{n:012x}", &id[..24]);
        let cwd =
            if n < 20 { "/home/user/old".into() } else { format!("/home/user/app{}", n % 50) };
        let path = day.join(format!("rollout-2025-01-01T00-00-00-{thread}.jsonl"));
        fs::write(&path, first_turn.replace(id, &thread).replace("/home/user/app", &cwd)).unwrap();
        let written = SystemTime::UNIX_EPOCH + Duration::from_secs(1_735_689_600 + n as u64 * 8640);
        File::open(&path).unwrap().set_modified(written).unwrap();
        names += &format!(
            r#"{{"id":"{thread}","thread_name":"Thread {n}","updated_at":"2025-01-01T00:00:00Z"}}"#
        );
        names.push('\n');
    }
    fs::write(dir.join("session_index.jsonl"), names).unwrap();
}

fn listing(dir: &Path) -> [Row; 2] {
    populate(dir, SESSIONS, 18_000);
    let home = CodexHome::new(dir);
    let list = |cwd: Option<&str>| {
        let options = ListOptions { cwd: cwd.map(Into::into), ..ListOptions::default() };
        let sessions = home.list(&options).unwrap().sessions;
        assert!(sessions.len() == 20 && sessions.iter().all(|s| s.summary == "say: hello"));
        sessions.len()
    };
    let head =
        |entry: fs::DirEntry| File::open(entry.path()).unwrap().read(&mut [0; 4096]).unwrap();
    let root = home.sessions_dir();
    [
        race("Listing 20 of 10,000 sessions".into(), 1.5, || list(None), || stat_all(dir)),
        race(
            "The same, for a folder that only old sessions match".into(),
            2.0,
            || list(Some("/home/user/old")),
            || walk(&root, &head),
        ),
    ]
}

pub fn stat_all(home: &Path) -> usize {
    walk(&home.join("sessions"), &|entry| entry.metadata().unwrap().len() as usize)
}

fn walk(dir: &Path, visit: &impl Fn(fs::DirEntry) -> usize) -> usize {
    let each = |entry: fs::DirEntry| match entry.file_type().unwrap().is_dir() {
        true => walk(&entry.path(), visit),
        false => visit(entry),
    };
    fs::read_dir(dir).unwrap().flatten().map(each).sum()
}
