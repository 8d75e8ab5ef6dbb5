//! The committed events of a rollout line.

use std::sync::Arc;

use crate::event::{Kind, Payload};
use crate::protocol::rollout::{Message, RolloutLine};

pub(crate) fn events(line: &Arc<RolloutLine>, file: &Arc<str>) -> impl Iterator<Item = Kind> {
    let payload = || Payload(line.clone());
    // Each is built only when it is taken: a `Kind` is large, and most lines make one or two.
    (0..3).map_while(move |step| {
        Some(match (step, line.message()) {
            (0, _) => Kind::RolloutLine { line: line.clone(), file: file.clone() },
            (1, _) if line.session_meta().is_some() => {
                Kind::SessionMeta { meta: payload(), file: file.clone() }
            }
            (1, _) if line.is_response_item() => {
                Kind::ResponseItem { item: payload(), file: file.clone() }
            }
            (2, Some(message)) => {
                let text = message.text();
                Kind::TurnCommitted {
                    turn_id: message_id(line, message, &text),
                    role: message.role.clone(),
                    text,
                    injected: message.is_injected(),
                    item: payload(),
                    file: file.clone(),
                }
            }
            _ => return None,
        })
    })
}

/// The message's id, or a fingerprint that is the same each time the line is read.
fn message_id(line: &RolloutLine, message: &Message, text: &str) -> String {
    match &message.id {
        Some(id) => id.to_string(),
        None => {
            let time = line.timestamp.as_deref().unwrap_or_default();
            let end = text.char_indices().nth(32).map_or(text.len(), |(at, _)| at);
            ["committed-", &message.role, "-", time, "-", &text[..end]].concat()
        }
    }
}
