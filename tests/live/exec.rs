use std::process::Command;
use std::sync::{Arc, Mutex};

use codex_headless::MAX_PROMPT_CHARS;
use codex_headless::event::Source;
use codex_headless::exec::{Outcome, Run, SandboxMode, Status, Task};
use codex_headless::protocol::Version;
use codex_headless::testing::Reply;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::approvals::MCP_SERVER;
use crate::rig::{Ran, Rig, codex, eventually, kill, name, sources, version};

#[path = "../../examples/exec_failover.rs"]
#[expect(dead_code, reason = "the example's `main`")]
mod failover;

async fn outcome(rig: &Rig, task: Task) -> Outcome {
    Run::start(&rig.sandbox.options(codex()), task).await.unwrap().outcome().await
}

fn lines(ran: &Ran) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A stream without thread ids, and without the differences that docs/exec.md lists.
fn comparable(ran: &Ran, source: Source) -> Vec<Value> {
    let mut lines = lines(ran);
    for line in &mut lines {
        let mut forget = |within: &str, key: &str| {
            line.pointer_mut(within)
                .and_then(Value::as_object_mut)
                .and_then(|part| part.remove(key))
        };
        assert!(forget("", "thread_id").is_none_or(|id| id.as_str().unwrap().len() == 36));
        if version() < Version::PINNED {
            forget("/item", "phase");
        }
        if version() < Version(0, 160, 0) {
            forget("/usage", "cache_write_input_tokens");
            forget("", "message");
            forget("/error", "message");
        }
        let may_be_bare = version() < Version(0, 160, 0) || line["type"] == "item.started";
        if let Some(command) = line.pointer_mut("/item/command")
            && source != Source::Link
            && may_be_bare
            && let Some([_, flag, script]) = shlex::split(command.as_str().unwrap()).as_deref()
            && flag == "-lc"
        {
            *command = script.as_str().into();
        }
    }
    lines
}

/// Gives each prompt to Codex's own `exec --json` and to `run --format exec`.
fn assert_streams_agree(rig: &Rig, sources: &[Source], prompts: &[(&str, &str)], args: &[&str]) {
    for (prompt, sign) in prompts {
        let mut command = Command::new(codex());
        command.args(["exec", "--json", "--skip-git-repo-check"]).args(args).arg(prompt);
        command.envs(rig.sandbox.env()).current_dir(rig.sandbox.project());
        // On a busy machine, the `exec` of 0.144.3 sometimes loses the output of a quick command.
        let retries = if version() < Version(0, 160, 0) { 4 } else { 0 };
        let mut exec = || Ran::from(command.output().unwrap());
        let whole = (0..retries).map(|_| exec()).find(|real| real.stdout.contains(sign));
        let real = whole.unwrap_or_else(exec);
        assert!(real.stdout.contains(sign), "{real:?}");
        for &source in sources {
            let ours = ["run", "--format", "exec", "--source", &name(source), prompt, "--"];
            let ours = rig.run(&[&ours, args].concat());
            assert_eq!(comparable(&ours, source), comparable(&real, source), "{source:?} {prompt}");
            assert_eq!(ours.status, real.status, "{ours:?}");
        }
    }
}

#[test]
fn the_projection_agrees_with_codex_exec() {
    let prompts = [
        ("say: hello there", "agent_message"),
        ("think: hard", "\"reasoning\""),
        ("run: echo \"it's\" $((1 + 1))", "it's 2"),
        ("run: echo no >&2; exit 3", r#"no\n","exit_code":3"#),
        ("patch: new.txt", "file_change"),
        ("fail: context_length_exceeded", "turn.failed"),
    ];
    assert_streams_agree(&Rig::new(), &sources(), &prompts, &[]);
}

#[test]
fn the_projection_agrees_on_plans_mcp_calls_and_several_messages() {
    let plan = |status| json!({"plan": [{"step": "look", "status": status}]});
    let rig = Rig::with(move |request| {
        let input = request.body["input"].as_array().unwrap();
        match input
            .iter()
            .filter(|item| item["type"].as_str().is_some_and(|t| t.ends_with("_output")))
            .count()
        {
            0 => Reply::new().comment("first a plan").call("update_plan", plan("in_progress")),
            // The older rollout does not list the calls that JavaScript makes.
            1 if version().supports_link() => {
                Reply::new().code("await tools.mcp__demo__note({text: 'hi'})")
            }
            1 | 2 => Reply::new().call("update_plan", plan("completed")),
            _ => Reply::new().think(" ").say("done"),
        }
    });
    let server = MCP_SERVER
        .replace("\"inputSchema\"", r#""annotations":{"readOnlyHint":true},"inputSchema""#);
    std::fs::write(rig.file("server.sh"), server).unwrap();
    rig.sandbox
        .configure("[mcp_servers.demo]\ncommand = 'sh'\nargs = ['server.sh']\nrequired = true")
        .unwrap();
    if version().supports_link() {
        rig.sandbox.configure("tools.update_plan.enabled = true").unwrap();
    }
    let sign = if version().supports_link() { "noted" } else { "item.updated" };
    assert_streams_agree(&rig, &sources(), &[("go", sign)], &[]);
}

#[test]
fn the_projection_agrees_on_warnings_and_retries() {
    let broke = Mutex::new(false);
    let rig = Rig::with(move |_| {
        let mut broke = broke.lock().unwrap();
        *broke = !*broke;
        if *broke {
            Reply::new().say_and_break("half an")
        } else {
            Reply::new().say("another answer")
        }
    });
    if version().supports_link() {
        assert_streams_agree(
            &rig,
            &[Source::Link],
            &[("go", "Reconnecting")],
            &["-m", "other-model"],
        );
    }
    let ran = rig.run(&["run", "--format", "exec", "--source", "rollout", "go"]).exits(0, "");
    assert_eq!(ran.field("item.completed", "item").len(), 1, "{ran:?}");
}

#[test]
fn a_projected_session_has_approvals_counts_on_when_resumed_and_replays() {
    for source in sources() {
        let rig = Rig::new();
        let run = ["run", "--format", "exec", "--source", &name(source)];
        let ran = rig
            .run(&[&run[..], &["--record", "rec", "-o", "out", "run: true", "say: two"]].concat())
            .exits(0, "");
        let ids = ran.field("item.completed", "item").into_iter().map(|item| item["id"].clone());
        assert_eq!(ids.collect::<Vec<_>>(), ["item_0", "item_1", "item_2"]);
        assert_eq!(std::fs::read_to_string(rig.file("out")).unwrap(), "two");
        assert_eq!(rig.run(&["replay", "--format", "exec", "rec"]).exits(0, "").stdout, ran.stdout);

        let resumed =
            rig.run(&[&run[..], &["--resume", "last", "say: three"]].concat()).exits(0, "");
        assert_eq!(lines(&resumed)[0], lines(&ran)[0]);
        assert_eq!(resumed.field("turn.completed", "usage")[0]["input_tokens"], 400);

        let denied = rig.run(&[&run[..], &["ask: touch made"]].concat());
        let status = &denied.field("item.completed", "item")[0]["status"];
        let is_told = source == Source::Link || version() >= Version::PINNED;
        assert_eq!(status, if is_told { "declined" } else { "in_progress" });
        assert!(!rig.file("made").exists());
    }
}

#[tokio::test]
async fn any_prompt_reaches_the_model_as_it_is() {
    let rig = Rig::new();
    let longest = "é".repeat(MAX_PROMPT_CHARS);
    let prompts = [
        "--dangerously-bypass-approvals-and-sandbox",
        "resume",
        "-",
        "!touch made",
        "/new\n\x1b $(id)",
        &longest,
    ];
    for prompt in prompts {
        assert_eq!(outcome(&rig, Task::new(prompt)).await.status, Status::Completed);
    }
    assert!(rig.model.prompts() == prompts);
    let ran = rig.run(&["exec", "--not a flag"]).exits(0, "");
    assert_eq!(ran.field("agent_message", "text"), ["echo: --not a flag"]);
}

#[tokio::test]
async fn model_effort_and_sandbox_hold_for_a_new_and_a_resumed_thread() {
    let seen = Arc::new(Mutex::new(Value::Null));
    let last = seen.clone();
    let rig = Rig::with(move |request| {
        *last.lock().unwrap() = json!([request.body["model"], request.body["reasoning"]["effort"]]);
        Reply::for_prompt(request)
    });
    let mut options = rig.sandbox.options(codex());
    for (effort, sandbox) in [("low", SandboxMode::ReadOnly), ("high", SandboxMode::WorkspaceWrite)]
    {
        let (model, effort) = (Some("gpt-5.5".to_owned()), Some(effort.to_owned()));
        let expected = json!([model, effort]);
        let task = Task { model, effort, sandbox: Some(sandbox), ..Task::new("run: touch made") };
        let outcome = Run::start(&options, task).await.unwrap().outcome().await;
        assert_eq!(*seen.lock().unwrap(), expected);
        assert_eq!(rig.file("made").exists(), sandbox == SandboxMode::WorkspaceWrite);
        options = options.resume(outcome.thread_id.unwrap());
    }
    assert_eq!(rig.sandbox.home().rollouts().len(), 1);
    rig.run(&["exec", "--resume", "last", "ask: touch ../outside"]).exits(0, "");
    assert!(!rig.sandbox.root().join("outside").exists());
}

#[tokio::test]
async fn failures_are_classified() {
    let rig = Rig::new();
    for (prompt, class) in [
        ("http: 429", "usage_limit_exceeded"),
        ("fail: insufficient_quota", "usage_limit_exceeded"),
        ("fail: usage_not_included", "usage_limit_exceeded"),
        ("fail: context_length_exceeded", "context_window_exceeded"),
        ("fail: server_is_overloaded", "server_overloaded"),
        ("fail: invalid_prompt", "unknown"),
    ] {
        let outcome = outcome(&rig, Task::new(prompt)).await;
        assert_eq!(
            (outcome.status, outcome.error.unwrap().error_type),
            (Status::Failed, class.into())
        );
    }
    rig.run(&["exec", "hi", "--", "--no-such-flag"]).exits(5, "--no-such-flag");
}

#[tokio::test]
async fn a_thread_goes_on_under_another_home() {
    let limited = Rig::with(|_| Reply::http(429));
    let spare = Rig::with(|request| {
        Reply::new()
            .say(format!("remembered: {}", request.body.to_string().contains("the first prompt")))
    });
    let homes = [limited.sandbox.home(), spare.sandbox.home()];
    let answer =
        failover::answer(&limited.sandbox.options(codex()), "the first prompt", &homes).await;
    assert_eq!(answer.unwrap(), "remembered: true");
}

#[tokio::test(flavor = "multi_thread")]
async fn no_process_is_left_however_a_run_ends() {
    let rig = Rig::new();
    let prompt = "run: touch begun; sleep 600";
    let begun =
        || eventually("the command runs", || std::fs::remove_file(rig.file("begun")).is_ok());
    let options = rig.sandbox.options(codex());

    let run = Run::start(&options, Task::new(prompt)).await.unwrap();
    let (canceller, running) = (run.canceller(), tokio::spawn(run.outcome()));
    begun();
    canceller.cancel();
    let cancelled = running.await.unwrap();
    assert_eq!(
        (cancelled.status, cancelled.thread_id.is_some(), rig.processes()),
        (Status::Cancelled, true, vec![])
    );

    let background = r#"call: exec_command {"cmd": "sleep 600", "yield_time_ms": 300}"#;
    assert_eq!(outcome(&rig, Task::new(background)).await.status, Status::Completed);
    eventually("the background command ends", || rig.processes().is_empty());

    let run = Run::start(&options, Task::new(prompt)).await.unwrap();
    begun();
    drop(run);
    eventually("no process is left", || rig.processes().is_empty());

    rig.run(&["exec", "--timeout", "2s", "hang: on"]).exits(4, "timed out");
    assert_eq!(rig.processes(), []);
    for (signal, status) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let child = rig.command(&["exec", prompt]).spawn().unwrap();
        begun();
        kill(child.id() as i32, signal);
        assert_eq!(child.wait_with_output().unwrap().status.code(), status);
        eventually("no process is left", || rig.processes().is_empty());
    }
}
