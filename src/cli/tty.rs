//! The user's own terminal.

use std::io::{self, Write};

use codex_headless::terminal::Size;
use rustix::termios::{self, OptionalActions, QueueSelector, Termios};

/// Turns off what Codex turns on, for when it could not: synchronized output, mouse and focus
/// reports, pastes, enhanced keys, the scroll region, and the hidden cursor.
const RESET: &str = "\x1b[?2026l\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<9u\x1b[>4;0m\x1b7\x1b[r\x1b8\x1b[m\x1b[0 q\x1b[?25h";
const LEAVE_ALTERNATE_SCREEN: &str = "\x1b[<9u\x1b[?1049l";

/// Drops what has been typed and not yet read.
pub fn discard_input() {
    let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
}

pub fn write_now(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

pub fn terminal_size() -> io::Result<Size> {
    let size = termios::tcgetwinsize(io::stdout())?;
    Ok(if size.ws_col == 0 {
        Size::default()
    } else {
        Size { cols: size.ws_col, rows: size.ws_row }
    })
}

/// Restores the terminal on drop, a panic's included.
pub struct RawTerminal {
    saved: Termios,
    /// Set if Codex did not tidy up after itself: whether it left the alternate screen on.
    pub repair: Option<bool>,
}

impl RawTerminal {
    pub fn enter() -> io::Result<Self> {
        let saved = termios::tcgetattr(io::stdin())?;
        let mut raw = saved.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self { saved, repair: None })
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        if let Some(alternate) = self.repair.or(std::thread::panicking().then_some(true)) {
            let _ = write_now(&format!(
                "{}{RESET}",
                if alternate { LEAVE_ALTERNATE_SCREEN } else { "\r\n" }
            ));
        }
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Drain, &self.saved);
    }
}
