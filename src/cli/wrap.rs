//! `wrap`: the TUI in the user's own terminal, with a policy behind it.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;

use clap::Args;
use codex_headless::event::Kind;
use codex_headless::{Filter, Overflow, Session};
use tokio::signal::unix::{SignalKind, signal};

use super::codex_args::SessionArgs;
use super::failure::Status;
use super::output::note;
use super::tty::{RawTerminal, terminal_size, write_now};
use super::{Failure, input};
use crate::private_file;

/// Use Codex as ever, while a policy answers the approvals that it can
#[derive(Args)]
#[command(after_help = "Examples:
  codex-headless wrap --policy policy.toml
  codex-headless wrap --events events.jsonl -- resume --last")]
pub struct Wrap {
    #[command(flatten)]
    session: SessionArgs,
    /// Append events to this file, a JSON object a line
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
}

impl Wrap {
    pub async fn run(self) -> Result<(), Failure> {
        let options = self.session.options()?;
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(Failure::bad_input("`wrap` needs a terminal; without one, use `run`"));
        }
        let open = |path: &PathBuf| {
            let file = private_file::open(OpenOptions::new().append(true), path);
            file.map_err(|error| {
                Failure::bad_input(format!("cannot write {}: {error}", path.display()))
            })
        };
        let log = self.events.as_ref().map(open).transpose()?;
        let session = Session::new(options.real_terminal(true).size(terminal_size()?));
        let mut warnings = Vec::new();
        let result = relay(&session, log, &mut warnings).await;
        warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
        result
    }
}

async fn relay(
    session: &Session,
    mut log: Option<File>,
    warnings: &mut Vec<String>,
) -> Result<(), Failure> {
    let mut cut_short = std::pin::pin!(input::cut_short(None)?);
    let mut resized = signal(SignalKind::window_change())?;
    let mut events = session.subscribe_with(Filter {
        pty_data: true,
        overflow: Overflow::Hold,
        ..Filter::default()
    });
    let mut terminal = RawTerminal::enter()?;
    session.start().await?;
    forward_keys(session.clone());
    let failure = loop {
        let event = tokio::select! {
            Some(event) = events.next() => event,
            _ = resized.recv() => {
                let _ = terminal_size().map(|size| session.resize(size));
                continue;
            }
            failure = &mut cut_short => break failure,
        };
        if let Kind::PtyData { data } = &event.kind {
            match write_now(data) {
                Ok(()) => continue,
                Err(error) => break error.into(),
            }
        }
        if let Some(Err(error)) =
            log.as_mut().map(|log| log.write_all((event.to_json() + "\n").as_bytes()))
        {
            warnings.push(format!("the events file stops short: {error}"));
            log = None;
        }
        match &event.kind {
            Kind::Warning { code, message } if code != "codex" => warnings.push(message.clone()),
            Kind::Exit { exit_code, signal } => {
                let status = signal
                    .map(|signal| 128 + signal)
                    .or(*exit_code)
                    .unwrap_or(Status::NoCodex as i32);
                break Failure::quiet(status as u8);
            }
            _ => {}
        }
    };
    session.stop().await;
    terminal.repair =
        session.with_terminal(|mirror| mirror.takes_pastes().then(|| mirror.is_alternate()));
    Err(failure)
}

fn forward_keys(session: Session) {
    std::thread::spawn(move || {
        let mut keys = [0; 8192];
        while let Ok(length @ 1..) = io::stdin().read(&mut keys) {
            if session.write(&keys[..length]).is_err() {
                break;
            }
        }
    });
}
