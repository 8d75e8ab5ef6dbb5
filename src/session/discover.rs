//! Finding the rollouts that could be a bare session's.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::engine::is_echo_of;
use crate::history::{CodexHome, RolloutFile, Start, Tail, Tailed};
use crate::platform;
use crate::protocol::rollout::RolloutItem;
use crate::source::{Fact, rollout::RolloutSource};
use crate::tui::squeeze;

/// How much of a prompt's start or end must be on screen.
const EXCERPT: usize = 24;

#[derive(Debug)]
pub(super) struct Query {
    pub home: CodexHome,
    pub cwd: PathBuf,
    pub pid: Option<u32>,
    /// In epoch milliseconds.
    pub since: u64,
    pub replied: bool,
    pub prompt: Option<String>,
    pub screen: String,
}

impl Query {
    pub fn run(self) -> Vec<PathBuf> {
        // Without a daemon, Codex holds its own rollouts open.
        let open = self.pid.map(platform::open_files).unwrap_or_default();
        let mut files: Vec<RolloutFile> =
            open.into_iter().filter_map(RolloutFile::from_path).collect();
        if files.is_empty() && self.replied {
            files = self.home.rollouts();
        }
        let since = SystemTime::UNIX_EPOCH + Duration::from_millis(self.since);
        let is_fresh = |path: &PathBuf| {
            path.metadata().and_then(|file| file.modified()).is_ok_and(|at| at >= since)
        };
        let mut files: Vec<PathBuf> =
            files.into_iter().map(|file| file.path).filter(is_fresh).collect();
        files.sort();
        files.dedup();
        files.retain(|path| self.took_the_prompt(path));
        files
    }

    fn took_the_prompt(&self, path: &Path) -> bool {
        let mut tail = Tail::file(path, Start::Recent);
        let (mut source, mut cwd) = (RolloutSource::default(), None);
        let (mut is_new, mut took) = (false, false);
        while let Some(next) = tail.try_next() {
            let Tailed::Line(line) = next else { continue };
            match line.item() {
                RolloutItem::SessionMeta(meta) if meta.is_subagent() => return false,
                RolloutItem::SessionMeta(meta) => cwd.clone_from(&meta.cwd),
                RolloutItem::TurnContext(turn) => cwd = turn.cwd.clone().or(cwd),
                _ => {}
            }
            for observation in source.read(&line, 0) {
                match observation.fact {
                    Fact::Started { at } => is_new = at >= self.since,
                    Fact::UserMessage(text) => took |= is_new && self.is_ours(&text),
                    _ => {}
                }
            }
        }
        took && cwd.and_then(|cwd| cwd.canonicalize().ok()).as_ref() == Some(&self.cwd)
    }

    fn is_ours(&self, text: &str) -> bool {
        if let Some(prompt) = &self.prompt {
            return is_echo_of(text, prompt);
        }
        let (screen, text): (String, Vec<char>) =
            (squeeze(&self.screen), squeeze(text).chars().collect());
        let length = text.len().min(EXCERPT);
        [&text[..length], &text[text.len() - length..]]
            .iter()
            .any(|part| screen.contains(&String::from_iter(*part)))
    }
}
