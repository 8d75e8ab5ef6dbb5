//! When Codex begins to take prompts. A painted composer is not enough: start-up dialogs follow it.

use super::io::Context;
use super::screen::Screen;
use crate::event::ConditionState;

/// How long a composer must stand before it counts, where nothing else tells: the title can be
/// turned off.
const UNTITLED: u64 = 5000;
/// The same on the link, which does tell, however slow its server is to start.
const UNLINKED: u64 = 60_000;
/// The same under a title that lacks only the thread's id, which old releases cannot show.
const UNNAMED: u64 = 500;
/// How long after the link or its first title the TUI may know its thread, where no title tells.
const SETTLE: u64 = 500;

#[derive(Debug, Default)]
pub(super) struct Readiness {
    stage: Stage,
    linked: bool,
    titled: bool,
    /// Whether the trust dialog has been shown.
    asked_trust: bool,
    /// The frame that was on screen when start-up was seen to be over. It has a stand-in composer.
    configured_at: Option<u64>,
    /// Until then Codex may queue a slash command, and later drop an unknown one as if it had run.
    unsettled: Option<u64>,
}

#[derive(Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Starting,
    Painted {
        until: u64,
    },
    /// On the link, the thread that follows the trust dialog still has the settings of an untrusted
    /// folder. It is empty, so it is swapped for a new one.
    Stale,
    Renewing {
        until: u64,
    },
    Ready,
}

pub(super) enum Change {
    /// Start a new thread.
    Renew,
    Ready,
}

impl Readiness {
    pub fn new(linked: bool) -> Self {
        Self { linked, ..Self::default() }
    }

    pub fn is_ready(&self) -> bool {
        self.stage == Stage::Ready
    }

    pub fn is_renewing(&self) -> bool {
        matches!(self.stage, Stage::Renewing { .. })
    }

    pub fn is_settled(&self) -> bool {
        self.unsettled.is_none()
    }

    /// Whether the link's thread is one to keep.
    pub fn keeps(&mut self, fresh: bool, cx: &Context) -> bool {
        self.unsettled = Some(cx.now + SETTLE);
        let is_stale = std::mem::take(&mut self.asked_trust) && fresh && !self.is_ready();
        if !self.is_ready() {
            self.configured_at = None;
            self.stage = if is_stale { Stage::Stale } else { Stage::Starting };
        }
        !is_stale
    }

    pub fn deadline(&self) -> Option<u64> {
        match self.stage {
            Stage::Painted { until } | Stage::Renewing { until } => Some(until),
            Stage::Ready => self.unsettled,
            _ => None,
        }
    }

    /// `configured` says that the link or the title has shown start-up to be over.
    pub fn advance(
        &mut self,
        screen: &Screen,
        configured: bool,
        working: bool,
        cx: &Context,
    ) -> Option<Change> {
        self.unsettled.take_if(|until| cx.is_due(*until));
        if screen.title.is_set && !std::mem::replace(&mut self.titled, true) {
            self.unsettled = Some(cx.now + SETTLE);
        }
        if let Some(dialog) = screen.view.dialog() {
            self.asked_trust |= matches!(dialog.state, ConditionState::Trust(_));
        }
        self.configured_at = configured.then(|| self.configured_at.unwrap_or(screen.frames));
        let configured = self.configured_at.is_some_and(|frame| frame < screen.frames);
        let composer = screen.view.composer();
        let (stage, change) = match (&self.stage, composer) {
            (Stage::Ready, _) => return None,
            (Stage::Renewing { until }, _) if cx.is_due(*until) => (Stage::Starting, None),
            (Stage::Renewing { .. }, _) | (Stage::Stale, None) => return None,
            (_, None) => (Stage::Starting, None),
            (Stage::Stale, _) if !configured => return None,
            (Stage::Stale, Some(composer)) if composer.is_empty() && !working => {
                (Stage::Renewing { until: cx.now + 2 * UNTITLED }, Some(Change::Renew))
            }
            (Stage::Painted { until }, _) if !configured && !cx.is_due(*until) => {
                let soon = (screen.title.awaits_thread && !self.linked).then_some(cx.now + UNNAMED);
                (Stage::Painted { until: soon.map_or(*until, |soon| soon.min(*until)) }, None)
            }
            (Stage::Starting, _) if !configured => {
                let patience = if self.linked { UNLINKED } else { UNTITLED };
                (Stage::Painted { until: cx.now + patience }, None)
            }
            _ => {
                self.unsettled = screen.title.thread_prefix.is_none().then_some(cx.now + SETTLE);
                (Stage::Ready, Some(Change::Ready))
            }
        };
        self.stage = stage;
        change
    }
}
