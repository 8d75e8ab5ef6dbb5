//! The numbered list of a dialog.

/// A row of the screen, with the style of its first character.
#[derive(Debug)]
pub(super) struct Row {
    pub text: String,
    pub bold: bool,
    pub dim: bool,
}

#[derive(Debug)]
pub(super) struct List {
    /// The row that the first visible entry is on.
    pub top: usize,
    /// Forms indent their list; every other dialog has its marker in column 0.
    pub indented: bool,
    pub entries: Vec<Entry>,
    pub selected: usize,
}

#[derive(Debug)]
pub(super) struct Entry {
    /// Its number less one. A long list scrolls, so the first entry need not have 0.
    pub index: usize,
    /// Its first row, without any description beside it.
    pub label: String,
    /// All its rows.
    pub text: String,
}

impl List {
    /// Finds the lowest list that has a selection marker. Text that imitates one is always above
    /// the real one.
    pub fn find(rows: &[Row]) -> Option<Self> {
        let (at, indent, selected) = rows.iter().enumerate().rev().find_map(|(at, row)| {
            let marked = row.text.trim_start();
            let indent = row.text.len() - marked.len();
            let is_marked = (marked.starts_with('›') && !row.dim) || row.text.starts_with('>');
            (is_marked && matches!(indent, 0 | 2)).then_some(())?;
            Some((at, indent, numbered(&row.text, indent)?.0))
        })?;
        let (mut top, mut first) = (at, selected);
        for (above, row) in rows[..at].iter().enumerate().rev() {
            match numbered(&row.text, indent) {
                Some((index, _)) if index + 1 == first => (top, first) = (above, index),
                None if first > 0 && continues(&row.text, indent) => {}
                _ => break,
            }
        }
        let mut entries: Vec<Entry> = Vec::new();
        for row in &rows[top..] {
            match (numbered(&row.text, indent), entries.len(), entries.last_mut()) {
                (Some((index, text)), count, _) if index == first + count => {
                    let label = text.split("  ").next().unwrap_or_default().into();
                    entries.push(Entry { index, label, text: text.into() });
                }
                (None, _, Some(entry)) if continues(&row.text, indent) => {
                    entry.text = format!("{} {}", entry.text, row.text.trim()).trim_end().into();
                }
                _ => break,
            }
        }
        Some(Self { top, indented: indent > 0, entries, selected })
    }
}

/// The index and the text of a row such as `› 2. Skip`.
fn numbered(row: &str, indent: usize) -> Option<(usize, &str)> {
    let row = row.strip_prefix(&"  "[..indent])?.strip_prefix(['›', '>', ' ', '↑', '↓'])?;
    let (number, text) = row.strip_prefix(' ')?.split_once(". ")?;
    Some((usize::from(number.parse::<u16>().ok()?.checked_sub(1)?), text))
}

fn continues(row: &str, indent: usize) -> bool {
    row.is_empty() || row.len() - row.trim_start().len() >= indent + 5
}
