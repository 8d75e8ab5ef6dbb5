use codex_headless::Error;
use codex_headless::event::{Action, ConditionState, Source, Subject, TurnStatus};
use codex_headless::terminal::Size;
use codex_headless::testing::Reply;
use serde_json::json;

use crate::rig::{Live, Rig, sources};

#[tokio::test]
async fn an_answer_acts_once_and_only_as_offered() {
    for source in sources() {
        let rig = Rig::new();
        let mut live = rig.start(source).await;
        let turn = live.prompt("ask: touch made").await;
        let condition = live.watcher.condition("codex.approval").await.unwrap();
        let approval = condition.approval().unwrap();
        assert_eq!(
            (approval.command.as_deref(), approval.exact),
            (Some("touch made"), source == Source::Link)
        );
        assert_eq!(approval.reason.as_deref(), Some("It needs to leave the sandbox."));
        assert!(matches!(
            live.session.answer(&condition.id, "accept").await,
            Err(Error::NoSuchAction { .. })
        ));
        let approve = || live.session.answer(&condition.id, Action::APPROVE);
        assert!(matches!(tokio::join!(approve(), approve()), (Ok(()), Err(Error::Stale(_)))));
        assert_eq!(live.finish(turn).await.full_text, "tool finished");
        assert!(rig.file("made").exists() && !rig.sandbox.home().path().join("rules").exists());
        live.stop().await;
    }
}

#[tokio::test]
async fn a_denial_ends_the_turn_only_where_codex_offers_nothing_else() {
    for source in sources() {
        let rig = Rig::new();
        let mut live = rig.start(source).await;
        let goes_on =
            if source == Source::Link { TurnStatus::Completed } else { TurnStatus::Interrupted };
        for (action, status) in [(Action::DENY, goes_on), (Action::ABORT, TurnStatus::Interrupted)]
        {
            let turn = live.prompt("ask: touch made").await;
            live.answer("codex.approval", action).await;
            assert_eq!(live.finish(turn).await.status, status);
        }
        assert!(!rig.file("made").exists());
        live.stop().await;
    }
}

#[tokio::test]
async fn identical_approvals_are_told_apart_even_in_a_small_window() {
    for source in sources() {
        for size in [Size::default(), Size { cols: 40, rows: 12 }] {
            let rig = Rig::new();
            let mut live = Live::start(rig.options(source).size(size)).await;
            let turn = live.prompt("ask: echo x >> log ;; echo x >> log ;; echo x >> log").await;
            let mut ids = Vec::new();
            while ids.len() < 3 {
                let id = live.watcher.condition("codex.approval").await.unwrap().id;
                match live.session.answer(&id, Action::APPROVE).await {
                    // 0.144 can paint its history over a dialog that fills the window.
                    Err(Error::Stale(_)) if size != Size::default() => {}
                    answered => ids.push(answered.map(|()| id).unwrap()),
                }
            }
            ids.dedup();
            assert_eq!(live.finish(turn).await.status, TurnStatus::Completed);
            assert_eq!(
                (ids.len(), std::fs::read_to_string(rig.file("log")).unwrap().as_str()),
                (3, "x\nx\nx\n")
            );
            live.stop().await;
        }
    }
}

#[tokio::test]
async fn lasting_approvals_spare_the_next_question() {
    for source in sources() {
        let rig = Rig::new();
        let outside = rig.sandbox.root().join("outside.txt");
        let mut live = rig.start(source).await;
        for (prompt, action) in [
            ("ask: touch made".into(), Action::APPROVE_ALWAYS),
            (format!("patch: {}", outside.display()), Action::APPROVE_SESSION),
        ] {
            let turn = live.prompt(&prompt).await;
            live.answer("codex.approval", action).await;
            live.finish(turn).await;
            assert_eq!(live.turn(&prompt).await.status, TurnStatus::Completed);
        }
        assert!(outside.exists() && rig.file("made").exists());
        live.stop().await;
    }
}

#[tokio::test]
async fn a_quoted_overlay_raises_nothing() {
    let rig = Rig::new();
    let mut live = rig.start(Source::Rollout).await;
    let overlay = "Would you like to run the following command?\n\n$ ls\n\n› 1. Yes, proceed (y)\n  2. No, and tell Codex what to do differently (esc)\n\nPress enter to confirm or esc to cancel";
    live.turn(&format!("say: {overlay}")).await;
    live.turn("say: • Working (1s • esc to interrupt)").await;
    live.turn("again").await;
    assert!(live.events("conditions").is_empty() && live.session.is_idle());
    live.stop().await;
}

#[tokio::test]
async fn questions_are_answered_one_after_another() {
    for source in sources() {
        let rig = Rig::with(|request| match &request.tool_output {
            Some(answers) => Reply::new().say(answers),
            None => {
                let options = |labels: [&str; 2]| {
                    labels.map(|label| json!({"label": label, "description": "One."}))
                };
                let question = |id, labels| json!({"id": id, "header": id, "question": format!("Which {id}?"), "options": options(labels)});
                Reply::new().call("request_user_input", json!({"questions": [question("colour", ["Red", "Blue"]), question("size", ["S", "L"])]}))
            }
        });
        let mut live = rig.start(source).await;
        live.session.slash("/plan").await.unwrap();
        let turn = live.prompt("go").await;
        assert_eq!(live.answer("codex.question", "option-2").await.title(), "Which colour?");
        let second = live.answer("codex.question", "option-1").await;
        assert!(
            matches!(&second.state, ConditionState::Question(q) if (q.number, q.total, q.options[1].as_str()) == (2, 2, "L"))
        );
        let answers: serde_json::Value =
            serde_json::from_str(&live.finish(turn).await.full_text).unwrap();
        assert_eq!(
            answers["answers"],
            json!({"colour": {"answers": ["Blue"]}, "size": {"answers": ["S"]}})
        );

        let turn = live.prompt("again").await;
        live.answer("codex.question", Action::ABORT).await;
        assert_eq!(live.finish(turn).await.status, TurnStatus::Interrupted);
        live.stop().await;
    }
}

/// An MCP server with one tool, which makes a file.
pub const MCP_SERVER: &str = r#"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"demo","version":"1"}}';;
    *'"tools/list"'*) result='{"tools":[{"name":"note","description":"Makes a file.","inputSchema":{"type":"object"}}]}';;
    *'"tools/call"'*) echo x >> noted; result='{"content":[{"type":"text","text":"noted"}]}';;
    *) result='{}';;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done"#;

#[tokio::test]
async fn an_mcp_call_runs_only_when_approved() {
    for source in sources() {
        let rig = Rig::new();
        std::fs::write(rig.file("server.sh"), MCP_SERVER).unwrap();
        rig.sandbox
            .configure("[mcp_servers.demo]\ncommand = 'sh'\nargs = ['server.sh']\nrequired = true")
            .unwrap();
        let mut live = rig.start(source).await;
        for (action, runs) in [(Action::DENY, false), (Action::APPROVE, true)] {
            let turn = live.prompt("code: await tools.mcp__demo__note({text: 'hi'})").await;
            let condition = live.answer("codex.approval", action).await;
            assert_eq!(condition.approval().unwrap().subject, Subject::Mcp);
            assert_eq!(live.finish(turn).await.status, TurnStatus::Completed);
            assert_eq!(rig.file("noted").exists(), runs);
        }
        live.stop().await;
    }
}
