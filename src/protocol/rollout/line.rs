//! The envelope of a rollout line.

use std::sync::OnceLock;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::meta::epoch_millis;
use super::scan::strip_credentials;
use super::{Compacted, EventMsg, Message, ResponseItem, SessionMeta, TurnContext};
use crate::protocol::envelope::{Envelope, Head};
use crate::protocol::tagged::{Content, tagged_by_type};

/// One line of a rollout. It serializes as the JSON that it was read from.
#[derive(Debug, Clone)]
pub struct RolloutLine {
    /// When Codex wrote the line, in ISO 8601.
    pub timestamp: Option<String>,
    /// The line's place in its thread. Only the paginated layout has it.
    pub ordinal: Option<u64>,
    /// Always set for metadata and messages.
    item: OnceLock<Box<RolloutItem>>,
    is_response_item: bool,
    raw: String,
    misshapen: bool,
}

/// The payload of a rollout line, by the line's `type`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RolloutItem {
    /// The first line of a file.
    SessionMeta(Box<SessionMeta>),
    /// The settings of a turn.
    TurnContext(Box<TurnContext>),
    /// A summary that replaces the history before it.
    Compacted(Compacted),
    /// Something that the model saw or said.
    ResponseItem(ResponseItem),
    /// Something that happened.
    EventMsg(EventMsg),
    /// A kind or a shape that this crate does not know.
    #[default]
    #[serde(other)]
    Other,
}

impl RolloutLine {
    /// Reads one line. Any JSON object is accepted: one that fits no known shape is
    /// [`RolloutItem::Other`]. The lines of the earliest releases, which have no envelope, are read
    /// as their payloads.
    pub fn parse(text: impl Into<String>) -> Result<Self, serde_json::Error> {
        let mut raw = text.into();
        let (stamp, item) = match serde_json::from_str(&raw) {
            Ok(Envelope { head, content: Some(item) })
                if !matches!(item, RolloutItem::SessionMeta(_)) =>
            {
                (head, Some(item))
            }
            // Whatever may be metadata, in any layout, comes this way.
            first => match (strip_credentials(&mut raw), first) {
                (false, Ok(Envelope { head, content: item @ Some(_) })) => (head, item),
                _ => in_any_form(&raw)?,
            },
        };
        let misshapen = item.is_none();
        Ok(Self { misshapen, ..Self::new(raw, stamp, item.unwrap_or_default()) })
    }

    /// Like [`RolloutLine::parse`], but only checks the JSON of what an event merely carries.
    pub(crate) fn skim(raw: String) -> Result<Self, serde_json::Error> {
        let Ok(Envelope { head, content: Some(skimmed) }) = serde_json::from_str(&raw) else {
            return Self::parse(raw);
        };
        let is_response_item = match skimmed {
            Skimmed::SessionMeta {} => return Self::parse(raw),
            Skimmed::ResponseItem(Said::Message(message)) => {
                let item = RolloutItem::ResponseItem(ResponseItem::Message(message));
                return Ok(Self::new(raw, head, item));
            }
            Skimmed::ResponseItem(Said::Other) => true,
            Skimmed::Other => false,
        };
        let Stamp { timestamp, ordinal } = head;
        let item = OnceLock::new();
        Ok(Self { timestamp, ordinal, item, is_response_item, raw, misshapen: false })
    }

    fn new(raw: String, Stamp { timestamp, ordinal }: Stamp, item: RolloutItem) -> Self {
        let is_response_item = matches!(item, RolloutItem::ResponseItem(_));
        Self {
            timestamp,
            ordinal,
            item: Box::new(item).into(),
            is_response_item,
            raw,
            misshapen: false,
        }
    }

    /// What the line holds.
    pub fn item(&self) -> &RolloutItem {
        let read = || in_any_form(&self.raw).ok()?.1;
        self.item.get_or_init(|| read().unwrap_or_default().into())
    }

    pub(crate) fn is_response_item(&self) -> bool {
        self.is_response_item
    }

    /// The line as Codex wrote it, less any credentials in the repository's URL.
    pub fn raw(&self) -> &str {
        &self.raw
    }

    /// Whether the line is of a known kind, but has fields that do not fit it.
    pub(crate) fn is_misshapen(&self) -> bool {
        self.misshapen
    }

    /// The whole payload, unknown fields included. A line with no envelope is its own payload.
    pub fn payload(&self) -> Option<&RawValue> {
        let payload = serde_json::from_str::<Loose<'_>>(&self.raw).ok()?.payload;
        payload.or_else(|| serde_json::from_str(&self.raw).ok())
    }

    /// The timestamp in epoch milliseconds.
    pub fn written_at(&self) -> Option<u64> {
        epoch_millis(self.timestamp.as_deref()?)
    }

    /// Whether the line is a response item or an event.
    pub fn is_conversation_entry(&self) -> bool {
        matches!(self.item(), RolloutItem::ResponseItem(_) | RolloutItem::EventMsg(_))
    }

    /// The session's metadata, if that is what the line holds.
    pub fn session_meta(&self) -> Option<&SessionMeta> {
        match &**self.item.get()? {
            RolloutItem::SessionMeta(meta) => Some(meta),
            _ => None,
        }
    }

    /// The response item, if that is what the line holds.
    pub fn response_item(&self) -> Option<&ResponseItem> {
        match self.item() {
            RolloutItem::ResponseItem(item) => Some(item),
            _ => None,
        }
    }

    /// The event, if that is what the line holds.
    pub fn event_msg(&self) -> Option<&EventMsg> {
        match self.item() {
            RolloutItem::EventMsg(event) => Some(event),
            _ => None,
        }
    }

    /// The message, if the line is a response item that holds one.
    pub fn message(&self) -> Option<&Message> {
        match &**self.item.get()? {
            RolloutItem::ResponseItem(ResponseItem::Message(message)) => Some(message),
            _ => None,
        }
    }
}

impl Serialize for RolloutLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.raw).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RolloutLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        Self::parse(raw).map_err(de::Error::custom)
    }
}

#[derive(Default)]
struct Stamp {
    timestamp: Option<String>,
    ordinal: Option<u64>,
}

impl Head for Stamp {
    const TAG: &str = "type";
    const CONTENT: &str = "payload";

    fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
        match key {
            "timestamp" => self.timestamp = map.next_value()?,
            "ordinal" => self.ordinal = map.next_value()?,
            _ => drop(map.next_value::<IgnoredAny>()?),
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Skimmed {
    SessionMeta {},
    ResponseItem(Said),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "snake_case")]
enum Said {
    Message(Message),
    #[serde(other)]
    Other,
}

tagged_by_type!(Said);

#[derive(Deserialize)]
struct Loose<'a> {
    timestamp: Option<String>,
    ordinal: Option<u64>,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
}

/// There is no item if the line's fields do not fit its type.
fn in_any_form(raw: &str) -> Result<(Stamp, Option<RolloutItem>), serde_json::Error> {
    if !raw.trim_start().starts_with('{') {
        return Err(de::Error::custom("expected a JSON object"));
    }
    let Loose { timestamp, ordinal, kind, payload } = serde_json::from_str(raw)?;
    let item = match (kind, payload) {
        (Some(kind), Some(payload)) => Content::new(&kind).deserialize(payload).ok(),
        (None, Some(_)) => Some(RolloutItem::Other),
        (Some(_), None) => match serde_json::from_str(raw) {
            Ok(ResponseItem::Other) => Some(RolloutItem::Other),
            item => item.ok().map(RolloutItem::ResponseItem),
        },
        (None, None) => serde_json::from_str::<Box<SessionMeta>>(raw)
            .ok()
            .filter(|meta| meta.id.as_str().len() == 36 && meta.timestamp.is_some())
            .map(RolloutItem::SessionMeta)
            .or(Some(RolloutItem::Other)),
    };
    Ok((Stamp { timestamp, ordinal }, item))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_order_does_not_matter() {
        for text in [
            r#"{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"hi"}]}}"#,
            r#"{"payload":{"content":[{"text":"hi","type":"input_text"}],"role":"user","type":"message"},"type":"response_item"}"#,
        ] {
            assert_eq!(RolloutLine::parse(text).unwrap().message().unwrap().text(), "hi");
        }
    }

    #[test]
    fn unknown_kinds_and_shapes_survive_whole() {
        for text in [
            r#"{"type":"novel","payload":{"a":[1]}}"#,
            r#"{"type":"event_msg","payload":{"type":"novel","a":[1]}}"#,
            r#"{"type":"response_item","payload":{"type":"message","role":7}}"#,
        ] {
            let line = RolloutLine::parse(text).unwrap();
            assert!(line.message().is_none());
            assert_eq!(serde_json::to_string(&line).unwrap(), text);
        }
    }

    #[test]
    fn only_a_json_object_is_a_line() {
        for text in ["{", "[null,null,null,null]", "7", "text"] {
            assert!(RolloutLine::parse(text).is_err(), "{text}");
        }
    }
}
