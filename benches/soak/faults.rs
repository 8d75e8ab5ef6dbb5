//! One fault in each trial, at a random moment of a prompt and its turn.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use codex_headless::event::{Kind, Source, TurnStatus};
use codex_headless::terminal::Size;
use codex_headless::testing::Reply;
use codex_headless::{Error, Filter, Overflow, Session};
use rustix::process::Signal;
use tokio::time::sleep;

use crate::rig::{self, Live, Rig};
use crate::{Held, random, setting};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fault {
    KillTui,
    KillServer,
    KillUs,
    Resize,
    Stall,
    Cut,
    Move,
    Truncate,
    Delete,
    FullDisk,
    NoWatches,
}
use Fault::*;

pub const ALL: [(Fault, &str); 11] = [
    (KillTui, "Kill the TUI"),
    (KillServer, "Kill the app-server"),
    (KillUs, "Kill our own process"),
    (Resize, "Resize, down to 1x1"),
    (Stall, "Stall a subscriber"),
    (Cut, "Cut the model's stream"),
    (Move, "Move the rollout"),
    (Truncate, "Truncate the rollout"),
    (Delete, "Delete the rollout"),
    (FullDisk, "Fill the recording's disk"),
    (NoWatches, "Exhaust the watch limit"),
];

const ANSWER: &str = "one two three four five six seven eight nine ten eleven twelve";
const WRONG: &str = "neither the answer nor an error";
const PACE: Duration = Duration::from_millis(50);

/// Runs the rounds of one fault, each on all sources at once, and prints its row.
pub async fn run(fault: Fault, name: &str, held: Held) -> bool {
    let (mut endings, mut failures, mut leaks) = (BTreeMap::<String, usize>::new(), 0, 0);
    for round in 0..setting("SOAK_ROUNDS", 3) {
        let sources = rig::sources().into_iter();
        let sources = sources.filter(|source| fault != KillServer || *source == Source::Link);
        let trials = sources.map(|source| {
            tokio::spawn(trial(fault, source, random((fault, rig::name(source), round))))
        });
        for ending in futures_util::future::join_all(trials).await {
            match ending {
                Ok(ending) => *endings.entry(ending).or_default() += 1,
                Err(_) => failures += 1,
            }
        }
        fs::read_dir(disk())
            .unwrap()
            .for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
        limit_watches(i32::MAX);
        leaks += usize::from(!held.is_regained().await);
    }
    let trials = endings.values().sum::<usize>() + failures;
    let endings: Vec<_> = endings.iter().map(|(ending, n)| format!("{n} {ending}")).collect();
    println!("| {name} | {trials} | {} | {failures} | {leaks} |", endings.join("; "));
    failures + leaks == 0
}

fn disk() -> PathBuf {
    let disk = std::env::var("SOAK_DISK").unwrap();
    let space = rustix::fs::statvfs(&disk).unwrap();
    assert!(space.f_blocks * space.f_frsize <= 64 << 20, "{disk} is not the small disk");
    disk.into()
}

fn limit_watches(limit: i32) {
    let users = fs::read_to_string("/proc/self/uid_map").unwrap();
    assert!(users.trim_end().ends_with(" 1"), "this is not a user namespace of our own");
    fs::write("/proc/sys/user/max_inotify_watches", limit.to_string()).unwrap();
}

async fn trial(fault: Fault, source: Source, seed: u64) -> String {
    let is_cut = AtomicBool::new(fault == Cut);
    let rig = Rig::with(move |request| match request.prompt.as_str() {
        "go" if is_cut.swap(false, Ordering::Relaxed) => {
            Reply::new().pace(PACE).say_and_break(&ANSWER[..seed as usize % ANSWER.len()])
        }
        "go" => Reply::new().pace(PACE).say(ANSWER),
        _ => Reply::for_prompt(request),
    });
    let (ending, sockets) = match fault {
        KillUs => kill_us(&rig, source, seed).await,
        _ => disturb(&rig, fault, source, seed).await,
    };
    tokio::task::block_in_place(|| {
        rig::eventually("every process ends", || rig.processes().is_empty());
        rig::eventually("the sockets go", || !sockets.iter().any(|path| path.exists()));
    });
    ending
}

/// The folders of the sockets that Codex was pointed at.
fn socket_folders(rig: &Rig) -> Vec<PathBuf> {
    let folder = |(_, line): (i32, String)| {
        let socket = line.split_once("unix://")?.1.split(' ').next()?;
        PathBuf::from(socket).parent().map(Into::into)
    };
    rig.processes().into_iter().filter_map(folder).collect()
}

async fn kill_us(rig: &Rig, source: Source, seed: u64) -> (String, Vec<PathBuf>) {
    let mut child =
        rig.command(&["run", "--source", &rig::name(source), "hang: on"]).spawn().unwrap();
    sleep(Duration::from_millis(seed % 3000)).await;
    let sockets = socket_folders(rig);
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "it ended before the kill");
    ("left nothing".into(), sockets)
}

async fn disturb(rig: &Rig, fault: Fault, source: Source, seed: u64) -> (String, Vec<PathBuf>) {
    let mut options = rig.sandbox.options(rig::codex()).source(source);
    if fault == FullDisk {
        options = options.record(disk().join(rig::name(source)));
    }
    let mut live = Live::start(options).await;
    live.turn("first").await;
    let rollout = live.watcher.event("the rollout", |event| match &event.kind {
        Kind::SessionMeta { file, .. } => Some(PathBuf::from(&**file)),
        _ => None,
    });
    let (rollout, sockets) = (rollout.await.unwrap(), socket_folders(rig));
    let session = live.session.clone();
    let inject = async {
        // Half of the moments fall while the prompt is on its way.
        sleep(Duration::from_millis(seed % [80, 800][(seed >> 32) as usize % 2])).await;
        match fault {
            KillTui => rig::kill(session.pid().unwrap() as i32, Signal::KILL),
            KillServer => rig::kill(rig.pid_of("app-server --listen"), Signal::KILL),
            Resize => resize(&session, seed).await,
            Stall => return Some(stall(&session).await),
            Move => fs::rename(&rollout, rig.file("moved.jsonl")).unwrap(),
            Truncate => {
                let file = File::options().write(true).open(&rollout).unwrap();
                file.set_len(seed % file.metadata().unwrap().len()).unwrap();
            }
            Delete => fs::remove_file(&rollout).unwrap(),
            FullDisk => {
                let mut filler = File::create(disk().join(format!("filler-{seed}"))).unwrap();
                let error = io::copy(&mut io::repeat(0).take(64 << 20), &mut filler).unwrap_err();
                assert_eq!(error.kind(), io::ErrorKind::StorageFull);
            }
            NoWatches => limit_watches(0),
            Cut | KillUs => {}
        }
        None
    };
    let what = format!("{fault:?} on {source:?}, {seed}");
    let both = async { tokio::join!(ask(&session, "go", ANSWER), inject) };
    let (during, stalled) = live.watcher.within(&what, both).await.unwrap();
    if fault == NoWatches {
        let watch = notify::recommended_watcher(|_| {}).and_then(|mut watcher| {
            notify::Watcher::watch(&mut watcher, &rollout, notify::RecursiveMode::NonRecursive)
        });
        assert!(matches!(watch.unwrap_err().kind, notify::ErrorKind::MaxFilesWatch), "{what}");
        // A new thread's rollout needs a new watch.
        live.watcher.within(&what, session.slash("/new")).await.unwrap().unwrap();
    }
    let after = live.watcher.within(&what, ask(&session, "say: again", "again")).await.unwrap();

    let mut ending = match (during, after) {
        (Ok(()), Ok(())) => "recovered".into(),
        (Ok(()), Err(why)) => format!("ended the turn, then {why}"),
        (Err(why), _) => why,
    };
    if ending.contains(WRONG) {
        let events = live.watcher.seen().iter().map(|event| format!("{:.240}", event.to_json()));
        panic!("{what}: {ending}\n{}", events.collect::<Vec<_>>().join("\n"));
    }
    match fault {
        KillTui | KillServer => assert!(session.state().exited, "{what}"),
        Move | Truncate | Delete => {}
        _ => assert_eq!(ending, "recovered", "{what}"),
    }
    if let Some(mut stalled) = stalled {
        assert!(matches!(stalled.try_next().unwrap().kind, Kind::Gap { .. }), "{what}");
    }
    let warnings = live.events("warning");
    let is_warned = warnings.iter().any(|warning| warning["code"] == "recording_failed");
    assert_eq!(is_warned, fault == FullDisk, "{what}");
    if is_warned {
        ending += ", with `recording_failed`";
    }
    let heard = rig.model.prompts().iter().filter(|prompt| *prompt == "go").count();
    assert!(heard <= 1 + usize::from(fault == Cut), "{what}: the prompt was doubled");

    live.watcher.within("the stop", session.stop()).await.unwrap();
    assert_eq!(live.events("turn_started").len(), live.events("turn_completed").len(), "{what}");
    assert_eq!(live.events("exit").len(), 1, "{what}");
    (ending, sockets)
}

/// The whole answer, or the name of a clear error.
async fn ask(session: &Session, prompt: &str, answer: &str) -> Result<(), String> {
    let outcome = match session.prompt(prompt).await {
        Ok(turn) => turn.outcome().await,
        Err(Error::Exited(_)) => return Err("`Error::Exited`".into()),
        Err(Error::Unconfirmed(_)) => return Err("`Error::Unconfirmed`".into()),
        Err(error) => panic!("{error}"),
    };
    if let Some(error) = outcome.error {
        return Err(format!("`{}`", error.error_type));
    }
    match outcome.status == TurnStatus::Completed && outcome.full_text == answer {
        true => Ok(()),
        false => Err(format!("{WRONG}: {outcome:?}")),
    }
}

async fn resize(session: &Session, seed: u64) {
    let any =
        |n| Size { cols: random((seed, n)) as u16 % 200, rows: random((n, seed)) as u16 % 60 };
    for size in [any(0), Size { cols: 1, rows: 1 }, any(1), any(2), Size::default()] {
        session.resize(size).unwrap();
        sleep(Duration::from_millis(random((seed, size.cols)) % 200)).await;
    }
}

/// One reader holds the session back for a second. The one that is given back never reads.
async fn stall(session: &Session) -> codex_headless::Subscription {
    let reader =
        |overflow| session.subscribe_with(Filter { overflow, capacity: 1, ..Filter::all() });
    let (_holding, lagging) = (reader(Overflow::Hold), reader(Overflow::Gap));
    sleep(Duration::from_secs(1)).await;
    lagging
}
