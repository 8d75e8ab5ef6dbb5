//! What the groups share: recorded output, stand-ins for Codex, and readings of this process.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use codex_headless::event::Kind;
use codex_headless::history::CodexHome;
use codex_headless::protocol::asciicast::{Asciicast, CastEvent};
use codex_headless::{Feed, HostPty, Options, Session, Subscription};

pub const BINARY: &str = env!("CARGO_BIN_EXE_codex-headless");

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

/// The recorded casts whose names begin so.
pub fn casts(prefix: &str) -> Vec<Asciicast> {
    let file = fs::File::open(fixture("screens/casts.tar.zst")).unwrap();
    let mut archive = tar::Archive::new(zstd::Decoder::new(file).unwrap());
    let entries = archive.entries().unwrap().map(Result::unwrap);
    let ours = entries.filter(|entry| entry.path_bytes().starts_with(prefix.as_bytes()));
    ours.map(|entry| Asciicast::read(io::BufReader::new(entry)).unwrap()).collect()
}

/// A cast's output, a frame a piece.
pub fn frames(cast: &Asciicast) -> Vec<String> {
    let output = cast.events.iter().filter_map(|(_, event)| match event {
        CastEvent::Output(text) => Some(text.as_str()),
        _ => None,
    });
    output.collect::<String>().split_inclusive("\x1b[?2026l").map(Into::into).collect()
}

pub fn bare_vt100(cols: u16, rows: u16) -> vt100::Parser {
    vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 1000)
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// A bare session on a PTY that swallows all that is written to it.
pub fn bare(options: Options) -> (Session, Subscription, Feed) {
    let session = Session::new(options);
    let events = session.subscribe();
    let feed = session.attach(HostPty::new(io::sink(), |_| Ok(()))).unwrap();
    (session, events, feed)
}

pub fn key() -> String {
    let characters = ('A'..='Z').chain('a'..='z').chain('0'..='9').cycle().step_by(7);
    "sk-proj-".chars().chain(characters).take(164).collect()
}

/// With a login, as every real session has: its key is sought in all that comes in.
pub fn options(dir: &Path) -> Options {
    Options::new(dir).home(CodexHome::new(dir)).env("OPENAI_API_KEY", key())
}

pub async fn until(events: &mut Subscription, matches: impl Fn(&Kind) -> bool) {
    while !matches(&events.next().await.unwrap().kind) {}
}

/// A program that passes for Codex, and otherwise runs this script.
pub fn stand_in(dir: &Path, script: &str) -> PathBuf {
    let path = dir.join("codex");
    fs::write(
        &path,
        format!("#!/bin/sh\n[ \"$1\" = --version ] && echo 0.177.4 && exit\n{script}"),
    )
    .unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// A stand-in whose app-server is the socket `server` in `dir`, and whose TUI leaves its `args` there.
pub fn relayed_stand_in(dir: &Path) -> PathBuf {
    let server = r#"ln -s "$PWD/server" "${3#unix://}""#;
    let tui = r#"echo "$@" >new && mv new args"#;
    stand_in(dir, &format!("case $1 in app-server) {server};; *) {tui};; esac; exec sleep 600"))
}

/// A version 7 UUID of this moment.
pub fn new_id(n: usize) -> String {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    format!("{:08x}-{:04x}-7000-8000-{n:05x}0000000", now >> 16, now & 0xffff)
}

/// Where Codex would put the rollout of a thread that it made now.
pub fn rollout_path(home: &Path, id: &str) -> PathBuf {
    let day = home.join("sessions").join(jiff::Timestamp::now().strftime("%Y/%m/%d").to_string());
    fs::create_dir_all(&day).unwrap();
    day.join(format!("rollout-2027-01-01T00-00-00-{id}.jsonl"))
}

/// The first line of a recorded rollout, its first turn, and the id of that turn.
pub fn recorded_turn() -> (String, String, String) {
    let rollout = crate::history::recorded("0.177.4");
    let (meta, rest) = rollout.split_at(rollout.find('\n').unwrap() + 1);
    let end = rest.find("task_complete").unwrap();
    let turn = &rest[..=end + rest[end..].find('\n').unwrap()];
    (meta.into(), turn.into(), turn[turn.find("\"turn_id\":\"").unwrap() + 11..][..36].into())
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Installs an npm package beside the build, and runs a module there. Gives its output.
pub fn node(package: &str, module: &str, set_up: impl FnOnce(&mut Command)) -> String {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(package.replace('/', "-"));
    if !dir.join("node_modules").exists() {
        let mut npm = Command::new("npm");
        assert!(
            npm.args(["install", "--silent", "--omit=optional", package, "--prefix"])
                .arg(&dir)
                .status()
                .unwrap()
                .success()
        );
    }
    let mut node = Command::new("node");
    set_up(node.args(["--input-type=module", "-e", module]).current_dir(dir));
    let output = node.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A field of a process's status, such as `RssAnon` in kB.
pub fn status_of(pid: u32, field: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let (_, rest) = text.split_once(&format!("{field}:")).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

pub fn status(field: &str) -> f64 {
    status_of(std::process::id(), field)
}

/// A pipe that a thread reads line by line, as a host would.
pub fn drained_pipe() -> io::BufWriter<io::PipeWriter> {
    let (reader, writer) = io::pipe().unwrap();
    std::thread::spawn(|| {
        io::BufRead::lines(io::BufReader::with_capacity(64 << 10, reader)).count()
    });
    io::BufWriter::with_capacity(64 << 10, writer)
}

/// Reads a file as soon as a stand-in has made it.
pub fn once_there(file: &Path) -> String {
    loop {
        match fs::read_to_string(file) {
            Ok(found) => return found,
            Err(_) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

/// The time that all this process's threads have spent on a core.
pub fn cpu() -> Duration {
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    let stats = tasks.filter_map(|task| fs::read_to_string(task.path().join("schedstat")).ok());
    stats.map(|stat| Duration::from_nanos(stat.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// This process's inotify instances, and their watches.
pub fn watches() -> (usize, usize) {
    let infos = fs::read_dir("/proc/self/fdinfo")
        .unwrap()
        .flatten()
        .flat_map(|fd| fs::read_to_string(fd.path()));
    let counts: Vec<usize> =
        infos.map(|info| info.matches("inotify wd").count()).filter(|count| *count > 0).collect();
    (counts.len(), counts.iter().sum())
}
