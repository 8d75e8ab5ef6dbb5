//! The app-server's text deltas. Those of one message repeat all but their text and their time,
//! so after the first only those are read.

use bytes::Bytes;

use super::app_server::{Delta, Method, ServerMessage};

const KEY: &[u8] = b",\"delta\":";

/// Reads the messages of one connection, with the results of [`ServerMessage::parse`].
#[derive(Debug, Default)]
pub(crate) struct MessageReader {
    /// The last delta without its text, and its JSON up to there.
    last: Option<(Delta, Vec<u8>)>,
}

impl MessageReader {
    pub fn read(&mut self, raw: Bytes) -> ServerMessage {
        if let Some((last, head)) = &self.last
            && let Some(delta) = raw.strip_prefix(&head[..]).and_then(closing_text)
        {
            let method = Method::TextDelta(Delta { delta, ..last.clone() });
            return ServerMessage { id: None, method, raw };
        }
        let message = ServerMessage::parse(raw);
        if let ServerMessage { id: None, method: Method::TextDelta(delta), raw } = &message
            && let Some(at) = memchr::memmem::find(raw, KEY)
            && let (head, rest) = raw.split_at(at + KEY.len())
            && closing_text(rest).is_some()
            && !head.contains(&b'}')
        {
            self.last = Some((Delta { delta: String::new(), ..delta.clone() }, head.into()));
        }
        message
    }
}

/// A string that closes the parameters, with at most the time after them.
fn closing_text(json: &[u8]) -> Option<String> {
    let mut strings = serde_json::Deserializer::from_slice(json).into_iter();
    let text = strings.next()?.ok()?;
    let rest = json[strings.byte_offset()..].strip_prefix(b"}")?.strip_suffix(b"}")?;
    let is_time = |time: &[u8]| !time.starts_with(b"0") && time.iter().all(u8::is_ascii_digit);
    let time = rest.strip_prefix(b",\"emittedAtMs\":").filter(|time| !time.is_empty());
    (rest.is_empty() || time.is_some_and(is_time)).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_reads_the_same_after_any_other() {
        let head = r#"{"method":"item/agentMessage/delta","params":{"threadId":"t","turnId":"u","#;
        let messages = [
            r#""itemId":"a","delta":"one"},"emittedAtMs":17}"#,
            r#""itemId":"a","delta":"\"}\u00e9\n"}}"#,
            r#""itemId":"b","delta":"two"}}"#,
            r#""itemId":"a","delta":"x","contentIndex":2}}"#,
            r#""itemId":"a","delta":"x"},"id":7}"#,
            r#""itemId":"a","delta":"x"},"emittedAtMs":07}"#,
            r#""itemId":"a","delta":"x"},"emittedAtMs":}"#,
            r#""itemId":"a","delta":7}}"#,
            r#""itemId":"a","delta":"cut"#,
            r#""itemId":"a","del\u0074a":"x"},"more":{"a":1,"delta":"x"}}"#,
            r#""itemId":"a","del\u0074a":"x"},"more":{"a":1,"delta":"y"}}"#,
        ]
        .map(|tail| Bytes::from(format!("{head}{tail}")));
        for (first, second) in messages.iter().flat_map(|a| messages.iter().map(move |b| (a, b))) {
            let mut reader = MessageReader::default();
            reader.read(first.clone());
            let (read, parsed) =
                (reader.read(second.clone()), ServerMessage::parse(second.clone()));
            assert_eq!(format!("{read:?}"), format!("{parsed:?}"));
        }
    }
}
