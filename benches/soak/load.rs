//! Many prompts and approvals, over sessions that share one home and one folder.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{fs, thread};

use codex_headless::event::{Action, Kind, Source, TurnStatus};
use codex_headless::testing::Reply;

use crate::rig::{self, Live, Rig};
use crate::{random, setting};

const SESSIONS: u64 = 8;
/// `mktemp` leaves one file for each time that it runs.
const POLICY: &str = r#"
version = 1
default = "ask"
rule = [{ command = ["mktemp"], decision = "allow" }, { command = ["touch"], decision = "deny" }]
"#;

struct Job {
    prompt: String,
    approvals: usize,
    /// What a person answers where the policy does not.
    action: &'static str,
    /// The stems of the files that it must leave.
    files: Vec<String>,
}

impl Job {
    fn plain(tag: &str) -> Self {
        let tail =
            ["", " é日本", "\nand a second line", " @src", " $HOME"][random(tag) as usize % 5];
        Self { prompt: format!("{tag}{tail}"), approvals: 0, action: Action::DENY, files: vec![] }
    }

    fn approval(tag: &str, rig: &Rig, source: Source) -> Self {
        let good = |n: usize| format!("mktemp ran-{tag}-{n}.XXXX");
        let bad = format!("touch ran-{tag}-denied");
        let edit = format!("patch: {}/ran-{tag}-0.txt", rig.sandbox.root().display());
        let (prompt, approvals, files) = match random(tag) % 6 {
            0 => (format!("ask: {}", good(0)), 1, 1),
            1 => (format!("ask: {bad}"), 1, 0),
            2 => (format!("ask: {}\n{bad}", good(0)), 1, 0),
            // Only on the link does the turn go on after a denial.
            3 if source == Source::Link => {
                (format!("ask: {} ;; {bad} ;; {}", good(0), good(1)), 3, 2)
            }
            3 => (format!("ask: {} ;; {}", good(0), good(1)), 2, 2),
            4 => (edit, 1, 1),
            _ => (edit, 1, 0),
        };
        let action = if files > 0 { Action::APPROVE } else { Action::DENY };
        let files = (0..files).map(|n| format!("ran-{tag}-{n}")).collect();
        Self { prompt, approvals, action, files }
    }
}

fn jobs(session: u64, rig: &Rig, source: Source) -> Vec<Job> {
    let share = |name, all| (setting(name, all) + session) / SESSIONS;
    let mut jobs: Vec<_> =
        (0..share("SOAK_PROMPTS", 1000)).map(|n| Job::plain(&format!("s{session}p{n}"))).collect();
    let mut approvals = 0;
    while approvals < share("SOAK_APPROVALS", 300) {
        let tag = format!("s{session}a{approvals}");
        let job = Job::approval(&tag, rig, source);
        approvals += job.approvals as u64;
        jobs.insert(random((&tag, "place")) as usize % (jobs.len() + 1), job);
    }
    jobs
}

/// Gives the jobs back, with how many approvals the policy answered.
async fn drive(rig: Arc<Rig>, source: Source, jobs: Vec<Job>) -> (Source, Vec<Job>, usize) {
    let options = rig.sandbox.options(rig::codex()).source(source);
    let mut live = Live::start(options.policy(POLICY.parse().unwrap())).await;
    for job in &jobs {
        let id = live.prompt(&job.prompt).await.id().clone();
        let outcome = loop {
            let next = live.watcher.event(&job.prompt, |event| match &event.kind {
                Kind::TurnCompleted(outcome) => Some(Ok(outcome.clone())),
                Kind::Conditions { conditions } => conditions.iter().next().cloned().map(Err),
                _ => None,
            });
            match next.await.unwrap() {
                Ok(outcome) => break outcome,
                Err(condition) if live.session.is_open(&condition.id) => {
                    let answer = live.session.answer(&condition.id, job.action);
                    live.watcher.within("the answer", answer).await.unwrap().unwrap();
                }
                Err(_) => {}
            }
        };
        let expected = match job.approvals {
            0 => (TurnStatus::Completed, format!("echo: {}", job.prompt)),
            _ if job.files.is_empty() && source != Source::Link => {
                (TurnStatus::Interrupted, "".into())
            }
            _ => (TurnStatus::Completed, "tool finished".into()),
        };
        assert_eq!(outcome.turn_id, id);
        assert_eq!((outcome.status, outcome.full_text), expected, "{source:?} {}", job.prompt);
    }
    let answers = live.events("answered");
    assert_eq!(answers.len(), jobs.iter().map(|job| job.approvals).sum::<usize>(), "{source:?}");
    assert_eq!(live.events("turn_started").len(), jobs.len(), "{source:?}");
    let by_policy: Vec<_> = answers.iter().filter(|answer| answer["by"] == "policy").collect();
    assert!(source == Source::Link || by_policy.iter().all(|answer| answer["action"] == "deny"));
    live.stop().await;
    (source, jobs, by_policy.len())
}

pub async fn run() {
    let threads = Arc::new(Mutex::new(BTreeMap::<String, Vec<String>>::new()));
    let heard = threads.clone();
    let rig = Arc::new(Rig::with(move |request| {
        if request.tool_output.is_none() {
            let thread = request.body["prompt_cache_key"].to_string();
            heard.lock().unwrap().entry(thread).or_default().push(request.prompt.clone());
        }
        Reply::for_prompt(request)
    }));
    let spinning = Arc::new(());
    for _ in 0..thread::available_parallelism().unwrap().get() {
        let spinning = Arc::downgrade(&spinning);
        thread::spawn(move || while spinning.strong_count() > 0 {});
    }
    let start = Instant::now();
    let sessions = (0..SESSIONS).zip(rig::sources().into_iter().cycle());
    let sessions =
        sessions.map(|(n, source)| tokio::spawn(drive(rig.clone(), source, jobs(n, &rig, source))));
    let done = futures_util::future::join_all(sessions).await;
    let done: Vec<_> = done.into_iter().map(Result::unwrap).collect();
    drop(spinning);

    let prompts = |jobs: &[Job]| jobs.iter().map(|job| job.prompt.clone()).collect::<Vec<_>>();
    let sent: BTreeSet<_> = done.iter().map(|(_, jobs, _)| prompts(jobs)).collect();
    let heard: Vec<_> = threads.lock().unwrap().values().cloned().collect();
    assert_eq!(heard.len(), sent.len(), "one thread for each session");
    assert_eq!(BTreeSet::from_iter(heard), sent, "each prompt once, in order, in its own thread");

    let folders = [rig.sandbox.project(), rig.sandbox.root().into()];
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap().flatten());
    let stems = files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned()));
    let mut made: Vec<_> = stems.filter(|stem| stem.starts_with("ran-")).collect();
    let mut allowed: Vec<_> =
        done.iter().flat_map(|(_, jobs, _)| jobs).flat_map(|job| job.files.clone()).collect();
    made.sort();
    allowed.sort();
    assert_eq!(made, allowed, "what was allowed ran once, and nothing else ran");
    rig::eventually("every process ends", || rig.processes().is_empty());

    println!(
        "| Source | Sessions | Prompts | Approvals | Answered by the policy | Allowed, and ran once |"
    );
    println!("|---|---|---|---|---|---|");
    for source in rig::sources() {
        let ours = || done.iter().filter(|(of, ..)| *of == source);
        let sum =
            |of: fn(&Job) -> usize| ours().flat_map(|(_, jobs, _)| jobs).map(of).sum::<usize>();
        let by_policy: usize = ours().map(|(.., count)| count).sum();
        let (prompts, approvals, ran) =
            (sum(|_| 1), sum(|job| job.approvals), sum(|job| job.files.len()));
        let (name, sessions) = (rig::name(source), ours().count());
        println!("| {name} | {sessions} | {prompts} | {approvals} | {by_policy} | {ran} |");
    }
    println!(
        "\nNone lost, doubled, misdirected or run against the policy, in {:.0?}.",
        start.elapsed()
    );
}
