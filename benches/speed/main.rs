//! The speed targets, each as a ratio to a floor that is measured in the same run.
//!
//!     cargo bench --bench speed [-- GROUP]

mod history;
mod proxy;

use std::hint::black_box;
use std::time::{Duration, Instant};

const ROUNDS: usize = 15;

/// One line of the table.
pub struct Row {
    pub work: String,
    pub ours: f64,
    pub floor: f64,
    pub unit: &'static str,
    pub target: String,
    pub met: bool,
}

type Group = (&'static str, fn() -> Vec<Row>);

const GROUPS: &[Group] = &[("history", history::rows), ("proxy", proxy::rows)];

fn main() {
    let filter = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    println!("| Work | Ours | Floor | Ratio | Target | Met |\n|---|---|---|---|---|---|");
    for (_, rows) in GROUPS.iter().filter(|(name, _)| name.contains(&filter)) {
        for Row { work, ours, floor, unit, target, met } in rows() {
            let (ratio, met) = (ours / floor, if met { "yes" } else { "no" });
            println!(
                "| {work} | {ours:.1} {unit} | {floor:.1} {unit} | {ratio:.2}x | {target} | {met} |"
            );
        }
    }
}

fn race(work: String, limit: f64, ours: impl Fn() -> usize, floor: impl Fn() -> usize) -> Row {
    let time = |run: &dyn Fn() -> usize| {
        let start = Instant::now();
        black_box(run());
        start.elapsed()
    };
    race_timed(work, limit, || time(&ours), || time(&floor))
}

/// The best time of each, from rounds that alternate so that both meet the same noise.
fn race_timed(
    work: String,
    limit: f64,
    ours: impl Fn() -> Duration,
    floor: impl Fn() -> Duration,
) -> Row {
    let (ours, floor) = (0..ROUNDS)
        .map(|_| (ours().as_secs_f64() * 1e3, floor().as_secs_f64() * 1e3))
        .fold((f64::MAX, f64::MAX), |best, round| (best.0.min(round.0), best.1.min(round.1)));
    Row {
        work, ours, floor, unit: "ms", target: format!("≤ {limit}x"), met: ours <= floor * limit
    }
}
