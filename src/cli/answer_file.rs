//! `-o FILE`: a file that is replaced whole, or not at all.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Failure;

pub struct AnswerFile(PathBuf);

impl AnswerFile {
    /// Fails now, before any turn is spent, if the file cannot be written.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let file = Self(path.canonicalize().or_else(|_| std::path::absolute(path))?);
        file.stage().map_err(|error| file.failure(&error))?;
        Ok(file)
    }

    pub fn write(self, text: &str) -> Result<(), Failure> {
        let replace = || match self.stage()? {
            Some(mut staged) => {
                staged.write_all(text.as_bytes())?;
                staged.persist(&self.0).map(drop).map_err(|error| error.error)
            }
            None => fs::write(&self.0, text),
        };
        replace().map_err(|error| self.failure(&error))
    }

    /// `None` for a device or a pipe, which is written in place.
    fn stage(&self) -> io::Result<Option<NamedTempFile>> {
        let mode = match self.0.metadata() {
            Ok(file) if file.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(file) if !file.is_file() => return Ok(None),
            Ok(file) => file.permissions(),
            Err(_) => PermissionsExt::from_mode(0o666),
        };
        tempfile::Builder::new()
            .permissions(mode)
            .tempfile_in(self.0.parent().unwrap_or(&self.0))
            .map(Some)
    }

    fn failure(&self, error: &io::Error) -> Failure {
        Failure::bad_input(format!("cannot write {}: {}", self.0.display(), error.kind()))
    }
}
