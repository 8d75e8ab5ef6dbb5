use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::rig::Rig;

pub struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    pub seen: Vec<Value>,
    calls: u64,
}

impl Client {
    pub fn new(rig: &Rig) -> Self {
        let mut server = rig.command(&["serve"]).stdin(Stdio::piped()).spawn().unwrap();
        Self {
            lines: BufReader::new(server.stdout.take().unwrap()).lines(),
            server,
            seen: Vec::new(),
            calls: 0,
        }
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.calls += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.calls, "method": method, "params": params});
        writeln!(self.server.stdin.as_ref().unwrap(), "{request}").unwrap();
        self.calls
    }

    fn find(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        while !self.seen.iter().any(&matches) {
            self.seen.push(serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap());
        }
        self.seen.iter().find(|message| matches(message)).unwrap().clone()
    }

    fn response(&mut self, id: u64) -> Value {
        self.find(|message| message["id"] == id)
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let response = self.response(id);
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    fn events(&self, session: &Value) -> Vec<Value> {
        let ours = self.seen.iter().filter(|message| message["params"]["sessionId"] == *session);
        ours.map(|message| message["params"]["event"].clone()).collect()
    }
}

#[test]
fn a_blocked_session_holds_up_no_other_and_a_client_can_catch_up() {
    let rig = Rig::new();
    let mut client = Client::new(&rig);
    let a = client.call("session.start", json!({"cwd": "."}))["sessionId"].clone();
    let b = client.call("session.start", json!({"cwd": ".", "events": {"channels": ["semantic"]}}))
        ["sessionId"]
        .clone();
    let asking = client.call("session.prompt", json!({"sessionId": a, "text": "ask: touch made"}))
        ["turnId"]
        .clone();
    let slow = client.send("session.outcome", json!({"sessionId": a, "turnId": asking}));
    let withdrawn = client.send("session.prompt", json!({"sessionId": a, "text": "never sent"}));

    let turn =
        client.call("session.prompt", json!({"sessionId": b, "text": "say: from b"}))["turnId"]
            .clone();
    assert_eq!(
        client.call("session.outcome", json!({"sessionId": b, "turnId": turn}))["fullText"],
        "from b"
    );
    assert!(client.events(&b).iter().all(|event| event["channel"] == "semantic"));
    client.call("$/cancelRequest", json!({"id": withdrawn}));
    assert_eq!(client.response(withdrawn)["error"]["code"], -32800);

    let asked = client.find(|message| message["params"]["event"]["type"] == "conditions");
    let answer = json!({"sessionId": a, "conditionId": asked["params"]["event"]["conditions"]["codex.approval"]["id"], "action": "approve"});
    client.call("session.answer", answer.clone());
    assert_eq!(client.response(slow)["result"]["status"], "completed");
    let again = client.send("session.answer", answer);
    assert_eq!(client.response(again)["error"]["data"]["kind"], "stale");

    client.call("session.subscribe", json!({"sessionId": a, "events": {"snapshots": true}}));
    client.find(|message| {
        message["params"]["event"]["plain"]
            .as_str()
            .is_some_and(|screen| screen.contains("tool finished"))
    });
    client.call("session.stop", json!({"sessionId": a}));
    let live: Vec<Value> =
        client.events(&a).into_iter().filter(|event| event["type"] != "snapshot").collect();
    let again = client.call("session.events", json!({"sessionId": a, "fromSeq": live[3]["seq"]}));
    assert_eq!(again, json!({"events": live[3..], "truncated": false}));
    assert_eq!(
        client.call("history.list", json!({"limit": 5}))["sessions"].as_array().unwrap().len(),
        2
    );
    assert!(!rig.model.prompts().contains(&"never sent".into()));

    client.call("session.prompt", json!({"sessionId": b, "text": "hang: on"}));
    drop(client.server.stdin.take());
    client.find(|message| message["params"]["event"]["status"] == "interrupted");
    assert_eq!((client.server.wait().unwrap().code(), rig.processes()), (Some(0), vec![]));
}

#[test]
fn an_exec_run_streams_its_steps_and_trusts_nothing() {
    let rig = Rig::untrusted();
    let mut client = Client::new(&rig);
    let task = json!({"prompt": "run: touch made", "sandbox": "workspace-write"});
    let run = client.call("exec.start", json!({"options": {"cwd": "."}, "task": task}));
    assert_eq!(client.call("exec.outcome", run)["status"], "completed");
    assert!(
        client
            .seen
            .iter()
            .any(|message| message["params"]["step"]["normalized"][0]["type"] == "command")
    );
    let config = std::fs::read_to_string(rig.sandbox.home().path().join("config.toml")).unwrap();
    assert!(rig.file("made").exists() && !config.contains("trust"));
}
