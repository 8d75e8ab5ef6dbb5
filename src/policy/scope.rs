//! The session's surroundings, and where a path really leads.

use std::path::{Component, Path, PathBuf};
use std::{env, io};

use crate::platform;

/// Folders whose contents make git or Codex run programs, at any depth.
const PROTECTED: [&str; 3] = [".git", ".codex", ".agents"];
const MAX_SYMLINKS: u8 = 40;

/// What a policy's rules are relative to.
#[derive(Debug, Clone)]
pub struct Scope {
    folder: PathBuf,
    /// The folder as it was given, which Codex may use in the paths that it reports.
    given: PathBuf,
    shell: Option<PathBuf>,
    /// In lower case, for file systems that ignore case.
    protected: Vec<PathBuf>,
}

impl Scope {
    /// The scope of a session in this folder. It reads `SHELL` and `CODEX_HOME`.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let given = absolute(folder.as_ref());
        let folder = physical(&given).unwrap_or_else(|_| given.clone());
        let shell = env::var_os("SHELL").map(PathBuf::from).filter(|shell| shell.is_absolute());
        // With a `HEAD`, git can take the folder itself for a repository, configuration and all.
        let own = PROTECTED.iter().chain(&["HEAD"]).map(|name| folder.join(name));
        let home = env::var_os("CODEX_HOME").filter(|home| !home.is_empty());
        let protected: Vec<_> = own.chain(home.map(PathBuf::from)).collect();
        protected.iter().fold(Self { folder, given, shell, protected: Vec::new() }, Self::protect)
    }

    /// Adds a file or folder that no rule can allow to be changed, such as the session's own
    /// `CODEX_HOME`.
    #[must_use]
    pub fn protect(mut self, path: impl AsRef<Path>) -> Self {
        let places = places(&absolute(path.as_ref())).unwrap_or_default();
        self.protected.extend(places.iter().map(|place| lowercase(place)));
        self
    }

    /// The session's folder, with symlinks resolved.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn trusts_shell(&self, shell: &Path) -> bool {
        let system = ["/bin", "/usr/bin"].map(|folder| Some(Path::new(folder)));
        system.contains(&shell.parent()) || self.shell.as_deref() == Some(shell)
    }

    pub(super) fn is_folder(&self, path: &Path) -> bool {
        let path = self.folder.join(path);
        [&lexical(&path), &path].iter().all(|path| physical(path).is_ok_and(|p| p == self.folder))
    }

    /// The path from the session's folder, or the whole path if it lies outside.
    pub(super) fn relative(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.folder).unwrap_or(path).into()
    }

    /// The same for a path whose symlinks are not resolved.
    pub(super) fn as_written(&self, path: &Path) -> PathBuf {
        let path = lexical(path);
        path.strip_prefix(&self.given).map_or_else(|_| self.relative(&path), Into::into)
    }

    /// Whether writing to this resolved path, or below it, could change a protected one.
    pub(super) fn is_protected(&self, place: &Path) -> bool {
        let named = |name: &std::ffi::OsStr| PROTECTED.iter().any(|p| name.eq_ignore_ascii_case(p));
        let folder = lowercase(&self.folder);
        let lower = lowercase(place);
        // Codex keeps worktrees in its home, so a session's folder can lie in a protected one.
        let guards = |path: &&PathBuf| {
            **path == folder || !(folder.starts_with(path) && lower.starts_with(&folder))
        };
        self.relative(place).iter().any(named)
            || self.protected.iter().filter(guards).any(|path| overlap(path, &lower))
    }

    /// Why no rule can allow an edit of this resolved path.
    pub(super) fn edit_obstacle(&self, place: &Path) -> Option<&'static str> {
        if !place.starts_with(&self.folder) {
            return Some("is outside the session's folder");
        }
        match place.metadata() {
            Ok(file) if !file.is_file() => Some("is not a regular file"),
            _ if self.is_protected(place) => Some("is protected"),
            Ok(file) if platform::hard_links(&file) > 1 => Some("has another name, by a hard link"),
            _ => None,
        }
    }
}

/// Whether either path holds the other.
pub(super) fn overlap(a: &Path, b: &Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

pub(super) fn lowercase(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

pub(super) fn absolute(path: &Path) -> PathBuf {
    // Joining turns the empty path, which `absolute` refuses, into the current folder.
    std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into())
}

/// Every place that a change to this absolute path could land on. `..` may be applied before or
/// after symlinks, and a write follows a final symlink while a delete or move does not.
pub(super) fn places(path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut places = Vec::new();
    for path in [path, &lexical(path)] {
        places.push(physical(path)?);
        if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
            places.push(physical(parent)?.join(name));
        }
    }
    places.sort();
    places.dedup();
    Ok(places)
}

/// Resolves symlinks and `..` as the kernel does, though neither the path nor the target of a
/// symlink need exist.
pub(super) fn physical(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    follow(&mut real, path, &mut 0)?;
    Ok(real)
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut u8) -> io::Result<()> {
    for component in path.components() {
        step(real, component);
        match real.symlink_metadata() {
            Ok(file) if file.is_symlink() => {
                *links += 1;
                if *links > MAX_SYMLINKS {
                    return Err(io::Error::other("too many symlinks"));
                }
                // `/proc/self/cwd` and its like lead somewhere else for Codex than for us.
                if real.starts_with("/proc") {
                    return Err(io::Error::other("it leads through /proc"));
                }
                let target = real.read_link()?;
                real.pop();
                follow(real, &target, links)?;
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

fn lexical(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    path.components().for_each(|component| step(&mut normal, component));
    normal
}

fn step(path: &mut PathBuf, component: Component) {
    match component {
        Component::ParentDir => _ = path.pop(),
        Component::CurDir => {}
        _ => path.push(component),
    }
}
