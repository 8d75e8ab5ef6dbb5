//! A session's tool calls as items of the stream.

use serde::Deserialize;
use serde_json::json;

use crate::event::{Tool, ToolCall, ToolResult, ToolStatus};
use crate::protocol::exec::{Agents, Details, McpResult, Problem, Status};
use crate::protocol::snake_case;

/// The item for a call, with its result if it has ended. `None` for a tool that the schema lacks.
pub(super) fn details(call: &ToolCall, result: Option<&ToolResult>) -> Option<Details> {
    let status = match result.map(|result| result.status) {
        None | Some(ToolStatus::Unfinished) => Status::InProgress,
        Some(ToolStatus::Completed) => Status::Completed,
        Some(ToolStatus::Declined) if call.tool == Tool::Exec => Status::Declined,
        Some(ToolStatus::Declined | ToolStatus::Failed) => Status::Failed,
    };
    let output = result.and_then(|result| result.output.clone());
    let data = result.and_then(|result| result.data.as_deref());
    Some(match call.tool {
        Tool::Exec => {
            let wrapped = call.command.as_ref().or(result.and_then(|r| r.command.as_ref()));
            Details::CommandExecution {
                command: wrapped.unwrap_or(&call.label).clone(),
                aggregated_output: output.unwrap_or_default(),
                exit_code: result.and_then(|result| result.exit_code),
                status,
            }
        }
        Tool::Custom if !call.changes.is_empty() => {
            Details::FileChange { changes: call.changes.clone(), status }
        }
        Tool::Mcp => {
            let (server, tool) = call.label.split_once('.')?;
            let (result, error) = match (data, output) {
                (Some(data), _) => (McpResult::deserialize(data).ok(), None),
                (None, Some(text)) if status == Status::Completed => {
                    let content = vec![json!({"type": "text", "text": text})];
                    (Some(McpResult { content, ..McpResult::default() }), None)
                }
                (None, message) => (None, message.map(|message| Problem { message })),
            };
            let arguments = call.arguments.as_deref().cloned().unwrap_or_default();
            let (server, tool) = (server.into(), tool.into());
            Details::McpToolCall { server, tool, arguments, result, error, status }
        }
        Tool::Function if call.label == "web_search" => {
            let action = data.map(|data| &data["action"]).filter(|action| action.is_object());
            Details::WebSearch {
                call_id: Some(call.call_id.clone()),
                query: data.and_then(|data| data["query"].as_str()).unwrap_or_default().into(),
                action: action.cloned().unwrap_or_else(|| json!({"type": "other"})),
            }
        }
        Tool::Function => {
            let tool = match snake_case(&call.label) {
                tool if tool == "resume_agent" => "wait".into(),
                tool if ["spawn_agent", "send_input", "wait", "close_agent"].contains(&&*tool) => {
                    tool
                }
                _ => return None,
            };
            let mut agents = Agents::deserialize(data.or(call.arguments.as_deref())?).ok()?;
            agents.agents_states.values_mut().for_each(|a| a.status = snake_case(&a.status));
            Details::CollabToolCall { tool, agents, status }
        }
        Tool::Custom => return None,
    })
}
