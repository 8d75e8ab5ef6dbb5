//! Listing threads, newest first.

use std::cell::OnceCell;
use std::collections::{BinaryHeap, HashMap};
use std::fs::{self, DirEntry};
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::file::FileLines;
use super::home::{rollouts_in, walk};
use super::summary::{self, Folder};
use super::{CodexHome, Error, Problem, RolloutFile, Thread};
use crate::platform;
use crate::protocol::ThreadId;

/// Which threads to list.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ListOptions {
    /// The most to give. The default is 20.
    pub limit: NonZeroUsize,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    /// Only threads that were made in this folder, under this or any other of its names.
    pub cwd: Option<PathBuf>,
    /// Also the threads that Codex made for itself.
    pub subagents: bool,
    /// Also archived threads.
    pub archived: bool,
}

impl Default for ListOptions {
    fn default() -> Self {
        let limit = const { NonZeroUsize::new(20).unwrap() };
        Self { limit, cursor: None, cwd: None, subagents: false, archived: false }
    }
}

/// One page of threads.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionPage {
    /// The threads, the one last written to first.
    pub sessions: Vec<SessionInfo>,
    /// Asks for the next page. It is absent on the last.
    pub next_cursor: Option<String>,
    /// The files and folders that were passed over on the way.
    pub problems: Vec<Problem>,
}

/// What a resume picker shows of a thread.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionInfo {
    /// The id that resumes it.
    pub session_id: ThreadId,
    /// Its title, from Codex or from `/rename`.
    pub name: Option<String>,
    /// Up to 200 characters of its first prompt, or else the first 8 of its id.
    pub summary: String,
    /// When its file was last written, in epoch milliseconds.
    pub last_modified: u64,
    /// When it was made, in epoch milliseconds.
    pub created_at: Option<u64>,
    /// The folder that it was made in.
    pub cwd: Option<PathBuf>,
    /// The branch that was checked out then.
    pub git_branch: Option<String>,
    /// The thread that it was forked from.
    pub forked_from_id: Option<ThreadId>,
    /// Whether Codex made it for itself.
    pub subagent: bool,
    /// Whether it is archived.
    pub archived: bool,
    /// Its current file.
    pub file: PathBuf,
    /// The size of that file on disk, in bytes.
    pub file_size: u64,
}

struct Found {
    file: RolloutFile,
    /// In epoch nanoseconds.
    modified: i64,
    size: u64,
    archived: bool,
}

impl CodexHome {
    /// Lists threads by the time of their last write. A home that does not exist has none.
    ///
    /// It blocks on the file system, and reads the start of only as many files as it must.
    pub fn list(&self, options: &ListOptions) -> Result<SessionPage, Error> {
        let before = options.cursor.as_deref().map(parse_cursor).transpose()?;
        let mut page = SessionPage::default();
        let found = self.scan(options.archived, &mut page.problems);
        let mut newest_first: BinaryHeap<_> = current(&found)
            .map(|index| ((found[index].modified, found[index].file.thread_id.as_str()), index))
            .filter(|(place, _)| before.is_none_or(|before| *place < before))
            .collect();
        let mut folder = options.cwd.as_deref().map(Folder::new);
        let bases =
            Bases { home: self, found: &found, index: OnceCell::new(), archived: OnceCell::new() };
        let mut last = None;
        while let Some((place, index)) = newest_first.pop() {
            let path = &found[index].file.path;
            if folder.as_mut().is_some_and(|folder| folder.rules_out(path)) {
                continue;
            }
            let full = page.sessions.len() == options.limit.get();
            match describe(&found[index], options.subagents, folder.as_mut(), &bases) {
                Ok(Some(_)) if full => {
                    page.next_cursor = last.map(|(modified, id)| format!("{modified}:{id}"));
                    break;
                }
                Ok(Some(session)) => {
                    page.sessions.push(session);
                    last = Some(place);
                }
                Ok(None) => {}
                Err(error) => page.problems.push(Problem::of_file(path, error)),
            }
        }
        summary::name(self, &mut page.sessions);
        Ok(page)
    }

    fn scan(&self, archived: bool, problems: &mut Vec<Problem>) -> Vec<Found> {
        let (mut found, mut failed) = (Vec::new(), Vec::new());
        let roots =
            [Some((self.sessions_dir(), false)), archived.then(|| (self.archive_dir(), true))];
        for (root, archived) in roots.into_iter().flatten() {
            let mut visit = |file: RolloutFile, entry: &DirEntry| match stat(entry) {
                Ok((modified, size)) => found.push(Found { file, modified, size, archived }),
                Err(error) => failed.push(Problem::new(&file.path, error.to_string())),
            };
            walk(&root, &mut visit, &mut |dir, e| problems.push(Problem::new(dir, e.to_string())));
        }
        problems.append(&mut failed);
        found
    }
}

fn stat(entry: &DirEntry) -> io::Result<(i64, u64)> {
    let is_link = entry.file_type()?.is_symlink();
    let metadata = if is_link { fs::metadata(entry.path())? } else { entry.metadata()? };
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((platform::modified(&metadata), metadata.len()))
}

/// The index of each thread's current file.
fn current(found: &[Found]) -> impl Iterator<Item = usize> {
    let mut threads = HashMap::with_capacity(found.len());
    for (index, Found { file, .. }) in found.iter().enumerate() {
        let best = threads.entry(&file.thread_id).or_insert(index);
        if *best != index && file.rank() > found[*best].file.rank() {
            *best = index;
        }
    }
    threads.into_values()
}

fn parse_cursor(cursor: &str) -> Result<(i64, &str), Error> {
    let place = cursor.split_once(':').and_then(|(time, id)| Some((time.parse().ok()?, id)));
    place.ok_or_else(|| Error::Cursor(cursor.into()))
}

/// Finds the files that listed threads continue from.
struct Bases<'a> {
    home: &'a CodexHome,
    found: &'a [Found],
    index: OnceCell<HashMap<&'a str, &'a RolloutFile>>,
    archived: OnceCell<Vec<RolloutFile>>,
}

impl Bases<'_> {
    fn find(&self, id: &str) -> Option<&RolloutFile> {
        let index = || self.found.iter().map(|f| (f.file.rollout_id(), &f.file)).collect();
        self.index.get_or_init(index).get(id).copied().or_else(|| {
            let archived = self.archived.get_or_init(|| rollouts_in(&self.home.archive_dir()));
            archived.iter().find(|file| file.rollout_id() == id)
        })
    }
}

fn describe(
    found: &Found,
    subagents: bool,
    folder: Option<&mut Folder>,
    bases: &Bases<'_>,
) -> Result<Option<SessionInfo>, Error> {
    let lines = FileLines::open(&found.file.path)?;
    let meta = lines.meta.as_ref();
    let subagent = meta.is_some_and(|m| m.is_subagent() || m.attached_thread == Some(true));
    let cwd = summary::cwd(&lines);
    let elsewhere = folder.is_some_and(|folder| !cwd.clone().is_some_and(|cwd| folder.is(cwd)));
    if elsewhere || (subagent && !subagents) {
        return Ok(None);
    }
    let id = &found.file.thread_id;
    Ok(Some(SessionInfo {
        session_id: id.clone(),
        name: None,
        last_modified: (found.modified / 1_000_000).try_into().unwrap_or(0),
        created_at: meta.and_then(|meta| meta.created_at()),
        cwd,
        git_branch: meta.and_then(|meta| meta.git.as_ref()?.branch.clone()),
        forked_from_id: meta.and_then(|meta| meta.forked_from_id.clone()),
        subagent,
        archived: found.archived,
        file: found.file.path.clone(),
        file_size: found.size,
        summary: summary::summary(Thread::with_bases(bases.home, lines, |id| bases.find(id)))
            .unwrap_or_else(|| format!("{id:.8}")),
    }))
}
