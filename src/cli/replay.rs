//! `replay`: a recording or an asciicast, played again.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args};
use codex_headless::Filter;
use codex_headless::exec::Projection;
use codex_headless::recording::{Recording, Replay};
use codex_headless::terminal::{Terminal, Window};
use tokio::time::{Instant, sleep_until};

use super::out_file::OutFile;
use super::output::{note, print, print_events, printable};
use super::{Failure, input};

/// Play a recording or an asciicast in the terminal, or print its events
#[derive(Args)]
#[command(group = ArgGroup::new("mode"), after_help = "Examples:
  codex-headless replay session.jsonl
  codex-headless replay --json session.jsonl
  codex-headless replay --at 2.5s session.cast
  codex-headless replay --scrub fixture.jsonl session.jsonl")]
pub struct Command {
    /// A recording, or an asciicast of version 2 or 3
    file: PathBuf,
    /// Print its events at once, a JSON object a line
    #[arg(long, group = "mode")]
    json: bool,
    /// Print its turns at once, as `codex exec --json` would
    #[arg(long, group = "mode", value_parser = ["exec"])]
    format: Option<String>,
    /// With --json: also snapshots, raw rollout lines and the shadow channel
    #[arg(long, requires = "json")]
    all: bool,
    /// Print the screen at this time from the start, such as 2.5s, or `end`
    #[arg(long, group = "mode", value_name = "TIME", value_parser = time)]
    at: Option<Duration>,
    /// Write it as an asciicast
    #[arg(long, group = "mode", value_name = "FILE", visible_alias = "export")]
    cast: Option<PathBuf>,
    /// Write a copy without this machine's paths and Codex's instructions
    #[arg(long, group = "mode", value_name = "FILE")]
    scrub: Option<PathBuf>,
    /// With --scrub: more text to hide
    #[arg(long, requires = "scrub", value_name = "TEXT")]
    hide: Vec<String>,
    /// The rollout that goes with an asciicast [default: one beside it, named NAME.jsonl or NAME.rollout.jsonl]
    #[arg(long, value_name = "FILE")]
    rollout: Option<PathBuf>,
    /// Play this many times as fast; with --json, pace the events
    #[arg(long, value_parser = speed)]
    speed: Option<f64>,
}

fn time(text: &str) -> Result<Duration, String> {
    if text == "end" { Ok(Duration::MAX) } else { input::duration(text) }
}

fn speed(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|speed| (0.01..=1e6).contains(speed))
        .ok_or("expected a number from 0.01 up".into())
}

impl Command {
    pub async fn run(self) -> Result<(), Failure> {
        let recording = self.open()?;
        if let Some(line) = recording.cut_at() {
            note(format_args!(
                "warning: {} breaks off at line {line}; replaying up to there",
                self.file.display()
            ));
        }
        let mut bytes = Vec::new();
        if let Some(file) = &self.cast {
            recording.to_asciicast().write(&mut bytes)?;
            OutFile::open(file)?.private().write(&bytes)
        } else if let Some(file) = &self.scrub {
            recording.scrub(&self.hide)?.write(&mut bytes)?;
            OutFile::open(file)?.write(&bytes)
        } else if self.format.is_some() {
            let mut projection = Projection::default();
            print_events(recording.replay().flat_map(|event| projection.push(&event)))
        } else if self.json {
            self.print_events(recording.replay()).await
        } else if self.at.is_some() || !io::stdout().is_terminal() {
            let mut replay = recording.replay();
            while replay.next_at().is_some_and(|next| self.at.is_none_or(|at| next <= at)) {
                replay.step();
            }
            print(printable(&replay.terminal().plain(Window::Viewport)))
        } else {
            let cut_short = input::cut_short(None)?;
            let played = tokio::select! {
                played = play(recording.replay(), self.speed.unwrap_or(1.0)) => played,
                failure = cut_short => Err(failure),
            };
            print("\x1b[?2026l\x1b[m\x1b[?7h\x1b[?25h").and(played)
        }
    }

    fn open(&self) -> Result<Recording, Failure> {
        let in_file =
            |file: &Path, error| Failure::bad_input(format!("{}: {error}", file.display()));
        let recording = Recording::open(&self.file).map_err(|error| in_file(&self.file, error))?;
        let beside =
            ["rollout.jsonl", "jsonl"].map(|extension| self.file.with_extension(extension));
        // A recording of the same name is no rollout.
        let beside = beside.into_iter().find(|file| {
            recording.is_asciicast() && file.is_file() && Recording::open(file).is_err()
        });
        match self.rollout.clone().or(beside) {
            Some(_) if !recording.is_asciicast() => Err(Failure::bad_input(
                "--rollout goes with an asciicast; a recording holds its own",
            )),
            Some(file) => recording.with_rollout(&file).map_err(|error| in_file(&file, error)),
            None => Ok(recording),
        }
    }

    async fn print_events(&self, mut replay: Replay) -> Result<(), Failure> {
        let filter = if self.all { Filter::all() } else { Filter::default() };
        if self.all {
            replay = replay.with_snapshots();
        }
        let Some(speed) = self.speed else {
            return print_events(replay.filter(|event| filter.admits(event)));
        };
        let start = Instant::now();
        while let Some(at) = replay.next_at() {
            sleep_until(start + at.div_f64(speed)).await;
            print_events(replay.step().into_iter().flatten().filter(|event| filter.admits(event)))?;
        }
        Ok(())
    }
}

/// Paints the mirror rather than the file's own bytes, which could make the terminal do anything.
async fn play(mut replay: Replay, speed: f64) -> Result<(), Failure> {
    let (start, mut painted) = (Instant::now(), String::new());
    print("\x1b[?25l\x1b[?7l\x1b[2J")?;
    while let Some(at) = replay.next_at() {
        sleep_until(start + at.div_f64(speed)).await;
        replay.run_until(at.max(start.elapsed().mul_f64(speed)));
        if !replay.terminal().is_painting() {
            paint(replay.terminal(), &mut painted)?;
        }
    }
    Ok(())
}

/// Shows as much of the screen's foot as this terminal has room for.
fn paint(terminal: &Terminal, painted: &mut String) -> io::Result<()> {
    let styled = terminal.styled();
    if styled == *painted {
        return Ok(());
    }
    let room = usize::from(super::tty::terminal_size()?.rows).saturating_sub(1);
    let rows: Vec<&str> = styled.trim_end().lines().collect();
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    write!(stdout, "\x1b[?2026h\x1b[m\x1b[H\x1b[J")?;
    for (index, row) in rows.iter().enumerate() {
        // A row that does not fit is erased again, since its styles carry over to the next.
        let end = if index.saturating_add(room) < rows.len() { "\r\x1b[K" } else { "\r\n" };
        write!(stdout, "{row}{end}")?;
    }
    write!(stdout, "\x1b[?2026l")?;
    *painted = styled;
    stdout.flush()
}
