//! Finding the thread that a person names.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::file::FileLines;
use super::{CodexHome, Error, ListOptions, RolloutFile, Thread};

impl CodexHome {
    /// The current file of the thread that `name` gives: an id or a unique prefix of one, archived
    /// or not; the path of a rollout; or `last`, the newest listed thread (of `cwd`, if given).
    pub fn resolve(&self, name: &str, cwd: Option<&Path>) -> Result<RolloutFile, Error> {
        let path = self.locate(name, cwd)?;
        let thread_id = match FileLines::open(&path)?.meta {
            Some(meta) => meta.id,
            None => RolloutFile::from_path(path.clone())
                .map(|file| file.thread_id)
                .ok_or_else(|| Error::not_rollout(&path, "nothing in it names its thread"))?,
        };
        Ok(RolloutFile { path, thread_id })
    }

    /// Opens the thread that `name` gives, as for [`CodexHome::resolve`].
    pub fn read(&self, name: &str) -> Result<Thread, Error> {
        Thread::open(self, self.locate(name, None)?)
    }

    fn locate(&self, name: &str, cwd: Option<&Path>) -> Result<PathBuf, Error> {
        if name == "last" {
            let cwd = cwd.map(Path::to_owned);
            let options = ListOptions { limit: NonZeroUsize::MIN, cwd, ..ListOptions::default() };
            let newest = self.list(&options)?.sessions.pop().map(|session| session.file);
            let place = options.cwd.unwrap_or_else(|| self.path().into());
            return newest.ok_or(Error::NoSessions { place });
        }
        let prefix = name.to_ascii_lowercase();
        let may_be_id = !name.is_empty() && !name.contains(['/', '.']);
        let mut files = if may_be_id { self.all_rollouts() } else { Vec::new() };
        files.retain(|file| file.thread_id.as_str().starts_with(&prefix));
        let ids: BTreeSet<_> = files.iter().map(|file| file.thread_id.clone()).collect();
        match files.into_iter().max_by(|a, b| a.rank().cmp(&b.rank())) {
            Some(file) if ids.len() == 1 => Ok(file.path),
            Some(_) => Err(Error::Ambiguous { prefix, ids: ids.into_iter().collect() }),
            None if name.contains(['/', '.']) || Path::new(name).exists() => {
                std::path::absolute(name).map_err(|cause| Error::io(name.as_ref(), cause))
            }
            None => Err(Error::NotFound { name: name.into(), home: self.path().into() }),
        }
    }
}
