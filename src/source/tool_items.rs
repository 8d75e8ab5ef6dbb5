//! Tool calls and their results, from the items of a rollout.

use std::path::Path;

use serde_json::Value;

use crate::event::{Tool, ToolCall, ToolResult, ToolStatus};
use crate::protocol::CallId;
use crate::protocol::rollout::{ResponseItem, TurnItem, parse_function_args};
use crate::shell::script_of;

/// The call that a response item makes, if it is one.
pub(super) fn call(
    item: &ResponseItem,
    cwd: &Path,
    fresh_id: impl FnOnce() -> CallId,
) -> Option<ToolCall> {
    Some(match item {
        ResponseItem::FunctionCall { call_id, name, namespace, arguments } => {
            function_call(call_id.clone(), namespace.as_deref(), name, arguments)
        }
        ResponseItem::CustomToolCall { call_id, name, input } if name == "apply_patch" => {
            patch(call_id.clone(), input, cwd)
        }
        ResponseItem::CustomToolCall { call_id, name, .. } => {
            ToolCall::new(call_id.clone(), Tool::Custom, name)
        }
        ResponseItem::LocalShellCall { call_id, action, .. } => {
            ToolCall::new(call_id.clone()?, Tool::Exec, script(&action["command"])?)
        }
        ResponseItem::WebSearchCall { id, .. } => {
            ToolCall::new(id.clone().unwrap_or_else(fresh_id), Tool::Function, "web_search")
        }
        _ => return None,
    })
}

fn function_call(id: CallId, namespace: Option<&str>, name: &str, arguments: &str) -> ToolCall {
    if matches!(name, "exec_command" | "shell" | "shell_command" | "container.exec") {
        let arguments = parse_function_args(arguments);
        if let Some(script) = ["cmd", "command"].iter().find_map(|key| script(arguments.get(*key)?))
        {
            return ToolCall::new(id, Tool::Exec, script);
        }
    }
    let mcp = match namespace {
        Some(namespace) => namespace.strip_prefix("mcp__").map(|s| (s.trim_end_matches('_'), name)),
        None => name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")),
    };
    match mcp {
        Some((server, tool)) => {
            ToolCall::mcp(id, server, tool, parse_function_args(arguments).into())
        }
        None => ToolCall::new(id, Tool::Function, name),
    }
}

fn script(command: &Value) -> Option<String> {
    match command {
        Value::String(script) => Some(script.clone()),
        argv => Some(script_of(&serde_json::from_value::<Vec<String>>(argv.clone()).ok()?)),
    }
}

/// `paths` are as the patch spells them, and `changes` as Codex reports them: absolute and sorted.
fn patch(id: CallId, text: &str, cwd: &Path) -> ToolCall {
    let mut changes: Vec<(&Path, &str, Option<&Path>)> = Vec::new();
    let headers = text.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(": "));
    for (verb, path) in headers.map(|(verb, path)| (verb, Path::new(path))) {
        match (verb, changes.last_mut()) {
            ("Add File", _) => changes.push((path, "add", None)),
            ("Update File", _) => changes.push((path, "update", None)),
            ("Delete File", _) => changes.push((path, "delete", None)),
            ("Move to", Some((_, _, moved))) => *moved = Some(path),
            _ => {}
        }
    }
    let mut call = ToolCall::patch(id, changes);
    call.changes.iter_mut().for_each(|c| c.path = cwd.join(&c.path).components().collect());
    call.changes.sort_by(|a, b| a.path.cmp(&b.path));
    call
}

/// A call and its result, from a finished item. Calls made from JavaScript appear only as these.
pub(super) fn finished(item: &TurnItem) -> Option<(ToolCall, ToolResult)> {
    let result = |id: &CallId, status: &Option<String>| {
        ToolResult::new(id.clone(), ToolStatus::from_codex(status.as_deref()))
    };
    let wrapped = |argv: &[String]| shlex::try_join(argv.iter().map(String::as_str)).ok();
    Some(match item {
        TurnItem::CommandExecution { id, command, status, exit_code, aggregated_output } => (
            ToolCall {
                command: wrapped(command),
                ..ToolCall::new(id.clone(), Tool::Exec, script_of(command))
            },
            ToolResult {
                exit_code: *exit_code,
                output: aggregated_output.clone(),
                command: wrapped(command),
                ..result(id, status)
            },
        ),
        TurnItem::FileChange { id, changes, status } => {
            let changes =
                changes.iter().map(|(path, c)| (&**path, &*c.kind, c.move_path.as_deref()));
            (ToolCall::patch(id.clone(), changes), result(id, status))
        }
        TurnItem::McpToolCall { id, server, tool, status, arguments, result: reply, error } => (
            ToolCall::mcp(id.clone(), server, tool, (**arguments).clone()),
            result(id, status).of_mcp(reply.as_deref(), error.as_deref()),
        ),
        _ => return None,
    })
}

/// What the text that a tool gave the model says of the call.
pub(super) enum Reply {
    Done(ToolResult),
    /// The command goes on in the background, under this session id.
    Running {
        session: String,
    },
}

pub(super) fn reply(call_id: &CallId, text: String) -> Reply {
    // Only Codex's header counts: the command's own output could imitate it.
    let (header, body) = match text.split_once("\nOutput:\n") {
        Some((header, body)) if header.contains("Wall time") => (header, Some(body)),
        _ => ("", None),
    };
    let field = |name: &str| header.lines().find_map(|line| line.strip_prefix(name));
    if let Some(session) = field("Process running with session ID ") {
        return Reply::Running { session: session.into() };
    }
    let code = field("Process exited with code ").or_else(|| field("Exit code: "));
    let (exit_code, output) = match body {
        Some(body) => (code.and_then(|code| code.trim().parse().ok()), body.into()),
        None => json_reply(&text).unwrap_or_else(|| (None, text.clone())),
    };
    let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let refused =
        body.is_none() && text.lines().next().is_some_and(|l| l.contains("rejected by user"));
    let status = match exit_code {
        Some(0) => ToolStatus::Completed,
        Some(_) => ToolStatus::Failed,
        None if refused => ToolStatus::Declined,
        None if starts(&["aborted"]) || text.contains("\naborted by user") => {
            ToolStatus::Unfinished
        }
        None if starts(FAILURES) => ToolStatus::Failed,
        None => ToolStatus::Completed,
    };
    Reply::Done(ToolResult {
        exit_code,
        output: Some(output),
        ..ToolResult::new(call_id.clone(), status)
    })
}

/// How Codex begins the reply to a call that it could not make.
const FAILURES: &[&str] = &[
    "Script failed",
    "exec_command failed",
    "apply_patch verification failed",
    "failed to parse function arguments",
    "unsupported call",
    "unsupported custom tool call",
];

/// Early releases reply with `{"output": ..., "metadata": {"exit_code": ...}}`.
fn json_reply(text: &str) -> Option<(Option<i32>, String)> {
    text.starts_with("{\"output\"").then_some(())?;
    let reply: Value = serde_json::from_str(text).ok()?;
    let code = reply["metadata"]["exit_code"].as_i64()?.try_into().ok();
    Some((code, reply["output"].as_str()?.into()))
}
