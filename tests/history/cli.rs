//! The `sessions` and `show` commands.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use codex_headless::history::CodexHome;
use serde_json::{Value, json};

use crate::support::Recorded::Fork;
use crate::support::*;

fn command(home: &CodexHome, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_codex-headless"));
    command.args(args).env("CODEX_HOME", home.path()).env("TZ", "UTC");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn stdout(home: &CodexHome, args: &[&str]) -> String {
    let output = command(home, args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn objects(home: &CodexHome, args: &[&str]) -> Vec<Value> {
    stdout(home, args).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn sessions_prints_a_table_or_an_object_a_line() {
    let scratch = Scratch::new();
    scratch.thread(60, "/a", "two\nlines");
    scratch.thread(120, "/longer/b", "newer");
    assert_eq!(
        stdout(&scratch.home, &["sessions"]),
        "ID                                    UPDATED           FOLDER     SUMMARY\n\
         00000120-0000-4000-8000-000000000000  1970-01-01 00:02  /longer/b  newer\n\
         00000060-0000-4000-8000-000000000000  1970-01-01 00:01  /a         two lines\n"
    );
    let [session] = &objects(&scratch.home, &["sessions", "--json", "--cwd", "/a"])[..] else {
        panic!("one session is of that folder")
    };
    assert_eq!([&session["sessionId"], &session["lastModified"]], [&json!(id(60)), &json!(60_000)]);
    assert_eq!(objects(&scratch.home, &["sessions", "--json", "--limit", "1"]).len(), 1);
}

#[test]
fn show_prints_a_transcript() {
    let home = recorded("0.177.4");
    assert_eq!(
        stdout(&home, &["show", &file_of(&home, Fork).thread_id.as_str()[..13]]),
        "── Turn · 2027-01-02 11:07 · before the fork\n\n\
         User:\n  say: parent\n\nCodex:\n  parent\n\n(completed)\n\n\
         ── Turn · 2027-01-02 11:07\n\n\
         User:\n  say: in the fork\n\nCodex:\n  in the fork\n\n\
         (completed · 100 tokens in, 10 out)\n\n"
    );
}

#[test]
fn tool_output_stays_in_its_fence_and_is_whole_only_when_asked() {
    let scratch = Scratch::new();
    let path = scratch.thread(1, "/", "a");
    let call = json!({"type": "function_call", "call_id": "c", "name": "exec_command",
        "arguments": "{\"cmd\":\"cat\"}"});
    let output =
        json!({"type": "function_call_output", "call_id": "c", "output": "```\n".repeat(12)});
    append(&path, line("response_item", call) + &line("response_item", output));
    let fenced =
        |rest: &str| format!("### Command\n\n````\n$ cat\n{}{rest}\n````\n", "```\n".repeat(10));
    assert!(
        stdout(&scratch.home, &["show", "last", "--markdown"]).contains(&fenced("… 2 more lines"))
    );
    assert!(
        stdout(&scratch.home, &["show", "last", "--markdown", "--all"])
            .contains(&fenced("```\n```"))
    );
}

#[test]
fn show_prints_committed_events_and_raw_lines_only_when_asked() {
    for release in RELEASES {
        let home = recorded(release);
        let events = objects(&home, &["show", "last", "--json"]);
        assert!(events.iter().all(|e| e["channel"] == "committed" && e["type"] != "rollout_line"));
        assert!(events[0]["meta"]["id"].is_string() && events[0]["ts"].as_u64() > Some(0));
        let user = events.iter().find(|event| event["role"] == "user").unwrap();
        assert_eq!([&user["injected"], &user["item"]["type"]], [&json!(true), &json!("message")]);
        let all = objects(&home, &["show", "last", "--json", "--all"]);
        assert!(all.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let scratch = Scratch::new();
    let nasty = "a\x1b[2J\x07\r\x7f\u{9b}\u{202e}b";
    scratch.thread(1, format!("/{nasty}"), nasty);
    for args in [
        "sessions",
        "sessions --json",
        "show last",
        "show last --markdown",
        "show last --json --all",
    ] {
        let printed = stdout(&scratch.home, &args.split(' ').collect::<Vec<_>>());
        assert!(printed.contains("[2J"), "{args}");
        assert!(
            !printed.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{args}"
        );
    }
    assert_eq!(objects(&scratch.home, &["sessions", "--json"])[0]["summary"], nasty);
}

#[test]
fn what_cannot_be_shown_is_bad_input() {
    let home = recorded("0.177.4");
    for (name, cause) in
        [("ffff", "no session"), ("01a2", "5 sessions"), ("Cargo.toml", "not a Codex rollout")]
    {
        let output = command(&home, &["show", name]).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
        assert!(String::from_utf8(output.stderr).unwrap().contains(cause), "{name}");
    }
}

#[test]
fn show_follows_until_its_pipe_closes_and_then_exits_quietly() {
    let scratch = Scratch::new();
    let path = scratch.thread(1, "/", "old");
    let mut child = command(&scratch.home, &["show", "last", "--follow"]).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "  old"));
    append(&path, turn("new"));
    assert!(lines.any(|line| line == "  new"));
    drop(lines);
    append(&path, turn(&"unread".repeat(20_000)));
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
