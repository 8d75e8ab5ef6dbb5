//! Fetching a release of Codex with npm.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use crate::protocol::Version;

/// `$XDG_CACHE_HOME/codex-headless`, or the same under `~/.cache`.
pub(super) fn cache_dir() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    cache
        .unwrap_or_else(|| env::home_dir().unwrap_or_else(env::temp_dir).join(".cache"))
        .join("codex-headless")
}

fn prefix(version: Version) -> PathBuf {
    cache_dir().join(format!("codex-{version}"))
}

/// Whether [`install`] has this release already.
pub fn is_installed(version: Version) -> bool {
    prefix(version).exists()
}

/// The program of a release of Codex. The first call fetches it with `npm` into the user's cache
/// folder, which takes about 400 MB.
pub fn install(version: Version) -> io::Result<PathBuf> {
    let prefix = prefix(version);
    fs::create_dir_all(cache_dir())?;
    let lock = fs::File::create(cache_dir().join("install.lock"))?;
    lock.lock()?;
    if !prefix.exists() {
        let staging = tempfile::tempdir_in(cache_dir())?;
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--loglevel=error", "--prefix"])
            .arg(staging.path());
        let output =
            npm.arg(format!("@openai/codex@{version}")).stdin(Stdio::null()).output().map_err(
                |error| {
                    io::Error::new(
                        error.kind(),
                        format!("cannot run `npm`, which comes with Node.js: {error}"),
                    )
                },
            )?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(io::Error::other(format!(
                "npm could not install Codex {version}: {}",
                said.trim()
            )));
        }
        fs::rename(staging.keep(), &prefix)?;
    }
    Ok(native(&prefix).unwrap_or_else(|| prefix.join("node_modules/.bin/codex")))
}

/// The binary behind npm's launcher, which starts sooner.
fn native(prefix: &Path) -> Option<PathBuf> {
    let children =
        |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let platforms =
        children(prefix.join("node_modules/@openai")).filter(|package| !package.ends_with("codex"));
    platforms
        .flat_map(|package| children(package.join("vendor")))
        .map(|target| target.join("bin/codex"))
        .find(|bin| bin.is_file())
}
