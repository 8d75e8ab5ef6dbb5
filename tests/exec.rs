//! `codex exec --json`, from recorded streams and a stand-in for Codex.

use std::io::Write;
use std::process::{Command, Stdio};

use codex_headless::exec::{Outcome, Projection, Run, SandboxMode, Saved, Status, Step, Task};
use codex_headless::history::CodexHome;
use codex_headless::protocol::exec::ThreadEvent;
use codex_headless::{Error, Options};
use serde_json::{Value, json};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/exec");
const TOURS: [&str; 3] = ["0.177.4/tour", "0.160.1/tour", "0.144.3/tour"];
const THREAD: &str = "01a2d640-5081-79b1-b440-5f29682c980e";

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{FIXTURES}/{name}.jsonl")).unwrap()
}

fn read(stream: &str) -> (Vec<Step>, Outcome) {
    let mut saved = Saved::new(stream.as_bytes());
    (saved.by_ref().map(Result::unwrap).collect(), saved.outcome().unwrap())
}

fn normalized(stream: &str) -> Vec<Value> {
    read(stream).0.iter().flat_map(|step| &step.normalized).map(|e| json!(e.activity)).collect()
}

fn events(steps: &[Step], kind: &str) -> Vec<Value> {
    let all = steps.iter().flat_map(|step| &step.events).map(|event| json!(event));
    all.filter(|event| event["type"] == kind).collect()
}

fn projected(stream: &str) -> Vec<ThreadEvent> {
    let mut projection = Projection::default();
    read(stream).0.iter().flat_map(|s| &s.events).flat_map(|e| projection.push(e)).collect()
}

fn cli(args: &[&str], stdin: &str) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_codex-headless"));
    command.arg("exec").args(args).stdin(Stdio::piped());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}

fn stand_in(script: &str) -> Options {
    let options = Options::new(FIXTURES).codex(format!("{FIXTURES}/stand-in.sh"));
    options.home(CodexHome::new(FIXTURES)).env("SCRIPT", script)
}

async fn run(options: &Options, task: Task) -> (Vec<Step>, Outcome) {
    let (mut run, mut steps) = (Run::start(options, task).await.unwrap(), Vec::new());
    while let Some(step) = run.next().await {
        steps.push(step);
    }
    (steps, run.outcome().await)
}

#[test]
fn the_typed_stream_writes_back_what_codex_wrote() {
    let future = r#"{"type":"turn.paused","why":[1]}
{"type":"item.completed","item":{"id":"item_0","depth":2,"type":"hologram"}}
{"type":"item.completed"}"#;
    let known = ["tour", "agents", "background", "usage-limit"];
    let known = known.map(|name| fixture(&format!("0.177.4/{name}"))).concat();
    for (stream, is_known) in [(known.as_str(), true), (future, false)] {
        for line in stream.lines() {
            let event: ThreadEvent = serde_json::from_str(line).unwrap();
            assert_eq!(json!(event), serde_json::from_str::<Value>(line).unwrap());
            assert_eq!(format!("{event:?}").contains("Unknown"), !is_known, "{line}");
        }
    }
}

#[test]
fn every_release_gives_the_same_normalized_events() {
    for tour in TOURS {
        let all = normalized(&fixture(tour));
        let kinds: Vec<_> = all.iter().map(|event| event["type"].as_str().unwrap()).collect();
        assert_eq!(
            kinds.join(" "),
            "unknown read read search list command write write write unknown unknown unknown \
             error unknown agent_message agent_message unknown"
        );
        assert_eq!(
            all[1],
            json!({"type": "read", "path": "README.md", "startLine": 1, "endLine": 2, "exitCode": 0,
                "success": true, "command": "sed -n '1,2p' README.md", "output": "one\ntwo\n"})
        );
        assert_eq!((&all[2]["exitCode"], &all[2]["success"]), (&json!(1), &json!(false)));
        let writes = all[6..9].iter().map(|write| json!([write["kind"], write["success"]]));
        assert_eq!(
            writes.collect::<Value>(),
            json!([["delete", true], ["add", true], ["add", false]])
        );
        let outcome = read(&fixture(tour)).1;
        assert_eq!(outcome.status, Status::Completed, "a retry notice decides nothing");
        assert_eq!(outcome.final_message.unwrap(), "all\u{2028}done");
    }
}

#[test]
fn a_command_that_does_more_than_look_stays_a_command() {
    for script in ["cat a > b", "sed -i 1p a", "find . -delete", "cat a && rm b", "rg a | sh"] {
        for command in [format!("/bin/bash -lc '{script}'"), script.into()] {
            let item = json!({"id": "item_0", "type": "command_execution", "command": command});
            let all = normalized(&json!({"type": "item.completed", "item": item}).to_string());
            assert_eq!((&all[0]["type"], &all[0]["command"]), (&json!("command"), &json!(script)));
        }
    }
}

#[test]
fn nothing_is_lost() {
    let odd = ["42", r#"{"type":"new","a":1,"a":2}"#, r#"{"type":"item.completed"}"#];
    let (_, printed, _) = cli(&["--from", "-"], &format!("not {{json\n{}", odd.join("\n")));
    let warning = r#"{"type":"warning","message":"not {json","stream":"stdout"}"#.to_owned();
    let unknown = odd.map(|raw| format!(r#"{{"type":"unknown","raw":{raw}}}"#));
    assert_eq!(printed.lines().collect::<Vec<_>>(), [&[warning][..], &unknown].concat());
    let left_running =
        json!({"type": "command", "command": "sleep 30", "output": "", "success": false});
    assert_eq!(normalized(&fixture("0.177.4/background"))[1], left_running);
}

#[test]
fn only_the_closing_event_decides_and_every_turn_is_closed() {
    let stream = fixture("0.177.4/usage-limit").repeat(70) + &fixture("0.144.3/tour");
    let lines: Vec<_> = stream.lines().collect();
    for kept in 278..=lines.len() {
        let (steps, outcome) = read(&lines[..kept].join("\n"));
        let status = match kept {
            280 => Status::Failed,
            _ if kept == lines.len() => Status::Completed,
            _ => Status::Incomplete,
        };
        assert_eq!(
            (outcome.status, outcome.final_message.is_some()),
            (status, kept == lines.len())
        );
        let count = |kind| events(&steps, kind).len();
        let turns = 70 + usize::from(kept > 281);
        assert_eq!((count("turn_started"), count("turn_completed")), (turns, turns));
        assert_eq!(
            (count("tool_started"), count("lifecycle_violation")),
            (count("tool_completed"), 0)
        );
    }
}

#[test]
fn a_usage_limit_is_known_with_either_apostrophe() {
    for name in ["0.177.4/usage-limit", "0.144.3/usage-limit"] {
        let (steps, outcome) = read(&fixture(name));
        assert_eq!(outcome.error.unwrap().error_type, "usage_limit_exceeded");
        assert_eq!(events(&steps, "api_error")[0]["errorType"], "quota_exceeded");
        assert_eq!(normalized(&fixture(name))[1]["errorType"], "usage_limit_exceeded");
    }
}

#[test]
fn the_semantic_channel_holds_enough_to_write_the_stream_again() {
    for name in TOURS.into_iter().chain(["0.177.4/agents", "0.177.4/usage-limit"]) {
        // A semantic call goes by its item's id, and only an interactive session is `bound`.
        let stream = fixture(name).replace("ws_1", "item_11");
        let lines: Vec<_> = read(&stream).0.into_iter().skip(1).flat_map(|step| step.raw).collect();
        assert_eq!(projected(&stream), lines, "{name}");
    }
    let steps = read(&fixture(TOURS[0])).0;
    let listing = &events(&steps, "tool_started")[3];
    assert_eq!(listing["fileOp"], json!({"type": "list", "path": "."}));
    assert_eq!((&listing["source"], &listing["label"]), (&json!("exec"), &json!("ls .")));
}

#[test]
fn the_projection_closes_an_unfinished_item_before_the_turn() {
    let lines = json!(projected(&fixture("0.177.4/background")));
    assert_eq!(
        (&lines[3]["type"], &lines[4]["type"]),
        (&json!("item.completed"), &json!("turn.completed"))
    );
    assert_eq!(lines[3]["item"], lines[1]["item"]);
}

#[test]
fn a_stream_as_people_save_it_reads_like_a_clean_one() {
    let clean = fixture(TOURS[0]);
    let expected = cli(&["--from", &format!("{FIXTURES}/{}.jsonl", TOURS[0])], "");
    assert_eq!((expected.0, expected.1.matches(THREAD).count()), (Some(0), 17));
    let saved = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n\r\n \n"));
    assert_eq!(cli(&["--from", "-"], &saved), expected);
}

#[test]
fn the_command_says_why_it_failed_and_then_writes_no_file() {
    let dir = tempfile::tempdir().unwrap();
    let out = dir.path().join("out");
    let from = ["--from", "-", "-o", out.to_str().unwrap()];
    assert_eq!(cli(&from, &fixture(TOURS[0])).0, Some(0));
    for (args, stdin, status, why) in [
        (&from[..], fixture("0.177.4/usage-limit"), 1, "usage_limit_exceeded"),
        (&from, fixture(TOURS[0]).replace("turn.completed", "x"), 1, "ends without"),
        (&from, "hello".into(), 2, "no event of"),
        (&["--from", "nowhere.jsonl"], String::new(), 2, "nowhere.jsonl"),
        (&["--sandbx"], String::new(), 2, "no such option"),
        (&[], " \n".into(), 2, "empty"),
        (&["--codex", "/no/such/codex", "hi"], String::new(), 5, "npm install"),
    ] {
        let (code, _, errors) = cli(args, &stdin);
        assert!(code == Some(status) && errors.contains(why), "{code:?} {errors}");
    }
    assert_eq!(std::fs::read_to_string(out).unwrap(), "all\u{2028}done");
}

#[tokio::test]
async fn the_command_line_holds_no_prompt_and_bypasses_nothing_unasked() {
    let said = async |options: &Options, task| {
        events(&run(options, task).await.0, "warning")[0]["message"].clone()
    };
    let options = stand_in(r#"echo "$*""#);
    assert_eq!(said(&options, Task::new("--help")).await, "exec --skip-git-repo-check --json -");
    let task = json!({"prompt": "p", "model": "-m", "effort": "low", "sandbox": "read-only"});
    assert_eq!(
        said(
            &options.clone().args(["--json", "-i", "a"]).resume(THREAD.into()),
            serde_json::from_value(task).unwrap()
        )
        .await,
        format!(
            "exec -i a --skip-git-repo-check --json --model=-m \
             --config=model_reasoning_effort=\"low\" --sandbox=read-only resume {THREAD} -"
        )
    );
    let bypass = Task { dangerously_bypass_approvals_and_sandbox: true, ..Task::new("p") };
    assert!(said(&options, bypass.clone()).await.as_str().unwrap().contains("--dangerously"));
    let both = Task { sandbox: Some(SandboxMode::ReadOnly), ..bypass };
    assert!(matches!(Run::start(&options, both).await, Err(Error::BadOption(_))));
    let by_name = Run::start(&options.resume("a-name".into()), Task::new("p")).await;
    assert!(matches!(by_name, Err(Error::BadOption(_))));
}

#[tokio::test]
async fn the_exit_code_decides_nothing() {
    let longest = Task::new("x".repeat(codex_headless::MAX_PROMPT_CHARS));
    let (_, outcome) = run(&stand_in("cat 0.177.4/tour.jsonl; exit 3"), longest).await;
    assert_eq!((outcome.status, outcome.exit_code), (Status::Completed, Some(3)));
    let (_, outcome) = run(&stand_in("head -n 5 0.177.4/tour.jsonl"), Task::new("p")).await;
    assert_eq!((outcome.status, outcome.exit_code), (Status::Incomplete, Some(0)));
    let (_, outcome) = run(&stand_in("printf 'Error: no' >&2; exit 1"), Task::new("p")).await;
    assert_eq!(outcome.error.unwrap().message, "Codex exited with status 1: Error: no");
}

#[tokio::test]
async fn a_cancel_after_the_closing_event_does_not_undo_it() {
    let mut run =
        Run::start(&stand_in("cat 0.177.4/tour.jsonl; sleep 600"), Task::new("p")).await.unwrap();
    while !matches!(run.next().await.unwrap().raw, Some(ThreadEvent::TurnCompleted { .. })) {}
    run.canceller().cancel();
    assert_eq!(run.outcome().await.status, Status::Completed);
}

#[tokio::test]
async fn the_credential_reaches_no_step_and_no_prompt() {
    let key = "sk-made-up-0123456789abcdefghijklmnop";
    let script = r#"echo "bad $CODEX_API_KEY" >&2; sed "s/one/$CODEX_API_KEY/" 0.177.4/tour.jsonl"#;
    let options = stand_in(script).env("CODEX_API_KEY", key);
    let (steps, outcome) = run(&options, Task::new("p")).await;
    let all = json!([steps, outcome]).to_string();
    assert!(!all.contains(key) && all.contains("bad [REDACTED_SECRET]"));
    assert!(all.contains(r"[REDACTED_SECRET]\ntwo"));
    assert!(matches!(Run::start(&options, Task::new(key)).await, Err(Error::BadText(_))));
}
