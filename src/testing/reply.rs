//! What the scripted model answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;

use super::Request;

/// One response of the model's, built step by step.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Reply {
    pub(super) steps: Vec<Step>,
    /// An HTTP status and its body, in place of a stream.
    pub(super) refusal: Option<(u16, Value)>,
    pace: Duration,
    items: usize,
}

#[derive(Debug, Clone)]
pub(super) enum Step {
    Event(Value),
    Pause(Duration),
    Wait(Gate),
    /// The stream ends here, with no `response.completed`.
    End,
}

/// Holds a reply at one point until the test opens it.
#[derive(Debug, Clone, Default)]
pub struct Gate(Arc<watch::Sender<bool>>);

impl Gate {
    /// Lets through every reply that waits here, now or later.
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(super) async fn opened(&self) {
        let _ = self.0.subscribe().wait_for(|open| *open).await;
    }
}

pub(super) fn next_id() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

impl Reply {
    /// A response with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// An HTTP error in place of a response. A 429 says that the usage limit is reached.
    pub fn http(status: u16) -> Self {
        let kind = if status == 429 { "usage_limit_reached" } else { "error" };
        Self {
            refusal: Some((status, json!({"error": {"type": kind, "message": "scripted"}}))),
            ..Self::new()
        }
    }

    /// The time between the words of the messages that follow.
    pub fn pace(mut self, pace: Duration) -> Self {
        self.pace = pace;
        self
    }

    /// The final answer, streamed a word at a time.
    pub fn say(self, text: impl AsRef<str>) -> Self {
        self.message("final_answer", text.as_ref(), None)
    }

    /// A message on the way to the answer.
    pub fn comment(self, text: impl AsRef<str>) -> Self {
        self.message("commentary", text.as_ref(), None)
    }

    /// An answer that streams its `start`, waits at the gate, and streams its `rest`.
    pub fn say_in_two(self, start: &str, gate: &Gate, rest: &str) -> Self {
        self.message(
            "final_answer",
            &format!("{start}{rest}"),
            Some((start.len(), Step::Wait(gate.clone()))),
        )
    }

    /// An answer that breaks off after this text, as over a lost connection. Codex tries again.
    pub fn say_and_break(self, text: &str) -> Self {
        self.message("final_answer", text, Some((text.len(), Step::End)))
    }

    fn message(self, phase: &str, text: &str, hitch: Option<(usize, Step)>) -> Self {
        let item = json!({"type": "message", "id": format!("msg_{}", next_id()), "role": "assistant", "phase": phase, "content": []});
        let (cut, hitch) = hitch.unzip();
        let (start, rest) = text.split_at(cut.unwrap_or(0));
        let words = |text: &str| -> Vec<Step> {
            let delta = |word| json!({"type": "response.output_text.delta", "item_id": item["id"], "output_index": self.items, "content_index": 0, "delta": word});
            text.split_inclusive(' ')
                .flat_map(|word| [Step::Pause(self.pace), Step::Event(delta(word))])
                .collect()
        };
        let steps = [words(start), hitch.into_iter().collect(), words(rest)].concat();
        self.item(item, steps, json!({"content": [{"type": "output_text", "text": text}]}))
    }

    /// A summary of reasoning.
    pub fn think(self, summary: impl AsRef<str>) -> Self {
        let item = json!({"type": "reasoning", "id": format!("rs_{}", next_id()), "summary": []});
        let part = |kind: &str, field: &str, value: Value| {
            Step::Event(
                json!({"type": format!("response.reasoning_summary_{kind}"), "item_id": item["id"], "output_index": self.items, "summary_index": 0, field: value}),
            )
        };
        let steps = vec![
            part("part.added", "part", json!({"type": "summary_text", "text": ""})),
            part("text.delta", "delta", summary.as_ref().into()),
            part("text.done", "text", summary.as_ref().into()),
        ];
        self.item(
            item,
            steps,
            json!({"summary": [{"type": "summary_text", "text": summary.as_ref()}]}),
        )
    }

    /// A command to run in the sandbox.
    pub fn run(self, script: &str) -> Self {
        self.call("exec_command", json!({"cmd": script}))
    }

    /// A command to run outside the sandbox, which needs approval.
    pub fn ask(self, script: &str) -> Self {
        let why = "It needs to leave the sandbox.";
        self.call("exec_command", json!({"cmd": script, "sandbox_permissions": "require_escalated", "justification": why}))
    }

    /// A patch that adds a file. One outside the project needs approval.
    pub fn patch(self, file: &str) -> Self {
        self.custom(
            "apply_patch",
            &format!("*** Begin Patch\n*** Add File: {file}\n+hello\n*** End Patch"),
        )
    }

    /// JavaScript that calls tools, such as `await tools.exec_command({cmd: "ls"})`.
    pub fn code(self, javascript: &str) -> Self {
        self.custom("exec", javascript)
    }

    /// A call of any function: `name`, or `namespace.name`.
    pub fn call(self, name: &str, arguments: Value) -> Self {
        let (namespace, name) =
            name.rsplit_once('.').map_or((None, name), |(space, name)| (Some(space), name));
        self.tool(json!({"type": "function_call", "name": name, "namespace": namespace, "arguments": arguments.to_string()}))
    }

    /// A call of any tool with free-form input.
    pub fn custom(self, name: &str, input: &str) -> Self {
        self.tool(json!({"type": "custom_tool_call", "name": name, "input": input}))
    }

    fn tool(self, mut item: Value) -> Self {
        let id = next_id();
        (item["id"], item["call_id"]) = (format!("fc_{id}").into(), format!("call_{id}").into());
        self.item(item, Vec::new(), json!({}))
    }

    fn item(mut self, mut item: Value, steps: Vec<Step>, finished: Value) -> Self {
        let index = self.items;
        self.items += 1;
        self = self.event(
            json!({"type": "response.output_item.added", "output_index": index, "item": item}),
        );
        self.steps.extend(steps);
        finished
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(field, value)| item[field] = value.clone());
        self.event(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        )
    }

    /// Sends nothing for this long.
    pub fn pause(mut self, pause: Duration) -> Self {
        self.steps.push(Step::Pause(pause));
        self
    }

    /// Any event of the Responses API.
    pub fn event(mut self, event: Value) -> Self {
        self.steps.push(Step::Event(event));
        self
    }

    /// Goes on once the gate is open.
    pub fn wait(mut self, gate: &Gate) -> Self {
        self.steps.push(Step::Wait(gate.clone()));
        self
    }

    /// Ends in `response.failed` with this code, such as `context_length_exceeded`.
    pub fn fail(self, code: &str) -> Self {
        let error = json!({"code": code, "message": "scripted failure"});
        let mut reply = self.event(
            json!({"type": "response.failed", "response": {"id": "resp_failed", "error": error}}),
        );
        reply.steps.push(Step::End);
        reply
    }

    /// The reply that the prompt itself asks for.
    ///
    /// | Prompt | Reply |
    /// |---|---|
    /// | `say: TEXT` | that text |
    /// | `slow: N`, `words: N` | N words, 50 ms apart or at once |
    /// | `hang: TEXT` | that text, and then nothing, for ever |
    /// | `think: TEXT` | reasoning, then an answer |
    /// | `run: SCRIPT`, `ask: SCRIPT` | a command; ` ;; ` separates parallel ones |
    /// | `patch: FILE`, `code: JAVASCRIPT`, `call: NAME JSON` | that call |
    /// | `fail: CODE`, `http: STATUS` | that failure |
    /// | anything else | `echo: ` and its first 200 characters |
    ///
    /// Once a tool has answered, the reply is `tool finished`.
    pub fn for_prompt(request: &Request) -> Self {
        let (verb, rest) = request.prompt.split_once(": ").unwrap_or_default();
        let word = |n: usize| format!("word{n}{}", if n % 10 == 9 { "\n" } else { " " });
        let words = || {
            (0..rest.parse().unwrap_or(0))
                .map(word)
                .collect::<String>()
                .trim_end()
                .replace('\n', " \n")
        };
        let reply = Self::new();
        match verb {
            _ if request.tool_output.is_some() => reply.say("tool finished"),
            "say" => reply.say(rest),
            "slow" => reply.pace(Duration::from_millis(50)).say(words()),
            "words" => reply.say(words()),
            "hang" => reply.say_in_two(&format!("{rest}\n\n"), &Gate::default(), "never"),
            "think" => reply
                .think(format!("**{rest}**\n\nWeighing the options."))
                .say("thought it through"),
            "run" => rest.split(" ;; ").fold(reply, Self::run),
            "ask" => rest.split(" ;; ").fold(reply, Self::ask),
            "patch" => reply.patch(rest),
            "code" => reply.code(rest),
            "call" => {
                let (name, arguments) = rest.split_once(' ').unwrap_or((rest, "{}"));
                reply.call(name, serde_json::from_str(arguments).unwrap_or_default())
            }
            "fail" => reply.fail(rest),
            "http" => Self::http(rest.parse().unwrap_or(500)),
            _ => reply.say(format!("echo: {:.200}", request.prompt)),
        }
    }
}
