use std::collections::HashSet;

use codex_headless::Error;
use codex_headless::event::{Kind, Source};
use codex_headless::protocol::ThreadId;
use futures_util::future::join_all;

use crate::rig::{Host, Live, Rig, sources};

/// Every session gives the same prompt, then one of its own, which must land in the file it named.
async fn assert_own_rollouts(sessions: &mut [Live]) {
    join_all(sessions.iter_mut().map(|live| live.turn("say: same"))).await;
    let own = sessions.iter_mut().enumerate().map(async |(n, live)| {
        assert_eq!(live.turn(&format!("say: mine-{n}")).await.full_text, format!("mine-{n}"));
        let file = live.session.state().file.unwrap();
        assert!(std::fs::read_to_string(&*file).unwrap().contains(&format!("say: mine-{n}")));
        file
    });
    assert_eq!(join_all(own).await.into_iter().collect::<HashSet<_>>().len(), sessions.len());
}

#[tokio::test]
async fn eight_managed_sessions_each_get_their_own_rollout() {
    for source in sources() {
        let rig = Rig::new();
        let mut sessions = join_all((0..8).map(|_| rig.start(source))).await;
        assert_own_rollouts(&mut sessions).await;
        join_all(sessions.into_iter().map(Live::stop)).await;
    }
}

#[tokio::test]
async fn eight_host_owned_sessions_each_get_their_own_rollout_and_outlive_the_stop() {
    for source in sources() {
        let rig = Rig::new();
        let mut sessions: Vec<_> = (0..8).map(|_| Live::new(rig.options(source))).collect();
        let mut hosts = join_all(sessions.iter().map(|live| Host::prepared(&live.session))).await;
        assert_own_rollouts(&mut sessions).await;
        join_all(sessions.into_iter().map(Live::stop)).await;
        assert!(hosts.iter_mut().all(|host| host.0.try_wait().unwrap().is_none()));
    }
}

#[tokio::test]
async fn bare_sessions_get_their_own_rollout_or_say_that_they_cannot_tell() {
    for tell_pid in [true, false] {
        let rig = Rig::new();
        // Some releases cannot set up a home eight times at once.
        rig.run(&["run", "first"]).exits(0, "");
        let mut sessions: Vec<_> =
            (0..8).map(|_| Live::new(rig.options(Source::Rollout))).collect();
        let _hosts: Vec<_> =
            sessions.iter().map(|live| Host::bare(&live.session, &rig, tell_pid)).collect();
        if tell_pid {
            assert_own_rollouts(&mut sessions).await;
            continue;
        }
        join_all(sessions.iter().map(|live| live.session.ready())).await;
        join_all(sessions.iter_mut().enumerate().map(async |(n, live)| {
            if let Err(error) =
                live.watcher.within("the prompt", live.session.prompt("say: same")).await.unwrap()
            {
                assert!(
                    matches!(error, Error::Unconfirmed(_)) && live.session.state().file.is_none()
                );
                assert_eq!(live.events("warning")[0]["code"], "rollout_ambiguous");
            }
            assert_eq!(live.turn(&format!("say: mine-{n}")).await.full_text, format!("mine-{n}"));
            assert_eq!(live.events("bound").len(), 1);
        }))
        .await;
    }
}

#[tokio::test]
async fn a_bare_session_follows_what_a_person_types_through_a_new_thread() {
    let rig = Rig::new();
    let mut live = Live::new(rig.options(Source::Rollout));
    let _host = Host::bare(&live.session, &rig, false);
    live.session.ready().await.unwrap();
    live.session.write("\x1b[200~slow: 8\x1b[201~").unwrap();
    live.watcher.screen("› slow: 8\n").await.unwrap();
    live.session.write("\r").unwrap();
    assert!(live.watcher.outcome().await.unwrap().full_text.ends_with("word7"));
    live.session.slash("/new").await.unwrap();
    assert_eq!(live.turn("say: two").await.full_text, "two");
    assert_eq!((live.events("bound").len(), live.events("turn_started").len()), (2, 2));
    live.stop().await;
}

#[tokio::test]
async fn the_binding_follows_new_fork_and_resume_and_history_is_never_live() {
    for source in sources() {
        let rig = Rig::new();
        let mut live = rig.start(source).await;
        live.turn("say: one").await;
        for (command, text) in [("/fork", "two"), ("/new", "three")] {
            live.session.slash(command).await.unwrap();
            assert_eq!(live.turn(&format!("say: {text}")).await.full_text, text);
        }
        let threads: Vec<ThreadId> =
            live.events("bound").iter().map(|e| e["threadId"].as_str().unwrap().into()).collect();
        assert_eq!(
            (threads.iter().collect::<HashSet<_>>().len(), live.events("turn_started").len()),
            (3, 3)
        );
        live.stop().await;

        let mut live = Live::start(
            rig.options(source).resume(threads[0].clone()).args(["-c", "tui.animations=false"]),
        )
        .await;
        assert_eq!(live.turn("say: four").await.full_text, "four");
        let is_committed = |text: &'static str| {
            move |event: &codex_headless::event::Event| {
                matches!(&event.kind, Kind::TurnCommitted { text: t, .. } if t == text)
                    .then_some(())
            }
        };
        live.watcher.event("the history", is_committed("one")).await.unwrap();
        live.watcher.event("the new answer", is_committed("four")).await.unwrap();
        assert_eq!(live.session.state().thread_id.as_ref(), Some(&threads[0]));
        assert_eq!(live.events("turn_started").len(), 1);
        live.stop().await;
    }
}

#[tokio::test]
async fn a_bare_session_on_the_shared_daemon_finds_its_rollout() {
    let rig = Rig::new();
    let mut live = Live::new(rig.options(Source::Rollout));
    let host = Host::with_daemon(&live.session, &rig);
    let outcome = live.turn("say: one").await;
    drop(host);
    // The daemon is no child of the TUI's, but it has this rig's home.
    rig.processes().iter().for_each(|(pid, _)| {
        _ = rustix::process::kill_process(
            rustix::process::Pid::from_raw(*pid).unwrap(),
            rustix::process::Signal::KILL,
        )
    });
    assert_eq!(outcome.full_text, "one");
}
