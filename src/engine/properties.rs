//! The engine's promises, under any interleaving, delay, duplication or loss of its sources.

use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

use super::test_run::{Run, rollout};
use super::*;
use crate::event::{Event, Source, TurnStatus};
use crate::protocol::CallId;
use crate::protocol::app_server::ServerMessage;

const THREAD: &str = "0000000f-4240-7000-8000-000000000000";
/// The time in `THREAD`.
const START: u64 = 1_000_000;

#[derive(Debug, Clone)]
struct Truth {
    /// The words of each message. A tool is called between each two.
    messages: Vec<Vec<String>>,
    status: TurnStatus,
}

#[derive(Debug, Clone)]
enum Move {
    Live,
    Rollout,
    /// The live source repeats its last message, unless that is a delta, which has no identity.
    RepeatLive,
    RereadRollout,
    Wait(u64),
}

fn turn_id(time: u64) -> String {
    format!("{:08x}-{:04x}-7000-8000-000000000001", time >> 16, time & 0xffff)
}

fn link(method: &str, mut params: Value, turn: &str) -> Input {
    (params["threadId"], params["turnId"]) = (THREAD.into(), turn.into());
    Input::Link(ServerMessage::parse(
        json!({"method": method, "params": params}).to_string().into(),
    ))
}

/// What the link and the rollout say of a turn.
fn accounts(id: &str, truth: &Truth) -> [Vec<Input>; 2] {
    let prompt = json!([{"type": "text", "text": "go"}]);
    let mut live = vec![
        link("turn/started", json!({"turn": {"id": id, "status": "inProgress"}}), id),
        link(
            "item/completed",
            json!({"item": {"type": "userMessage", "id": "u", "content": prompt}}),
            id,
        ),
    ];
    let mut written = vec![
        rollout("event_msg", json!({"type": "task_started", "turn_id": id})),
        rollout(
            "event_msg",
            json!({"type": "item_completed", "item": {"type": "UserMessage", "content": prompt}}),
        ),
    ];
    for (n, words) in truth.messages.iter().enumerate() {
        let (item, call, text) = (format!("m{n}"), format!("c{n}"), words.concat());
        if n > 0 {
            let tool = json!({"item": {"type": "commandExecution", "id": call, "command": "true", "exitCode": 0}});
            live.extend(
                ["item/started", "item/completed"].map(|method| link(method, tool.clone(), id)),
            );
            written.push(rollout(
                "response_item",
                json!({"type": "function_call", "call_id": call, "name": "f", "arguments": ""}),
            ));
            written.push(rollout(
                "response_item",
                json!({"type": "function_call_output", "call_id": call, "output": ""}),
            ));
        }
        live.extend(words.iter().map(|word| {
            link("item/agentMessage/delta", json!({"itemId": item, "delta": word}), id)
        }));
        live.push(link(
            "item/completed",
            json!({"item": {"type": "agentMessage", "id": item, "text": text}}),
            id,
        ));
        let content = json!([{"type": "output_text", "text": text}]);
        written.push(rollout("event_msg", json!({"type": "item_completed", "item": {"type": "AgentMessage", "id": item, "content": content}})));
        written.push(rollout(
            "response_item",
            json!({"type": "message", "id": item, "role": "assistant", "content": content}),
        ));
    }
    let error = (truth.status == TurnStatus::Failed).then(|| json!({"message": "no"}));
    live.push(link(
        "turn/completed",
        json!({"turn": {"id": id, "status": truth.status, "error": error}}),
        id,
    ));
    let end =
        if truth.status == TurnStatus::Interrupted { "turn_aborted" } else { "task_complete" };
    written.push(rollout("event_msg", json!({"type": end, "turn_id": id, "error": error})));
    [live, written]
}

/// Each source stops for good after its number of inputs in `cut`.
fn run(truths: &[Truth], moves: &[Move], cut: [usize; 2]) -> Vec<Event> {
    let history = Truth { messages: vec![vec!["old".into()]], status: TurnStatus::Completed };
    let (mut live, [_, mut written]) = (VecDeque::new(), accounts(&turn_id(START - 1), &history));
    for (truth, time) in truths.iter().zip(START..) {
        let [more_live, more_written] = accounts(&turn_id(time), truth);
        live.extend(more_live);
        written.extend(more_written);
    }
    live.truncate(cut[0]);
    written.truncate(cut[1]);

    let mut run = Run { now: START, ..Run::default() };
    run.take(Input::Start(Setup { source: Source::Link, ..Setup::default() }));
    run.take(Input::LinkThread { id: THREAD.into(), file: None, fresh: false });
    let (mut read, mut last) = (0, None::<Input>);
    let rest =
        std::iter::repeat_n([Move::Live, Move::Rollout], live.len() + written.len()).flatten();
    for step in moves.iter().cloned().chain(rest).chain([Move::Wait(10_000)]) {
        match step {
            Move::Live => {
                last = live.pop_front();
                last.iter().for_each(|input| run.take(input.clone()));
            }
            Move::RepeatLive => {
                let is_whole =
                    |input: &Input| !serde_json::to_string(input).unwrap().contains("/delta");
                last.clone().filter(is_whole).into_iter().for_each(|input| run.take(input));
            }
            Move::Rollout => {
                written.get(read).into_iter().for_each(|line| run.take(line.clone()));
                read += 1;
            }
            Move::RereadRollout => {
                run.take(Input::RolloutOpened("again".into()));
                read = 0;
            }
            Move::Wait(time) => run.wait(time),
        }
    }
    run.take(Input::Exit(Exit::default()));
    run.events
}

/// Checks the lifecycle, and gives each turn's status and messages.
fn turns(events: &[Event]) -> Vec<(TurnStatus, Vec<String>)> {
    let (mut turns, mut open) = (Vec::new(), None::<(_, _, Vec<&CallId>, _)>);
    for (event, seq) in events.iter().zip(1..) {
        assert_eq!(event.seq, seq);
        match (&event.kind, &mut open) {
            (Kind::TurnStarted { turn_id, .. }, None) => {
                open = Some((turn_id, BTreeMap::<usize, String>::new(), Vec::new(), 0))
            }
            (Kind::UserMessage { .. }, Some((.., prompts))) => *prompts += 1,
            (
                Kind::TurnDelta { turn_id, message_index, text_delta, full_text, .. },
                Some((id, texts, ..)),
            ) => {
                let text = texts.entry(*message_index).or_default();
                text.push_str(text_delta);
                assert_eq!((turn_id, &full_text.to_string()), (*id, &*text));
            }
            (Kind::ToolStarted { call, .. }, Some((_, _, tools, _))) => tools.push(&call.call_id),
            (Kind::ToolCompleted { result, .. }, Some((_, _, tools, _))) => {
                tools.remove(tools.iter().position(|call| **call == result.call_id).unwrap());
            }
            (Kind::TurnCompleted(outcome), Some((id, texts, tools, prompts))) => {
                assert!(outcome.turn_id == **id && tools.is_empty() && *prompts <= 1);
                assert_eq!(outcome.full_text, texts.values().last().cloned().unwrap_or_default());
                turns.push((outcome.status, std::mem::take(texts).into_values().collect()));
                open = None;
            }
            (
                Kind::StreamPhase { .. }
                | Kind::MessageCompleted { .. }
                | Kind::SourceChanged { .. }
                | Kind::TurnStopped { .. },
                Some(_),
            ) => {}
            _ => assert_ne!(event.channel, Channel::Semantic, "{}", event.to_json()),
        }
    }
    assert!(open.is_none() && matches!(events.last().unwrap().kind, Kind::Exit { .. }));
    turns
}

fn check(
    cuts: impl Strategy<Value = [usize; 2]>,
    holds: impl Fn(&[Truth], Vec<(TurnStatus, Vec<String>)>),
) {
    let status = prop::sample::select(
        &[TurnStatus::Completed, TurnStatus::Failed, TurnStatus::Interrupted][..],
    );
    let messages = prop::collection::vec(prop::collection::vec("[aé ]{1,2}", 1..4), 0..3);
    let truths = prop::collection::vec(
        (messages, status).prop_map(|(messages, status)| Truth { messages, status }),
        1..4,
    );
    let step = prop_oneof![
        8 => Just(Move::Live),
        8 => Just(Move::Rollout),
        2 => Just(Move::RepeatLive),
        1 => Just(Move::RereadRollout),
        2 => (0..3000u64).prop_map(Move::Wait),
    ];
    let config = Config { cases: 1000, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome =
        runner.run(&(truths, prop::collection::vec(step, 0..90), cuts), |(truths, moves, cut)| {
            holds(&truths, turns(&run(&truths, &moves, cut)));
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn while_one_source_lasts_every_turn_comes_once_and_whole() {
    let cuts = prop_oneof![
        Just([usize::MAX; 2]),
        (0..40usize).prop_map(|n| [n, usize::MAX]),
        (0..40usize).prop_map(|n| [usize::MAX, n])
    ];
    check(cuts, |truths, turns| {
        let told = |truth: &Truth| {
            (truth.status, truth.messages.iter().map(|words| words.concat()).collect())
        };
        assert_eq!(turns, truths.iter().map(told).collect::<Vec<_>>());
    });
}

#[test]
fn when_both_are_lost_the_exit_closes_the_turn_and_nothing_is_made_up() {
    check([0..30usize, 0..30usize], |truths, turns| {
        assert!(turns.len() <= truths.len());
        for ((_, texts), truth) in turns.iter().zip(truths) {
            assert!(
                texts
                    .iter()
                    .zip(&truth.messages)
                    .all(|(text, words)| words.concat().starts_with(text))
            );
        }
    });
}
