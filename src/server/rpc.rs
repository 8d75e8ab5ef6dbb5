//! JSON-RPC's requests, responses and errors.

use std::fmt::Display;

use serde_json::{Value, json};

use crate::Error;
use crate::protocol::LineError;

pub(super) struct Request {
    /// `None` for a notification.
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

/// One line's requests, or in the place of each, the id and the error to respond with.
pub(super) struct Incoming {
    pub requests: Vec<Result<Request, (Value, Fault)>>,
    pub is_batch: bool,
}

impl Incoming {
    pub fn parse(line: Result<String, LineError>) -> Self {
        let message = match line {
            Ok(text) => serde_json::from_str(&text)
                .map_err(|error| Fault::new(-32700, "parse_error", error)),
            Err(LineError::TooLong { limit, .. }) => {
                Err(Fault::invalid(format!("the message is longer than {limit} bytes")))
            }
            Err(error) => Err(Fault::new(-32700, "parse_error", error)),
        };
        match message {
            Ok(Value::Array(batch)) if !batch.is_empty() => {
                Self { requests: batch.into_iter().map(request).collect(), is_batch: true }
            }
            message => Self {
                requests: vec![message.map_err(|fault| (Value::Null, fault)).and_then(request)],
                is_batch: false,
            },
        }
    }
}

fn request(message: Value) -> Result<Request, (Value, Fault)> {
    let Value::Object(mut message) = message else {
        return Err((Value::Null, Fault::invalid("a request is a JSON object")));
    };
    let id = message.remove("id");
    if id.as_ref().is_some_and(|id| !(id.is_string() || id.is_number() || id.is_null())) {
        return Err((Value::Null, Fault::invalid("an `id` is a string or a number")));
    }
    match (message.remove("jsonrpc"), message.remove("method")) {
        (Some(version), Some(Value::String(method))) if version == "2.0" => {
            let params = message.remove("params").filter(|params| !params.is_null());
            Ok(Request { id, method, params: params.unwrap_or_else(|| json!({})) })
        }
        _ => Err((
            id.unwrap_or_default(),
            Fault::invalid(r#"a request has `"jsonrpc": "2.0"` and a `method`"#),
        )),
    }
}

/// `result` is JSON.
pub(super) fn response(id: &Value, result: Result<String, Fault>) -> String {
    match result {
        Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
        Err(Fault { code, kind, message }) => {
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message, "data": {"kind": kind}}}).to_string()
        }
    }
}

#[derive(Debug)]
pub(super) struct Fault {
    code: i32,
    kind: &'static str,
    message: String,
}

impl Fault {
    fn new(code: i32, kind: &'static str, message: impl Display) -> Self {
        Self { code, kind, message: message.to_string() }
    }

    fn invalid(message: impl Display) -> Self {
        Self::new(-32600, "invalid_request", message)
    }

    pub fn no_method(method: &str) -> Self {
        Self::new(-32601, "no_such_method", format!("there is no method `{method:.100}`"))
    }

    pub fn params(message: impl Display) -> Self {
        Self::new(-32602, "bad_params", message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(-32603, "internal", message)
    }

    pub fn cancelled() -> Self {
        Self::new(-32800, "cancelled", "the call was cancelled")
    }

    pub fn failed(kind: &'static str, message: impl Display) -> Self {
        Self::new(-32000, kind, message)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let (code, kind) = match error {
            Error::BadOption(_) => (-32602, "bad_option"),
            Error::BadText(_) => (-32602, "bad_text"),
            Error::NoSuchAction { .. } => (-32602, "no_such_action"),
            Error::NoCodex { .. } => (-32000, "no_codex"),
            Error::WrongStage(_) => (-32000, "wrong_stage"),
            Error::NoTurn => (-32000, "no_turn"),
            Error::Stale(_) => (-32000, "stale"),
            Error::Unconfirmed(_) => (-32000, "unconfirmed"),
            Error::Exited(_) => (-32000, "exited"),
            Error::Diverged(_) => (-32000, "diverged"),
            Error::Io { .. } => (-32000, "io"),
        };
        Self::new(code, kind, error)
    }
}
