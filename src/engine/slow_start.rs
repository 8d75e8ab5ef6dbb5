//! A Codex that paints its composer long before it has a thread.

use super::test_run::Run;
use super::*;
use crate::event::Source;

/// A slash command has waited for 20 s at an empty composer.
fn stalled(source: Source) -> Run {
    let mut run = Run::default();
    run.take(Input::Start(Setup { source, ..Setup::default() }));
    run.take(Input::Command(CommandId(1), Command::Submit(Delivery::Slash, "/x".into())));
    run.paint("", "");
    run.wait(20_000);
    run
}

#[test]
fn on_the_link_nothing_is_ready_or_typed_before_the_thread() {
    let mut run = stalled(Source::Link);
    let is_ready = |run: &Run| run.events.iter().any(|e| matches!(e.kind, Kind::Ready { .. }));
    assert!(!is_ready(&run));
    run.take(Input::LinkThread { id: "t".into(), file: None, fresh: true });
    run.paint("", "");
    assert!(is_ready(&run) && run.keys.is_empty());
    run.wait(500);
    assert!(run.keys.contains("/x"));
}

#[test]
fn without_it_a_dropped_enter_is_not_repeated_just_as_start_up_ends() {
    let mut run = stalled(Source::Rollout);
    let enters = |run: &Run| run.keys.matches('\r').count();
    run.paint("", "/x ");
    run.wait(250);
    run.take(Input::Pty("\x1b]0;project\x07".into()));
    run.paint("", "/x  ");
    assert_eq!(enters(&run), 1);
    assert!(
        run.keys.contains(&format!("\r{}", text::bracketed(""))),
        "a parked draft is taken back"
    );
    run.wait(500);
    assert_eq!(enters(&run), 2);
}
