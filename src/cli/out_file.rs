//! An output file that is replaced whole, or not at all.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Failure;

/// Its path, and the mode that it gets if it is new.
pub struct OutFile(PathBuf, u32);

impl OutFile {
    /// Fails now, before any turn is spent, if the file cannot be written.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let file = Self(path.canonicalize().or_else(|_| std::path::absolute(path))?, 0o666);
        file.stage().map_err(|error| file.failure(&error))?;
        Ok(file)
    }

    pub fn private(self) -> Self {
        Self(self.0, 0o600)
    }

    pub fn write(self, bytes: &[u8]) -> Result<(), Failure> {
        let replace = || match self.stage()? {
            Some(mut staged) => {
                staged.write_all(bytes)?;
                staged.persist(&self.0).map(drop).map_err(|error| error.error)
            }
            None => fs::write(&self.0, bytes),
        };
        replace().map_err(|error| self.failure(&error))
    }

    /// `None` for a device or a pipe, which is written in place.
    fn stage(&self) -> io::Result<Option<NamedTempFile>> {
        let mode = match self.0.metadata() {
            Ok(file) if file.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(file) if !file.is_file() => return Ok(None),
            Ok(file) => file.permissions(),
            Err(_) => PermissionsExt::from_mode(self.1),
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
