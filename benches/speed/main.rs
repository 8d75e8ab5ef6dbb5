//! The speed targets, each as a ratio to a floor that is measured in the same run.
//!
//!     cargo bench --bench speed [-- GROUP]

mod history;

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

const GROUPS: &[Group] = &[("history", history::rows)];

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
