//! Reading a thread.

use std::fs;

use codex_headless::event::{Event, Kind};
use codex_headless::history::{CodexHome, Entry, Error, Thread};
use codex_headless::protocol::rollout::RolloutLine;
use serde_json::json;

use crate::support::Recorded::{Fork, Parent, Subagent, Tour};
use crate::support::*;

const OPENING: &str = "turn|> say: hello|< hello|Completed|\
    turn|> run: echo out; exit 3|echo out; exit 3: Failed|< tool finished|Completed|\
    turn|> patch: new.txt|apply_patch: Completed|< tool finished|Completed|\
    turn|> think: Planning|~ **Planning**|< thought it through|Completed|\
    turn|> fail: context_length_exceeded";
const TYPED: &str =
    "turn|> <skill> is a tag that I typed|< echo: <skill> is a tag that I typed|Completed";
const KEPT: &str = "turn|> say: kept|< kept|Completed";

fn story(home: &CodexHome, name: &str) -> String {
    gists(home.read(name).unwrap().entries()).join("|")
}

fn input_tokens(entries: &[Entry]) -> Vec<Option<u64>> {
    let usage = |entry: &Entry| match entry {
        Entry::TurnEnded { usage, .. } => Some(usage.map(|usage| usage.input_tokens)),
        _ => None,
    };
    entries.iter().filter_map(usage).collect()
}

#[test]
fn every_layout_tells_the_same_story() {
    for release in RELEASES {
        let rest = match release {
            "0.25.0" => format!("no end|turn|> slow: 100|no end|{TYPED}"),
            "0.46.0" => format!("no end|turn|> slow: 100|Interrupted|{TYPED}"),
            _ => format!(
                "Failed|turn|compacted|> slow: 100|Interrupted|{TYPED}|turn|compacted|Completed"
            ),
        };
        let told = gists(entries(&recorded(release), Tour)).join("|");
        assert_eq!(told, format!("{OPENING}|{rest}|{KEPT}"), "{release}");
    }
}

#[test]
fn a_call_comes_with_its_input_and_its_result() {
    for release in RELEASES {
        let mut tools = entries(&recorded(release), Tour);
        tools.retain(|entry| matches!(entry, Entry::Tool { .. }));
        let [Entry::Tool { result, .. }, Entry::Tool { call, input, .. }] = &tools[..] else {
            panic!("{release}: {tools:?}")
        };
        assert_eq!((result.exit_code, result.output.as_deref()), (Some(3), Some("out\n")));
        assert_eq!(call.paths, ["new.txt"].map(std::path::PathBuf::from), "{release}");
        assert!(input.as_ref().unwrap().contains("+hello"), "{release}");
    }
}

#[test]
fn each_request_is_counted_once() {
    for release in &RELEASES[1..] {
        let tokens = input_tokens(&entries(&recorded(release), Tour));
        assert_eq!(tokens[..5], [Some(100), Some(200), Some(200), Some(100), None], "{release}");
        assert_eq!(tokens.last(), Some(&Some(100)), "{release}");
    }
}

#[test]
fn a_fork_shows_the_turns_that_it_inherited_but_not_their_usage() {
    for release in RECENT {
        let fork = entries(&recorded(release), Fork);
        assert_eq!(input_tokens(&fork), [None, Some(100)], "{release}");
        assert_eq!(
            gists(fork).join("|"),
            "inherited|> say: parent|< parent|Completed|turn|> say: in the fork|< in the fork|Completed",
            "{release}"
        );
    }
}

#[test]
fn a_subagent_counts_only_its_own_usage() {
    for release in RECENT {
        let tokens = input_tokens(&entries(&recorded(release), Subagent));
        assert_eq!(tokens.into_iter().flatten().collect::<Vec<_>>(), [100], "{release}");
    }
    let paginated = gists(entries(&recorded("0.177.4"), Subagent));
    assert_eq!(paginated, ["turn", "from /root", "< tool finished", "Completed"]);
}

#[test]
fn a_thread_is_read_across_two_reverts_in_the_archive() {
    assert_eq!(
        story(&recorded("0.177.4-archived"), "01a2"),
        "turn|> say: a|< a|Completed|turn|echo bang: Completed|Completed|\
         turn|> code: text(await tools.exec_command({cmd:\"ls\"}))|ls: Completed|exec: Completed|\
         < tool finished|Completed|turn|> say: c|< c|Completed|turn|> say: e|< e|Completed"
    );
}

#[test]
fn rollbacks_add_up_where_nothing_marks_a_turn() {
    let scratch = Scratch::new();
    let path = scratch.thread(1, "/", "a");
    append(&path, [turn("b"), turn("c"), rollback(1), turn("d"), rollback(2), turn("e")].concat());
    assert_eq!(story(&scratch.home, &id(1)), "turn|> a|< ok|Completed|turn|> e|< ok|Completed");
    assert_eq!(messages(scratch.home.read(&id(1)).unwrap(), false), ["a", "ok", "e", "ok"]);
    append(&path, rollback(99));
    assert_eq!(story(&scratch.home, &id(1)), "");
}

#[test]
fn calls_that_share_an_id_or_have_none_or_never_end_are_all_shown() {
    let scratch = Scratch::new();
    let item = |payload| line("response_item", payload);
    let call = item(json!({"type":"function_call","call_id":"c","name":"f","arguments":"{}"}));
    let output = item(json!({"type": "function_call_output", "call_id": "c", "output": "x"}));
    let search = item(json!({"type": "web_search_call", "status": "completed"}));
    let lines = [&call, &output, &search, &search, &call, &output, &call].map(String::as_str);
    append(&scratch.thread(1, "/", "a"), lines.concat());
    assert_eq!(
        story(&scratch.home, &id(1)),
        "turn|> a|< ok|f: Completed|web_search: Completed|web_search: Completed|f: Completed|\
         f: Unfinished|no end"
    );
}

fn messages(thread: Thread, are_injected: bool) -> Vec<String> {
    let text = |event: Event| match event.kind {
        Kind::TurnCommitted { text, injected, .. } if injected == are_injected => Some(text),
        _ => None,
    };
    thread.events().filter_map(text).collect()
}

#[test]
fn events_mark_injected_context_and_never_a_prompt() {
    for release in RELEASES {
        let home = recorded(release);
        let read = || home.read(file_of(&home, Tour).thread_id.as_str()).unwrap();
        let (own, injected) = (messages(read(), false), messages(read(), true));
        assert_eq!(own[0], "say: hello", "{release}");
        assert!(own.iter().any(|text| text.starts_with("<skill> is")), "{release}");
        assert!(!own.iter().any(|text| text.contains("</") || text.contains("undone")));
        assert!(injected.iter().any(|text| text.contains("<environment_context>")), "{release}");
    }
}

#[test]
fn what_codex_records_of_a_message_outranks_its_text() {
    let scratch = Scratch::new();
    let path = scratch.thread(1, "/", "a");
    for (text, kind) in [("<skill>mine</skill>", "user.text"), ("novel", "future.context")] {
        let origin = json!({"content_item_kinds": [kind]});
        let item = json!({"type": "message", "role": "user", "content": [{"text": text}],
            "internal_chat_message_metadata_passthrough": origin});
        append(&path, line("response_item", item));
    }
    assert_eq!(messages(scratch.home.read(&id(1)).unwrap(), true), ["novel"]);
}

#[test]
fn the_password_of_a_git_remote_reaches_no_event() {
    for release in RELEASES {
        let home = recorded(release);
        for file in home.rollouts() {
            let events = Thread::open(&home, &file.path).unwrap().events();
            let all: String = events.map(|event| format!("{}{event:?}", event.to_json())).collect();
            assert!(all.contains("https://git.example.com/app.git"), "{release}");
            assert!(!all.contains("s3cret") && !all.contains("alice"), "{release}");
        }
    }
    let old = fs::read_to_string(file_of(&recorded("0.144.3"), Tour).path).unwrap();
    assert!(old.contains("s3cret"));
}

#[test]
fn a_rollout_reads_the_same_however_it_was_saved() {
    let savers: [fn(String) -> String; 4] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\n{}", text.replace('\n', "\n \n")),
        |text| text.trim_end().into(),
    ];
    for release in RELEASES {
        let clean = entries(&recorded(release), Tour);
        for save in savers.map(Some).into_iter().chain([None]) {
            let scratch = Scratch::copy_of(release);
            for path in scratch.home.rollouts().into_iter().map(|file| file.path) {
                match save {
                    Some(save) => {
                        fs::write(&path, save(fs::read_to_string(&path).unwrap())).unwrap()
                    }
                    None => drop(compress(&path)),
                }
            }
            assert_eq!(entries(&scratch.home, Tour), clean, "{release}");
        }
    }
}

#[test]
fn a_bad_line_is_reported_by_number_and_the_rest_still_comes() {
    let scratch = Scratch::new();
    let path = scratch.path(1);
    fs::write(
        &path,
        [b"{\"cut\n\n", turn("a").as_bytes(), b"\xff\n", turn("b").as_bytes()].concat(),
    )
    .unwrap();
    assert_eq!(
        story(&scratch.home, &id(1)),
        "! line 1 is not a rollout line: EOF while parsing a string at column 5|turn|> a|< ok|\
         ! line 7 is not UTF-8 text|Completed|turn|> b|< ok|Completed"
    );
}

#[test]
fn a_known_kind_in_a_strange_shape_is_reported_and_an_unknown_kind_is_not() {
    let scratch = Scratch::new();
    let path = scratch.thread(1, "/", "a");
    append(&path, line("novel", json!(7)) + &line("event_msg", json!({"type": "novel"})));
    append(&path, line("response_item", json!({"type": "message", "role": 7})));
    assert_eq!(
        story(&scratch.home, &id(1)),
        "turn|> a|< ok|! line 8 has fields that do not fit its type|Completed"
    );
}

#[test]
fn a_cut_compressed_file_gives_what_it_has_and_one_problem() {
    let scratch = Scratch::new();
    let path = scratch.thread(1, "/", "first");
    append(&path, (0..2000).map(|n| turn(&n.to_string())).collect::<String>());
    let path = compress(&path);
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() - 20]).unwrap();
    let story = story(&scratch.home, &id(1));
    assert!(story.starts_with("turn|> first|"));
    assert_eq!(story.matches("! the rest cannot be read").count(), 1);
}

#[test]
fn a_file_that_is_no_rollout_is_an_error() {
    let scratch = Scratch::new();
    for text in [
        "",
        "\n\n",
        "plain text\n",
        "{\"id\":\"1\",\"timestamp\":\"2026-01-01T00:00:00Z\"}\n",
        "{\"type\":\"thread.started\",\"thread_id\":\"t\"}\n",
    ] {
        fs::write(scratch.path(1), text).unwrap();
        assert!(matches!(scratch.home.read(&id(1)), Err(Error::NotRollout { .. })), "{text}");
    }
    let folder = Thread::open(&scratch.home, scratch.home.path());
    assert!(matches!(folder, Err(Error::NotRollout { .. })));
}

#[test]
fn a_missing_or_circular_base_is_reported_and_the_rest_still_comes() {
    let scratch = Scratch::copy_of("0.177.4");
    let (parent, fork) = (file_of(&scratch.home, Parent), file_of(&scratch.home, Fork));
    let told = || story(&scratch.home, fork.thread_id.as_str());
    let lost = format!("! its earlier history is in {}, which is missing|", parent.thread_id);
    fs::copy(&fork.path, &parent.path).unwrap();
    assert_eq!(told(), format!("{lost}turn|> say: in the fork|< in the fork|Completed"));
    fs::remove_file(&parent.path).unwrap();
    assert_eq!(told(), format!("{lost}turn|> say: in the fork|< in the fork|Completed"));
}

#[test]
fn a_file_of_another_home_finds_its_base_there() {
    let fork = file_of(&recorded("0.177.4"), Fork).path;
    assert!(story(&Scratch::new().home, fork.to_str().unwrap()).contains("> say: parent"));
}

#[tokio::test]
async fn following_gives_the_history_and_then_what_is_written() {
    for compressed in [false, true] {
        let scratch = Scratch::new();
        let path = scratch.thread(1, "/", "a");
        append(&path, turn("undone") + &rollback(1));
        let before = fs::read_to_string(&path).unwrap();
        if compressed {
            compress(&path);
        }
        let mut reader = scratch.home.read(&id(1)).unwrap().entries();
        let mut seen = gists(reader.by_ref().take(2));
        let mut follow = reader.follow();
        seen.push(gist(&soon(follow.next()).await));
        if compressed {
            fs::write(&path, before).unwrap();
        }
        append(&path, turn("b") + &rollback(1));
        for _ in 0..6 {
            seen.push(gist(&soon(follow.next()).await));
        }
        assert_eq!(
            seen.join("|"),
            "turn|> a|< ok|Completed|turn|> b|< ok|Completed|Undone { turns: Some(1) }"
        );
    }
}

#[tokio::test]
async fn following_goes_on_in_the_file_of_a_revert() {
    let scratch = Scratch::copy_of("0.177.4");
    let id = file_of(&scratch.home, Tour).thread_id;
    let revert = scratch.home.resolve(id.as_str(), None).unwrap().path;
    let new = today(&scratch.home).join(revert.file_name().unwrap());
    let text = fs::read(&revert).unwrap();
    fs::remove_file(revert).unwrap();
    let mut follow = scratch.home.read(id.as_str()).unwrap().entries().follow();
    while gist(&soon(follow.next()).await) != "< undone" {}
    fs::create_dir_all(new.parent().unwrap()).unwrap();
    fs::write(new, text).unwrap();
    let mut rest = Vec::new();
    for _ in 0..6 {
        rest.push(soon(follow.next()).await);
    }
    assert_eq!(input_tokens(&rest), [Some(100), Some(100)]);
    assert_eq!(gists(rest).join("|"), format!("Completed|Undone {{ turns: None }}|{KEPT}"));
}

#[test]
fn the_line_of_an_event_holds_what_a_parsed_line_does() {
    for release in RELEASES {
        let home = recorded(release);
        for event in Thread::open(&home, file_of(&home, Tour).path).unwrap().events() {
            let Kind::RolloutLine { line, .. } = event.kind else { continue };
            let parsed = RolloutLine::parse(line.raw()).unwrap();
            assert_eq!(line.message().is_some(), parsed.message().is_some());
            assert_eq!(format!("{:?}", line.item()), format!("{:?}", parsed.item()));
            assert_eq!(format!("{line:?}"), format!("{parsed:?}"));
        }
    }
}
