//! The engine: timed inputs in; events, keys and a deadline out. It does no IO and reads no clock,
//! so the same inputs always give the same events.

mod binding;
mod conditions;
mod interrupt;
mod io;
mod messages;
mod parts;
mod press;
#[cfg(test)]
mod properties;
mod readiness;
mod retraction;
mod screen;
mod silence;
#[cfg(test)]
mod slow_start;
mod state;
mod submit;
#[cfg(test)]
mod test_run;
mod text;
mod turn;
mod turns;

pub(crate) use interrupt::OWN_REQUEST;
pub(crate) use io::{
    Answer, Cause, Command, CommandId, Context, Delivery, Errand, Exit, Inlet, Input, Output,
    Setup, Watch,
};
pub(crate) use parts::{STOPPED, obituary};
pub use state::State;
pub use text::{MAX_PROMPT_CHARS, normalize_prompt};
pub(crate) use text::{check_prompt, is_echo_of};
pub(crate) use turns::Turns;

use crate::event::{Channel, Kind};
use crate::protocol::ConditionId;
use crate::terminal::{Signal, Terminal, Window};
use parts::Parts;

#[derive(Debug)]
pub(crate) struct Engine {
    pub terminal: Terminal,
    parts: Parts,
    cx: Context,
}

impl Default for Engine {
    fn default() -> Self {
        let terminal = Terminal::with_scrollback(crate::terminal::Size { cols: 0, rows: 0 }, 0);
        Self { terminal, parts: Parts::new(&Setup::default(), 0), cx: Context::default() }
    }
}

impl Engine {
    /// Takes one input. `now` is in epoch milliseconds, and never falls.
    pub fn handle(&mut self, now: u64, input: Input) -> impl Iterator<Item = Output> {
        let Self { terminal, parts, cx } = self;
        cx.now = now;
        // A delta moves no state machine but its turn's, and there can be thousands a second.
        let is_delta = matches!(&input, Input::Link(message) if message.delta().is_some());
        match input {
            input if parts.exit.is_some() => parts.refuse(input, cx),
            Input::Start(setup) => {
                *terminal = Terminal::with_scrollback(setup.size, setup.scrollback);
                parts.start(&setup, cx);
            }
            Input::Pty(bytes) => {
                terminal.feed(&bytes, |terminal, signal| parts.signal(terminal, signal, cx))
            }
            Input::Resize(size) => terminal.resize(size),
            Input::Exit(exit) => {
                if parts.screen.deadline(terminal).is_some() {
                    parts.screen.snapshot(terminal, cx);
                }
                let last_words = if parts.screen.veiled {
                    String::new()
                } else {
                    terminal.plain(Window::Viewport)
                };
                parts.exit(exit, &last_words, cx);
            }
            input => parts.take(input, cx),
        }
        if parts.exit.is_none() && !is_delta {
            // Codex leaves the TUI without a last frame.
            if parts.conditions.is_judging(cx) && !terminal.is_painting() {
                parts.screen.frame(terminal, cx);
            }
            parts.advance(terminal, cx);
            if parts.binding.is_due(cx) {
                let text = terminal.plain(Window::Recent(200));
                parts.binding.search(parts.submitter.unconfirmed(), &parts.screen, text, cx);
            }
            if parts.screen.deadline(terminal).is_some_and(|due| cx.is_due(due)) {
                parts.screen.snapshot(terminal, cx);
            }
        }
        cx.out.drain(..)
    }

    /// When it next wants an [`Input::Tick`].
    pub fn deadline(&self) -> Option<u64> {
        let deadlines = [self.parts.deadline(), self.parts.screen.deadline(&self.terminal)];
        deadlines.into_iter().flatten().min().filter(|_| self.parts.exit.is_none())
    }

    /// Whether the screen may show a credential.
    pub fn is_veiled(&self) -> bool {
        self.parts.screen.veiled
    }

    pub fn is_open(&self, condition: &ConditionId) -> bool {
        self.parts.conditions.is_open(condition)
    }

    pub fn is_working(&self) -> bool {
        self.parts.is_working()
    }

    /// Why the session is over, if it is.
    pub fn exit(&self) -> Option<&str> {
        self.parts.exit.as_deref()
    }
}

impl Parts {
    fn signal(&mut self, terminal: &Terminal, signal: Signal<'_>, cx: &mut Context) {
        match signal {
            Signal::Data(data) => {
                if self.screen.watched.pty_data {
                    cx.emit(
                        Channel::Screen,
                        Kind::PtyData { data: String::from_utf8_lossy(data).into() },
                    );
                }
                return self.screen.mark_changed();
            }
            Signal::Reply(reply) => return cx.out.push(Output::QueryReply(reply)),
            Signal::Frame => self.screen.frame(terminal, cx),
            Signal::Title(title) => self.screen.set_title(&title),
            Signal::Status(status) => self.screen.set_status(status),
        }
        self.observe_screen(cx);
    }
}
