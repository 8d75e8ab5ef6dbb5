//! Choosing what the engine hears of a connection. All else, logins and configuration included,
//! passes unseen.

use std::collections::VecDeque;
use std::path::PathBuf;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::engine::{Input, OWN_REQUEST};
use crate::protocol::app_server::Method;
use crate::protocol::{MessageReader, ThreadId};

/// How many of the user's threads are known when the TUI turns back to one.
const REMEMBERED: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Sieve {
    reader: MessageReader,
    /// The TUI's requests for a thread, and whether each is for a new one.
    opening: Vec<(Value, bool)>,
    /// The model's calls of the TUI's own tools. Threads that those open are not the user's.
    tool_calls: Vec<Value>,
    /// The user's threads, the present one last.
    threads: VecDeque<Thread>,
}

#[derive(Deserialize)]
struct TuiMessage<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TurnStart {
    thread_id: ThreadId,
}

#[derive(Deserialize)]
struct Response {
    result: Opened,
}

#[derive(Deserialize)]
struct Opened {
    thread: Thread,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: ThreadId,
    path: Option<PathBuf>,
    #[serde(default)]
    ephemeral: bool,
    parent_thread_id: Option<ThreadId>,
}

impl Sieve {
    pub fn hear_tui(&mut self, text: &str) -> Option<Input> {
        let TuiMessage { id, method, params } = serde_json::from_str(text).ok()?;
        let id = id?;
        let Some(method) = method else {
            self.tool_calls.retain(|call| *call != id);
            return (!self.threads.is_empty()).then_some(Input::LinkAnswered(id));
        };
        match method.as_str() {
            _ if !self.tool_calls.is_empty() => {}
            "thread/start" | "thread/resume" | "thread/fork" => {
                self.opening.push((id, method == "thread/start"))
            }
            "turn/start" => {
                let TurnStart { thread_id } = serde_json::from_str(params?.get()).ok()?;
                let at = self.threads.iter().position(|thread| thread.id == thread_id)?;
                let thread = (at + 1 < self.threads.len()).then(|| self.threads.remove(at))??;
                return Some(self.turn_to(thread, false));
            }
            _ => {}
        }
        None
    }

    /// `None` for a response to a request of our own, which the TUI must not get.
    pub fn hear_server(&mut self, text: Bytes) -> Option<Option<Input>> {
        let message = self.reader.read(text);
        Some(match (&message.method, message.id.as_deref()) {
            (Method::Other, Some(id)) if id == OWN_REQUEST => return None,
            (Method::Other, Some(id)) => self.opened(id, message.raw()),
            (Method::TuiToolCall {}, id) => {
                self.tool_calls.extend(id.cloned());
                None
            }
            (Method::Other, None) => None,
            (method, _) => {
                if let Method::Resolved { request_id } = method {
                    self.tool_calls.retain(|call| call != request_id);
                }
                (!self.threads.is_empty()).then_some(Input::Link(message))
            }
        })
    }

    fn opened(&mut self, id: &Value, text: &[u8]) -> Option<Input> {
        let at = self.opening.iter().position(|(opening, _)| opening == id)?;
        let Response { result: Opened { thread } } = serde_json::from_slice(text).ok()?;
        let (_, fresh) = self.opening.swap_remove(at);
        // The thread that writes the conversation's title is ephemeral; a subagent's has a parent.
        (!thread.ephemeral && thread.parent_thread_id.is_none())
            .then(|| self.turn_to(thread, fresh))
    }

    fn turn_to(&mut self, thread: Thread, fresh: bool) -> Input {
        let input = Input::LinkThread { id: thread.id.clone(), file: thread.path.clone(), fresh };
        self.threads.retain(|known| known.id != thread.id);
        if self.threads.len() == REMEMBERED {
            self.threads.pop_front();
        }
        self.threads.push_back(thread);
        input
    }
}
