//! Answering a dialog with the keyboard.
//!
//! The deciding key is never pressed blind. First an arrow key must be seen to move the highlight,
//! which proves that Codex has read all earlier input and that this dialog has the keyboard. It also
//! leaves the highlight off the first entry, so an identical dialog that follows is seen to be new.

use super::io::Context;
use crate::event::ConditionState;
use crate::tui::{Choice, Dialog};

const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
/// Codex drops keys that arrive as a start-up dialog opens, so an arrow is repeated after this long.
/// It can also leave one unread, and then quits unless more input comes within a second.
const REPEAT: u64 = 400;
const GIVE_UP: u64 = 20_000;

#[derive(Debug)]
pub(super) struct Press {
    choice: Choice,
    /// Where the highlight was at the last arrow, and when that was.
    arrow: Option<(usize, u64)>,
    moved: bool,
    /// After a repeat an arrow may be in flight, so the highlight must rest before it is believed.
    repeated: bool,
    resting: Option<(usize, u64)>,
    give_up: u64,
}

pub(super) enum Progress {
    Waiting,
    Pressed,
    Ignored,
}

impl Press {
    pub fn new(choice: Choice, now: u64) -> Self {
        Self {
            choice,
            arrow: None,
            moved: false,
            repeated: false,
            resting: None,
            give_up: now + GIVE_UP,
        }
    }

    pub fn deadline(&self) -> Option<u64> {
        self.resting.or(self.arrow).map(|(_, since)| since + REPEAT)
    }

    pub fn advance(&mut self, dialog: &Dialog, cx: &mut Context) -> Progress {
        // Without a list there is nothing to move, and no approval to mistake.
        let Some(selected) = dialog
            .selected
            .filter(|_| dialog.choices.iter().any(|c| c.index > 0) || is_approval(dialog))
        else {
            return self.press(cx);
        };
        if cx.is_due(self.give_up) {
            return Progress::Ignored;
        }
        match self.arrow {
            Some((from, _)) if from != selected => (self.arrow, self.moved) = (None, true),
            Some((_, since)) if cx.is_due(since + REPEAT) => self.repeated = true,
            Some(_) => return Progress::Waiting,
            None => {}
        }
        if self.repeated && self.arrow.is_none() {
            let rest = self.resting.filter(|(at, _)| *at == selected).unwrap_or((selected, cx.now));
            self.resting = (!cx.is_due(rest.1 + REPEAT)).then_some(rest);
            if self.resting.is_some() {
                return Progress::Waiting;
            }
        }
        let arrow = match self.choice.key {
            Some(_) if self.moved => return self.press(cx),
            None if self.moved && selected == self.choice.index => return self.press(cx),
            None if selected < self.choice.index => DOWN,
            // From the top of an approval, Up wraps to "No"; Down would highlight "always".
            _ if selected > 0 || is_approval(dialog) => UP,
            _ => DOWN,
        };
        // Having wrapped to the end, the short way back to the first entry is Down.
        let wraps = self.moved && self.choice.index == 0 && is_approval(dialog) && selected > 1;
        cx.keys(if wraps { DOWN } else { arrow });
        self.arrow = Some((selected, cx.now));
        Progress::Waiting
    }

    fn press(&self, cx: &mut Context) -> Progress {
        cx.keys(self.choice.key.as_deref().unwrap_or("\r"));
        Progress::Pressed
    }
}

fn is_approval(dialog: &Dialog) -> bool {
    matches!(dialog.state, ConditionState::Approval(_))
}
