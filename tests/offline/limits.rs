//! Small inputs that ask for much, under a cap on memory.

use std::process::Command;

use codex_headless::terminal::{Size, Terminal};
use serde_json::{Value, json};

/// The status and standard error of `codex-headless replay --json --all`, with 1 GiB to address.
fn replay_capped(file: &str) -> (Option<i32>, String) {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, file).unwrap();
    let script = r#"ulimit -v 1048576 && exec "$0" replay --json --all "$1" >/dev/null"#;
    let mut command = Command::new("sh");
    let output = command.args(["-c", script, env!("CARGO_BIN_EXE_codex-headless")]).arg(&path);
    let output = output.output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn recording(size: u16, scrollback: u64, interval: u64, input: Value) -> String {
    let start = json!({
        "source": "rollout", "size": {"cols": size, "rows": size},
        "scrollback": scrollback, "snapshot_interval_ms": interval,
    });
    let header = json!({"format": "codex-headless-recording", "version": 1});
    format!("{header}\n[1,{}]\n[2,{input}]\n[3,\"tick\"]\n", json!({"start": start}))
}

#[test]
fn a_recording_cannot_ask_for_any_size_scrollback_or_interval() {
    let scrolls = "x\x1b[200S".repeat(1500);
    for file in [
        recording(u16::MAX, 0, 16, json!({"pty": "x"})),
        recording(200, u64::MAX, 16, json!({"pty": scrolls})),
        recording(20, 0, u64::MAX, json!({"pty": "x\x1b[?2026l"})),
    ] {
        assert_eq!(replay_capped(&file), (Some(0), String::new()), "{file:.200}");
    }
}

#[test]
fn an_asciicast_may_pause_for_ever() {
    let cast = r#"{"version":3,"term":{"cols":20,"rows":5},"timestamp":1e9}
        [1,"o","• Working (1s • esc to interrupt)\u001b[?2026l"]
        [1e300,"o","x"]"#;
    assert_eq!(replay_capped(cast), (Some(0), String::new()));
}

#[test]
fn deep_nesting_in_a_recording_overflows_no_stack() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let file = recording(20, 0, 16, json!({"link_answered": "DEEP"})).replace("\"DEEP\"", &deep);
    let (status, error) = replay_capped(&file);
    assert!(
        status.is_some_and(|status| status > 0) && error.contains("line 3: recursion"),
        "{error}"
    );
}

#[test]
fn an_endless_title_is_cut() {
    let mut terminal = Terminal::new(Size::default());
    terminal.feed(format!("\x1b]0;{}\x07hi", "x".repeat(1 << 20)).as_bytes(), |_, _| {});
    assert_eq!((terminal.title().len(), terminal.row(0).as_str()), (1023, "hi"));
}

#[test]
fn a_recording_that_would_fill_the_memory_is_refused() {
    let cast =
        format!("{}\n{}", json!({"version": 2, "width": 9, "height": 9}), "#\n".repeat(5 << 20));
    let (status, error) = replay_capped(&cast);
    assert!(status == Some(2) && error.contains("larger than 1 GiB"), "{error}");
}
