//! Recorded homes, and small ones that a test writes.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use codex_headless::history::{CodexHome, Entry, RolloutFile};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const RELEASES: [&str; 7] =
    ["0.25.0", "0.46.0", "0.101.0", "0.120.0", "0.144.3", "0.160.1", "0.177.4"];
/// The releases that have forks, rollbacks and subagents.
pub const RECENT: &[&str] = RELEASES.split_at(2).1;

pub fn recorded(release: &str) -> CodexHome {
    CodexHome::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/rollouts").join(release))
}

/// The threads of a recorded home, in the order that they were made.
#[derive(Clone, Copy)]
pub enum Recorded {
    Tour,
    Parent,
    Fork,
    Subagent,
}

/// The first file of a recorded thread.
pub fn file_of(home: &CodexHome, thread: Recorded) -> RolloutFile {
    let mut files = home.rollouts();
    files.sort_by(|a, b| (&a.thread_id, &a.path).cmp(&(&b.thread_id, &b.path)));
    files.dedup_by(|a, b| a.thread_id == b.thread_id);
    files.swap_remove(thread as usize)
}

pub fn entries(home: &CodexHome, thread: Recorded) -> Vec<Entry> {
    home.read(file_of(home, thread).thread_id.as_str()).unwrap().entries().collect()
}

/// An entry in a few words.
pub fn gist(entry: &Entry) -> String {
    match entry {
        Entry::TurnStarted { inherited: true, .. } => "inherited".into(),
        Entry::TurnStarted { .. } => "turn".into(),
        Entry::User { text } => format!("> {text}"),
        Entry::Assistant { text } => format!("< {text}"),
        Entry::Agent { author, .. } => format!("from {author}"),
        Entry::Reasoning { text } => format!("~ {}", text.lines().next().unwrap()),
        Entry::Tool { call, result, .. } => format!("{}: {:?}", call.label, result.status),
        Entry::Compacted { .. } => "compacted".into(),
        Entry::TurnEnded { status: Some(status), .. } => format!("{status:?}"),
        Entry::TurnEnded { .. } => "no end".into(),
        Entry::Problem(problem) => format!("! {}", problem.message),
        other => format!("{other:?}"),
    }
}

pub fn gists(entries: impl IntoIterator<Item = Entry>) -> Vec<String> {
    entries.into_iter().map(|entry| gist(&entry)).collect()
}

pub struct Scratch {
    pub home: CodexHome,
    _dir: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { home: CodexHome::new(dir.path()), _dir: dir }
    }

    /// A copy of a recorded home, where the thread that was made last was written last.
    pub fn copy_of(release: &str) -> Self {
        fn copy(from: &Path, to: &Path) {
            fs::create_dir_all(to).unwrap();
            for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
                match entry.path().is_dir() {
                    true => copy(&entry.path(), &to.join(entry.file_name())),
                    false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
                }
            }
        }
        let scratch = Self::new();
        copy(recorded(release).path(), scratch.home.path());
        let mut files = scratch.home.rollouts();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        (1..).zip(&files).for_each(|(second, file)| touch(&file.path, second));
        scratch
    }

    /// Where thread `n` would lie. Its folder exists.
    pub fn path(&self, n: u64) -> PathBuf {
        let dir = self.home.sessions_dir().join("2026/01/01");
        fs::create_dir_all(&dir).unwrap();
        dir.join(format!("rollout-2026-01-01T00-00-00-{}.jsonl", id(n)))
    }

    /// Writes thread `n` with one turn, at second `n` of the epoch.
    pub fn thread(&self, n: u64, cwd: impl AsRef<Path>, prompt: &str) -> PathBuf {
        let path = self.path(n);
        let meta = line("session_meta", json!({"id": id(n), "cwd": cwd.as_ref()}));
        fs::write(&path, meta + &turn(prompt)).unwrap();
        touch(&path, n);
        path
    }
}

pub fn id(n: u64) -> String {
    format!("{n:08}-0000-4000-8000-000000000000")
}

pub fn touch(path: &Path, second: u64) {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
    File::open(path).unwrap().set_modified(time).unwrap();
}

pub fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    File::options().append(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
}

/// Replaces a rollout with its compressed copy.
pub fn compress(path: &Path) -> PathBuf {
    let compressed = path.with_added_extension("zst");
    fs::write(&compressed, zstd::encode_all(File::open(path).unwrap(), 1).unwrap()).unwrap();
    fs::remove_file(path).unwrap();
    compressed
}

pub fn line(kind: &str, payload: Value) -> String {
    format!("{}\n", json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload}))
}

pub fn message(role: &str, text: &str) -> String {
    line("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
}

/// A prompt that is answered with `ok`, in the layout that marks no turns.
pub fn turn(prompt: &str) -> String {
    [
        message("user", prompt),
        line("event_msg", json!({"type": "user_message", "message": prompt})),
        line("event_msg", json!({"type": "agent_message", "message": "ok"})),
        message("assistant", "ok"),
    ]
    .concat()
}

pub fn rollback(turns: u32) -> String {
    line("event_msg", json!({"type": "thread_rolled_back", "num_turns": turns}))
}

/// Fails a wait that would never end.
pub async fn soon<T>(wait: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect("nothing came")
}

/// The folder where Codex would put a new rollout. It need not exist.
pub fn today(home: &CodexHome) -> PathBuf {
    home.sessions_dir().join(jiff::Timestamp::now().strftime("%Y/%m/%d").to_string())
}
