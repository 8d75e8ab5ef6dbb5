use codex_headless::recording::Recording;
use serde_json::{Value, json};

use crate::support::{KEY, STREAM, Stage, THREAD, added, completed, done, message};

#[tokio::test]
async fn only_the_turns_of_our_thread_are_reported() {
    let mut stage = Stage::new().await;
    for metadata in [
        json!({"thread_id": "title", "turn_id": "a", "request_kind": "turn", "thread_source": "thread_title"}),
        json!({"thread_id": "agent", "turn_id": "b", "request_kind": "turn", "thread_source": "subagent"}),
        json!({"thread_id": THREAD, "turn_id": "t", "request_kind": "compaction"}),
        json!({"thread_id": THREAD, "turn_id": "", "request_kind": "prewarm"}),
        json!("not metadata"),
        json!({"thread_id": "other", "turn_id": "c", "request_kind": "turn", "thread_source": "user"}),
    ] {
        let (mut client, mut upstream) = stage.request_with(metadata).await;
        upstream.send(STREAM).await;
        upstream.frames(&message("x", &["foreign"])).await;
        client.until("response.completed").await;
    }
    stage.answer(&message("m", &["ours"])).await;
    assert_eq!(stage.end_turn().await, "ours");
    assert_eq!(stage.field("flow_selected", "flowId"), ["proxy-7"]);
    while stage.field("flow_ignored", "flowId").len() < 6 {
        stage.next("flow_ignored").await;
    }
    assert_eq!(stage.field("text_delta", "textDelta"), ["ours"]);
}

#[tokio::test]
async fn a_flow_that_comes_before_the_title_loses_nothing() {
    let mut stage = Stage::unbound().await;
    stage.answer(&message("m", &["one ", "two"])).await;
    stage.bind().await;
    stage.end_turn().await;
    assert_eq!(stage.field("text_delta", "textDelta"), ["one ", "two"]);
}

#[tokio::test]
async fn requests_nest_in_one_turn_and_follow_the_results_of_its_tools() {
    let mut stage = Stage::new().await;
    let call = json!({"type": "function_call", "name": "f", "call_id": "c", "arguments": "{}"});
    stage.answer(&[added(0, &call), done(0, &call), completed()]).await;
    stage.answer(&message("m", &["done"])).await;
    stage.record("event_msg", json!({"type": "task_started", "turn_id": "t"}));
    stage.record("response_item", call);
    stage.record(
        "response_item",
        json!({"type": "function_call_output", "call_id": "c", "output": "o"}),
    );
    stage.end_turn().await;
    assert_eq!(stage.field("turn_started", "turnId"), ["t"]);
    assert_eq!(stage.field("block_completed", "blockIndex"), [0, 1]);
    assert_eq!(stage.field("usage_updated", "turnUsage")[1]["total_tokens"], 6);
    assert_eq!(stage.field("usage_updated", "threadUsage")[1]["total_tokens"], 6);
    assert_eq!(
        stage.field("stream_phase", "phase"),
        [
            "requesting",
            "tool-input",
            "awaiting-tool",
            "tool-use",
            "requesting",
            "responding",
            "idle"
        ]
    );
}

#[tokio::test]
async fn a_retry_goes_on_in_the_same_block_and_the_dead_flow_is_not_heard_again() {
    let mut stage = Stage::new().await;
    let first = message("m1", &["one ", "two ", "late"]);
    let (mut client, mut upstream) = stage.request().await;
    upstream.send(STREAM).await;
    upstream.frames(&first[..3]).await;
    client.until("two ").await;
    stage.answer(&[]).await;
    upstream.frames(&first[3..]).await;
    client.until("response.completed").await;
    stage.answer(&message("m2", &["one t", "wo three"])).await;
    assert_eq!(stage.end_turn().await, "one two three");
    assert_eq!(stage.field("text_delta", "textDelta"), ["one ", "two ", "three"]);
    assert_eq!(stage.field("text_delta", "blockIndex"), [0, 0, 0]);
    assert_eq!(
        stage.field("block_started", "blockIndex"),
        stage.field("block_completed", "blockIndex")
    );
    assert_eq!(stage.field("api_error", "errorType"), ["stream"]);
}

#[tokio::test]
async fn the_rollout_ends_a_turn_after_its_last_frame_though_the_stream_stays_open() {
    let mut stage = Stage::new().await;
    let (mut client, mut upstream) = stage.request().await;
    upstream.send(STREAM).await;
    let frames = message("m", &["word "; 5000]);
    tokio::join!(upstream.frames(&frames), client.until("total_tokens"));
    assert_eq!(stage.end_turn().await.len(), 25_000);
    assert_eq!(stage.field("usage_updated", "source"), ["proxy"]);
}

#[tokio::test]
async fn a_recording_replays_and_holds_no_credential_instructions_or_upstream() {
    let mut stage = Stage::new().await;
    let echo = json!({"instructions": "built-in", "tools": ["built-in"]});
    let mut frames = vec![json!({"type": "response.created", "response": echo})];
    let pieces = (0..KEY.len()).step_by(4).map(|at| &KEY[at..KEY.len().min(at + 4)]);
    let deltas: Vec<_> = ["private is ", "yes"].into_iter().chain([" "]).chain(pieces).collect();
    frames.extend(message("m", &deltas));
    frames.last_mut().unwrap()["response"] = echo;
    stage.answer(&[json!({"type": "error", "message": format!("bad key {KEY}")})]).await;
    stage.answer_in_pieces(&crate::support::sse(&frames), 5).await;
    assert_eq!(stage.end_turn().await, "private is yes [REDACTED_SECRET]");
    assert_eq!(
        stage.field("turn_delta", "textDelta"),
        ["private is ", "yes ", "[REDACTED_SECRET]"]
    );
    stage.session.stop().await;

    let text = std::fs::read_to_string(stage.site.file("recording")).unwrap();
    assert!(["sk-t", "built-in", &stage.site.origin].iter().all(|secret| !text.contains(secret)));
    let recording = Recording::open(stage.site.file("recording")).unwrap();
    let replayed = recording.clone().replay().filter(|event| !event.is_verbose());
    let live: Vec<_> = stage.watcher.seen().iter().map(|event| event.to_json()).collect();
    assert_eq!(replayed.map(|event| event.to_json()).collect::<Vec<_>>(), live);
    let scrubbed = recording.scrub(&["private".into()]).unwrap().replay();
    let mut scrubbed = scrubbed.map(|event| event.to_json().parse::<Value>().unwrap());
    let end = scrubbed.find(|event| event["type"] == "turn_completed").unwrap();
    assert_eq!(end["fullText"], "xxxxxxx is yes [REDACTED_SECRET]");
}
