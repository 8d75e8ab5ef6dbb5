//! Wake-up calls for file changes, from one watcher that the whole process shares.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::lock;

static WATCHER: Mutex<Option<RecommendedWatcher>> = Mutex::new(None);
/// Apart from `WATCHER`, whose calls wait for the very thread that reads this.
static SLEEPERS: LazyLock<Mutex<HashMap<PathBuf, Vec<Arc<Notify>>>>> =
    LazyLock::new(Mutex::default);

/// Notifies on each change of one file, until it is dropped.
#[derive(Debug)]
pub(super) struct Watch {
    path: PathBuf,
    sleeper: Arc<Notify>,
}

impl Watch {
    pub fn new(path: &Path, sleeper: &Arc<Notify>) -> notify::Result<Self> {
        let path = path.canonicalize()?;
        let mut watcher = lock(&WATCHER);
        let watcher = match &mut *watcher {
            Some(watcher) => watcher,
            // The mask leaves out access, or our own reads would wake us.
            none => none.insert(RecommendedWatcher::new(
                wake,
                Config::default().with_event_kinds(EventKindMask::CORE),
            )?),
        };
        watcher.watch(&path, RecursiveMode::NonRecursive)?;
        lock(&SLEEPERS).entry(path.clone()).or_default().push(sleeper.clone());
        Ok(Self { path, sleeper: sleeper.clone() })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watcher = lock(&WATCHER);
        let mut all = lock(&SLEEPERS);
        let Some(sleepers) = all.get_mut(&self.path) else { return };
        if let Some(ours) = sleepers.iter().position(|other| Arc::ptr_eq(other, &self.sleeper)) {
            sleepers.swap_remove(ours);
        }
        if sleepers.is_empty() {
            all.remove(&self.path);
            drop(all);
            // The watch is already gone if the file was moved or deleted.
            let _ = watcher.as_mut().map(|watcher| watcher.unwatch(&self.path));
        }
    }
}

fn wake(event: notify::Result<notify::Event>) {
    let all = lock(&SLEEPERS);
    for path in event.iter().flat_map(|event| &event.paths) {
        all.get(path).into_iter().flatten().for_each(|sleeper| sleeper.notify_one());
    }
}
