//! What a person sees of a run: answers on standard output, all else on standard error.

use std::io::{self, IsTerminal};
use std::time::Duration;

use codex_headless::event::{Event, Kind, ToolStatus, TurnStatus};
use indicatif::{ProgressBar, ProgressStyle};

use super::Failure;
use super::output::{note, print, printable};

pub struct Progress {
    /// Hidden unless standard error is a terminal.
    status: ProgressBar,
}

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("a valid template");
        let status = ProgressBar::new_spinner().with_style(style).with_message("starting Codex");
        if !status.is_hidden() {
            status.enable_steady_tick(Duration::from_millis(100));
        }
        Self { status }
    }

    pub fn note(&self, line: impl std::fmt::Display) {
        self.status.suspend(|| note(line));
    }

    pub fn show(&self, event: &Event) -> Result<(), Failure> {
        match &event.kind {
            Kind::Activity { status, .. } => self.set_status(status.as_deref().unwrap_or_default()),
            Kind::TurnDelta { full_text, .. } if !self.status.is_hidden() => {
                full_text.with(|text| {
                    self.set_status(text.trim_end().rsplit('\n').next().unwrap_or_default())
                });
            }
            Kind::ToolStarted { call, .. } => {
                let paths: String =
                    call.paths.iter().map(|path| format!(" {}", path.display())).collect();
                self.note(format_args!("> {}{paths}", call.label));
            }
            Kind::ToolCompleted { result, .. } => match (result.status, result.exit_code) {
                (ToolStatus::Failed, Some(code)) => self.note(format_args!("  exit code {code}")),
                (ToolStatus::Failed, None) => self.note("  failed"),
                _ => {}
            },
            Kind::Answered { action, by, rule, .. } if by != "user" => {
                self.note(format_args!(
                    "  {action} ({by}: {})",
                    rule.as_deref().unwrap_or_default()
                ));
            }
            Kind::Warning { message, .. } => self.note(format_args!("warning: {message}")),
            Kind::TurnCompleted(outcome)
                if outcome.status == TurnStatus::Completed && !outcome.full_text.is_empty() =>
            {
                let text = outcome.full_text.as_str();
                self.status.suspend(|| {
                    print(if io::stdout().is_terminal() { printable(text) } else { text.into() })
                })?;
            }
            _ => {}
        }
        Ok(())
    }

    fn set_status(&self, text: &str) {
        let start = text.char_indices().rev().nth(200).map_or(0, |(at, _)| at);
        self.status.set_message(printable(&text[start..]).replace(['\n', '\t'], " "));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.status.finish_and_clear();
    }
}
