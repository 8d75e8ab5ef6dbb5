//! Files that only their owner can read. The library and the binary each include this module.

use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Opens one for writing, whatever its mode was before.
pub fn open(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let file = options.write(true).create(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(file)
}
