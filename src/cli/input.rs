//! Prompts, durations and signals from the user.

use std::io::{self, Read};
use std::time::Duration;

use codex_headless::MAX_PROMPT_CHARS;
use codex_headless::protocol::Version;
use tokio::signal::unix::{SignalKind, signal};

use super::Failure;
use super::failure::Status;

/// The prompt itself, or standard input for `-`.
pub fn prompt(argument: &str) -> Result<String, Failure> {
    if argument != "-" {
        return Ok(argument.into());
    }
    let limit = 4 * MAX_PROMPT_CHARS as u64;
    let mut bytes = Vec::new();
    if io::stdin().take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Failure::bad_input(format!(
            "the prompt is longer than Codex's limit of {MAX_PROMPT_CHARS} characters"
        )));
    }
    String::from_utf8(bytes)
        .map_err(|_| Failure::bad_input("the prompt on standard input is not UTF-8 text"))
}

/// Such as `30s`, `500ms` or `1h 30m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let spelled = if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.into() };
    let duration =
        spelled.parse::<jiff::SignedDuration>().ok().and_then(|duration| duration.try_into().ok());
    duration.ok_or_else(|| "expected a duration such as 30s, 500ms or 5m".into())
}

pub fn version(text: &str) -> Result<Version, String> {
    Version::parse(text)
        .filter(|version| version.to_string() == text)
        .ok_or_else(|| format!("expected a release such as {}", Version::PINNED))
}

/// Resolves on Ctrl+C, SIGTERM or SIGHUP, or when the time is up. The signals are caught from this
/// call on, so that Codex can be ended before we are.
pub fn cut_short(timeout: Option<Duration>) -> io::Result<impl Future<Output = Failure>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let timeout = timeout.unwrap_or(Duration::MAX);
    let expired = tokio::time::sleep(timeout);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => Failure::quiet(Status::CtrlC as u8),
            _ = terminate.recv() => Failure::quiet(128 + 15),
            _ = hangup.recv() => Failure::quiet(128 + 1),
            () = expired => Failure::new(Status::TimedOut, format!("timed out after {timeout:?}")),
        }
    })
}
