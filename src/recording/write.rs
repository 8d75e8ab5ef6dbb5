//! Writing a recording as the session goes.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::{FORMAT, FORMAT_VERSION};
use crate::engine::{Engine, Input};
use crate::private_file;

/// Each input is one write of one line, so a crash cuts at most the last.
#[derive(Debug)]
pub(crate) struct Recorder {
    file: File,
    /// Whether output has been left out, so that the screen must be painted afresh.
    owes_repaint: bool,
}

impl Recorder {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file = private_file::open(OpenOptions::new().truncate(true), path)?;
        write_header(&mut file)?;
        Ok(Self { file, owes_repaint: false })
    }

    /// `engine` has not taken this input yet.
    pub fn write(&mut self, now: u64, input: &Input, engine: &Engine) -> io::Result<()> {
        // The login screen echoes an API key as it is typed.
        if engine.is_veiled() && matches!(input, Input::Pty(_)) {
            self.owes_repaint = true;
            return Ok(());
        }
        if !engine.is_veiled() && std::mem::take(&mut self.owes_repaint) {
            write_line(&mut self.file, &(now, Input::Pty(engine.terminal.repaint().into())))?;
        }
        write_line(&mut self.file, &(now, input))
    }
}

pub(super) fn write_header(writer: &mut impl Write) -> io::Result<()> {
    write_line(writer, &json!({"format": FORMAT, "version": FORMAT_VERSION}))
}

pub(super) fn write_line(writer: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    writer.write_all(&line)
}
