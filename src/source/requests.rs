//! The app-server's requests for approvals and answers, and the responses that they take.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::event::{Action, Approval, ConditionState, Question, Subject};
use crate::protocol::app_server::{self, Method};
use crate::protocol::{CallId, ThreadId, TurnId};
use crate::shell::script_of;

/// A request that waits for its response.
#[derive(Debug)]
pub(crate) struct Request {
    pub id: Value,
    pub thread: Option<ThreadId>,
    pub turn: Option<TurnId>,
    ask: Ask,
}

#[derive(Debug)]
enum Ask {
    /// Each action stands for a result. A form also takes its content as text.
    Choice {
        state: ConditionState,
        results: Vec<(Action, Value)>,
    },
    Questions {
        questions: Vec<app_server::Question>,
        answers: Map<String, Value>,
        at: usize,
    },
}

/// What an answer leads to.
#[derive(Debug)]
pub(crate) enum Step {
    Respond(Value),
    /// The request has another question.
    Next,
    /// The request has no response for this; the turn is interrupted instead.
    Interrupt,
}

impl Request {
    pub fn new(
        id: Value,
        method: Method,
        ours: Option<&ThreadId>,
        patch: impl Fn(&ThreadId, &CallId) -> Option<Vec<PathBuf>>,
    ) -> Option<Self> {
        let (params, (approval, results)) = match method {
            Method::CommandApproval(params) => (params.clone(), command(&params)),
            Method::EditApproval(params) => {
                let paths = params
                    .thread_id
                    .as_ref()
                    .zip(params.item_id.as_ref())
                    .and_then(|(t, c)| patch(t, c));
                (params.clone(), edit(&params, paths))
            }
            Method::PermissionsApproval(params) => (params.clone(), permissions(&params)),
            Method::Elicitation(params)
                if params.meta["codex_approval_kind"] == "mcp_tool_call" =>
            {
                (params.clone(), mcp_call(&params))
            }
            Method::Elicitation(params) => return Some(Self::of(id, &params, form(&params))),
            Method::Questions(params) if !params.questions.is_empty() => {
                let ask = Ask::Questions {
                    questions: params.questions.clone(),
                    answers: Map::new(),
                    at: 0,
                };
                return Some(Self::of(id, &params, ask));
            }
            _ => return None,
        };
        let approval = Approval {
            reason: params.reason.clone(),
            workdir: params.cwd.clone(),
            call_id: params.item_id.clone(),
            environment: params.environment_id.clone().filter(|id| id != "local"),
            agent: params.thread_id.clone().filter(|thread| Some(thread) != ours),
            options: results.iter().map(|(action, _)| action.label.clone()).collect(),
            ..approval
        };
        Some(Self::of(
            id,
            &params,
            Ask::Choice { state: ConditionState::Approval(approval.into()), results },
        ))
    }

    fn of(id: Value, params: &app_server::Request, ask: Ask) -> Self {
        Self { id, thread: params.thread_id.clone(), turn: params.turn_id.clone(), ask }
    }

    /// What it asks now, and the actions that answer that.
    pub fn shown(&self) -> (ConditionState, Vec<Action>) {
        match &self.ask {
            Ask::Choice { state, results } => {
                (state.clone(), results.iter().map(|(a, _)| a.clone()).collect())
            }
            Ask::Questions { questions, at, .. } => {
                let options: Vec<String> =
                    questions[*at].options.iter().map(|o| o.label.clone()).collect();
                let mut actions: Vec<_> =
                    options.iter().enumerate().map(|(i, o)| Action::option(i, o)).collect();
                actions.push(Action::new(Action::TEXT, "Answer in your own words"));
                actions.push(Action::new(Action::ABORT, "Do not answer"));
                let question = questions[*at].question.clone();
                let state = Question {
                    question,
                    number: at + 1,
                    total: questions.len(),
                    options,
                    schema: None,
                };
                (ConditionState::Question(state), actions)
            }
        }
    }

    /// `action` is one of those shown. Fails if the text for a form is no JSON object.
    pub fn answer(&mut self, action: &str, text: Option<&str>) -> Result<Step, String> {
        match &mut self.ask {
            Ask::Choice { .. } if action == Action::TEXT => {
                let content: Map<String, Value> = serde_json::from_str(text.unwrap_or_default())
                    .map_err(|error| {
                        format!("a form takes a JSON object that fits its schema: {error}")
                    })?;
                Ok(Step::Respond(json!({"action": "accept", "content": content})))
            }
            Ask::Choice { results, .. } => {
                let result = results.iter().find(|(offered, _)| offered.id == action);
                Ok(result.map_or(Step::Interrupt, |(_, result)| match result {
                    Value::Null => Step::Interrupt,
                    result => Step::Respond(result.clone()),
                }))
            }
            Ask::Questions { .. } if action == Action::ABORT => Ok(Step::Interrupt),
            Ask::Questions { questions, answers, at } => {
                let question = &questions[*at];
                let mut options = question.options.iter().enumerate();
                let chosen = options.find(|(index, _)| Action::option(*index, "").id == action);
                let answer =
                    chosen.map(|(_, option)| option.label.as_str()).or(text).unwrap_or_default();
                answers.insert(question.id.clone(), json!({"answers": [answer]}));
                if *at + 1 == questions.len() {
                    return Ok(Step::Respond(json!({"answers": answers})));
                }
                *at += 1;
                Ok(Step::Next)
            }
        }
    }
}

type Offer = (Approval, Vec<(Action, Value)>);

const APPROVE: (&str, &str) = (Action::APPROVE, "Yes, this once");
const SESSION: (&str, &str) = (Action::APPROVE_SESSION, "Yes, for the rest of the session");
const ALWAYS: (&str, &str) = (Action::APPROVE_ALWAYS, "Yes, and remember that for good");
const DENY: (&str, &str) = (Action::DENY, "No, and go on without it");
const ABORT: (&str, &str) = (Action::ABORT, "No, and end the turn");

fn offer((id, label): (&str, &str), result: Value) -> (Action, Value) {
    (Action::new(id, label), result)
}

fn approval(title: &str, subject: Subject) -> Approval {
    Approval { title: title.into(), subject, ..Approval::default() }
}

/// Codex honours `decline` and `cancel` even where it does not list them.
fn decisions(available: &[Value]) -> Vec<(Action, Value)> {
    let grants = available.iter().filter_map(|decision| {
        let words = decision["acceptWithExecpolicyAmendment"]["execpolicy_amendment"].as_array();
        let host_rule = &decision["applyNetworkPolicyAmendment"]["network_policy_amendment"];
        let always = |what: String| Action::new(ALWAYS.0, format!("Yes, and from now on {what}"));
        let action = match (decision.as_str(), words) {
            (Some("accept"), _) => Action::new(APPROVE.0, APPROVE.1),
            (Some("acceptForSession"), _) => Action::new(SESSION.0, SESSION.1),
            // The model may propose a rule that is far wider than its command.
            (_, Some(words)) => {
                let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
                always(format!("any command that starts with `{}`", words.join(" ")))
            }
            _ if host_rule["action"] == "allow" => {
                always(format!("any request to {}", host_rule["host"]))
            }
            _ => return None,
        };
        Some((action, json!({"decision": decision})))
    });
    let refusals = [(DENY, "decline"), (ABORT, "cancel")];
    grants
        .chain(refusals.map(|(action, decision)| offer(action, json!({"decision": decision}))))
        .collect()
}

fn command(params: &app_server::Request) -> Offer {
    let argv = params.command.as_deref().and_then(shlex::split).filter(|argv| is_verbatim(argv));
    let host = params.network_approval_context.as_ref().map(|context| context.host.clone());
    let base = match (params.kind.as_deref(), &host) {
        (_, Some(host)) => approval(&format!("Allow network access to {host}?"), Subject::Network),
        (None | Some("command"), None) => {
            approval("Would you like to run the following command?", Subject::Command)
        }
        (Some(kind), None) => approval(&format!("Allow this request ({kind})?"), Subject::Other),
    };
    let approval = Approval {
        exact: argv.is_some() || (host.is_some() && params.command.is_none()),
        command: argv.as_deref().map(script_of).or_else(|| params.command.clone()),
        command_parts: argv.unwrap_or_default(),
        permissions: params.permissions.clone(),
        host,
        ..base
    };
    (approval, decisions(params.available_decisions.as_deref().unwrap_or(&[json!("accept")])))
}

/// Codex puts these in the place of a command that it cannot quote, and of what looks like a secret.
fn is_verbatim(argv: &[String]) -> bool {
    !argv.is_empty()
        && argv[0] != "<command"
        && !argv.iter().any(|word| word.contains("[REDACTED_SECRET]"))
}

fn edit(params: &app_server::Request, paths: Option<Vec<PathBuf>>) -> Offer {
    let approval = Approval {
        exact: paths.is_some(),
        paths: paths.unwrap_or_default(),
        permissions: params.grant_root.as_ref().map(|root| json!({"grantRoot": root})),
        ..approval("Would you like to make the following edits?", Subject::Edit)
    };
    (approval, decisions(&[json!("accept"), json!("acceptForSession")]))
}

fn permissions(params: &app_server::Request) -> Offer {
    let approval = Approval {
        exact: true,
        permissions: params.permissions.clone(),
        ..approval("Would you like to grant these permissions?", Subject::Permissions)
    };
    let results = vec![
        offer(
            (Action::APPROVE, "Yes, for this turn"),
            json!({"permissions": params.permissions, "scope": "turn"}),
        ),
        offer(SESSION, json!({"permissions": params.permissions, "scope": "session"})),
        offer(DENY, json!({"permissions": {}, "scope": "turn"})),
        offer(ABORT, Value::Null),
    ];
    (approval, results)
}

fn elicited(action: &str, meta: Value) -> Value {
    json!({"action": action, "content": null, "_meta": meta})
}

fn mcp_call(params: &app_server::Request) -> Offer {
    let persist = &params.meta["persist"];
    let persists = |scope| {
        *persist == scope || persist.as_array().is_some_and(|all| all.contains(&json!(scope)))
    };
    let lasting = [(SESSION, "session"), (ALWAYS, "always")]
        .into_iter()
        .filter(|(_, scope)| persists(*scope));
    let mut results = vec![offer(APPROVE, elicited("accept", Value::Null))];
    results.extend(
        lasting.map(|(action, scope)| offer(action, elicited("accept", json!({"persist": scope})))),
    );
    results.extend([offer(DENY, elicited("decline", Value::Null)), offer(ABORT, Value::Null)]);
    let approval = Approval {
        permissions: Some(
            json!({"server": params.server_name, "arguments": params.meta["tool_params"]}),
        ),
        ..approval(params.message.as_deref().unwrap_or_default(), Subject::Mcp)
    };
    (approval, results)
}

fn form(params: &app_server::Request) -> Ask {
    let question = params.message.clone().unwrap_or_default();
    let schema = params.requested_schema.clone();
    let state = Question { question, number: 1, total: 1, options: Vec::new(), schema };
    let results = vec![
        offer((Action::TEXT, "Fill in the form"), Value::Null),
        offer((Action::DENY, "Do not answer"), elicited("decline", Value::Null)),
        offer(ABORT, Value::Null),
    ];
    Ask::Choice { state: ConditionState::Question(state), results }
}
