//! Interrupting the running turn.

use serde_json::json;

use super::io::{CommandId, Context, Output};
use super::screen::Screen;
use super::turns::Turns;
use crate::Error;
use crate::event::ConditionState;
use crate::protocol::{ThreadId, TurnId};
use crate::tui::ESC;

/// The id of our own requests to the app-server. Their responses are kept from the TUI.
pub(crate) const OWN_REQUEST: &str = "codex-headless";

const RETRY: u64 = 500;
const GIVE_UP: u64 = 15_000;
/// How long a stop waits for the turn to end and be written.
const SETTLE: u64 = 2000;

pub(super) fn request(thread: Option<&ThreadId>, turn: Option<&TurnId>) -> Output {
    let params = json!({"threadId": thread, "turnId": turn});
    Output::Link(
        json!({"id": OWN_REQUEST, "method": "turn/interrupt", "params": params}).to_string(),
    )
}

#[derive(Debug, Default)]
pub(super) struct Interrupter {
    waiting: Vec<Waiter>,
    /// When the running turn was last told to stop.
    tried: Option<u64>,
}

#[derive(Debug)]
struct Waiter {
    id: CommandId,
    /// The turn to end. Without a rollout, that is whatever keeps the screen busy.
    turn: Option<TurnId>,
    settles: bool,
    until: u64,
}

impl Interrupter {
    pub fn begin(&mut self, id: CommandId, settles: bool, turns: &Turns, cx: &Context) {
        let until = cx.now + if settles { SETTLE } else { GIVE_UP };
        self.waiting.push(Waiter { id, turn: turns.open_id().cloned(), settles, until });
    }

    pub fn deadline(&self) -> Option<u64> {
        self.waiting.iter().map(|waiter| waiter.until).chain(self.tried.map(|at| at + RETRY)).min()
    }

    pub fn advance(
        &mut self,
        working: bool,
        turns: &Turns,
        screen: &Screen,
        link: Option<&ThreadId>,
        cx: &mut Context,
    ) {
        self.waiting.retain_mut(|waiter| {
            waiter.turn = waiter.turn.take().or_else(|| turns.open_id().cloned());
            let running =
                waiter.turn.as_ref().map_or(working, |turn| Some(turn) == turns.open_id());
            let result =
                match (running || (waiter.settles && !turns.is_settled()), cx.is_due(waiter.until))
                {
                    (true, false) => return true,
                    (true, true) if !waiter.settles => {
                        Err(Error::Unconfirmed("Codex did not stop the turn".into()))
                    }
                    _ => Ok(()),
                };
            cx.reply(waiter.id, result);
            false
        });
        if !working || self.waiting.iter().all(|waiter| waiter.turn.as_ref() != turns.open_id()) {
            self.tried = None;
        } else if self.tried.is_none_or(|at| cx.is_due(at + RETRY)) {
            let again = self.tried.take().is_some();
            match (link, turns.open_id()) {
                (Some(_), Some(turn)) => cx.out.push(request(link, Some(turn))),
                (Some(_), None) => return,
                (None, _) => match key(screen, again) {
                    Some(key) => cx.keys(key),
                    None => return,
                },
            }
            self.tried = Some(cx.now);
        }
    }

    pub fn close(&mut self, cx: &mut Context) {
        self.tried = None;
        self.waiting.drain(..).for_each(|waiter| cx.reply(waiter.id, Ok(())));
    }
}

/// A second key is pressed only while the screen is busy: when idle, Esc rewinds and Ctrl+C quits.
fn key(screen: &Screen, again: bool) -> Option<&'static str> {
    if let Some(dialog) = screen.view.dialog() {
        return (!matches!(dialog.state, ConditionState::Menu(_) | ConditionState::Trust(_)))
            .then_some(ESC);
    }
    // Releases that do not report their state ignore Esc while the status row is hidden.
    let ignores_esc = again && screen.view.working().is_none() && !screen.reports_status();
    (!again || screen.is_busy()).then_some(if ignores_esc { "\x03" } else { ESC })
}
