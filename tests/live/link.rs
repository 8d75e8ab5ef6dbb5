//! On a release that has no link, each of these checks that it is refused.

use std::os::unix::fs::PermissionsExt;

use codex_headless::event::{Action, Kind, Source, Subject, TurnStatus};
use codex_headless::policy::{Decision, Policy, Verdict};
use codex_headless::protocol::rollout::{RolloutItem, RolloutLine};
use codex_headless::testing::Reply;
use codex_headless::{Error, Options, Session};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{Live, Rig, codex, eventually, kill, version};

async fn linked(rig: &Rig, set_up: impl FnOnce(Options) -> Options) -> Option<Live> {
    let options = set_up(rig.options(Source::Link));
    if version().supports_link() {
        return Some(Live::start(options).await);
    }
    assert!(
        matches!(Session::new(options).start().await, Err(Error::BadOption(why)) if why.contains("trust dialog"))
    );
    None
}

fn policy(text: &str) -> impl FnOnce(Options) -> Options {
    let policy: Policy = text.parse().unwrap();
    |options| options.policy(policy)
}

#[tokio::test]
async fn deltas_add_up_to_the_answer_and_the_title_thread_stays_hidden() {
    let rig = Rig::new();
    let Some(mut live) = linked(&rig, |options| options).await else { return };
    let outcome = live.turn("slow: 20").await;
    let deltas = live.events("turn_delta");
    assert!(deltas.len() >= 20 && deltas.iter().all(|delta| delta["source"] == "link"));
    assert_eq!(
        deltas.iter().map(|delta| delta["textDelta"].as_str().unwrap()).collect::<String>(),
        outcome.full_text
    );
    live.watcher.screen("Scripted title").await.unwrap();
    assert!(live.watcher.seen().iter().all(|event| !event.to_json().contains("Scripted title")));
    live.stop().await;
}

#[tokio::test]
async fn a_command_computed_in_javascript_is_reported_exactly() {
    let rig = Rig::new();
    std::fs::create_dir(rig.file("sub")).unwrap();
    let Some(mut live) = linked(&rig, |options| options).await else { return };
    let script =
        "echo \"a\u{1b}[2Kb\" 'x  y'\n\ttouch $HOME\\ é # sk-abcdefghijklmnopqrstuvwxyz012345";
    let (start, end) = script.split_at(8);
    let code = format!(
        "code: await tools.exec_command({{cmd: {} + {}, workdir: 'sub', sandbox_permissions: 'require_escalated', justification: 'j'}})",
        json!(start),
        json!(end)
    );
    let turn = live.prompt(&code).await;
    let condition = live.answer("codex.approval", Action::DENY).await;
    let approval = condition.approval().unwrap();
    assert_eq!(
        (approval.command.as_deref(), approval.exact, &approval.workdir),
        (Some(script), true, &Some(rig.file("sub")))
    );
    live.finish(turn).await;
    let result = &live.events("tool_completed")[0];
    assert_eq!(
        (&result["callId"], &result["status"]),
        (&json!(approval.call_id), &json!("declined"))
    );
    live.stop().await;
}

#[tokio::test]
async fn a_rule_allows_its_command_and_not_a_second_line() {
    let rig = Rig::new();
    std::process::Command::new("git")
        .arg("init")
        .arg("-q")
        .arg(rig.sandbox.project())
        .status()
        .unwrap();
    let Some(mut live) =
        linked(&rig, policy("[[rule]]\ncommand = ['git', 'status']\ndecision = 'allow'")).await
    else {
        return;
    };
    for prompt in ["ask: git status", "ask: git status\ntouch made"] {
        assert_eq!(live.turn(prompt).await.status, TurnStatus::Completed);
    }
    let pairs = |events: Vec<Value>, a: &str, b: &str| {
        events.iter().map(|e| json!([e[a], e[b]])).collect::<Vec<_>>()
    };
    assert_eq!(
        pairs(live.events("answered"), "action", "rule"),
        [json!(["approve", "rule 1 (line 1)"]), json!(["deny", "default"])]
    );
    assert_eq!(
        pairs(live.events("tool_completed"), "status", "exitCode"),
        [json!(["completed", 0]), json!(["declined", null])]
    );
    assert_eq!(live.events("conditions").len(), 4);
    assert!(!rig.file("made").exists());
    live.stop().await;
}

#[tokio::test]
async fn three_parallel_approvals_each_get_their_own_answer() {
    let rig = Rig::new();
    let decide = |approval: &codex_headless::event::Approval| match approval.command.as_deref() {
        Some("touch a") => Verdict::new(Decision::Ask, "a"),
        Some("touch b") => Verdict::new(Decision::Deny, "b"),
        _ => Verdict::new(Decision::Allow, "c"),
    };
    let Some(mut live) = linked(&rig, |options| options.decide(decide)).await else { return };
    let turn = live.prompt("ask: touch a ;; touch b ;; touch c").await;
    for _ in 0..2 {
        live.watcher
            .event("a decision", |e| matches!(e.kind, Kind::Answered { .. }).then_some(()))
            .await
            .unwrap();
    }
    while live.session.conditions().is_empty() {
        live.watcher.condition("codex.approval").await.unwrap();
    }
    live.session.answer(&live.session.conditions()[0].id, Action::APPROVE).await.unwrap();
    live.finish(turn).await;
    assert_eq!(["a", "b", "c"].map(|name| rig.file(name).exists()), [true, false, true]);
    live.stop().await;
}

#[tokio::test]
async fn an_edit_rule_sees_both_ends_of_a_move() {
    let rig = Rig::with(|request| {
        match &request.tool_output {
        None => Reply::new().custom("apply_patch", &format!("*** Begin Patch\n*** Update File: src/a\n*** Move to: {}\n@@\n-one\n+two\n*** End Patch", request.prompt)),
        Some(_) => Reply::new().say("done"),
    }
    });
    std::fs::create_dir(rig.file("src")).unwrap();
    std::fs::write(rig.file("src/a"), "one\n").unwrap();
    let set_up = |options: Options| {
        policy("[[rule]]\nedit = 'src/**'\ndecision = 'allow'")(options.args(["-s", "read-only"]))
    };
    let Some(mut live) = linked(&rig, set_up).await else { return };
    for (to, moves) in [("src/../b", false), ("src/b", true)] {
        live.turn(to).await;
        assert_eq!(rig.file(to).exists(), moves);
    }
    live.stop().await;
}

#[tokio::test]
async fn a_person_who_answers_in_the_tui_makes_the_condition_stale() {
    let rig = Rig::new();
    let Some(mut live) = linked(&rig, |options| options).await else { return };
    let turn = live.prompt("ask: echo x >> log").await;
    let condition = live.watcher.condition("codex.approval").await.unwrap();
    live.watcher.screen("Yes, proceed").await.unwrap();
    live.session.write("y").unwrap();
    live.finish(turn).await;
    assert!(matches!(
        live.session.answer(&condition.id, Action::APPROVE).await,
        Err(Error::Stale(_))
    ));

    // Both at once: the command still runs once, and a key that comes second is only a draft.
    let turn = live.prompt("ask: echo y >> log").await;
    live.watcher.screen("$ echo y >> log").await.unwrap();
    let condition = live.session.conditions()[0].clone();
    live.session.write("y").unwrap();
    let _ = live.session.answer(&condition.id, Action::APPROVE).await;
    live.finish(turn).await;
    assert_eq!(live.turn("next").await.full_text, "echo: next");
    assert_eq!(std::fs::read_to_string(rig.file("log")).unwrap(), "x\ny\n");
    live.stop().await;
}

#[tokio::test]
async fn a_subagents_approval_is_attributed_to_it_and_its_turn_stays_hidden() {
    let rig = Rig::new();
    let Some(mut live) = linked(&rig, |options| options).await else { return };
    live.turn(r#"call: collaboration.spawn_agent {"message":"ask: touch made","task_name":"t","fork_turns":"none"}"#).await;
    let condition = live.answer("codex.approval", Action::APPROVE).await;
    let agent = condition.approval().unwrap().agent.clone();
    assert!(agent.is_some() && agent != live.session.state().thread_id);
    live.watcher.screen("Completed").await.unwrap();
    assert!(rig.file("made").exists());
    assert_eq!(live.events("user_message").len(), 1);
    live.stop().await;
}

#[tokio::test]
async fn plans_tool_output_permissions_and_free_text_answers_come_over_it() {
    let rig = Rig::with(|request| match &request.tool_output {
        Some(output) => Reply::new().say(output),
        None => Reply::for_prompt(request),
    });
    rig.sandbox
        .configure("features.request_permissions_tool = true\ntools.update_plan.enabled = true")
        .unwrap();
    let Some(mut live) = linked(&rig, |options| options).await else { return };
    live.turn(r#"code: await tools.update_plan({plan: [{step: "look", status: "in_progress"}]})"#)
        .await;
    assert_eq!(
        live.events("plan_updated")[0]["steps"],
        json!([{"step": "look", "status": "in_progress"}])
    );

    let turn = live.prompt("run: until [ -e go ]; do echo tick; sleep 0.1; done").await;
    live.watcher
        .event("output", |e| matches!(e.kind, Kind::ToolOutputDelta { .. }).then_some(()))
        .await
        .unwrap();
    std::fs::write(rig.file("go"), "").unwrap();
    live.finish(turn).await;

    let turn = live
        .prompt(r#"call: request_permissions {"permissions": {"network": {"enabled": true}}}"#)
        .await;
    let condition = live.answer("codex.approval", Action::APPROVE).await;
    assert_eq!(condition.approval().unwrap().subject, Subject::Permissions);
    assert!(live.finish(turn).await.full_text.contains(r#""enabled":true"#));

    live.session.slash("/plan").await.unwrap();
    let turn = live.prompt(r#"call: request_user_input {"questions":[{"id":"q","header":"Q","question":"Which?","options":[{"label":"A","description":"a"}]}]}"#).await;
    let question = live.watcher.condition("codex.question").await.unwrap();
    live.session.answer_text(&question.id, "my own").await.unwrap();
    assert!(live.finish(turn).await.full_text.contains("my own"));
    live.stop().await;
}

#[tokio::test]
async fn the_death_of_the_app_server_fails_the_turn_with_that_cause() {
    let rig = Rig::new();
    let Some(mut live) = linked(&rig, |options| options).await else { return };
    let turn = live.prompt("hang: so far").await;
    let line = rig.processes().into_iter().find(|(_, line)| line.contains("--listen")).unwrap().1;
    let sockets =
        std::path::Path::new(line.trim().rsplit("unix://").next().unwrap()).parent().unwrap();
    assert_eq!(sockets.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    kill(rig.pid_of("--listen"), Signal::KILL);
    assert_eq!(live.finish(turn).await.error.unwrap().error_type, "link_lost");
    live.stop().await;
    eventually("no process is left", || rig.processes().is_empty());
    assert!(!sockets.exists());
}

/// The source that a session comes up with, and what its turn runs under.
async fn settings(options: Options) -> (Source, Value) {
    let mut live = Live::start(options.trust(true).env("PROBE", "seen")).await;
    live.turn("run: echo $PROBE").await;
    let state = live.session.state();
    let output = live.events("tool_completed")[0]["output"].clone();
    live.stop().await;
    let text = std::fs::read_to_string(&*state.file.unwrap()).unwrap();
    let line = text
        .lines()
        .map(|line| RolloutLine::parse(line).unwrap())
        .rfind(|line| matches!(line.item(), RolloutItem::TurnContext(_)))
        .unwrap();
    let turn: Value = serde_json::from_str(line.payload().unwrap().get()).unwrap();
    let (profile, cwd) = (&turn["permission_profile"], turn["cwd"].as_str().unwrap());
    let entries = profile["file_system"]["entries"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|entry| entry["access"] != "read");
    let root = cwd.trim_end_matches("/project");
    let mut entries: Vec<_> = entries.map(|entry| entry.to_string().replace(root, "")).collect();
    entries.sort();
    entries.dedup();
    (
        state.source,
        json!([
            turn["model"],
            turn["effort"],
            turn["approval_policy"],
            profile["type"],
            profile["network"],
            entries,
            turn["sandbox_policy"]["type"],
            output
        ]),
    )
}

#[tokio::test]
async fn by_default_codex_runs_under_the_same_settings_as_without_the_link() {
    const PROFILE: &str = "default_permissions = 'p'\n[permissions.p.filesystem]\n':root' = 'read'\n':tmpdir' = 'write'";
    const YOLO: &str = "--dangerously-bypass-approvals-and-sandbox";
    // Whether the link fits, the configuration, the arguments of a first session if this is its resume, and the arguments.
    type Case<'a> = (bool, &'a str, Option<&'a [&'a str]>, &'a [&'a str]);
    let cases: [Case<'_>; 10] = [
        (true, "", None, &[]),
        (true, "sandbox_mode = 'read-only'\napproval_policy = 'never'", None, &[]),
        (true, "", None, &["-s", "read-only", "-a", "never", "-m", "other-model"]),
        (
            true,
            "",
            None,
            &[
                "-c",
                "sandbox_workspace_write.network_access=true",
                "--config=shell_environment_policy.set.PROBE='set'",
            ],
        ),
        (true, "", None, &[YOLO]),
        (true, "", Some(&[]), &[]),
        (true, "", Some(&[YOLO]), &[]),
        (false, "", Some(&[]), &["-s", "read-only"]),
        (false, "", None, &["-s", "workspace-write", "--add-dir", "/usr/share"]),
        (false, PROFILE, None, &[]),
    ];
    for (fits, config, first, args) in cases {
        let run = async |source: Option<Source>| {
            let rig = Rig::untrusted();
            rig.sandbox.configure(config).unwrap();
            std::fs::write(rig.file(".codex/config.toml"), "model_reasoning_effort = 'high'")
                .unwrap();
            let mut options =
                source.into_iter().fold(rig.sandbox.options(codex()), Options::source);
            if let Some(first) = first {
                settings(options.clone().args(first)).await;
                options = options.resume(rig.sandbox.home().rollouts().pop().unwrap().thread_id);
            }
            settings(options.args(args)).await
        };
        let ((source, default), (_, plain)) = tokio::join!(run(None), run(Some(Source::Rollout)));
        assert_eq!(default, plain, "{config} {first:?} {args:?}");
        assert_eq!(
            source == Source::Link,
            fits && version().supports_link(),
            "{config} {first:?} {args:?}"
        );
    }
}

#[tokio::test]
async fn a_command_is_not_left_with_a_codex_that_is_still_starting() {
    let rig = Rig::new();
    let Some(mut live) = linked(&rig, |options| options).await else { return };
    let (session, server) = (live.session.clone(), rig.pid_of("app-server --listen"));
    kill(server, Signal::STOP);
    let entered = tokio::spawn(async move { session.slash("/nosuch").await });
    live.watcher.screen("›").await.unwrap();
    kill(server, Signal::CONT);
    let entered = live.watcher.within("the refusal", entered).await.unwrap().unwrap();
    assert!(
        matches!(&entered, Err(Error::Unconfirmed(why)) if why.contains("does not know")),
        "{entered:?}"
    );
    live.stop().await;
}

#[tokio::test]
async fn a_start_waits_for_a_slow_server_unless_it_is_stopped() {
    let rig = Rig::new();
    let (slow, gate) = (rig.file("slow-codex"), rig.file("gate"));
    let script = format!(
        "#!/bin/sh\ncase $* in *--listen*) cat gate;; esac\nexec '{}' \"$@\"\n",
        codex().display()
    );
    // Written by another process, since one that forks beside it would keep the file busy.
    let make = "mkfifo gate && printf %s \"$0\" > slow-codex && chmod +x slow-codex";
    let mut shell = std::process::Command::new("sh");
    assert!(
        shell.args(["-c", make, &script]).current_dir(rig.file("")).status().unwrap().success()
    );
    for stops in [false, true] {
        let mut live = Live::new(rig.sandbox.options(&slow));
        let (session, gate) = (live.session.clone(), gate.clone());
        let start = tokio::spawn(async move { session.start().await });
        if version().supports_link() {
            let held = tokio::task::spawn_blocking(|| std::fs::File::create(gate).unwrap());
            let _held = live.watcher.within("the server", held).await.unwrap();
            assert!(!start.is_finished());
            if stops {
                live.watcher.within("the stop", live.session.stop()).await.unwrap();
                assert!(matches!(start.await.unwrap(), Err(Error::Exited(_))));
                return eventually("no process is left", || rig.processes().is_empty());
            }
        }
        start.await.unwrap().unwrap();
        assert_eq!(live.turn("say: late").await.full_text, "late");
        live.stop().await;
    }
}
