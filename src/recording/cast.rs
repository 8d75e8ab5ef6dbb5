//! Between recordings and asciicasts.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::read::{END_OF_TIME, damaged};
use super::{ReadError, Recording};
use crate::engine::{Exit, Input, Setup};
use crate::protocol::asciicast::{Asciicast, CastEvent};
use crate::protocol::rollout::RolloutLine;
use crate::protocol::{Line, Lines};
use crate::terminal::{Signal, Size, Terminal};

impl Recording {
    /// A session that has only the screen.
    pub fn from_asciicast(cast: Asciicast) -> Self {
        let start = cast.started_at.unwrap_or(0).min(END_OF_TIME);
        let setup = Setup { size: Size { cols: cast.cols, rows: cast.rows }, ..Setup::default() };
        let events = cast.events.into_iter().map(|(at, event)| {
            let input = match event {
                CastEvent::Output(text) => Input::Pty(text.into()),
                CastEvent::Resize(cols, rows) => Input::Resize(Size { cols, rows }),
                CastEvent::Exit(code) => Input::Exit(Exit { code: Some(code), ..Exit::default() }),
            };
            (start + at.min(END_OF_TIME - start), input)
        });
        let inputs = [(start, Input::Start(setup))].into_iter().chain(events).collect();
        Self { inputs, has_ticks: false, unattended: false, cut_at: None }
    }

    /// Whether it was read from an asciicast.
    pub fn is_asciicast(&self) -> bool {
        !self.has_ticks
    }

    /// Adds the rollout of the session that an asciicast shows. If the asciicast has no time of
    /// day, it is taken to begin with the thread.
    pub fn with_rollout(mut self, path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let mut lines = Vec::new();
        for line in Lines::new(BufReader::new(File::open(&path)?)) {
            let Line { number, text } = line?;
            lines.push(RolloutLine::parse(text).map_err(|error| damaged(number, error))?);
        }
        let meta = lines
            .first()
            .and_then(RolloutLine::session_meta)
            .ok_or(damaged(1, "this is not the first line of a rollout"))?;
        let (thread, cwd) = (meta.id.clone(), meta.cwd.clone());
        let made =
            crate::protocol::uuid_time(thread.as_str()).or(lines[0].written_at()).unwrap_or(0);
        if self.inputs.first().is_some_and(|(start, _)| *start == 0) {
            self.inputs.iter_mut().for_each(|(at, _)| *at += made);
        }
        let Some((start, Input::Start(setup))) = self.inputs.first_mut() else { return Ok(self) };
        (setup.resume, setup.cwd) = (Some(thread), cwd);
        let mut at = *start;
        self.inputs.insert(1, (at, Input::RolloutOpened(path.as_ref().into())));
        self.inputs.extend(lines.into_iter().map(|line| {
            at = at.max(line.written_at().unwrap_or(0));
            (at, Input::Rollout(line.into()))
        }));
        self.inputs.sort_by_key(|(at, _)| *at);
        Ok(self)
    }

    /// What the terminal showed, without the queries that a player's terminal would answer.
    pub fn to_asciicast(&self) -> Asciicast {
        let size = self.setup().map_or_else(Size::default, |setup| setup.size);
        let start = self.inputs.first().map_or(0, |(at, _)| *at);
        // The mirror cuts the output only between characters.
        let mut terminal = Terminal::with_scrollback(size, 0);
        let mut events = Vec::new();
        for (at, input) in &self.inputs {
            match input {
                Input::Pty(bytes) => terminal.feed(bytes, |_, signal| {
                    if let Signal::Data(data) = signal {
                        events.push((
                            at - start,
                            CastEvent::Output(without_queries(&String::from_utf8_lossy(data))),
                        ));
                    }
                }),
                Input::Resize(size) => {
                    events.push((at - start, CastEvent::Resize(size.cols, size.rows)))
                }
                _ => {}
            }
        }
        Asciicast {
            cols: size.cols,
            rows: size.rows,
            started_at: (start > 0).then_some(start),
            events,
        }
    }
}

fn without_queries(output: &str) -> String {
    static QUERY: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"\x1b\[(6n|c|\?u|\??[0-9]+\$p)|\x1b\]1[01];\?(\x07|\x1b\\)")
            .expect("a valid pattern")
    });
    QUERY.replace_all(output, "").into_owned()
}
