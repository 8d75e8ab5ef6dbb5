//! The screen channel and the shadow channel.

use super::io::{Context, Watch};
use crate::event::{
    Channel, ConditionState, Confidence, Draft, Kind, Outcome, RunningText, Source, TrustDialog,
    TurnStatus,
};
use crate::protocol::TurnId;
use crate::terminal::{ProgramStatus, Stamp, Terminal, Window};
use crate::tui::{self, Title, View};

const RECENT: Window = Window::Recent(200);

/// What the last frame, title and status report say.
#[derive(Debug, Default)]
pub(super) struct Screen {
    pub view: View,
    pub frames: u64,
    /// Of the screen that `view` was read from.
    stamp: Stamp,
    pub title: Title,
    status: Option<ProgramStatus>,
    /// Whether this title has a spinner at all. If so it outranks the status row, which a message
    /// can imitate.
    title_spins: bool,
    /// Whether Codex is asking for a login. What is typed there, an API key for one, is never shown.
    pub veiled: bool,
    pub activity: Option<String>,
    /// Whether the status row has changed since the activity was last published.
    relabel: bool,
    pub watched: Watch,
    interval: u64,
    next_snapshot: u64,
    changed: bool,
    shadow: Option<Shadow>,
}

/// A turn as the screen alone would tell it.
#[derive(Debug)]
struct Shadow {
    id: TurnId,
    index: usize,
    text: RunningText,
}

impl Screen {
    pub fn new(interval: u64) -> Self {
        Self { interval, ..Self::default() }
    }

    pub fn frame(&mut self, terminal: &Terminal, cx: &mut Context) {
        self.frames += 1;
        if std::mem::replace(&mut self.stamp, terminal.stamp()) == self.stamp {
            return;
        }
        let mut view = View::read(terminal);
        match view.dialog().map(|dialog| &dialog.state) {
            Some(ConditionState::Menu(menu)) if menu.is_login() => self.veiled = true,
            Some(ConditionState::Menu(_))
                if self.veiled && view.dialog().is_some_and(|d| d.selected.is_none()) =>
            {
                view = self.view.clone();
            }
            _ if view != View::Blank => self.veiled = false,
            _ => {}
        }
        self.relabel |= view.working() != self.view.working();
        let before = std::mem::replace(&mut self.view, view);
        let [before, now] =
            [&before, &self.view].map(|view| view.dialog().map(|dialog| &dialog.state));
        if before == now {
            return;
        }
        match (before, now) {
            (_, Some(ConditionState::Trust(state))) => {
                cx.emit(Channel::Screen, Kind::TrustDialog { state: state.clone() })
            }
            (Some(ConditionState::Trust(_)), _) => {
                cx.emit(Channel::Screen, Kind::TrustDialog { state: TrustDialog::default() })
            }
            _ => {}
        }
        match (before, now) {
            (_, Some(ConditionState::Approval(state))) => cx.emit(
                Channel::Screen,
                Kind::Approval { visible: true, state: Some(state.clone()) },
            ),
            (Some(ConditionState::Approval(_)), _) => {
                cx.emit(Channel::Screen, Kind::Approval { visible: false, state: None })
            }
            _ => {}
        }
    }

    pub fn set_title(&mut self, title: &str) {
        self.title = Title::parse(title);
        self.title_spins |= self.title.is_busy;
    }

    pub fn set_status(&mut self, status: Option<ProgramStatus>) {
        self.status = status;
    }

    pub fn reports_status(&self) -> bool {
        self.status.is_some()
    }

    /// Whether the terminal says that a turn is running.
    pub fn is_busy(&self) -> bool {
        match &self.status {
            Some(status) => {
                status.id.is_none() && matches!(status.state.as_str(), "working" | "blocked")
            }
            None if self.title_spins || self.title.is_starting => self.title.is_busy,
            None => self.view.working().is_some(),
        }
    }

    /// Whether a terminal that does tell when it is busy says, in every way, that it is not.
    pub fn is_surely_idle(&self) -> bool {
        (self.title_spins || self.reports_status())
            && matches!(self.view, View::Chat { working: None, .. })
            && !(self.is_busy() || self.title.is_busy || self.title.is_starting)
    }

    /// Publishes the activity. While the status row is hidden, its last label stands.
    pub fn set_active(&mut self, active: bool, cx: &mut Context) {
        if !std::mem::take(&mut self.relabel) && active == self.activity.is_some() {
            return;
        }
        let status = match (active, self.view.working(), &self.activity) {
            (false, ..) => None,
            (true, Some(working), _) => Some(working.activity()),
            (true, None, None) => Some("working…".into()),
            (true, None, Some(_)) => return,
        };
        if status != self.activity {
            self.activity.clone_from(&status);
            cx.emit(Channel::Screen, Kind::Activity { active, status });
        }
    }

    pub fn shadow_turn(&self) -> Option<&TurnId> {
        self.shadow.as_ref().map(|shadow| &shadow.id)
    }

    pub fn begin_shadow(&mut self, cx: &mut Context) {
        let id = TurnId::from(format!("live-{}", cx.now));
        self.whisper(Kind::TurnStarted { turn_id: id.clone(), role: "assistant" }, cx);
        self.shadow = Some(Shadow { id, index: 0, text: RunningText::default() });
    }

    pub fn end_shadow(&mut self, cx: &mut Context) {
        let Some(Shadow { id, text, .. }) = self.shadow.take() else { return };
        let outcome = Outcome {
            turn_id: id,
            status: TurnStatus::Completed,
            full_text: text.to_string(),
            error: None,
        };
        self.whisper(Kind::TurnCompleted(outcome), cx);
    }

    fn whisper(&self, kind: Kind, cx: &mut Context) {
        if self.watched.snapshots {
            cx.publish(Draft {
                channel: Channel::Shadow,
                ..Draft::semantic(kind, Source::Screen, Confidence::Fallback)
            });
        }
    }

    pub fn mark_changed(&mut self) {
        self.changed = true;
    }

    /// When the next snapshot is due. None is taken of half a frame.
    pub fn deadline(&self, terminal: &Terminal) -> Option<u64> {
        (self.watched.snapshots && self.changed && !self.veiled && !terminal.is_painting())
            .then_some(self.next_snapshot)
    }

    pub fn snapshot(&mut self, terminal: &mut Terminal, cx: &mut Context) {
        (self.changed, self.next_snapshot) = (false, cx.now.saturating_add(self.interval));
        let (plain, markdown) =
            (terminal.plain(Window::Viewport), terminal.markdown(Window::Viewport));
        let (recent, recent_markdown) = (terminal.plain(RECENT), terminal.markdown(RECENT));
        let delta =
            self.shadow.as_mut().and_then(|shadow| shadow.follow(&recent, &recent_markdown));
        cx.emit(Channel::Screen, Kind::Snapshot { plain, markdown, recent, recent_markdown });
        if let Some(delta) = delta {
            self.whisper(delta, cx);
        }
    }
}

impl Shadow {
    fn follow(&mut self, plain: &str, markdown: &str) -> Option<Kind> {
        let text = tui::assistant_in_progress(plain);
        if text.is_empty() || tui::detect_activity(plain).as_ref() == Some(&text) {
            return None;
        }
        if !self.text.with(|so_far| text.starts_with(so_far)) {
            (self.index, self.text) = (self.index + 1, RunningText::default());
        }
        let delta = Some(&text[self.text.len()..]).filter(|delta| !delta.is_empty())?;
        self.text.push(delta);
        Some(Kind::TurnDelta {
            turn_id: self.id.clone(),
            message_index: self.index,
            text_delta: delta.into(),
            full_text: self.text.clone(),
            markdown_text: Some(tui::assistant_in_progress(markdown)),
        })
    }
}
