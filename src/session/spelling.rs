//! A credential that comes over the link in pieces, as a model writes one.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::Secrets;
use crate::engine::Input;
use crate::protocol::ThreadId;
use crate::protocol::app_server::{Delta, Method, ServerMessage};

/// So much of a credential is no secret yet: `sk-proj-`, or the start of any token.
const PUBLIC: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Spelling {
    /// For each item, the deltas that end in what may be the start of a credential, and their text.
    held: Vec<(Vec<ServerMessage>, String)>,
    /// The thread whose last turn has spelled one, which the TUI then paints in pieces too.
    painted: Option<ThreadId>,
}

impl Spelling {
    /// Whether an input must go through [`Self::pass`].
    pub fn concerns(&self, input: &Input, secrets: &Secrets) -> bool {
        let opens = |delta: &Delta| secrets.begun(delta.delta.as_bytes()) > 0;
        self.painted.is_some()
            || !self.held.is_empty()
            || matches!(input, Input::Link(message) if message.delta().is_some_and(opens))
    }

    /// The inputs that take its place: none while it is held, and then those that were.
    pub fn pass(&mut self, mut input: Input, secrets: &Secrets) -> Vec<Input> {
        let is_last = matches!(input, Input::Exit(_));
        let ended = match &mut input {
            Input::Pty(bytes) if self.painted.is_some() => {
                blot_pieces(bytes, secrets);
                None
            }
            Input::Link(message) => match &message.method {
                _ if message.delta().is_some() => return self.delta(message.clone(), secrets),
                Method::TurnStarted { thread_id, .. } => {
                    self.painted.take_if(|thread| thread == thread_id);
                    None
                }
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
        if begun > PUBLIC {
            self.painted = Some(delta.thread_id.clone());
        }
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

/// Masks each printed word that is part of a credential.
fn blot_pieces(bytes: &mut [u8], secrets: &Secrets) {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*|[\w.-]{2,}")
            .expect("a valid pattern")
    });
    let pieces = TOKEN.find_iter(bytes).filter(|word| secrets.have_piece(word.as_bytes()));
    let pieces: Vec<_> = pieces.map(|piece| piece.range()).collect();
    pieces.into_iter().for_each(|piece| bytes[piece].fill(b'*'));
}
