//! Rollouts, casts and exec streams through the command line and the server.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::front::{Cost, Front, command, time};
use crate::history::{self, SESSIONS};
use crate::{Row, race_timed, rig, timed};

pub fn rows() -> Vec<Row> {
    let home = tempfile::tempdir().unwrap();
    let (dir, mut rows) = (home.path(), Vec::new());
    let rewriting = |work: &str, file: &Path, ours: &dyn Fn() -> Duration| {
        let work = format!("{work}, against reading each line as a `Value` and writing it again");
        race_timed(work, 1.0, ours, || timed(|| rewrite(file)))
    };
    for version in ["0.177.4", "0.144.3"] {
        let file = history::grow(dir, version, "out\n", 100);
        let name = file.to_str().unwrap();
        for args in [&["show", "--json"][..], &["show"]] {
            let work = format!("`{}` of 100 MB ({version})", args.join(" "));
            rows.push(rewriting(&work, &file, &|| time(command(dir, &[args, &[name]].concat()))));
        }
        let work = format!("`history.read` of 100 MB, page by page ({version})");
        rows.push(rewriting(&work, &file, &|| pages(dir, &file).0));
    }
    let (file, run) =
        (dir.join("exec"), fs::read(rig::fixture("exec/0.177.4/tour.jsonl")).unwrap());
    fs::write(&file, run.repeat(20_000_000 / run.len())).unwrap();
    let exec = || time(command(dir, &["exec", "--from", "exec"]));
    rows.push(rewriting("`exec --from` of 20 MB", &file, &exec));

    history::populate(dir, SESSIONS, 18_000);
    let listing = |work: &str, ours: &dyn Fn() -> Duration| {
        let work = format!("{work}, 20 of 10,000 sessions, against a walk that stats each file");
        race_timed(work, 1.5, ours, || timed(|| history::stat_all(dir)))
    };
    rows.push(listing("`sessions`", &|| time(command(dir, &["sessions"]))));
    rows.push(listing("`history.list`", &|| list(dir).0));
    rows
}

fn rewrite(file: &Path) {
    let mut out = BufWriter::new(File::create("/dev/null").unwrap());
    for line in BufReader::with_capacity(64 << 10, File::open(file).unwrap()).lines() {
        let value: Value = line.unwrap().parse().unwrap();
        serde_json::to_writer(&mut out, &value).unwrap();
        writeln!(out).unwrap();
    }
}

pub fn pages(dir: &Path, file: &Path) -> Cost {
    let (mut server, mut cursor) = (Front::serve(dir), Value::Null);
    let start = Instant::now();
    loop {
        let page = server.ask("history.read", json!({"id": file, "cursor": cursor}));
        let (_, next) = page.trim_end().rsplit_once(r#""nextCursor":"#).unwrap();
        cursor = next.trim_end_matches('}').parse().unwrap();
        if cursor.is_null() {
            return server.cost(start.elapsed());
        }
    }
}

pub fn list(dir: &Path) -> Cost {
    let (mut server, start) = (Front::serve(dir), Instant::now());
    assert_eq!(server.call("history.list", json!({}))["sessions"].as_array().unwrap().len(), 20);
    server.cost(start.elapsed())
}
