//! Letting one Codex set up its databases before others start.
//!
//! Some releases die if two of them create or migrate a home's databases at once, as the TUI and
//! its app-server, or several sessions, would.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use super::{Options, Program};
use crate::platform::{self, Process};

const PATIENCE: Duration = Duration::from_secs(60);

/// Nothing here is an error: whatever is wrong, Codex says it better when it starts.
pub(crate) async fn warm_up(program: &Program, options: &Options) -> Option<()> {
    program.version.races_on_its_databases().then_some(())?;
    let home = options.codex_home();
    // Locking the folder itself holds off other processes, and writes nothing there.
    let folder = File::open(home.path()).ok()?;
    let locking = tokio::task::spawn_blocking(move || folder.lock().map(|()| folder));
    let _lock = tokio::time::timeout(PATIENCE, locking).await.ok()?;
    (last_used(home.path()) < platform::changed_at(&program.path)).then_some(())?;

    let mut server = Command::new(&program.path);
    server.arg("app-server").envs(options.environment()).current_dir(home.path());
    server.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let (server, _) = Process::spawn(&mut server, None).ok()?;
    tokio::time::timeout(PATIENCE, server.exited()).await.ok().map(drop)
}

fn last_used(home: &Path) -> Option<SystemTime> {
    let files = fs::read_dir(home).ok()?.flatten();
    let state = files
        .filter(|file| file.file_name().to_str().is_some_and(|name| name.starts_with("state_")));
    state.filter_map(|file| file.metadata().ok()?.modified().ok()).max()
}
