//! A credential that comes in pieces, as a model writes one: over the link, and on screen.

use serde_json::Value;

use super::Secrets;
use crate::engine::Input;
use crate::protocol::app_server::{Delta, Method, ServerMessage};
use crate::secrets::PUBLIC;
use crate::terminal::{Terminal, Window};

#[derive(Debug, Default)]
pub(super) struct Spelling {
    /// For each item, the deltas that end in what may be the start of a credential, and their text.
    held: Vec<(Vec<ServerMessage>, String)>,
    /// Set once a credential has come in whole, and so may be known to the model.
    pub is_exposed: bool,
    /// The most of a credential that a row of the screen ends in.
    shown: usize,
    /// Whether the TUI is painting one. It is over with the credential's end, a key or a new turn.
    pub is_painting: bool,
}

impl Spelling {
    /// Whether an input must go through [`Self::pass`].
    pub fn concerns(&self, input: &Input, secrets: &Secrets) -> bool {
        let opens = |delta: &Delta| secrets.begun(delta.delta.as_bytes()) > 0;
        self.is_painting
            || !self.held.is_empty()
            || matches!(input, Input::Link(message) if message.delta().is_some_and(opens))
    }

    /// The inputs that take its place: none while it is held, and then those that were.
    pub fn pass(&mut self, mut input: Input, secrets: &Secrets) -> Vec<Input> {
        let is_last = matches!(input, Input::Exit(_));
        let ended = match &mut input {
            Input::Pty(bytes) if self.is_painting => {
                self.is_painting = !secrets.blot_words(bytes);
                None
            }
            Input::Link(message) => match &message.method {
                _ if message.delta().is_some() => return self.delta(message.clone(), secrets),
                Method::ItemCompleted(event) => Some(&event.thread_id),
                Method::TurnCompleted { thread_id, .. } | Method::Error { thread_id, .. } => {
                    Some(thread_id)
                }
                _ => None,
            },
            _ => None,
        };
        let is_over = |(held, _): &mut (Vec<ServerMessage>, _)| {
            is_last || held[0].delta().map(|delta| &delta.thread_id) == ended
        };
        let mut inputs: Vec<_> =
            self.held.extract_if(.., is_over).flat_map(|held| release(held, secrets)).collect();
        inputs.push(input);
        inputs
    }

    /// Without the link, the only sign is the start of a credential that grows on screen.
    pub fn look(&mut self, terminal: &mut Terminal, secrets: &Secrets) {
        let text = terminal.plain(Window::Viewport);
        let shown = text.lines().map(|row| secrets.begun(row.as_bytes())).max().unwrap_or(0);
        let before = std::mem::replace(&mut self.shown, shown);
        self.is_painting |= shown > PUBLIC && (1..shown).contains(&before);
    }

    fn delta(&mut self, message: ServerMessage, secrets: &Secrets) -> Vec<Input> {
        let Some(delta) = message.delta() else { return Vec::new() };
        let is_same = |(held, _): &(Vec<ServerMessage>, _)| {
            std::mem::discriminant(&held[0].method) == std::mem::discriminant(&message.method)
                && held[0].delta().is_some_and(|first| first.item_id == delta.item_id)
        };
        let at = self.held.iter().position(is_same);
        let (mut held, mut text) = at.map(|at| self.held.remove(at)).unwrap_or_default();
        text.push_str(&delta.delta);
        let begun = secrets.begun(text.as_bytes());
        self.is_painting |= begun > PUBLIC;
        held.push(message);
        if begun == 0 {
            return release((held, text), secrets);
        }
        self.held.push((held, text));
        Vec::new()
    }
}

/// The deltas as they came, or one in their place if together they hold a credential.
fn release((mut held, text): (Vec<ServerMessage>, String), secrets: &Secrets) -> Vec<Input> {
    if let Some(masked) = secrets.masked(text.as_bytes()) {
        let mut message: Value = serde_json::from_slice(held[0].raw()).unwrap_or_default();
        message["params"]["delta"] = masked.into();
        held = vec![ServerMessage::parse(message.to_string().into())];
    }
    held.into_iter().map(Input::Link).collect()
}
