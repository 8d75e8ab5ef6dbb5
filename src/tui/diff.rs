//! A line diff, for showing an edit.

use serde::Serialize;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

/// One line of a diff.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct DiffLine<'a> {
    /// Which side has it.
    pub kind: DiffKind,
    /// Its text, without a line ending.
    pub text: &'a str,
}

/// Which side of a diff has a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum DiffKind {
    /// Both.
    #[serde(rename = "ctx")]
    Context,
    /// The old one.
    #[serde(rename = "-")]
    Removed,
    /// The new one.
    #[serde(rename = "+")]
    Added,
}

/// Every line of both texts, in display order. Line endings and trailing empty lines do not count.
pub fn diff_lines<'a>(old: &'a str, new: &'a str) -> Vec<DiffLine<'a>> {
    let [old, new] =
        [old, new].map(|text| text.trim_end_matches(['\r', '\n']).lines().collect::<Vec<_>>());
    let ops = capture_diff_slices(Algorithm::Myers, &old, &new);
    let changes = ops.iter().flat_map(|op| op.iter_changes(&old, &new));
    changes
        .map(|change| {
            let kind = match change.tag() {
                ChangeTag::Equal => DiffKind::Context,
                ChangeTag::Delete => DiffKind::Removed,
                ChangeTag::Insert => DiffKind::Added,
            };
            DiffLine { kind, text: change.value() }
        })
        .collect()
}
