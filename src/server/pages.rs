//! A transcript, a page at a time.

use std::collections::VecDeque;
use std::iter::{Peekable, Skip};
use std::path::PathBuf;
use std::sync::Mutex;

use super::Call;
use super::files::{blocking, unreadable};
use super::params::{ReadParams, TranscriptPage, home};
use super::rpc::Fault;
use crate::history::{Entry, Error, Reader};
use crate::lock;

/// How many transcripts stay open for their next page. Any other is read again from its start.
const OPEN: usize = 8;
const PAGE: usize = 1000;

/// A home, a thread's name, and how many entries are behind.
type Place = (Option<PathBuf>, String, usize);
type Rest = Peekable<Skip<Reader<Entry>>>;

#[derive(Default)]
pub(super) struct Pages(Mutex<VecDeque<(Place, Rest)>>);

pub(super) async fn read(call: Call, params: ReadParams) -> Result<TranscriptPage, Fault> {
    blocking(move || call.server.pages.read(params).map_err(unreadable)).await
}

impl Pages {
    fn read(&self, params: ReadParams) -> Result<TranscriptPage, Error> {
        let parse = |cursor: String| cursor.parse().map_err(|_| Error::Cursor(cursor));
        let mut place = (params.home, params.id, params.cursor.map_or(Ok(0), parse)?);
        let mut rest = match self.take(&place) {
            Some(rest) => rest,
            None => home(place.0.clone()).read(&place.1)?.entries().skip(place.2).peekable(),
        };
        let entries: Vec<_> = rest.by_ref().take(params.limit.map_or(PAGE, Into::into)).collect();
        place.2 += entries.len();
        let next_cursor = rest.peek().map(|_| place.2.to_string());
        if next_cursor.is_some() {
            let mut open = lock(&self.0);
            open.truncate(OPEN - 1);
            open.push_front((place, rest));
        }
        Ok(TranscriptPage { entries, next_cursor })
    }

    fn take(&self, place: &Place) -> Option<Rest> {
        let mut open = lock(&self.0);
        let at = open.iter().position(|(known, _)| known == place)?;
        open.remove(at).map(|(_, rest)| rest)
    }
}
