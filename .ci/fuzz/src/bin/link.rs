//! Messages of the app-server, one on each line, for a session whose thread is the first one named.
#![no_main]

use codex_headless::recording::Recording;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let messages: Vec<Value> = text.lines().filter_map(|line| line.parse().ok()).collect();
    let thread = messages.iter().find_map(|message| message["params"]["threadId"].as_str());
    let size = json!({"cols": 20, "rows": 5});
    let start =
        json!({"source": "link", "size": size, "scrollback": 0, "snapshot_interval_ms": 16});
    let opening = [json!({"start": start}), json!({"link_thread": {"id": thread, "fresh": true}})];
    let inputs = opening.into_iter().chain(messages.iter().map(|message| json!({"link": message})));
    let lines: String = inputs.map(|input| format!("[1,{input}]\n")).collect();
    let file = format!("{}\n{lines}", json!({"format": "codex-headless-recording", "version": 1}));
    if let Ok(recording) = Recording::read(file.as_bytes()) {
        recording.replay().for_each(|event| drop(event.to_json()));
    }
});
