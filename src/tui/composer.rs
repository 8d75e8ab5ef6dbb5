//! The input box.

use crate::terminal::Terminal;

/// The composer, while it has the keyboard.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Composer {
    /// The rows of the draft from its start to the cursor's row, as they are wrapped on screen.
    /// A long paste shows as `[Pasted Content N chars]`. `None` if there is no draft.
    pub draft: Option<String>,
    /// Whether Enter would run the draft as a shell command.
    pub shell_mode: bool,
    /// The row and column of the cursor.
    pub cursor: (u16, u16),
    pub(super) top: u16,
}

/// The draft starts after the marker and a space.
const MARGIN: u16 = 2;

impl Composer {
    /// The composer is the indented block with the cursor in it, under a bold marker in column 0.
    /// The markers of past prompts are dim, and those of dialogs plain, indented or cursorless.
    pub(super) fn read(terminal: &Terminal) -> Option<Self> {
        let cursor = terminal.cursor().filter(|&(_, col)| col >= MARGIN)?;
        let (top, marker) = (0..=cursor.0)
            .rev()
            .filter_map(|row| Some((row, terminal.cell(row, 0)?)))
            .find(|(_, cell)| cell.text != " ")?;
        if !matches!(marker.text, "›" | "»" | "!") || !marker.bold || marker.dim {
            return None;
        }
        let first = terminal.cell(top, MARGIN)?;
        let is_empty = cursor == (top, MARGIN) && (first.dim || terminal.row(top) == marker.text);
        let draft = (!is_empty).then(|| {
            let text = |row| terminal.row(row).chars().skip(MARGIN.into()).collect::<String>();
            (top..=cursor.0).map(text).collect::<Vec<_>>().join("\n")
        });
        Some(Self { draft, shell_mode: marker.text == "!", cursor, top })
    }

    /// Whether the last entry above it is the notice of an interrupted turn.
    pub(crate) fn follows_interruption(&self, terminal: &Terminal) -> bool {
        let mut rows = (0..self.top).rev().map(|row| terminal.row(row));
        rows.find(|row| row.starts_with(['■', '›', '»', '•']))
            .is_some_and(|row| row.starts_with("■ Conversation interrupted"))
    }

    /// Whether a paste now would be the whole of a prompt.
    pub fn is_empty(&self) -> bool {
        self.draft.is_none() && !self.shell_mode
    }
}
