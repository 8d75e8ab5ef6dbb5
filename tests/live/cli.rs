use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use codex_headless::protocol::Version;
use rustix::process::Signal;
use serde_json::Value;

use crate::rig::{Ran, Rig, codex, eventually, kill, name, sources, version};

#[test]
fn three_prompts_in_an_untrusted_folder_are_three_turns() {
    for source in sources() {
        let ran = Rig::untrusted()
            .run(&[
                "run",
                "--trust",
                "--json",
                "--source",
                &name(source),
                "say: one",
                "run: false",
                "say: two",
            ])
            .exits(0, "");
        assert_eq!(ran.field("turn_started", "turnId"), ran.field("turn_completed", "turnId"));
        assert_eq!(ran.field("turn_completed", "fullText"), ["one", "tool finished", "two"]);
        assert_eq!(ran.field("tool_completed", "exitCode"), [1]);
        assert_eq!(ran.field("answered", "action"), ["accept"]);
        assert_eq!(
            (ran.field("ready", "source"), ran.field("bound", "file").len()),
            (vec![name(source).into()], 1)
        );
        assert!(
            ran.field("snapshot", "seq").is_empty() && ran.field("rollout_line", "seq").is_empty()
        );
        assert_eq!(ran.field("turn_committed", "text").last().unwrap(), "two");
    }
}

#[test]
fn standard_output_holds_only_the_answer_and_the_file_only_a_success() {
    let rig = Rig::new();
    let launcher =
        codex().ancestors().find(|dir| dir.ends_with("node_modules")).unwrap().join(".bin/codex");
    let mut child = rig
        .command(&["run", "--codex", launcher.to_str().unwrap(), "-o", "out", "run: true", "-"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all("\u{feff}say: from\r\nstdin\r\n".as_bytes()).unwrap();
    assert_eq!(
        Ran::from(child.wait_with_output().unwrap()).exits(0, "> true").stdout,
        "tool finished\nfrom\nstdin\n"
    );
    assert_eq!(rig.processes(), []);
    let cause = if version() >= Version(0, 160, 0) { "context window" } else { "no cause" };
    assert_eq!(
        rig.run(&["run", "-o", "out", "fail: context_length_exceeded", "say: unsent"])
            .exits(1, cause)
            .stdout,
        ""
    );
    assert_eq!(std::fs::read_to_string(rig.file("out")).unwrap(), "from\nstdin");
}

#[test]
fn without_a_terminal_it_trusts_nothing_and_approves_nothing() {
    for source in sources() {
        let rig = Rig::untrusted();
        rig.run(&["run", "--source", &name(source), "say: hi"]).exits(3, "--trust");
        assert!(rig.model.prompts().is_empty());
        let ran =
            rig.run(&["run", "--source", &name(source), "--trust", "--json", "ask: touch made"]);
        assert_eq!(ran.field("answered", "action"), ["accept", "deny"]);
        assert!(!rig.file("made").exists());
    }
}

#[test]
fn each_mistake_gets_a_message_that_says_what_to_do() {
    let rig = Rig::new();
    rig.run(&["run", "--codex", "/no/such/codex", "hi"]).exits(5, "npm install -g @openai/codex");
    rig.run(&["run", "-C", "nowhere", "hi"]).exits(2, "Create the folder");
    rig.run(&["run", "hi", " "]).exits(2, "empty");
    rig.run(&["run", "!ls"]).exits(2, "shell command");
    rig.run(&["run", "--policy", "none.toml", "hi"]).exits(2, "none.toml");
    rig.run(&["run", "-o", "nowhere/out", "hi"]).exits(2, "nowhere/out");
    rig.run(&["run", "hi", "--", "--no-such-flag"]).exits(5, "--no-such-flag");
    std::fs::remove_file(rig.sandbox.home().path().join("auth.json")).unwrap();
    for source in sources() {
        rig.run(&["run", "--source", &name(source), "hi"]).exits(3, "codex login");
    }
    std::fs::write(rig.sandbox.home().path().join("config.toml"), "oops").unwrap();
    rig.run(&["run", "hi"]).exits(5, "config");
    assert!(rig.model.prompts().is_empty());
}

#[test]
fn no_process_is_left_after_a_timeout_ctrl_c_or_our_own_death() {
    for source in sources() {
        let rig = Rig::new();
        rig.run(&["run", "--source", &name(source), "--timeout", "2s", "hang: on"])
            .exits(4, "timed out");
        assert_eq!(rig.processes(), []);
        for (signal, status) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
            let mut child = rig
                .command(&[
                    "run",
                    "--json",
                    "--source",
                    &name(source),
                    "run: touch begun; sleep 600",
                ])
                .spawn()
                .unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines();
            let reading = std::thread::spawn(|| {
                lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()).last()
            });
            eventually("the command runs", || std::fs::remove_file(rig.file("begun")).is_ok());
            kill(child.id() as i32, signal);
            assert_eq!(child.wait().unwrap().code(), status);
            let last = reading.join().unwrap().unwrap();
            match status {
                Some(_) => assert_eq!((rig.processes(), &last["type"]), (vec![], &"exit".into())),
                None => eventually("no process is left", || rig.processes().is_empty()),
            }
        }
    }
}

#[test]
fn the_demo_shows_a_reply_a_tool_and_an_approval_and_leaves_the_home_alone() {
    let rig = Rig::new();
    let ran = rig.run(&["demo"]).exits(0, "approve (policy");
    assert!(ran.stdout.contains("3 notes.txt"), "{ran:?}");
    assert_eq!(std::fs::read_dir(rig.sandbox.home().path()).unwrap().count(), 2);
}

#[test]
fn the_doctor_passes_this_release_and_says_what_is_wrong_with_an_impostor() {
    let rig = Rig::new();
    let report: Value =
        serde_json::from_str(&rig.run(&["doctor", "--json"]).exits(0, "").stdout).unwrap();
    let passed =
        report["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "ok");
    assert_eq!(passed.count(), 6 * sources().len());

    std::fs::write(rig.file("fake"), "#!/bin/sh\n[ \"$1\" = --version ] && echo codex-cli 9.0.0 && exit\necho 'Error: no TUI here' >&2; exit 1").unwrap();
    std::fs::set_permissions(rig.file("fake"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let ran = rig.run(&["doctor", "--codex", "./fake"]).exits(1, "");
    assert!(
        ["9.0.0", "failed", "no TUI here", "npm install"]
            .iter()
            .all(|part| ran.stdout.contains(part)),
        "{}",
        ran.stdout
    );
}
