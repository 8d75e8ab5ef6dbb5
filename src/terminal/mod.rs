//! A mirror of a terminal. It does no IO: feed it a PTY's output and read the screen.
//!
//! ```
//! use codex_headless::terminal::{Signal, Size, Terminal, Window};
//!
//! let mut terminal = Terminal::new(Size::default());
//! let mut replies = Vec::new();
//! terminal.feed(b"\x1b[1mhi\x1b[m\x1b[6n", |_, signal| {
//!     if let Signal::Reply(reply) = signal {
//!         replies.push(reply);
//!     }
//! });
//! assert_eq!(terminal.markdown(Window::Viewport), "**hi**");
//! assert_eq!(replies, ["\x1b[1;3R"]);
//! ```

mod hooks;
mod render;
mod still;

use std::num::NonZeroU16;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use hooks::Hooks;
pub use hooks::ProgramStatus;
pub use render::{Cell, Window};

/// Codex ends every frame with the end of synchronized output.
const FRAME_END: &[u8] = b"\x1b[?2026l";
/// A few bytes can scroll a whole screen away, so a recording must not choose this freely.
const MAX_SCROLLBACK: usize = 10_000;

/// The size of a terminal, in cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Size {
    /// The width.
    pub cols: u16,
    /// The height.
    pub rows: u16,
}

impl Default for Size {
    fn default() -> Self {
        Self { cols: 120, rows: 40 }
    }
}

impl Size {
    /// The nearest size that can be mirrored: from 2x2 to 2000x1000.
    pub fn clamped(self) -> Self {
        Self { cols: self.cols.clamp(2, 2000), rows: self.rows.clamp(2, 1000) }
    }

    fn rows_and_cols(self) -> (NonZeroU16, NonZeroU16) {
        let Self { cols, rows } = self.clamped();
        let cells = |n| NonZeroU16::new(n).unwrap_or(NonZeroU16::MIN);
        (cells(rows), cells(cols))
    }
}

/// Something that the program on the terminal did. Apart from `Data`, the signals of a stream and
/// the screen at each `Frame` are the same however its bytes are chunked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Signal<'a> {
    /// Its raw output, cut only between characters.
    Data(&'a [u8]),
    /// It finished painting a frame.
    Frame,
    /// It set the window title.
    Title(String),
    /// It reported its state, or withdrew the report.
    Status(Option<ProgramStatus>),
    /// It asked a question. Write this to the PTY, unless a real terminal answers.
    Reply(String),
}

pub(crate) type Stamp = (u64, Option<(u16, u16)>);

/// The screen of a terminal, and its scrollback.
pub struct Terminal {
    parser: vt100::Parser<Hooks>,
    /// The end of the last chunk, if it was part of a character or of [`FRAME_END`].
    held: Vec<u8>,
    /// Rises whenever a cell or a mode may have changed.
    changes: u64,
}

impl Terminal {
    /// An empty terminal with 1,000 rows of scrollback.
    pub fn new(size: Size) -> Self {
        Self::with_scrollback(size, 1000)
    }

    /// An empty terminal with at most 10,000 rows of scrollback. A row takes 32 bytes a column once
    /// it is used.
    pub fn with_scrollback(size: Size, scrollback: usize) -> Self {
        let ((rows, cols), scrollback) = (size.rows_and_cols(), scrollback.min(MAX_SCROLLBACK));
        let parser = vt100::Parser::new_with_callbacks(rows, cols, scrollback, Hooks::default());
        Self { parser, held: Vec::new(), changes: 0 }
    }

    /// Takes output of the PTY, and calls `on` for each signal in it.
    pub fn feed(&mut self, bytes: &[u8], mut on: impl FnMut(&Self, Signal<'_>)) {
        let mut joined = std::mem::take(&mut self.held);
        let bytes = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        let (whole, rest) = bytes.split_at(bytes.len() - unfinished(bytes));
        self.held = rest.to_vec();
        if !whole.is_empty() {
            on(self, Signal::Data(whole));
        }
        let mut done = 0;
        for start in memmem::find_iter(whole, FRAME_END) {
            self.process(&whole[done..start + FRAME_END.len()], &mut on);
            on(self, Signal::Frame);
            done = start + FRAME_END.len();
        }
        self.process(&whole[done..], &mut on);
    }

    fn process(&mut self, bytes: &[u8], on: &mut impl FnMut(&Self, Signal<'_>)) {
        self.changes += u64::from(!still::is_still(bytes));
        self.parser.process(bytes);
        for signal in std::mem::take(&mut self.parser.callbacks_mut().signals) {
            on(self, signal);
        }
    }

    /// Changes the size, to within [`Size::clamped`].
    pub fn resize(&mut self, size: Size) {
        let (rows, cols) = size.rows_and_cols();
        self.parser.set_size(rows, cols);
        self.changes += 1;
    }

    /// The current size.
    pub fn size(&self) -> Size {
        let (rows, cols) = self.parser.screen().size();
        Size { cols: cols.get(), rows: rows.get() }
    }

    /// The row and column of the cursor, if it is shown.
    pub fn cursor(&self) -> Option<(u16, u16)> {
        let screen = self.parser.screen();
        (!screen.hide_cursor()).then(|| screen.cursor_position())
    }

    /// The same at two moments only if the text, its styles, the cursor and the modes are.
    pub(crate) fn stamp(&self) -> Stamp {
        (self.changes, self.cursor())
    }

    /// The window title.
    pub fn title(&self) -> &str {
        &self.parser.callbacks().title
    }

    /// What the program last reported of its state.
    pub fn status(&self) -> Option<&ProgramStatus> {
        self.parser.callbacks().status.as_ref()
    }

    /// Whether the program has begun a frame and not finished it.
    pub fn is_painting(&self) -> bool {
        self.parser.callbacks().painting
    }

    /// Whether the alternate screen is in use. It has no scrollback.
    pub fn is_alternate(&self) -> bool {
        self.parser.screen().alternate_screen()
    }

    /// Whether the program takes bracketed pastes, as Codex does while its TUI runs.
    pub fn takes_pastes(&self) -> bool {
        self.parser.screen().bracketed_paste()
    }

    /// Escape sequences that bring another terminal of this size to the present screen, title and
    /// input modes, as one frame.
    pub fn repaint(&self) -> String {
        let screen = self.parser.screen();
        let buffer = if screen.alternate_screen() { 'h' } else { 'l' };
        let (title, state) = (self.title(), screen.state_formatted());
        format!("\x1b]0;{title}\x07\x1b[?2026h\x1b[?1049{buffer}{state}\x1b[?2026l")
    }
}

impl std::fmt::Debug for Terminal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Terminal").field("size", &self.size()).finish_non_exhaustive()
    }
}

/// How many bytes at the end must wait for more: `vt100` can lose a byte after a split character.
fn unfinished(bytes: &[u8]) -> usize {
    let marker = (1..FRAME_END.len()).find(|&length| bytes.ends_with(&FRAME_END[..length]));
    let character = || {
        let (back, lead) =
            bytes.iter().rev().take(3).enumerate().find(|(_, b)| **b & 0xc0 != 0x80)?;
        (back + 1 < lead.leading_ones() as usize).then_some(back + 1)
    };
    marker.or_else(character).unwrap_or(0)
}
