//! What a list shows of a thread, from as little of it as possible.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::file::{BUFFER_BYTES, FileLines};
use super::reader::View;
use super::transcript::Transcript;
use super::{CodexHome, Entry, SessionInfo, Thread};
use crate::platform;
use crate::protocol::contents;
use crate::protocol::rollout::string_field;
use crate::protocol::{LineError, Lines};

const SUMMARY_CHARS: usize = 200;
/// How many lines are searched for the first prompt.
const HEAD_LINES: usize = 200;
/// Codex puts `cwd` before its long instructions.
const HEAD_BYTES: usize = 2048;

/// The thread's first prompt, or a subagent's task.
pub(super) fn summary(mut thread: Thread) -> Option<String> {
    let (mut transcript, mut entries) = (Transcript::new(None), VecDeque::new());
    let first = |entries: &mut VecDeque<Entry>| {
        entries.drain(..).find_map(|entry| match entry {
            Entry::User { text } | Entry::Agent { text, .. } => unframe(&text),
            _ => None,
        })
    };
    for record in std::iter::from_fn(|| thread.next()).take(HEAD_LINES) {
        transcript.push(record, &mut entries);
        if let Some(prompt) = first(&mut entries) {
            return Some(prompt);
        }
    }
    transcript.finish(&mut entries);
    first(&mut entries)
}

/// Editors put what is open or selected before the person's own words.
fn unframe(mut text: &str) -> Option<String> {
    for start in ["## My request for Codex:", "USER_MESSAGE_BEGIN"] {
        text = text.split_once(start).map_or(text, |(_, request)| request);
    }
    text = text.trim();
    text = text.strip_prefix("<user_input>").unwrap_or(text);
    for end in ["</user_input>", "USER_MESSAGE_END"] {
        text = text.trim_end();
        text = text.strip_suffix(end).unwrap_or(text);
    }
    let text = text.trim();
    (!text.is_empty()).then(|| text.chars().take(SUMMARY_CHARS).collect())
}

/// The thread's folder. The earliest releases give it only to the model.
pub(super) fn cwd(lines: &FileLines) -> Option<PathBuf> {
    lines.meta.as_ref().and_then(|meta| meta.cwd.clone()).or_else(|| {
        FileLines::open(&lines.path).ok()?.take(8).flatten().find_map(|line| {
            let text = line.message()?.text();
            let (_, rest) = text.strip_prefix("<environment_context>")?.split_once("<cwd>")?;
            Some(rest.split_once("</cwd>")?.0.into())
        })
    })
}

/// The folder whose threads are asked for, under any of its names.
pub(super) struct Folder {
    names: [PathBuf; 2],
    identity: Option<(u64, u64)>,
    verdicts: HashMap<PathBuf, bool>,
}

impl Folder {
    pub fn new(path: &Path) -> Self {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        // A folder that is gone is known only by name, perhaps under a parent that is a symlink.
        let resolved = absolute.ancestors().find_map(|ancestor| {
            Some(ancestor.canonicalize().ok()?.join(absolute.strip_prefix(ancestor).ok()?))
        });
        let names = [resolved.unwrap_or_default(), absolute];
        Self { names, identity: identity(path), verdicts: HashMap::new() }
    }

    pub fn is(&mut self, recorded: PathBuf) -> bool {
        *self.verdicts.entry(recorded).or_insert_with_key(|recorded| {
            recorded.is_absolute()
                && (self.names.contains(recorded)
                    || (self.identity.is_some() && identity(recorded) == self.identity))
        })
    }

    /// Whether the first bytes of a rollout already name another folder.
    pub fn rules_out(&mut self, rollout: &Path) -> bool {
        let mut head = [0; HEAD_BYTES];
        let read = contents(rollout).and_then(|mut contents| contents.read(&mut head));
        let head = &head[..read.unwrap_or(0)];
        let first_line = &head[..memchr::memchr(b'\n', head).unwrap_or(head.len())];
        string_field(first_line, "\"cwd\"").is_some_and(|(_, cwd)| !self.is(cwd.into()))
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|metadata| platform::identity(&metadata))
}

/// Gives the sessions their names, from the log where the last name of each thread counts.
pub(super) fn name(home: &CodexHome, sessions: &mut [SessionInfo]) {
    #[derive(Deserialize)]
    struct Named {
        thread_name: String,
    }
    let Ok(log) = File::open(home.path().join("session_index.jsonl")) else { return };
    let mut by_id: HashMap<_, _> =
        sessions.iter_mut().map(|s| (s.session_id.to_string(), &mut s.name)).collect();
    let lines = Lines::new(BufReader::with_capacity(BUFFER_BYTES, log));
    for line in lines.take_while(|line| !matches!(line, Err(LineError::Io(_)))).flatten() {
        if let Some((_, id)) = string_field(line.text.as_bytes(), "\"id\"")
            && let Some(name) = by_id.get_mut(&id)
            && let Ok(Named { thread_name }) = serde_json::from_str(&line.text)
        {
            **name = Some(thread_name).filter(|name| !name.is_empty());
        }
    }
}
