//! The status row: `◦ Working (3s • esc to interrupt)`.

use super::lines::is_queue_note;
use crate::terminal::Terminal;

/// How far above the composer the row can be, with queued messages between them.
const REACH: u16 = 12;

/// The status row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkingState {
    /// Its header: `Working`, or free text from the model's reasoning.
    pub status_text: String,
    /// Its clock, such as `1m 05s`.
    pub elapsed_text: String,
}

impl WorkingState {
    pub(super) fn parse(row: &str) -> Option<Self> {
        let (before, hint) = row
            .strip_prefix(['•', '◦'])
            .filter(|row| row.contains('('))?
            .rsplit_once("s • ")
            .and_then(|split| {
                // A note such as "2 background terminals • /ps" can follow the hint.
                if split.1.contains(" to interrupt") {
                    Some(split)
                } else {
                    split.0.rsplit_once("s • ")
                }
            })?;
        let (header, clock) = before.rsplit_once(" (")?;
        let is_clock = clock.starts_with(|c: char| c.is_ascii_digit())
            && clock.chars().all(|c| matches!(c, '0'..='9' | 'h' | 'm' | ' '));
        (is_clock && hint.contains(" to interrupt"))
            .then(|| Self { status_text: header.trim().into(), elapsed_text: format!("{clock}s") })
    }

    /// A short label, such as `working… 10s`.
    pub fn activity(&self) -> String {
        let header = self.status_text.trim_end_matches('.');
        let header = if header == "Working" { "working" } else { header };
        format!("{header}… {}", self.elapsed_text)
    }
}

/// The row is the nearest bullet above the composer that is not a note about queued input.
pub(super) fn read_above(terminal: &Terminal, composer: u16) -> Option<WorkingState> {
    let is_bullet =
        |&row: &u16| terminal.cell(row, 0).is_some_and(|cell| matches!(cell.text, "•" | "◦"));
    let bullets = (composer.saturating_sub(REACH)..composer).rev().filter(is_bullet);
    let mut bullets = bullets.map(|row| terminal.row(row));
    WorkingState::parse(&bullets.find(|row| !is_queue_note(row))?)
}

/// The status row near the end of a snapshot. It is hidden while an answer streams, so `None` does
/// not mean idle.
pub fn detect_working_state(screen: &str) -> Option<WorkingState> {
    screen.trim_end().lines().rev().take(usize::from(REACH) + 4).find_map(WorkingState::parse)
}

/// The status row as a short label, such as `working… 10s`.
pub fn detect_activity(screen: &str) -> Option<String> {
    detect_working_state(screen).map(|state| state.activity())
}
