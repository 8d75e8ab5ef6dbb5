use std::io::{BufRead, BufReader, Write};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use codex_headless::event::Source;
use codex_headless::testing::{Reply, ScriptedModel};
use serde_json::{Value, json};

use crate::rig::{Live, Rig};

fn field(live: &mut Live, kind: &str, field: &str) -> Vec<Value> {
    live.events(kind).iter().map(|event| event[field].clone()).collect()
}

fn text(live: &mut Live, kind: &str) -> String {
    field(live, kind, "textDelta").iter().filter_map(Value::as_str).collect()
}

#[tokio::test]
async fn a_turn_of_several_requests_is_one_turn_of_blocks_with_nothing_of_other_requests() {
    let rig = Rig::with(|request| match request.tool_output {
        None => Reply::new().think("Hmm.").run("echo out"),
        Some(_) => Reply::new().say("It is all done.<oai-mem-citation>a b</oai-mem-citation>"),
    });
    let mut live = rig.start(Source::Proxy).await;
    assert_eq!(live.turn("go").await.full_text, "It is all done.");
    assert_eq!(field(&mut live, "turn_started", "type").len(), 1);
    for kind in ["block_started", "block_completed"] {
        assert_eq!(field(&mut live, kind, "kind"), ["reasoning", "function_call", "message"]);
        assert_eq!(field(&mut live, kind, "blockIndex"), [0, 1, 2]);
    }
    assert_eq!(field(&mut live, "turn_delta", "source"), ["proxy"; 4]);
    assert_eq!(field(&mut live, "thinking_delta", "thinkingDelta"), ["Hmm."]);
    assert_eq!(
        field(&mut live, "stream_phase", "phase"),
        [
            "requesting",
            "thinking",
            "tool-input",
            "awaiting-tool",
            "tool-use",
            "requesting",
            "responding",
            "idle"
        ]
    );

    live.session.slash("/compact").await.unwrap();
    live.watcher.outcome().await.unwrap();
    live.watcher.outcome().await.unwrap();
    live.session.slash("/new").await.unwrap();
    live.turn("again").await;
    live.session.slash("/fork").await.unwrap();
    live.turn("forked").await;
    let totals = field(&mut live, "usage_updated", "threadUsage");
    let totals: Vec<_> = totals.iter().map(|total| &total["total_tokens"]).collect();
    assert_eq!(
        [&totals[..2], &totals[totals.len() - 4..]].concat(),
        [110, 220, 110, 220, 330, 440]
    );
    assert_eq!(field(&mut live, "flow_selected", "type").len(), 6);
    assert!(
        field(&mut live, "flow_ignored", "reason")
            .contains(&"the request is for compaction".into())
    );
    for kind in ["text_delta", "turn_delta"] {
        assert_eq!(text(&mut live, kind), "It is all done.".repeat(3));
    }
    assert!(live.watcher.seen().iter().all(|event| !event.to_json().contains("Scripted title")));
    live.stop().await;
}

#[tokio::test]
async fn a_custom_provider_goes_through_the_proxy() {
    let (rig, own) = (Rig::new(), ScriptedModel::start().unwrap());
    let provider =
        format!("model_providers.own = {{ name = 'own', base_url = '{}' }}", own.base_url());
    rig.sandbox.configure(&provider).unwrap();
    let mut live = Live::start(rig.options(Source::Proxy).args(["-c", "model_provider=own"])).await;
    live.turn("say: a b").await;
    assert_eq!(
        (text(&mut live, "text_delta"), own.prompts()),
        ("a b".into(), vec!["say: a b".into()])
    );
    live.stop().await;
}

/// Stands in for the service that tells Codex about a ChatGPT account.
fn account_service() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let account = json!({"id": "account", "workspace_backend_origin": format!("https://{address}"), "account_routing_override": "NO_CONSTRAINT"});
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let head = BufReader::new(&socket).lines().map_while(Result::ok);
            let head: String = head.take_while(|line| !line.is_empty()).collect();
            let status = if head.contains("/accounts/check") { 200 } else { 404 };
            let body = json!({"accounts": [account]});
            let _ = write!(socket, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
        }
    });
    format!("http://{address}/backend-api/")
}

#[tokio::test]
async fn a_chatgpt_login_sends_its_compressed_requests_to_the_backend_path() {
    let rig = Rig::with(|request| {
        let header = |name| &request.headers.iter().find(|(key, _)| key == name).unwrap().1;
        let seen = ["content-encoding", "chatgpt-account-id", "authorization"].map(header);
        Reply::new().say(format!("{} {} {} {}", request.path, seen[0], seen[1], seen[2]))
    });
    let claims = json!({"exp": 4_102_444_800_u64, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account", "chatgpt_user_id": "user"}});
    let token = format!("e30.{}.placeholder", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
    let tokens = json!({"id_token": token, "access_token": token, "refresh_token": "r", "account_id": "account"});
    let auth = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": jiff::Timestamp::now().to_string()});
    std::fs::write(rig.sandbox.home().path().join("auth.json"), auth.to_string()).unwrap();
    rig.sandbox.configure(&format!("chatgpt_base_url = '{}'", account_service())).unwrap();
    let upstream = rig.model.base_url().replace("/v1", "/backend-api/codex");
    let events = rig.sandbox.root().join("events");
    let mut live =
        Live::start(rig.options(Source::Proxy).upstream(upstream).proxy_events(&events)).await;
    live.turn("go").await;
    assert_eq!(
        text(&mut live, "text_delta"),
        "/backend-api/codex/responses zstd account Bearer [REDACTED_SECRET]"
    );
    live.stop().await;
    let events = std::fs::read_to_string(events).unwrap();
    assert!(
        events.contains(r#""path":"/backend-api/codex/responses""#) && !events.contains(&token)
    );
    assert!(events.contains("request_shape"));
}

#[test]
fn run_sends_to_the_upstream_that_it_is_given() {
    let (rig, other) = (Rig::new(), ScriptedModel::start().unwrap());
    let upstream = other.base_url();
    let args = ["run", "--json", "--source", "proxy", "--upstream", &upstream, "say: a b"];
    assert_eq!(rig.run(&args).exits(0, "").field("text_delta", "textDelta"), ["a ", "b"]);
    assert_eq!((other.prompts().len(), rig.model.prompts().len()), (1, 0));
    rig.run(&["run", "--upstream", "nonsense", "hi"]).exits(2, "upstream cannot be used");
}
