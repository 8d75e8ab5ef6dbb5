//! Our types, held against the schemas that the real Codex prints. `CODEX_VERSION` picks the release.

use std::collections::BTreeSet;
use std::process::Command;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::Version;
use super::app_server::ServerMessage;
use super::rollout::RolloutLine;
use crate::testing::{Sandbox, ScriptedModel, install};

fn version() -> Version {
    std::env::var("CODEX_VERSION").map_or(Version::PINNED, |text| Version::parse(&text).unwrap())
}

fn dump(arguments: &[&str], files: &[&str]) -> Vec<Value> {
    let sandbox = Sandbox::new(&ScriptedModel::start().unwrap()).unwrap();
    let mut codex = Command::new(install(version()).unwrap());
    assert!(
        codex
            .arg("app-server")
            .args(arguments)
            .arg("--out")
            .arg(sandbox.project())
            .envs(sandbox.env())
            .status()
            .unwrap()
            .success()
    );
    files
        .iter()
        .map(|file| {
            serde_json::from_slice(&std::fs::read(sandbox.project().join(file)).unwrap()).unwrap()
        })
        .collect()
}

/// Instances of a schema that between them take each of its alternatives: with every optional
/// field if `full`, and with none otherwise.
fn instances(schema: &Value, root: &Value, full: bool, depth: u8) -> Vec<Value> {
    let inner = |schema: &Value| instances(schema, root, full, depth);
    if let Some(pointer) = schema["$ref"].as_str() {
        let target = root.pointer(&pointer[1..]).unwrap();
        return depth
            .checked_sub(1)
            .map_or(Vec::new(), |depth| instances(target, root, full, depth));
    }
    let choices =
        ["oneOf", "anyOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    let choices: Vec<Value> = choices.flat_map(inner).filter(|choice| !choice.is_null()).collect();
    let kind = schema["type"].as_str().or(schema["type"][0].as_str());
    let own = match (kind, schema["enum"].as_array()) {
        (_, Some(names)) => names.clone(),
        (Some("object"), _) => objects(schema, full, &inner),
        (Some("array"), _) => inner(&schema["items"])
            .into_iter()
            .map(|item| json!([item]))
            .chain([json!([])])
            .collect(),
        (Some("integer" | "number"), _) => vec![json!(1)],
        (Some("boolean"), _) => vec![json!(true)],
        (Some("null"), _) => vec![Value::Null],
        (None, _) if !choices.is_empty() => return choices,
        _ => vec![json!("text")],
    };
    let Some(Value::Object(common)) = own.first().filter(|_| !choices.is_empty()) else {
        return own;
    };
    let with_common = |choice: &Value| {
        common.clone().into_iter().chain(choice.as_object().cloned().unwrap_or_default()).collect()
    };
    choices.iter().map(with_common).collect()
}

fn objects(schema: &Value, full: bool, inner: &dyn Fn(&Value) -> Vec<Value>) -> Vec<Value> {
    let is_wanted = |name: &String| {
        full || schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)))
    };
    let named =
        schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| is_wanted(name));
    let any = Some(&schema["additionalProperties"])
        .filter(|any| any.is_object())
        .map(|any| ("key".into(), any));
    let fields: Vec<(String, Vec<Value>)> = named
        .map(|(name, field)| (name.clone(), field))
        .chain(any)
        .map(|(name, field)| (name, inner(field)))
        .collect();
    let nth = |n: usize| -> Map<_, _> {
        fields
            .iter()
            .filter_map(|(name, values)| {
                Some((name.clone(), values.get(n).or(values.first())?.clone()))
            })
            .collect()
    };
    (0..fields.iter().map(|(_, values)| values.len()).max().unwrap_or(1))
        .map(|n| nth(n).into())
        .collect()
}

/// `parse` gives the debug form of what we make of an instance, and `kind` its name.
/// Each of the `known` kinds must parse, and each optional field of ours must be filled by some
/// instance, apart from those that are found `elsewhere`.
fn check(
    schemas: &[Value],
    kind: fn(&Value) -> String,
    parse: fn(String) -> String,
    known: &str,
    elsewhere: &str,
) {
    let field = Regex::new(r"(\w+): (None|Null|\[\]|.)").unwrap();
    let (mut met, mut empty, mut filled) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for (schema, full) in schemas.iter().flat_map(|schema| [(schema, true), (schema, false)]) {
        for instance in instances(schema, schema, full, 7) {
            let Some(kind) = known.split_whitespace().find(|known| *known == kind(&instance))
            else {
                continue;
            };
            let parsed = parse(instance.to_string());
            assert!(
                !parsed.starts_with("Other")
                    && !parsed.contains("(Other)")
                    && !parsed.contains("item: Other"),
                "{kind} is not understood: {instance}"
            );
            met.insert(kind);
            for found in field.captures_iter(&parsed) {
                if found[2].len() > 1 { &mut empty } else { &mut filled }
                    .insert(found[1].to_owned());
            }
        }
    }
    let gone: Vec<_> = known.split_whitespace().filter(|kind| !met.contains(kind)).collect();
    let unfilled: Vec<_> = empty
        .difference(&filled)
        .filter(|field| !elsewhere.split(' ').any(|known| known == *field))
        .collect();
    assert!(gone.is_empty() && unfilled.is_empty(), "Codex has no {gone:?} and no {unfilled:?}");
}

fn path(names: &[&Value]) -> String {
    names.iter().filter_map(|name| name.as_str()).collect::<Vec<_>>().join(":")
}

#[test]
fn the_rollout_types_fit_codexs_schema() {
    let known = "session_meta turn_context compacted response_item:message response_item:reasoning \
        response_item:function_call response_item:function_call_output response_item:custom_tool_call \
        response_item:custom_tool_call_output response_item:local_shell_call response_item:web_search_call \
        event_msg:task_started event_msg:task_complete event_msg:turn_aborted event_msg:user_message \
        event_msg:agent_message event_msg:token_count event_msg:thread_rolled_back event_msg:error \
        event_msg:item_completed:UserMessage event_msg:item_completed:AgentMessage \
        event_msg:item_completed:CommandExecution event_msg:item_completed:FileChange event_msg:item_completed:McpToolCall";
    check(
        &dump(&["generate-internal-json-schema"], &["RolloutLine.json"]),
        |line| path(&[&line["type"], &line["payload"]["type"], &line["payload"]["item"]["type"]]),
        |line| format!("{:?}", RolloutLine::parse(line).unwrap().item()),
        known,
        // Only the link gives details with an error, and no schema lists the kinds that Codex writes.
        &format!(
            "additional_details content_item_kinds {}",
            match version() {
                Version::PINNED => "current_date sandbox_policy timezone",
                _ => "attached_thread history_base subagent_history_start_ordinal",
            }
        ),
    );
}

#[test]
fn the_link_types_fit_codexs_schema() {
    let known = "turn/started turn/completed turn/plan/updated thread/tokenUsage/updated error warning model/rerouted \
        item/agentMessage/delta item/plan/delta item/reasoning/summaryTextDelta item/reasoning/textDelta \
        item/commandExecution/outputDelta serverRequest/resolved item/tool/call item/tool/requestUserInput \
        item/commandExecution/requestApproval item/fileChange/requestApproval item/permissions/requestApproval \
        mcpServer/elicitation/request item/started:commandExecution item/started:fileChange \
        item/completed:userMessage item/completed:agentMessage item/completed:plan item/completed:reasoning \
        item/completed:commandExecution item/completed:fileChange item/completed:mcpToolCall \
        item/completed:dynamicToolCall item/completed:collabAgentToolCall item/completed:webSearch";
    check(
        &dump(
            &["generate-json-schema", "--experimental"],
            &["ServerNotification.json", "ServerRequest.json"],
        ),
        |message| path(&[&message["method"], &message["params"]["item"]["type"]]),
        |message| format!("{:?}", ServerMessage::parse(message.into()).method),
        known,
        "",
    );
}
