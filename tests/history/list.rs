//! Listing threads, and finding one by name.

use std::fs;
use std::os::unix::fs::symlink;

use codex_headless::history::{CodexHome, Error, ListOptions, SessionPage};
use serde_json::{Value, json};

use crate::support::Recorded::{Parent, Tour};
use crate::support::*;

fn list(home: &CodexHome, options: Value) -> SessionPage {
    home.list(&serde_json::from_value(options).unwrap()).unwrap()
}

fn summaries(home: &CodexHome, options: Value) -> Vec<String> {
    list(home, options).sessions.into_iter().map(|session| session.summary).collect()
}

#[test]
fn every_layout_gives_the_first_prompt_the_folder_and_the_branch() {
    for release in RELEASES {
        let scratch = Scratch::copy_of(release);
        let page = list(&scratch.home, json!({"cwd": "/home/user/app/"}));
        let tour = page.sessions.last().unwrap();
        assert_eq!(tour.session_id, file_of(&scratch.home, Tour).thread_id);
        assert_eq!(tour.summary, "say: hello", "{release}");
        assert_eq!(tour.git_branch.as_deref(), Some("main"), "{release}");
        assert_eq!(tour.name.as_deref(), RECENT.contains(&release).then_some("The tour"));
        assert_eq!(tour.created_at.unwrap() / 60_000, 1_798_888_069 / 60, "{release}");
        assert_eq!(tour.file_size, fs::metadata(&tour.file).unwrap().len());
        assert_eq!(page.problems, []);
    }
}

#[test]
fn a_thread_is_one_entry_and_subagents_and_the_archive_are_asked_for() {
    for release in RECENT {
        let Scratch { home, .. } = &Scratch::copy_of(release);
        assert_eq!(summaries(home, json!({})), ["say: parent", "say: parent", "say: hello"]);
        let all = list(home, json!({"subagents": true, "archived": true})).sessions;
        let marks: Vec<_> = all.iter().map(|s| (s.archived, s.subagent)).collect();
        assert_eq!(marks[..3], [(true, false), (false, true), (false, false)], "{release}");
        assert_eq!(all.len(), 5, "{release}");
        assert_eq!(all[2].forked_from_id, Some(file_of(home, Parent).thread_id));
    }
}

#[test]
fn a_fork_keeps_its_summary_when_its_parent_is_archived_and_compressed() {
    let Scratch { home, .. } = &Scratch::copy_of("0.177.4");
    let parent = compress(&file_of(home, Parent).path);
    fs::rename(&parent, home.archive_dir().join(parent.file_name().unwrap())).unwrap();
    assert_eq!(summaries(home, json!({})), ["say: parent", "say: hello"]);
}

#[test]
fn pages_hold_each_thread_once_even_if_times_tie_or_a_thread_is_added() {
    let scratch = Scratch::new();
    (1..=6).for_each(|n| touch(&scratch.thread(n, "/", &n.to_string()), n / 3));
    let (mut cursor, mut pages) = (None, Vec::new());
    for n in 7..10 {
        let page = list(&scratch.home, json!({"limit": 2, "cursor": cursor}));
        pages.push(page.sessions.into_iter().map(|s| s.summary).collect::<String>());
        cursor = page.next_cursor;
        scratch.thread(n, "/", "new");
    }
    assert_eq!((pages.join(" ").as_str(), cursor), ("65 43 21", None));
    let options = ListOptions { cursor: Some("junk".into()), ..ListOptions::default() };
    assert!(matches!(scratch.home.list(&options), Err(Error::Cursor(_))));
}

#[test]
fn a_folder_matches_under_any_of_its_names() {
    let scratch = Scratch::new();
    let root = scratch.home.path().canonicalize().unwrap();
    let (real, link) = (root.join("réal \"one\""), root.join("link"));
    fs::create_dir_all(real.join("inner")).unwrap();
    symlink(&real, &link).unwrap();
    compress(&scratch.thread(1, &real, "real"));
    touch(&scratch.path(1).with_added_extension("zst"), 1);
    scratch.thread(2, &link, "link");
    scratch.thread(3, real.join("inner"), "inner");
    scratch.thread(4, real.join("gone"), "gone");
    for cwd in [&real, &link, &real.join("inner/..")] {
        assert_eq!(summaries(&scratch.home, json!({"cwd": cwd})), ["link", "real"]);
    }
    assert_eq!(summaries(&scratch.home, json!({"cwd": link.join("gone")})), ["gone"]);
}

#[test]
fn damaged_files_are_reported_and_hide_nothing() {
    let scratch = Scratch::new();
    scratch.thread(1, "/", "good");
    fs::write(scratch.path(2), "").unwrap();
    fs::write(scratch.path(3), b"\xff\xfe junk").unwrap();
    fs::write(scratch.path(4).with_added_extension("zst"), "not zstd").unwrap();
    fs::create_dir(scratch.path(5)).unwrap();
    symlink("nowhere", scratch.path(6)).unwrap();
    symlink(".", scratch.path(1).with_file_name("loop")).unwrap();
    fs::write(scratch.path(7), format!("{{\"cut\n{}", turn("headless"))).unwrap();
    fs::create_dir(scratch.home.path().join("session_index.jsonl")).unwrap();
    assert_eq!(summaries(&scratch.home, json!({})), ["headless", "good"]);
    assert_eq!(list(&scratch.home, json!({})).problems.len(), 5);
}

#[test]
fn a_summary_is_the_persons_words_cut_short_or_else_the_id() {
    let scratch = Scratch::new();
    scratch.thread(1, "/", "# Context from my IDE setup:\n\n## My request for Codex:\nfix it\n");
    scratch.thread(2, "/", "<user_input>framed</user_input>");
    scratch.thread(3, "/", &"é".repeat(300));
    scratch.thread(4, "/", "<environment_context>only</environment_context>");
    assert_eq!(
        summaries(&scratch.home, json!({})),
        ["00000004", &"é".repeat(200), "framed", "fix it"]
    );
}

#[test]
fn a_home_that_does_not_exist_has_no_sessions_and_is_not_made() {
    let scratch = Scratch::new();
    let home = CodexHome::new(scratch.home.path().join("none"));
    assert_eq!(json!(list(&home, json!({}))), json!(SessionPage::default()));
    assert!(matches!(home.resolve("last", None), Err(Error::NoSessions { .. })));
    assert!(!home.path().exists());
}

#[test]
fn a_thread_is_named_by_id_prefix_path_or_last() {
    let scratch = Scratch::new();
    let (first, second) = (scratch.thread(10, "/a", "x"), scratch.thread(21, "/b", "y"));
    let resolve = |name: &str| scratch.home.resolve(name, None);
    for name in [&id(10), "0000001", first.to_str().unwrap()] {
        assert_eq!(resolve(name).unwrap().path, first);
    }
    assert_eq!(resolve("last").unwrap().path, second);
    assert_eq!(scratch.home.resolve("last", Some("/a".as_ref())).unwrap().path, first);
    let copy = scratch.home.path().join("copy.jsonl");
    fs::copy(&first, &copy).unwrap();
    assert_eq!(resolve(copy.to_str().unwrap()).unwrap().thread_id.as_str(), id(10));
    assert!(matches!(resolve("0000"), Err(Error::Ambiguous { ids, .. }) if ids.len() == 2));
    assert!(matches!(resolve("9"), Err(Error::NotFound { .. })));
    assert!(matches!(resolve(""), Err(Error::NotFound { .. })));
    assert!(matches!(resolve("none.jsonl"), Err(Error::Io { .. })));
}

#[test]
fn a_reverted_thread_resolves_to_its_newest_file() {
    let file = recorded("0.177.4-archived").resolve("01A2", None).unwrap();
    assert!(file.path.to_str().unwrap().ends_with("_01a2d618-944c-7670-a85f-c66f15896364.jsonl"));
}
