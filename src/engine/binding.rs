//! Which rollout is ours.
//!
//! The link or the window title names the thread. Without either, a turn that shows on our screen
//! is in one of the rollouts that took that prompt just then, so if there is only one, it is ours.

use std::path::PathBuf;
use std::sync::Arc;

use super::io::{Context, Errand, Output};
use super::screen::Screen;
use super::turns::Turns;
use crate::event::{Channel, Draft, Kind};
use crate::protocol::rollout::RolloutFile;
use crate::protocol::{ThreadId, uuid_time};
use crate::tui::{Composer, shows_a_reply};

/// How long before we learn of a switch its first turn may have begun.
const SWITCH_SLACK: u64 = 5000;
/// How long before the screen shows a turn Codex may have recorded it.
const SCREEN_LAG: u64 = 2000;
/// How long after the screen shows a turn its prompt is likely to be in the rollout.
const WRITE_LAG: u64 = 1000;
const MAX_SEARCHES: u32 = 6;

#[derive(Debug, Default)]
pub(super) struct Binding {
    /// The id of the thread that is tailed, or its start.
    prefix: Option<String>,
    /// Whether the link or the title keeps saying which thread it is.
    pub is_named: bool,
    pub bound: Option<(ThreadId, Arc<str>)>,
    search: Option<Search>,
}

#[derive(Debug, Clone, Copy)]
struct Search {
    since: u64,
    /// `None` while the answer is awaited.
    next: Option<u64>,
    tries: u32,
    /// Whether the screen had shown a reply at the last search. Only then is our own prompt sure to
    /// be written, so that another's cannot be the only one.
    replied: bool,
}

impl Binding {
    pub fn follows(&self, prefix: &str) -> bool {
        self.prefix
            .as_ref()
            .is_some_and(|ours| ours.starts_with(prefix) || prefix.starts_with(ours))
    }

    pub fn follow(
        &mut self,
        prefix: &str,
        file: Option<PathBuf>,
        turns: &mut Turns,
        cx: &mut Context,
    ) {
        if self.follows(prefix) {
            return;
        }
        let is_switch = self.prefix.replace(prefix.into()).is_some();
        let floor =
            turns.raise_floor(if is_switch { cx.now.saturating_sub(SWITCH_SLACK) } else { 0 });
        let old = uuid_time(prefix).is_none_or(|made| made < floor);
        self.bound = None;
        cx.out.push(Output::Rollout(Errand::Follow { prefix: prefix.into(), file, old }));
    }

    /// Announces the file. It need not exist yet if the link has named it.
    pub fn bind(&mut self, path: PathBuf, cx: &mut Context) -> Arc<str> {
        let file: Arc<str> = path.to_string_lossy().into();
        let thread = RolloutFile::from_path(path).map(|file| file.thread_id);
        let thread = thread.or_else(|| self.prefix.as_deref().map(Into::into));
        if let Some(thread_id) =
            thread.filter(|thread| self.prefix.is_none() || self.follows(thread.as_str()))
            && self
                .bound
                .replace((thread_id.clone(), file.clone()))
                .is_none_or(|(_, was)| was != file)
        {
            cx.emit(Channel::Session, Kind::Bound { thread_id, file: file.clone() });
        }
        file
    }

    /// The screen shows a turn that no source has begun.
    pub fn suspect(&mut self, cx: &Context) {
        if !self.is_named && self.search.is_none() {
            let since = cx.now.saturating_sub(SCREEN_LAG);
            self.search =
                Some(Search { since, next: Some(cx.now + WRITE_LAG), tries: 0, replied: false });
        }
    }

    /// The rollout that is tailed has begun a turn, so it is still ours.
    pub fn reassure(&mut self) {
        self.search = None;
    }

    pub fn deadline(&self) -> Option<u64> {
        self.search.as_ref()?.next
    }

    pub fn is_due(&self, cx: &Context) -> bool {
        self.deadline().is_some_and(|next| cx.is_due(next))
    }

    /// `prompt` is the one that we sent, if we did.
    pub fn search(
        &mut self,
        prompt: Option<&str>,
        screen: &Screen,
        text: String,
        cx: &mut Context,
    ) {
        let Some(search) = &mut self.search else { return };
        let is_submitted =
            screen.view.composer().is_none_or(Composer::is_empty) || prompt.is_none();
        search.next = None;
        search.replied = screen.view.dialog().is_some() || (is_submitted && shows_a_reply(&text));
        // A model may think for minutes before it shows anything.
        search.tries += u32::from(search.replied || !screen.is_busy());
        let (since, replied, prompt) = (search.since, search.replied, prompt.map(Into::into));
        cx.out.push(Output::Rollout(Errand::Discover { since, replied, prompt, screen: text }));
    }

    /// Fails with the warning that it has published, if it cannot tell.
    pub fn discovered(
        &mut self,
        mut files: Vec<PathBuf>,
        turns: &mut Turns,
        cx: &mut Context,
    ) -> Result<(), String> {
        let Some(search @ Search { since, tries, .. }) = self.search.take() else { return Ok(()) };
        let (code, problem) = match files.len() {
            1 => {
                if let Some(file) = files.pop().and_then(RolloutFile::from_path) {
                    self.prefix.take_if(|prefix| !file.thread_id.as_str().starts_with(&**prefix));
                    turns.raise_floor(since);
                    self.follow(file.thread_id.as_str(), Some(file.path), turns, cx);
                }
                return Ok(());
            }
            0 if tries < MAX_SEARCHES => {
                self.search =
                    Some(Search { next: Some(cx.now + (WRITE_LAG << tries) / 2), ..search });
                return Ok(());
            }
            0 => (
                "rollout_not_found",
                "no rollout in this Codex home and folder took the prompt".into(),
            ),
            count => (
                "rollout_ambiguous",
                format!("{count} rollouts took the same prompt at the same time"),
            ),
        };
        let message = format!(
            "cannot tell which rollout is this session's: {problem}. \
             Start Codex through the session, or put `thread-id` last in its `tui.terminal_title`"
        );
        cx.publish(Draft::warning(code, &message));
        Err(message)
    }
}
