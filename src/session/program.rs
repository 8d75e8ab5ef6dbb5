//! Finding Codex, and which release it is.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use super::Options;
use crate::protocol::Version;
use crate::{Error, lock, platform};

const PATIENCE: Duration = Duration::from_secs(20);

type Stamp = (PathBuf, Option<SystemTime>);

/// The last program that was asked, so that a host's many sessions ask once.
static KNOWN: Mutex<Option<(Stamp, Version)>> = Mutex::new(None);

/// An installed Codex.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Program {
    /// Its absolute path.
    pub path: PathBuf,
    /// Its release.
    pub version: Version,
}

impl Program {
    /// Finds the Codex that these options name, and checks that their folder exists.
    pub async fn find(options: &Options) -> Result<Self, Error> {
        check_folder(&options.cwd)?;
        let missing = |cause: String| Error::NoCodex { program: options.codex.clone(), cause };
        let path =
            platform::find_program(&options.codex).map_err(|error| missing(error.to_string()))?;
        let stamp = (path.clone(), platform::changed_at(&path));
        if let Some((_, version)) = lock(&KNOWN).as_ref().filter(|(known, _)| *known == stamp) {
            return Ok(Self { path, version: *version });
        }
        let mut command = tokio::process::Command::new(&path);
        command
            .arg("--version")
            .envs(options.environment())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = tokio::time::timeout(PATIENCE, command.output()).await;
        let output = output.map_err(|_| missing("`--version` did not finish".into()))?;
        let output = output.map_err(|error| missing(error.to_string()))?;
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            let said = errors.lines().find(|line| line.contains("rror")).or(errors.lines().next());
            return Err(missing(
                format!("`--version` ended with {} {}", output.status, said.unwrap_or_default())
                    .trim_end()
                    .into(),
            ));
        }
        let version =
            Version::parse(&String::from_utf8_lossy(&output.stdout)).unwrap_or(Version::PINNED);
        tracing::debug!(path = %path.display(), %version, "found Codex");
        *lock(&KNOWN) = Some((stamp, version));
        Ok(Self { path, version })
    }
}

/// `portable-pty` would silently start in the home folder instead.
fn check_folder(cwd: &Path) -> Result<(), Error> {
    let problem = match cwd.metadata() {
        Ok(folder) if folder.is_dir() => return Ok(()),
        Ok(_) => "it is not a folder".into(),
        Err(error) => error.to_string(),
    };
    Err(Error::BadOption(format!(
        "cannot work in {}: {problem}. Create the folder, or choose another",
        cwd.display()
    )))
}
