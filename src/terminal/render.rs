//! Reading the screen as cells, plain text or Markdown.

use super::Terminal;

/// Which rows to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Window {
    /// What is on screen.
    Viewport,
    /// The last so many rows, scrollback included.
    Recent(usize),
    /// All scrollback, then the screen.
    Full,
}

/// One cell of the screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cell<'a> {
    /// Its character with any combining marks: a space if it is blank, and empty if it is the
    /// second half of a wide one.
    pub text: &'a str,
    /// Whether it is bold.
    pub bold: bool,
    /// Whether it is dim.
    pub dim: bool,
    /// Whether it is italic.
    pub italic: bool,
    /// Whether it is underlined.
    pub underline: bool,
    /// Whether its colours are swapped.
    pub inverse: bool,
}

impl Terminal {
    /// The cell at a row and a column of the screen, from 0.
    #[inline]
    pub fn cell(&self, row: u16, col: u16) -> Option<Cell<'_>> {
        let cell = self.parser.screen().cell(row, col)?;
        let blank = if cell.is_wide_continuation() { "" } else { " " };
        Some(Cell {
            text: if cell.has_contents() { cell.contents() } else { blank },
            bold: cell.bold(),
            dim: cell.dim(),
            italic: cell.italic(),
            underline: cell.underline(),
            inverse: cell.inverse(),
        })
    }

    /// The cells of a row of the screen.
    pub fn cells(&self, row: u16) -> impl Iterator<Item = Cell<'_>> {
        (0..).map_while(move |col| self.cell(row, col))
    }

    /// The text of a row of the screen, without trailing blanks.
    pub fn row(&self, row: u16) -> String {
        // Unlike `cell` and `rows`, this finds the row once and reads no other.
        let mut text = self.parser.screen().contents_between(row, 0, row.saturating_add(1), 0);
        text.truncate(text.trim_end().len());
        text
    }

    /// The rows of the screen, without trailing blanks.
    pub fn rows(&self) -> impl Iterator<Item = String> {
        (0..self.size().rows).map(|row| self.row(row))
    }

    /// The screen with its colours and styles: no control characters but line breaks and SGR.
    pub fn styled(&self) -> String {
        self.parser.screen().contents_formatted_basic()
    }

    /// The rows as plain text, without trailing blanks or blank rows.
    pub fn plain(&mut self, window: Window) -> String {
        self.render(window, Self::row)
    }

    /// Like [`Terminal::plain`], with `**` around bold text and `*` around italics.
    pub fn markdown(&mut self, window: Window) -> String {
        self.render(window, Self::markdown_row)
    }

    /// `vt100` shows its scrollback only by scrolling the view, hence `&mut`.
    fn render(&mut self, window: Window, row: fn(&Self, u16) -> String) -> String {
        let (height, history) = (self.size().rows, self.parser.screen().scrollback_len());
        let wanted = match window {
            Window::Viewport => height.into(),
            Window::Recent(rows) => rows,
            Window::Full => usize::MAX,
        };
        let mut rows = Vec::new();
        for back in (1..=wanted.saturating_sub(height.into()).min(history)).rev() {
            self.parser.screen_mut().set_scrollback(back);
            rows.push(row(self, 0));
        }
        self.parser.screen_mut().set_scrollback(0);
        let top = height.saturating_sub(wanted.try_into().unwrap_or(height));
        rows.extend((top..height).map(|index| row(self, index)));
        let mut text = rows.join("\n");
        text.truncate(text.trim_end().len());
        text
    }

    fn markdown_row(&self, row: u16) -> String {
        let (mut text, mut open, mut blanks) = (String::new(), "", 0);
        for cell in self.cells(row).filter(|cell| !cell.text.is_empty()) {
            if cell.text == " " {
                blanks += 1;
                continue;
            }
            let marker = &"***"[..2 * usize::from(cell.bold) + usize::from(cell.italic)];
            // Markdown wants blanks outside its markers.
            let (close, reopen) = if marker == open { ("", "") } else { (open, marker) };
            text.push_str(close);
            text.extend(std::iter::repeat_n(' ', std::mem::take(&mut blanks)));
            text.push_str(reopen);
            text.push_str(cell.text);
            open = marker;
        }
        text + open
    }
}
