//! Asciicast files, versions 2 and 3.

use std::io::{self, BufRead, Write};

use serde_json::{Value, json};

use super::{Line, LineError, Lines};

/// A terminal session as `asciinema` stores it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Asciicast {
    /// The width at the start.
    pub cols: u16,
    /// The height at the start.
    pub rows: u16,
    /// When it began, in epoch milliseconds.
    pub started_at: Option<u64>,
    /// What happened, in milliseconds from the start. Keyboard input and markers are left out.
    pub events: Vec<(u64, CastEvent)>,
}

/// One event of an asciicast.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CastEvent {
    /// Output of the program.
    Output(String),
    /// A new width and height.
    Resize(u16, u16),
    /// The program's exit status.
    Exit(i32),
}

/// Why a file is no asciicast that can be read.
#[derive(Debug, thiserror::Error)]
pub enum CastError {
    /// A line could not be read.
    #[error(transparent)]
    Line(#[from] LineError),
    /// A line is not what the format wants.
    #[error("line {line}: {problem}")]
    Invalid {
        /// The line's number.
        line: u64,
        /// What is wrong with it.
        problem: String,
    },
}

impl Asciicast {
    /// Reads a whole file.
    pub fn read(reader: impl BufRead) -> Result<Self, CastError> {
        Self::from_lines(Lines::new(reader))
    }

    pub(crate) fn from_lines(
        mut lines: impl Iterator<Item = Result<Line, LineError>>,
    ) -> Result<Self, CastError> {
        let invalid = |line, problem| CastError::Invalid { line, problem };
        let Line { number, text } =
            lines.next().ok_or(invalid(1, "the file is empty".into()))??;
        let (mut cast, relative) =
            Self::header(&text).map_err(|problem| invalid(number, problem))?;
        let mut clock = 0.0;
        for line in lines {
            let Line { number, text } = line?;
            if text.starts_with('#') {
                continue;
            }
            let (time, event) = event(&text).map_err(|problem| invalid(number, problem))?;
            clock = if relative { clock + time } else { time.max(clock) };
            cast.events.extend(event.map(|event| ((clock * 1000.0).round() as u64, event)));
        }
        Ok(cast)
    }

    /// The header, and whether the times that follow are intervals.
    fn header(text: &str) -> Result<(Self, bool), String> {
        let header: Value =
            serde_json::from_str(text).map_err(|e| format!("not an asciicast header: {e}"))?;
        let (cols, rows, relative) = match header["version"].as_u64() {
            Some(2) => (&header["width"], &header["height"], false),
            Some(3) => (&header["term"]["cols"], &header["term"]["rows"], true),
            Some(other) => {
                return Err(format!("asciicast version {other} is not supported, only 2 and 3"));
            }
            None => return Err("not an asciicast header: it has no version".into()),
        };
        let cells = |n: &Value| {
            n.as_u64()
                .and_then(|n| n.try_into().ok())
                .ok_or("the header has no valid terminal size")
        };
        let started_at = header["timestamp"].as_f64().map(|seconds| (seconds * 1000.0) as u64);
        Ok((
            Self { cols: cells(cols)?, rows: cells(rows)?, started_at, events: Vec::new() },
            relative,
        ))
    }

    /// Writes it as version 2, which every `asciinema` plays.
    pub fn write(&self, mut writer: impl Write) -> io::Result<()> {
        let mut header = json!({"version": 2, "width": self.cols, "height": self.rows});
        if let Some(started_at) = self.started_at {
            header["timestamp"] = (started_at / 1000).into();
        }
        writeln!(writer, "{header}")?;
        for (at, event) in &self.events {
            let seconds = *at as f64 / 1000.0;
            match event {
                CastEvent::Output(data) => writeln!(writer, "{}", json!([seconds, "o", data]))?,
                CastEvent::Resize(cols, rows) => {
                    writeln!(writer, "{}", json!([seconds, "r", format!("{cols}x{rows}")]))?
                }
                CastEvent::Exit(_) => {}
            }
        }
        writer.flush()
    }
}

fn event(text: &str) -> Result<(f64, Option<CastEvent>), String> {
    let (time, code, data): (f64, String, Value) =
        serde_json::from_str(text).map_err(|error| format!("not an asciicast event: {error}"))?;
    let size = |text: &str| {
        let (cols, rows) = text.split_once('x')?;
        Some(CastEvent::Resize(cols.parse().ok()?, rows.parse().ok()?))
    };
    let event = match (code.as_str(), data) {
        ("o", Value::String(data)) => Some(CastEvent::Output(data)),
        ("r", data) => Some(data.as_str().and_then(size).ok_or("a resize must be COLSxROWS")?),
        ("o", _) => return Err("output must be a string".into()),
        ("x", data) => data.to_string().trim_matches('"').parse().ok().map(CastEvent::Exit),
        _ => None,
    };
    Ok((time.max(0.0), event))
}
