//! All that depends on the operating system: Unix, with more from `/proc` on Linux.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};
use tokio::sync::watch;

/// How long a process has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// How a process ended.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Status {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

/// A child that leads its own process group. It is killed, with all that it started, on drop.
#[derive(Debug)]
pub(crate) struct Process {
    pid: Pid,
    /// Set before the child is reaped. While it is borrowed and unset, the id is still the child's.
    status: Arc<watch::Sender<Option<Status>>>,
    keeper: Option<Child>,
}

impl Process {
    /// Takes over the waiting for a child.
    pub fn adopt(pid: u32) -> io::Result<Self> {
        let pid = pid.try_into().ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
        let process = Self { pid, status: Arc::default(), keeper: None };
        let status = process.status.clone();
        thread("codex-wait", move || {
            let wait = |options| {
                rustix::io::retry_on_intr(|| {
                    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | options)
                })
            };
            let ended = wait(WaitIdOptions::NOWAIT).ok().flatten();
            let _ = kill_process_group(pid, Signal::KILL);
            status.send_modify(|status| {
                let _ = wait(WaitIdOptions::empty());
                let (code, signal) =
                    ended.map(|e| (e.exit_status(), e.terminating_signal())).unwrap_or_default();
                *status = Some(Status { code, signal });
            });
        })?;
        Ok(process)
    }

    /// Starts a child that cannot outlive us even if we are killed: a shell beside it waits for our
    /// end of a pipe to close, then kills it and removes the folder `scratch`.
    ///
    /// The [`Child`] is returned for its pipes, and must not be waited for.
    pub fn spawn(command: &mut Command, scratch: Option<&Path>) -> io::Result<(Self, Child)> {
        let child = command.process_group(0).spawn()?;
        let mut process = Self::adopt(child.id())?;
        let script = r#"trap '' HUP INT TERM; read -r _; kill -s KILL -- "-$0"; [ -z "$1" ] || rm -rf -- "$1""#;
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", script, &child.id().to_string()]).args(scratch).current_dir("/");
        keeper.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        process.keeper = Some(keeper.spawn()?);
        Ok((process, child))
    }

    pub fn id(&self) -> u32 {
        self.pid.as_raw_pid().unsigned_abs()
    }

    pub fn has_exited(&self) -> bool {
        self.status.borrow().is_some()
    }

    pub fn exited(&self) -> impl Future<Output = Status> + Send + use<> {
        let mut status = self.status.subscribe();
        async move {
            status
                .wait_for(Option::is_some)
                .await
                .ok()
                .and_then(|status| *status)
                .unwrap_or_default()
        }
    }

    /// Asks it to end, then kills whatever is left of it and its descendants, and waits for that.
    pub async fn end(&self) -> Status {
        let family = self.signal(Signal::TERM);
        if tokio::time::timeout(GRACE, self.exited()).await.is_err() {
            self.kill();
        }
        let status = self.exited().await;
        family.iter().for_each(|&pid| _ = kill_process(pid, Signal::KILL));
        let gone = async {
            while family.iter().any(|&pid| is_running(pid)) {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        let _ = tokio::time::timeout(GRACE, gone).await;
        status
    }

    pub fn kill(&self) {
        self.signal(Signal::KILL).into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
    }

    /// Signals the group. Gives the descendants, since Codex runs commands in groups of their own.
    fn signal(&self, signal: Signal) -> Vec<Pid> {
        let status = self.status.borrow();
        if status.is_some() {
            return Vec::new();
        }
        let family = descendants(self.id());
        let _ = kill_process_group(self.pid, signal);
        family.into_iter().filter_map(|pid| Pid::from_raw(pid.try_into().ok()?)).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if let Some(keeper) = &mut self.keeper {
            let _ = keeper.kill();
            let _ = keeper.wait();
        }
    }
}

fn is_running(pid: Pid) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid())).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with(['Z', 'X']))
}

/// Empty where there is no `/proc`.
fn descendants(root: u32) -> Vec<u32> {
    let mut family = vec![root];
    let mut next = 0;
    while let Some(&pid) = family.get(next) {
        for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            family
                .extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    family.split_off(1)
}

/// The files that a process and its descendants hold open. Empty where there is no `/proc`.
pub(crate) fn open_files(pid: u32) -> Vec<PathBuf> {
    let family = descendants(pid).into_iter().chain([pid]);
    let descriptors =
        family.flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd"))).flatten().flatten();
    descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect()
}

/// A thread for one blocking descriptor.
pub(crate) fn thread(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

/// The absolute path of a program. A bare name is looked up in the absolute folders of `PATH`, so
/// that no file of the project's is run by accident.
pub(crate) fn find_program(program: &Path) -> io::Result<PathBuf> {
    if program.components().nth(1).is_some() {
        return std::path::absolute(program);
    }
    let runs = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places =
        std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(program));
    places
        .find(runs)
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH"))
}

/// Whether a watch reports appends to a file that its writer keeps open. On macOS it does not.
pub(crate) const WATCH_SEES_APPENDS: bool = cfg!(target_os = "linux");

/// What tells a file from another that has taken its name.
pub(crate) fn identity(file: &fs::Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

pub(crate) fn hard_links(file: &fs::Metadata) -> u64 {
    file.nlink()
}

/// In epoch nanoseconds.
pub(crate) fn modified(file: &fs::Metadata) -> i64 {
    file.mtime().saturating_mul(1_000_000_000).saturating_add(file.mtime_nsec())
}

/// Reads without moving the file's position.
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// When a file was put in place or last changed, which an installer cannot backdate.
pub(crate) fn changed_at(path: &Path) -> Option<SystemTime> {
    let file = path.metadata().ok()?;
    Some(
        SystemTime::UNIX_EPOCH
            + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?),
    )
}

/// A folder that only this user can enter, with a path short enough for the sockets in it.
pub(crate) fn socket_dir() -> io::Result<tempfile::TempDir> {
    let fits =
        |dir: &PathBuf| dir.is_absolute() && dir.as_os_str().len() < 64 && dir.to_str().is_some();
    let places = std::env::var_os("XDG_RUNTIME_DIR")
        .map(PathBuf::from)
        .into_iter()
        .chain([std::env::temp_dir()]);
    let create = |dir: PathBuf| {
        tempfile::Builder::new()
            .prefix("codex-headless-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(dir)
    };
    places.filter(fits).find_map(|dir| create(dir).ok()).map_or_else(|| create("/tmp".into()), Ok)
}
