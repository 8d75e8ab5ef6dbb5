//! The committed events of a rollout line.

use std::sync::Arc;

use crate::event::{Kind, Payload};
use crate::protocol::rollout::{Message, RolloutItem, RolloutLine};

pub(crate) fn events(line: &Arc<RolloutLine>, file: &Arc<str>) -> impl Iterator<Item = Kind> {
    let payload = || Payload(line.clone());
    let raw = Kind::RolloutLine { line: line.clone(), file: file.clone() };
    let typed = match line.item {
        RolloutItem::SessionMeta(_) => {
            Some(Kind::SessionMeta { meta: payload(), file: file.clone() })
        }
        RolloutItem::ResponseItem(_) => {
            Some(Kind::ResponseItem { item: payload(), file: file.clone() })
        }
        _ => None,
    };
    let message = line.message().map(|message| {
        let text = message.text();
        Kind::TurnCommitted {
            turn_id: message_id(line, message, &text),
            role: message.role.clone(),
            text,
            injected: message.is_injected(),
            item: payload(),
            file: file.clone(),
        }
    });
    [Some(raw), typed, message].into_iter().flatten()
}

/// The message's id, or a fingerprint that is the same each time the line is read.
fn message_id(line: &RolloutLine, message: &Message, text: &str) -> String {
    match &message.id {
        Some(id) => id.to_string(),
        None => {
            let time = line.timestamp.as_deref().unwrap_or_default();
            format!("committed-{}-{time}-{text:.32}", message.role)
        }
    }
}
