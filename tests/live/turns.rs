use codex_headless::event::{Kind, Source, TurnStatus};
use codex_headless::protocol::Version;
use codex_headless::terminal::{Size, Window};
use codex_headless::testing::{Gate, Reply};
use codex_headless::{Error, Filter, Overflow};
use rustix::process::Signal;

use crate::rig::{Live, Rig, kill, sources, version};

#[tokio::test]
async fn a_turn_reports_its_reasoning_tools_usage_and_answer() {
    for source in sources() {
        let rig = Rig::with(|request| match request.tool_output {
            None => Reply::new()
                .think("Hmm.")
                .comment("Let me look.")
                .run("echo out; exit 3")
                .patch("new.txt"),
            Some(_) => Reply::new().say("All done."),
        });
        let mut live = rig.start(source).await;
        let mut turn = live.prompt("go").await;
        assert!(matches!(turn.next().await.unwrap().kind, Kind::TurnStarted { .. }));
        let outcome = live.finish(turn).await;
        assert_eq!(
            (outcome.status, outcome.full_text.as_str()),
            (TurnStatus::Completed, "All done.")
        );

        let mut text = |kind, field: &str| {
            live.events(kind)
                .iter()
                .map(|e| e[field].as_str().unwrap().to_owned())
                .collect::<String>()
        };
        assert_eq!(text("turn_delta", "textDelta"), "Let me look.All done.");
        assert_eq!(text("thinking_delta", "thinkingDelta"), "Hmm.");
        assert_eq!(text("tool_output_delta", "textDelta").matches("out\n").count(), 1);
        let (started, completed) = (live.events("tool_started"), live.events("tool_completed"));
        let result = |label: &str| {
            let call = started.iter().find(|call| call["label"] == label).unwrap();
            completed.iter().find(|result| result["callId"] == call["callId"]).unwrap()
        };
        assert_eq!((started.len(), completed.len()), (2, 2));
        assert_eq!(result("echo out; exit 3")["exitCode"], 3);
        assert_eq!(result("apply_patch")["status"], "completed");
        assert_eq!(live.events("usage_updated").last().unwrap()["turnUsage"]["total_tokens"], 220);
        live.stop().await;
    }
}

#[tokio::test]
async fn it_is_busy_for_a_whole_streamed_reply_and_idle_at_its_end() {
    for source in sources() {
        let gate = Gate::default();
        let reply = Reply::new().say_in_two("first line\n\nsecond line\n\n", &gate, "the end");
        let rig = Rig::with(move |_| reply.clone());
        let mut live = rig.start(source).await;
        let turn = live.prompt("go").await;
        live.watcher.screen("first line").await.unwrap();
        assert!(live.session.is_working());
        assert!(live.session.assistant_in_progress().starts_with("first line"));
        assert!(live.events("activity").iter().all(|event| event["active"] == true));
        gate.open();
        live.finish(turn).await;
        assert!(live.session.is_idle());
        assert_eq!(live.events("activity").last().unwrap()["active"], false);
        live.stop().await;
    }
}

#[tokio::test]
async fn a_failed_turn_has_its_cause_where_codex_gives_one() {
    for source in sources() {
        let rig = Rig::new();
        let mut live = rig.start(source).await;
        let outcome = live.turn("http: 429").await;
        let recorded =
            if version() >= Version(0, 160, 0) { "usage_limit_exceeded" } else { "unknown" };
        assert_eq!(
            (outcome.status, outcome.error.unwrap().error_type.as_str()),
            (TurnStatus::Failed, recorded)
        );
        assert_eq!(live.turn("say: fine").await.full_text, "fine");
        live.stop().await;
    }
}

#[tokio::test]
async fn a_broken_stream_neither_doubles_nor_loses_text() {
    for source in sources() {
        let broke = std::sync::atomic::AtomicBool::new(false);
        let rig = Rig::with(move |_| match broke.swap(true, std::sync::atomic::Ordering::SeqCst) {
            false => Reply::new().say_and_break("one two "),
            true => Reply::new().say("one two three"),
        });
        let mut live = rig.start(source).await;
        assert_eq!(live.turn("go").await.full_text, "one two three");
        let deltas: String =
            live.events("turn_delta").iter().map(|e| e["textDelta"].as_str().unwrap()).collect();
        assert_eq!(deltas, "one two three");
        live.stop().await;
    }
}

#[tokio::test]
async fn an_interrupt_ends_a_turn_that_waits_or_streams_and_the_next_prompt_arrives_alone() {
    for source in sources() {
        let rig = Rig::with(|request| match request.prompt.as_str() {
            "wait" => Reply::new().wait(&Gate::default()),
            _ => Reply::for_prompt(request),
        });
        let mut live = rig.start(source).await;
        for (prompt, shown) in
            [("wait", "to interrupt"), ("hang: streaming now", "• streaming now")]
        {
            let turn = live.prompt(prompt).await;
            live.watcher.screen(shown).await.unwrap();
            live.watcher.within("the interrupt", live.session.interrupt()).await.unwrap().unwrap();
            assert_eq!(live.finish(turn).await.status, TurnStatus::Interrupted);
            assert_eq!(live.turn("next").await.full_text, "echo: next");
        }
        live.session.interrupt().await.unwrap();
        live.stop().await;
    }
}

#[tokio::test]
async fn steering_joins_the_turn_and_queueing_follows_it() {
    for source in sources() {
        let gate = Gate::default();
        let first = Reply::new().say_in_two("begun\n\n", &gate, "ended");
        let rig = Rig::with(move |request| {
            if request.prompt == "first" { first.clone() } else { Reply::for_prompt(request) }
        });
        let mut live = rig.start(source).await;
        assert!(matches!(live.session.steer("early").await, Err(Error::NoTurn)));
        let turn = live.prompt("first").await;
        live.watcher.screen("begun").await.unwrap();
        live.watcher.within("the queue", live.session.queue("/say: later")).await.unwrap().unwrap();
        live.watcher
            .within("the steer", live.session.steer("say: steered"))
            .await
            .unwrap()
            .unwrap();
        gate.open();
        assert_eq!(live.finish(turn).await.full_text, "steered");
        assert_eq!(live.turn("say: last").await.full_text, "last");
        assert_eq!(rig.model.prompts(), ["first", "say: steered", "/say: later", "say: last"]);
        assert_eq!(live.events("turn_started").len(), 3);
        live.stop().await;
    }
}

#[tokio::test]
async fn a_stop_interrupts_the_turn_on_record_and_leaves_no_process() {
    for source in sources() {
        let rig = Rig::new();
        let mut live = rig.start(source).await;
        let turn = live.prompt("run: sleep 600").await;
        live.watcher
            .event("the tool", |e| matches!(e.kind, Kind::ToolStarted { .. }).then_some(()))
            .await
            .unwrap();
        let file = live.session.state().file.unwrap();
        live.stop().await;
        assert_eq!(turn.outcome().await.status, TurnStatus::Interrupted);
        assert!(std::fs::read_to_string(&*file).unwrap().contains("turn_aborted"));
        assert_eq!(rig.processes(), []);
    }
}

#[tokio::test]
async fn the_death_of_codex_fails_the_open_turn_and_later_calls() {
    for source in sources() {
        let rig = Rig::new();
        let mut live = rig.start(source).await;
        let turn = live.prompt("hang: so far").await;
        kill(live.session.pid().unwrap() as i32, Signal::KILL);
        assert_eq!(live.finish(turn).await.error.unwrap().error_type, "codex_exited");
        assert!(
            matches!(live.session.prompt("more").await, Err(Error::Exited(why)) if why.contains("signal 9"))
        );
        live.stop().await;
    }
}

#[tokio::test]
async fn a_resize_reaches_codex_and_even_one_cell_is_survived() {
    let rig = Rig::new();
    let mut live = rig.start(sources()[0]).await;
    live.turn("say: 日本語 before").await;
    live.session.resize(Size { cols: 1, rows: 1 }).unwrap();
    live.session.resize(Size { cols: 30, rows: 20 }).unwrap();
    live.turn("say: aaaaaaaaaa bbbbbbbbbb cccccccccc").await;
    live.watcher.screen("• aaaaaaaaaa bbbbbbbbbb\n").await.unwrap();
    assert!(live.session.screen(Window::Viewport).lines().count() <= 20);
    live.stop().await;
}

#[tokio::test]
async fn a_slow_reader_is_told_of_its_gap_or_holds_the_session_back_and_can_still_answer() {
    let rig = Rig::new();
    let mut live = Live::new(rig.options(Source::Rollout));
    let mut lossy = live.session.subscribe_with(Filter { capacity: 2000, ..Filter::default() });
    let mut holding = live.session.subscribe_with(Filter {
        capacity: 0,
        overflow: Overflow::Hold,
        ..Filter::default()
    });
    live.session.start().await.unwrap();
    let turn = live.prompt("ask: touch made").await;
    let session = live.session.clone();
    let mut read = Vec::new();
    let reading = async {
        while let Some(event) = holding.next().await {
            read.push(event.seq);
            match &event.kind {
                Kind::Conditions { conditions } if !conditions.is_empty() => {
                    session.answer(&conditions[0].id, "approve").await.unwrap()
                }
                Kind::TurnCompleted(_) => break,
                _ => {}
            }
        }
    };
    live.watcher.within("the slow reader", reading).await.unwrap();
    assert_eq!(turn.outcome().await.status, TurnStatus::Completed);
    let all: Vec<u64> = live.watcher.seen().iter().map(|event| event.seq).collect();
    assert_eq!(read, all[..read.len()]);
    let Kind::Gap { missed } = lossy.try_next().unwrap().kind else { panic!("no gap") };
    live.stop().await;
    assert!(missed > 10);
}
