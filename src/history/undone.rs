//! The lines that rollbacks undid. The older layout leaves them in the file, and says so later.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use memchr::memmem::Finder;

use super::file::{BUFFER_BYTES, FileLines};
use crate::protocol::contents;
use crate::protocol::rollout::EventMsg;

const MARK: &[u8] = b"\"thread_rolled_back\"";

/// Ranges of a file's readable lines, counted from 0, last range first. Each ends with its rollback.
pub(super) fn undone(path: &Path) -> Vec<Range<u64>> {
    // A failure here comes again, and is reported, when the lines themselves are read.
    let lines = has_mark(path).unwrap_or(true).then(|| FileLines::open(path).ok()).flatten();
    let mut ranges: Vec<Range<u64>> = Vec::new();
    // Codex counts only turns that have a prompt, so a compaction goes with the turn before it.
    let mut prompted_turns = Vec::new();
    let (mut marked, mut start) = (false, None);
    for (index, line) in (0..).zip(lines.into_iter().flatten().flatten()) {
        match line.event_msg() {
            Some(EventMsg::TaskStarted { .. }) => (marked, start) = (true, Some(index)),
            Some(EventMsg::UserMessage { .. }) => {
                prompted_turns.extend(start.take().or((!marked).then_some(index)));
            }
            Some(EventMsg::ThreadRolledBack { num_turns }) => {
                let kept = prompted_turns.len().saturating_sub(*num_turns as usize);
                let from = prompted_turns.drain(kept..).next().unwrap_or(index);
                ranges.truncate(ranges.partition_point(|range| range.start < from));
                ranges.push(from..index + 1);
            }
            // Where nothing marks a turn, it begins with the prompt's response item.
            _ if !marked && line.message().is_some_and(|m| m.role == "user") => start = Some(index),
            _ => {}
        }
    }
    ranges.reverse();
    ranges
}

/// Spares nearly every file a second parse.
fn has_mark(path: &Path) -> io::Result<bool> {
    let (mut contents, finder) = (contents(path)?, Finder::new(MARK));
    let (mut buffer, mut kept) = (vec![0; BUFFER_BYTES], 0);
    loop {
        let end = kept + contents.read(&mut buffer[kept..])?;
        if end == kept || finder.find(&buffer[..end]).is_some() {
            return Ok(end > kept);
        }
        kept = end.min(MARK.len());
        buffer.copy_within(end - kept..end, 0);
    }
}
