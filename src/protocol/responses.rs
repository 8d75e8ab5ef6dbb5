//! The Responses API: what Codex says a request is for, and the frames of the stream that answers.
//!
//! Only the fields named here are kept, so the instructions and tools that a response repeats are not.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rollout::TokenUsage;
use super::{ThreadId, TurnId};

/// The header `x-codex-turn-metadata`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Metadata {
    thread_id: Option<ThreadId>,
    /// Names the thread in releases that send no `thread_id`.
    session_id: Option<ThreadId>,
    turn_id: Option<TurnId>,
    request_kind: Option<String>,
    thread_source: Option<String>,
}

impl Metadata {
    /// The user's turn that the request belongs to, or why there is none.
    pub fn turn(&self) -> Result<(&ThreadId, &TurnId), String> {
        match (self.request_kind.as_deref(), self.thread_source.as_deref()) {
            (Some(kind), _) if kind != "turn" => Err(format!("the request is for {kind}")),
            (_, Some(source)) if source != "user" => Err(format!("its thread is a {source}")),
            _ => (self.thread_id.as_ref().or(self.session_id.as_ref()).zip(self.turn_id.as_ref()))
                .filter(|(_, turn)| !turn.as_str().is_empty())
                .ok_or_else(|| "the request names no turn".into()),
        }
    }
}

/// One event of the stream. `output` is its item's place in this response.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Frame {
    Added {
        output: Option<usize>,
        item: Value,
    },
    Delta(Place, String),
    Done {
        output: Option<usize>,
        item: Value,
    },
    Completed(Option<TokenUsage>),
    Incomplete(Option<String>),
    Failed(Failure),
    /// An error after which the stream may go on.
    Error(Failure),
    Malformed {
        error_type: String,
        message: String,
    },
}

/// Where a delta belongs. `index` numbers the parts of one kind in one item.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub output: Option<usize>,
    pub part: Part,
    pub index: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Text,
    Summary,
    Reasoning,
}

/// An error, of a stream or of an HTTP response.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Failure {
    /// Its `code` and its `type`. Services put the class in either.
    pub classes: Vec<String>,
    pub message: Option<String>,
    pub retry_after_ms: Option<u64>,
    pub status: Option<u16>,
}

impl Failure {
    /// Reads an error object, or a body that holds one.
    pub fn of(body: &Value) -> Self {
        let error = Some(&body["error"]).filter(|error| !error.is_null()).unwrap_or(body);
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(Into::into);
        Self {
            classes: [&error["code"], &error["type"]].into_iter().filter_map(text).collect(),
            message: [&error["message"], &error["detail"], error].into_iter().find_map(text),
            retry_after_ms: error["resets_in_seconds"].as_u64().map(|s| s.saturating_mul(1000)),
            status: None,
        }
    }
}

/// Nearly all frames are deltas, so these are all the fields that are read at first.
#[derive(Deserialize)]
struct Head<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    output_index: Option<usize>,
    summary_index: Option<usize>,
    content_index: Option<usize>,
    delta: Option<Value>,
}

impl Frame {
    /// Reads the data of one event. It is `None` for a kind that tells nothing new.
    pub fn parse(data: &str) -> Option<Self> {
        let head: Head<'_> = match serde_json::from_str(data) {
            Ok(head) => head,
            Err(_) if matches!(data.trim(), "" | "[DONE]") => return None,
            Err(error) if error.is_data() => {
                return Some(Self::malformed("unexpected_frame_shape", "a frame is not an event"));
            }
            Err(error) => return Some(Self::malformed("json_parse_error", error)),
        };
        let (kind, output) = (&*head.kind, head.output_index);
        let missing =
            |field| Self::malformed("missing_required_field", format!("{kind} has no {field}"));
        let delta = |part, index: Option<usize>| match head.delta {
            Some(Value::String(text)) => {
                Self::Delta(Place { output, part, index: index.unwrap_or(0) }, text)
            }
            _ => missing("delta"),
        };
        let whole = || serde_json::from_str::<Value>(data).unwrap_or_default();
        let field = |path| whole().pointer_mut(path).map(Value::take).unwrap_or_default();
        let item = |frame: fn(Option<usize>, Value) -> Self| match field("/item") {
            item if item["type"].is_string() => frame(output, item),
            _ => missing("item"),
        };
        Some(match kind {
            "response.output_text.delta" | "response.refusal.delta" => delta(Part::Text, None),
            "response.reasoning_summary_text.delta" => delta(Part::Summary, head.summary_index),
            "response.reasoning_text.delta" => delta(Part::Reasoning, head.content_index),
            "response.output_item.added" => item(|output, item| Self::Added { output, item }),
            "response.output_item.done" => item(|output, item| Self::Done { output, item }),
            "response.completed" => Self::Completed(usage(&field("/response/usage"))),
            "response.incomplete" => Self::Incomplete(
                field("/response/incomplete_details/reason").as_str().map(Into::into),
            ),
            "response.failed" => Self::Failed(Failure::of(&field("/response/error"))),
            "error" => Self::Error(Failure::of(&whole())),
            _ => return None,
        })
    }

    pub fn malformed(error_type: &str, message: impl ToString) -> Self {
        Self::Malformed { error_type: error_type.into(), message: message.to_string() }
    }
}

fn usage(usage: &Value) -> Option<TokenUsage> {
    let count = |path| usage.pointer(path).and_then(Value::as_u64).unwrap_or(0);
    let usage = TokenUsage {
        input_tokens: count("/input_tokens"),
        cached_input_tokens: count("/input_tokens_details/cached_tokens"),
        cache_write_input_tokens: count("/input_tokens_details/cache_write_tokens"),
        output_tokens: count("/output_tokens"),
        reasoning_output_tokens: count("/output_tokens_details/reasoning_tokens"),
        total_tokens: count("/total_tokens"),
    };
    (usage.input_tokens > 0 || usage.output_tokens > 0).then_some(usage)
}

#[cfg(test)]
mod metadata_tests {
    use super::*;

    #[test]
    fn an_old_release_names_its_thread_as_the_session() {
        for (header, thread) in [
            (r#"{"session_id":"s","turn_id":"t"}"#, "s"),
            (r#"{"session_id":"s","thread_id":"own","turn_id":"t"}"#, "own"),
        ] {
            assert_eq!(
                serde_json::from_str::<Metadata>(header).unwrap().turn().unwrap().0.as_str(),
                thread
            );
        }
    }
}
