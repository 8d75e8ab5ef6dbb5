use codex_headless::event::{Action, Kind};
use codex_headless::{Error, MAX_PROMPT_CHARS};
use futures_util::FutureExt;

use crate::rig::{Rig, sources};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\0\0\0\rIDATx\xdac\xfc\xcf\xc0P\x0f\0\x04\x85\x01\x80\x84\xa9\x8c!\0\0\0\0IEND\xaeB`\x82";

#[tokio::test]
async fn the_model_receives_awkward_prompts_as_written() {
    for source in sources() {
        let rig = Rig::new();
        std::fs::write(rig.file("README.md"), "hi").unwrap();
        std::fs::write(rig.file("dot.png"), PNG).unwrap();
        std::fs::write(rig.file("a b.png"), PNG).unwrap();
        let mut prompts: Vec<String> = [
            "one\n\n  two\n\tthree",
            "日本語のテキスト 👩‍👩‍👧 🇯🇵 é",
            "日本語",
            "/tmp is full",
            "/new",
            "ask @READ",
            "cost in $",
            "?",
            "1. first\n2. second",
            "dot.png",
            "'a b.png'",
            "[Pasted Content 5 chars]",
            "why!",
        ]
        .map(Into::into)
        .into();
        prompts.push(rig.file("dot.png").display().to_string());
        prompts.push((0..120).map(|n| format!("line {n}")).collect::<Vec<_>>().join("\n"));
        prompts.extend([998, 999, 1000, 1010, 1012, 1024, 4096].map(|length| "x".repeat(length)));
        prompts.push(format!("/{}@", "é".repeat(1500)));
        prompts.extend([997, 998, 999].map(|length| format!("/{}", "y".repeat(length))));
        prompts.push("a line of text\n".repeat(33_333) + "end");
        let mut live = rig.start(source).await;
        for prompt in &prompts {
            live.turn(prompt).await;
            assert!(
                rig.model.prompts().last() == Some(prompt),
                "{prompt:.80} came as {:.80}",
                rig.model.prompts().last().unwrap()
            );
        }
        assert_eq!(rig.model.prompts().len(), prompts.len());
        live.stop().await;
    }
}

#[tokio::test]
async fn text_that_could_act_is_refused_or_stays_text() {
    for source in sources() {
        let rig = Rig::new();
        let mut live = rig.start(source).await;
        for text in ["", " \n", "!touch ran", "\n  !touch ran", &"x".repeat(MAX_PROMPT_CHARS + 1)] {
            assert!(matches!(live.session.prompt(text).await, Err(Error::BadText(_))));
        }
        live.turn("a\x1b[201~\r!touch ran\r\n\x03b").await;
        live.turn("\x01!touch ran").await;
        assert_eq!(rig.model.prompts(), ["a␛[201~\n!touch ran\n␃b", "␁!touch ran"]);
        assert!(!rig.file("ran").exists());
        live.stop().await;
    }
}

#[tokio::test]
async fn a_leftover_draft_or_shell_mode_does_not_join_the_prompt() {
    let rig = Rig::new();
    let mut live = rig.start(sources()[0]).await;
    live.turn("first").await;
    for (typed, shown) in [("\x1b[200~left over\x1b[201~", "left over"), ("!", "Shell mode")] {
        live.session.write(typed).unwrap();
        live.watcher.screen(shown).await.unwrap();
        assert_eq!(live.turn("touch ran").await.full_text, "echo: touch ran");
    }
    assert!(!rig.file("ran").exists());
    live.stop().await;
}

#[tokio::test]
async fn a_prompt_waits_out_the_trust_dialog() {
    for source in sources() {
        let rig = Rig::untrusted();
        let mut live = rig.start(source).await;
        let session = live.session.clone();
        let mut prompt = std::pin::pin!(session.prompt("1\ny"));
        assert!((&mut prompt).now_or_never().is_none());
        let trust = live.watcher.condition("codex.trust-dialog").await.unwrap();
        // An arrow that moves the highlight shows that Codex has read all that came before it.
        press_until(&mut live, "\x1b[B", "› 2.").await;
        assert!(
            !std::fs::read_to_string(rig.sandbox.home().path().join("config.toml"))
                .unwrap()
                .contains("trust")
        );
        live.session.answer(&trust.id, Action::ACCEPT).await.unwrap();
        let turn = live.watcher.within("the prompt", prompt).await.unwrap().unwrap();
        assert_eq!(live.finish(turn).await.full_text, "echo: 1\ny");
        live.stop().await;
    }
}

/// Codex drops a key that comes as a start-up dialog opens. It can also leave it unread, and then
/// quits unless more input comes within a second: hence the empty pastes.
async fn press_until(live: &mut crate::rig::Live, key: &str, shown: &str) {
    for round in 0..240 {
        live.session.write(if round % 8 == 0 { key } else { "\x1b[200~\x1b[201~" }).unwrap();
        let mut brief = codex_headless::testing::Watcher::new(&live.session)
            .patience(std::time::Duration::from_millis(250));
        if brief.screen(shown).await.is_ok() {
            return;
        }
    }
    panic!("{shown} never showed");
}

#[tokio::test]
async fn nothing_that_is_sent_onto_an_approval_answers_it() {
    for source in sources() {
        let rig = Rig::new();
        let mut live = rig.start(source).await;
        let turn = live.prompt("ask: touch made").await;
        let approval = live.watcher.condition("codex.approval").await.unwrap();
        let session = live.session.clone();
        let sent = async {
            tokio::join!(
                session.prompt("y"),
                session.steer("y"),
                session.queue("y"),
                session.slash("/status")
            )
        };
        let mut sent = Box::pin(sent);
        assert!((&mut sent).now_or_never().is_none());
        live.watcher.screen("› 1. Yes").await.unwrap();
        press_until(&mut live, "\x1b[A", "› 3. No").await;
        assert!(live.session.is_open(&approval.id));
        drop(sent);
        live.session.answer(&approval.id, Action::ABORT).await.unwrap();
        live.finish(turn).await;
        live.turn("say: after").await;
        assert!(!rig.file("made").exists());
        assert_eq!(rig.model.prompts(), ["ask: touch made", "say: after"]);
        live.stop().await;
    }
}

#[tokio::test]
async fn a_slash_command_opens_a_menu_that_a_prompt_waits_for() {
    let rig = Rig::new();
    let mut live = rig.start(sources()[0]).await;
    assert!(matches!(live.session.slash("/nosuch thing").await, Err(Error::Unconfirmed(_))));
    live.session.slash("/model").await.unwrap();
    let session = live.session.clone();
    let prompt = tokio::spawn(async move { session.prompt("say: after").await });
    let menu = live.answer("codex.menu", Action::DISMISS).await;
    assert!(menu.title().contains("Model") && menu.offers("option-2"), "{menu:?}");
    assert_eq!(live.finish(prompt.await.unwrap().unwrap()).await.full_text, "after");
    assert_eq!(rig.model.prompts(), ["say: after"]);
    assert_eq!(
        live.watcher.seen().iter().filter(|e| matches!(e.kind, Kind::Answered { .. })).count(),
        1
    );
    live.stop().await;
}
