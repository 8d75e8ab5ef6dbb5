//! Following a file while it is written, rewritten and moved.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use codex_headless::history::{RolloutFile, Start, Tail, Tailed};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

/// Lines that say their number. Each three share a timestamp.
fn lines(numbers: Range<u64>) -> String {
    let line = |n| {
        let time = jiff::Timestamp::from_second(n as i64 / 3).unwrap();
        format!("{{\"timestamp\":\"{time}\",\"ordinal\":{n},\"type\":\"é\",\"payload\":{{}}}}\n")
    };
    numbers.map(line).collect()
}

fn number(next: Tailed) -> u64 {
    match next {
        Tailed::Line(line) => line.ordinal.unwrap(),
        other => panic!("expected a line, got {other:?}"),
    }
}

fn drain(tail: &mut Tail) -> Vec<u64> {
    std::iter::from_fn(|| tail.try_next()).map(number).collect()
}

fn opened(mut tail: Tail) -> Tail {
    assert!(matches!(tail.try_next(), Some(Tailed::Opened(_))));
    tail
}

/// A tail that has given lines 0 to 4.
fn tailing() -> (Scratch, PathBuf, Tail) {
    let scratch = Scratch::new();
    let path = scratch.path(1);
    fs::write(&path, lines(0..5)).unwrap();
    let file = RolloutFile::from_path(path.clone()).unwrap();
    let mut tail = opened(Tail::rollout(&scratch.home, file, Start::Whole));
    assert_eq!(drain(&mut tail), [0, 1, 2, 3, 4]);
    (scratch, path, tail)
}

fn truncate(path: &Path, length: usize) {
    File::options().write(true).open(path).unwrap().set_len(length as u64).unwrap();
}

fn replace(path: &Path, text: String) {
    let new = path.with_extension("new");
    fs::write(&new, text).unwrap();
    fs::rename(new, path).unwrap();
}

/// Runs `change` once the tail is waiting, and gives what then comes.
async fn after(tail: &mut Tail, change: impl FnOnce()) -> Tailed {
    tokio::join!(biased; soon(tail.next()), async { change() }).0
}

#[test]
fn a_half_written_line_waits_for_its_end() {
    let (_scratch, path, mut tail) = tailing();
    for byte in lines(5..6).bytes() {
        append(&path, [byte]);
        assert_eq!(drain(&mut tail), if byte == b'\n' { vec![5] } else { vec![] });
    }
}

#[tokio::test]
async fn a_write_wakes_the_tail() {
    let (_scratch, path, mut tail) = tailing();
    assert_eq!(number(after(&mut tail, || append(&path, lines(5..6))).await), 5);
}

#[tokio::test]
async fn a_file_is_found_in_a_new_date_folder() {
    let scratch = Scratch::new();
    let mut tail = Tail::thread(&scratch.home, &id(1)[..29], Start::Whole);
    let name =
        |n| today(&scratch.home).join(format!("rollout-2026-01-01T00-00-00-{}.jsonl", id(n)));
    let create = || {
        fs::create_dir_all(today(&scratch.home)).unwrap();
        fs::write(name(2), lines(7..9)).unwrap();
        fs::write(name(1), lines(0..2)).unwrap();
    };
    assert!(matches!(after(&mut tail, create).await, Tailed::Opened(path) if path == name(1)));
    assert_eq!(drain(&mut tail), [0, 1]);
}

#[test]
fn after_a_truncation_only_new_lines_come() {
    for kept in [0, 2] {
        for noticed in [true, false] {
            let (_scratch, path, mut tail) = tailing();
            truncate(&path, lines(0..kept).len());
            if noticed {
                assert_eq!(drain(&mut tail), [0; 0]);
            }
            append(&path, lines(5..15));
            assert_eq!(drain(&mut tail), Vec::from_iter(5..15), "{kept} {noticed}");
        }
    }
}

#[test]
fn a_rewrite_is_noticed_before_the_tail_has_met_the_end() {
    let (_scratch, path, mut tail) = tailing();
    append(&path, lines(5..6));
    assert_eq!(number(tail.try_next().unwrap()), 5);
    fs::write(&path, lines(100..110)).unwrap();
    assert_eq!(drain(&mut tail), Vec::from_iter(100..110));
}

#[tokio::test]
async fn a_replacement_gives_only_its_new_lines_and_is_followed() {
    let (_scratch, path, mut tail) = tailing();
    assert_eq!(number(after(&mut tail, || replace(&path, lines(0..6))).await), 5);
    assert_eq!(number(after(&mut tail, || append(&path, lines(6..7))).await), 6);
    assert_eq!(drain(&mut tail), [0; 0]);
}

#[tokio::test]
async fn a_file_is_followed_into_the_archive() {
    let (scratch, path, mut tail) = tailing();
    let archived = scratch.home.archive_dir().join(path.file_name().unwrap());
    fs::create_dir(scratch.home.archive_dir()).unwrap();
    append(&path, lines(5..6));
    fs::rename(&path, &archived).unwrap();
    assert_eq!(drain(&mut tail), [5]);
    assert_eq!(number(after(&mut tail, || append(&archived, lines(6..7))).await), 6);
}

#[tokio::test]
async fn the_file_of_a_revert_follows_the_last_line_of_the_old_one() {
    let (scratch, path, mut tail) = tailing();
    let new = today(&scratch.home).join(format!("rollout-T-{}_{}.jsonl", id(1), id(9)));
    fs::create_dir_all(today(&scratch.home)).unwrap();
    append(&path, lines(5..6));
    fs::write(&new, lines(3..5)).unwrap();
    assert_eq!(number(soon(tail.next()).await), 5);
    assert!(matches!(soon(tail.next()).await, Tailed::Opened(path) if path == new));
    assert_eq!(drain(&mut tail), [3, 4]);
}

#[test]
fn the_recent_tail_is_the_first_line_and_the_last_200() {
    let scratch = Scratch::new();
    for (count, from) in [(1, 1), (200, 1), (201, 1), (202, 2), (5000, 4800)] {
        fs::write(scratch.path(1), lines(0..count) + "{\"ordinal\":").unwrap();
        let mut tail = opened(Tail::thread(&scratch.home, &id(1), Start::Recent));
        assert_eq!(drain(&mut tail), Vec::from_iter((0..1).chain(from..count)), "{count}");
        append(&scratch.path(1), "7}\n");
        assert_eq!(drain(&mut tail), [7]);
    }
}

#[test]
fn the_recent_tail_leaves_out_what_lies_before_the_last_4_mib() {
    let scratch = Scratch::new();
    let huge = format!("{{\"ordinal\":9,\"a\":\"{}\"}}\n", "x".repeat(5 << 20));
    fs::write(scratch.path(1), lines(0..3) + &huge + &lines(10..12)).unwrap();
    assert_eq!(drain(&mut opened(Tail::file(scratch.path(1), Start::Recent))), [0, 10, 11]);
}

#[test]
fn a_bad_line_is_reported_once_though_the_file_is_read_again() {
    let (_scratch, path, mut tail) = tailing();
    append(&path, "junk\n");
    assert!(matches!(tail.try_next(), Some(Tailed::Error(e)) if e.starts_with("line 6 ")));
    replace(&path, lines(0..5) + "junk\n" + &lines(5..6));
    assert_eq!(drain(&mut tail), [5]);
}

async fn stays_quiet(tail: &mut Tail) {
    let next = tokio::time::timeout(Duration::from_secs(600), tail.next()).await;
    assert!(next.is_err(), "{next:?}");
}

#[tokio::test(start_paused = true)]
async fn a_file_that_cannot_be_opened_is_reported_once_and_read_when_it_can_be() {
    let scratch = Scratch::new();
    let path = scratch.path(1);
    symlink(&path, &path).unwrap();
    let mut tail = Tail::file(&path, Start::Whole);
    assert!(matches!(tail.next().await, Tailed::Error(e) if e.starts_with("cannot open")));
    stays_quiet(&mut tail).await;
    replace(&path, lines(0..1));
    assert!(matches!(soon(tail.next()).await, Tailed::Opened(_)));
    assert_eq!(drain(&mut tail), [0]);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_keeps_failing_is_reported_once_and_a_good_file_is_then_read() {
    let scratch = Scratch::new();
    let path = scratch.path(1);
    fs::create_dir(&path).unwrap();
    let mut tail = opened(Tail::file(&path, Start::Whole));
    assert!(matches!(tail.next().await, Tailed::Error(e) if e.starts_with("cannot read")));
    stays_quiet(&mut tail).await;
    fs::remove_dir(&path).unwrap();
    fs::write(&path, lines(0..1)).unwrap();
    assert_eq!(drain(&mut tail), [0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_line_comes_exactly_once(steps in prop::collection::vec((0..4, 0..400u64), 1..12)) {
        let (_scratch, path, mut tail) = tailing();
        let (mut written, mut seen) = (5, Vec::new());
        for (change, amount) in steps {
            let old = fs::read_to_string(&path).unwrap();
            let new = lines(written..written + amount);
            written += amount;
            match change {
                0 => replace(&path, old),
                1 => {
                    let kept = old.split_inclusive('\n').take(amount as usize / 9);
                    truncate(&path, kept.map(str::len).sum());
                }
                _ => {}
            }
            for piece in new.as_bytes().chunks(amount as usize * 17 + 1) {
                append(&path, piece);
                if change % 2 == 0 {
                    seen.extend(drain(&mut tail));
                }
            }
            seen.extend(drain(&mut tail));
        }
        prop_assert_eq!(seen, Vec::from_iter(5..written));
    }
}
