//! Pure parsers of what the Codex TUI paints.
//!
//! The functions on text work on any snapshot. [`View::read`] also has the cursor and the styles,
//! so use it where a [`Terminal`] is at hand.

mod approval;
mod composer;
mod dialog;
mod diff;
mod lines;
mod list;
mod status;
mod title;

pub use composer::Composer;
pub(crate) use dialog::{Choice, ESC};
pub use dialog::{Dialog, detect_approval, detect_trust_dialog, is_approval_visible};
pub use diff::{DiffKind, DiffLine, diff_lines};
pub(crate) use lines::shows_a_reply;
pub use lines::{
    assistant_in_progress, is_chrome_line, is_divider_line, is_intermediate_chrome_line,
    is_prompt_line, is_status_line, is_user_prompt_line, streaming_text,
};
pub use status::{WorkingState, detect_activity, detect_working_state};
pub use title::Title;

use crate::terminal::Terminal;

/// What a frame shows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum View {
    /// Nothing, or no TUI.
    #[default]
    Blank,
    /// The conversation, with the keyboard in the composer.
    Chat {
        /// The composer.
        composer: Composer,
        /// The status row. It is hidden while an answer streams, so `None` does not mean idle.
        working: Option<WorkingState>,
    },
    /// Something else has the keyboard.
    Dialog(Box<Dialog>),
}

impl View {
    /// Reads the screen. Call it at the end of a frame.
    pub fn read(terminal: &Terminal) -> Self {
        if !terminal.takes_pastes() {
            return Self::Blank;
        }
        match Composer::read(terminal) {
            Some(composer) => {
                Self::Chat { working: status::read_above(terminal, composer.top), composer }
            }
            None => {
                Dialog::read(terminal).map_or(Self::Blank, |dialog| Self::Dialog(dialog.into()))
            }
        }
    }

    /// The composer, if it has the keyboard.
    pub fn composer(&self) -> Option<&Composer> {
        match self {
            Self::Chat { composer, .. } => Some(composer),
            _ => None,
        }
    }

    /// The dialog, if one has the keyboard.
    pub fn dialog(&self) -> Option<&Dialog> {
        match self {
            Self::Dialog(dialog) => Some(dialog),
            _ => None,
        }
    }

    /// The status row, if it is shown.
    pub fn working(&self) -> Option<&WorkingState> {
        match self {
            Self::Chat { working, .. } => working.as_ref(),
            _ => None,
        }
    }
}

/// Text without its white space, which wrapping and indentation do not change.
pub(crate) fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}
