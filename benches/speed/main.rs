//! The speed targets, each as a ratio to a floor that is measured in the same run.
//!
//!     cargo bench --bench speed [-- GROUP]

mod files;
mod front;
mod history;
mod link;
mod proxy;
mod rig;
mod scale;
mod screen;
mod served_screen;
mod sessions;
mod turns;

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

const ROUNDS: usize = 15;
/// After this long, five rounds are enough.
const PATIENCE: Duration = Duration::from_secs(5);

/// One line of the table.
pub struct Row {
    pub work: String,
    pub ours: f64,
    pub floor: f64,
    pub unit: &'static str,
    pub target: String,
    pub met: bool,
}

impl Row {
    fn at_most(work: String, ours: f64, floor: f64, unit: &'static str, most: f64) -> Self {
        Self { work, ours, floor, unit, target: format!("≤ {most}x"), met: ours <= floor * most }
    }

    fn at_least(work: String, ours: f64, floor: f64, unit: &'static str, least: f64) -> Self {
        Self {
            work, ours, floor, unit, target: format!("≥ {least}x"), met: ours >= floor * least
        }
    }

    fn millis(work: String, ours: Duration, floor: Duration, most: f64) -> Self {
        Self::at_most(work, ours.as_secs_f64() * 1e3, floor.as_secs_f64() * 1e3, "ms", most)
    }

    fn micros(work: &str, ours: Duration, floor: Duration, most: f64) -> Self {
        Self { unit: "µs", ..Self::millis(work.into(), ours * 1000, floor * 1000, most) }
    }
}

type Group = (&'static str, fn() -> Vec<Row>);

const GROUPS: &[Group] = &[
    ("screen", screen::rows),
    ("rollout", sessions::rows),
    ("history", history::rows),
    ("files", files::rows),
    ("idle", sessions::idle_rows),
    ("idle-link", sessions::linked_rows),
    ("long", sessions::long_rows),
    ("proxy", proxy::rows),
    ("link", link::rows),
    ("turns", turns::rows),
    ("scale", scale::rows),
];

fn main() {
    let named = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
    let Some(named) = named else {
        println!("| Work | Ours | Floor | Ratio | Target | Met |\n|---|---|---|---|---|---|");
        // Each group gets a process of its own, so that none inherits another's heap.
        for (name, _) in GROUPS {
            let group = Command::new(std::env::current_exe().unwrap()).arg(name).status();
            assert!(group.unwrap().success());
        }
        return;
    };
    let (_, rows) = GROUPS.iter().find(|(name, _)| *name == named).expect("the name of a group");
    for Row { work, ours, floor, unit, target, met } in rows() {
        let (ratio, met) = (ours / floor, if met { "yes" } else { "**no**" });
        println!(
            "| {work} | {ours:.1} {unit} | {floor:.1} {unit} | {ratio:.2}x | {target} | {met} |"
        );
    }
}

fn race(work: String, limit: f64, ours: impl Fn() -> usize, floor: impl Fn() -> usize) -> Row {
    race_timed(work, limit, || timed(&ours), || timed(&floor))
}

fn timed<T>(run: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(run());
    start.elapsed()
}

/// The best time of each, from rounds that alternate so that both meet the same noise.
fn race_timed(
    work: String,
    limit: f64,
    ours: impl Fn() -> Duration,
    floor: impl Fn() -> Duration,
) -> Row {
    let start = Instant::now();
    let (ours, floor) = (0..ROUNDS)
        .take_while(|round| *round < 5 || start.elapsed() < PATIENCE)
        .map(|_| (ours(), floor()))
        .fold((Duration::MAX, Duration::MAX), |best, round| {
            (best.0.min(round.0), best.1.min(round.1))
        });
    Row::millis(work, ours, floor, limit)
}
