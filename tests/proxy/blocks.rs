use serde_json::{Value, json};

use crate::support::{Stage, added, completed, done, message, sse};

#[tokio::test]
async fn every_kind_of_block_has_its_own_fields() {
    let cases = json!([
        [{"type": "message", "phase": "commentary", "content": [{"text": "a"}, {"text": "b"}]},
         {"text": "ab", "messagePhase": "commentary"}],
        [{"type": "reasoning", "id": "r", "summary": [{"text": "a"}, {"text": "b"}], "content": [{"text": "c"}]},
         {"itemId": "r", "reasoningSummary": "a\n\nb", "reasoningText": "c"}],
        [{"type": "function_call", "name": "f", "call_id": "c", "arguments": "{\"a\":1}"},
         {"toolName": "f", "callId": "c", "argumentsJson": "{\"a\":1}", "parsedArguments": {"a": 1}}],
        [{"type": "function_call", "arguments": "{"},
         {"parsedArguments": null, "parseError": "EOF while parsing an object at line 1 column 1"}],
        [{"type": "function_call_output", "output": "o"}, {"output": "o"}],
        [{"type": "custom_tool_call", "input": "ls()"}, {"argumentsJson": "ls()", "parseError": null}],
        [{"type": "custom_tool_call_output", "output": [1]}, {"output": [1]}],
        [{"type": "tool_search_call", "arguments": {"q": 1}}, {"parsedArguments": {"q": 1}}],
        [{"type": "tool_search_output", "tools": []}, {"output": []}],
        [{"type": "local_shell_call", "status": "completed", "action": {"command": ["ls"], "timeout_ms": 5}},
         {"localShellCall": {"status": "completed", "command": ["ls"], "timeoutMs": 5}}],
        [{"type": "web_search_call", "action": {"type": "search", "query": "q"}},
         {"webSearchAction": {"kind": "search", "query": "q"}}],
        [{"type": "web_search_call", "action": {"type": "new"}}, {"webSearchAction": {"kind": "other"}}],
        [{"type": "image_generation_call", "status": "completed", "revised_prompt": "p", "result": "AA"},
         {"imageGeneration": {"status": "completed", "revisedPrompt": "p", "result": "AA"}}],
        [{"type": "compaction"}, {}],
        [{"type": "ghost_snapshot"}, {}],
        [{"type": "other"}, {}],
        [{"type": "hologram"}, {"kind": "other"}],
    ]);
    let cases = cases.as_array().unwrap().iter().enumerate();
    let mut stage = Stage::new().await;
    let frames = cases.clone().flat_map(|(n, case)| [added(n, &case[0]), done(n, &case[0])]);
    stage.answer(&frames.collect::<Vec<_>>()).await;
    for (n, case) in cases {
        let (started, block) =
            (stage.next("block_started").await, stage.next("block_completed").await);
        let kind = case[1].get("kind").unwrap_or(&case[0]["type"]);
        for event in [&started, &block] {
            assert_eq!((&event["blockIndex"], &event["kind"]), (&n.into(), kind));
        }
        assert_eq!(block["raw"], case[0]);
        for (field, value) in case[1].as_object().unwrap() {
            assert_eq!(&block[field], value, "{block}");
        }
    }
    assert_eq!(stage.field("thinking_delta", "blockIndex"), [1, 1, 1]);
}

#[tokio::test]
async fn a_stream_reads_the_same_however_it_is_split_or_its_lines_end() {
    let reasoning = json!({"type": "reasoning", "id": "r"});
    let mut frames = vec![
        added(0, &reasoning),
        json!({"type": "response.reasoning_summary_text.delta", "summary_index": 1, "delta": "é"}),
        json!({"type": "response.reasoning_text.delta", "content_index": 2, "delta": "ß"}),
        json!({"type": "response.unheard_of", "delta": {}}),
        done(0, &reasoning),
    ];
    frames.extend(message("m", &["日本", "語 🙂"]));
    let body = format!("\u{feff}: ping\n\n\n{}data: [DONE]\n\n", sse(&frames));
    for (ending, size) in [("\n", 1), ("\r\n", 1), ("\r\n", 7), ("\r", 3), ("\n", usize::MAX)] {
        let mut stage = Stage::new().await;
        stage.answer_in_pieces(&body.replace('\n', ending), size).await;
        assert_eq!(stage.end_turn().await, "日本語 🙂");
        assert_eq!(stage.field("text_delta", "textSoFar"), ["日本", "日本語 🙂"]);
        assert_eq!(stage.field("thinking_delta", "thinkingDelta"), ["é", "ß"]);
        assert_eq!(stage.field("thinking_delta", "track"), ["summary", "full"]);
        assert_eq!(stage.field("thinking_delta", "index"), [1, 2]);
        assert_eq!(
            stage.field("stream_phase", "phase"),
            ["requesting", "thinking", "responding", "idle"]
        );
        assert!(stage.field("stream_error", "message").is_empty());
        assert!(stage.field("api_error", "message").is_empty());
    }
}

#[tokio::test]
async fn a_malformed_frame_is_reported_and_the_turn_goes_on() {
    let mut stage = Stage::new().await;
    let bad = "data: {\"type\n\ndata: {}\n\ndata: {\"type\":\"response.output_text.delta\"}\n\n";
    stage.answer_in_pieces(&(bad.to_owned() + &sse(&message("m", &["fine"]))), 50).await;
    assert_eq!(stage.end_turn().await, "fine");
    assert_eq!(
        stage.field("stream_error", "errorType"),
        ["json_parse_error", "unexpected_frame_shape", "missing_required_field"]
    );
}

#[tokio::test]
async fn citations_are_left_out_wherever_the_deltas_are_cut() {
    let text = "a < b <oai-mem-citation>x</oai-mem-citation>c <oai";
    let mut stage = Stage::new().await;
    for cut in 0..text.len() {
        stage.answer(&message(&format!("m{cut}"), &[&text[..cut], &text[cut..]])).await;
    }
    stage.end_turn().await;
    let deltas = stage.field("text_delta", "textDelta");
    let joined: String = deltas.iter().filter_map(Value::as_str).collect();
    assert_eq!(joined, "a < b c <oai".repeat(text.len()));
}

#[tokio::test]
async fn each_failure_has_its_class_and_delay() {
    let mut stage = Stage::new().await;
    for (code, message, class, delay) in [
        ("context_length_exceeded", "m", "context_window_exceeded", None),
        ("insufficient_quota", "m", "quota_exceeded", None),
        ("usage_not_included", "m", "usage_not_included", None),
        ("server_is_overloaded", "m", "server_overloaded", None),
        ("invalid_prompt", "m", "invalid_request", None),
        ("rate_limit_exceeded", "Please try again in 11.054s. Visit", "retryable", Some(11_054)),
        ("rate_limit_exceeded", "Try again in 28ms.", "retryable", Some(28)),
        ("rate_limit_exceeded", "Try again in 35 seconds.", "retryable", Some(35_000)),
        ("rate_limit_exceeded", "try again in 1m30s", "retryable", Some(90_000)),
        ("server_error", "try again in 99999999999999999999s", "retryable", None),
    ] {
        let error = json!({"code": code, "message": message});
        let failed = json!({"type": "response.failed", "response": {"error": error}});
        stage.answer(&[json!({"type": "error", "error": error}), failed]).await;
        let event = stage.next("api_error").await;
        assert_eq!((&event["errorType"], &event["message"]), (&class.into(), &message.into()));
        assert_eq!(event["retryAfterMs"].as_u64(), delay, "{message}");
        assert_eq!(event["isOverloaded"], class == "server_overloaded");
    }
    let limit = r#"{"error":{"type":"usage_limit_reached","resets_in_seconds":60}}"#;
    for (status, header, body, class, delay) in [
        (429, "retry-after: 2", "", "retryable", Some(2000)),
        (429, "x: y", limit, "quota_exceeded", Some(60_000)),
        (
            400,
            "x: y",
            r#"{"error":{"code":"context_length_exceeded"}}"#,
            "context_window_exceeded",
            None,
        ),
        (401, "x: y", r#"{"detail":"no"}"#, "invalid_request", None),
        (
            503,
            "retry-after-ms: 50",
            r#"{"error":{"code":"slow_down"}}"#,
            "server_overloaded",
            Some(50),
        ),
        (502, "retry-after: Wed, 21 Oct 2015 07:28:00 GMT", "<html>", "retryable", Some(0)),
    ] {
        let (_client, mut upstream) = stage.request().await;
        upstream.send(format!("HTTP/1.1 {status} No\r\n{header}\r\n\r\n{body}")).await;
        drop(upstream);
        let event = stage.next("api_error").await;
        assert_eq!((&event["errorType"], &event["status"]), (&class.into(), &status.into()));
        assert_eq!(event["retryAfterMs"].as_u64(), delay, "{header}");
    }
    let _client = stage.request().await.0;
    assert_eq!(stage.next("api_error").await["errorType"], "stream");

    let details = json!({"incomplete_details": {"reason": "max_output_tokens"}});
    stage.answer(&[json!({"type": "response.incomplete", "response": details}), completed()]).await;
    stage.end_turn().await;
    assert_eq!(stage.field("turn_stopped", "stopReason"), ["max_output_tokens"]);
    assert_eq!(
        (stage.field("api_error", "type").len(), stage.field("usage_updated", "type").len()),
        (17, 0)
    );
}
