//! A turn's text. Whatever the sources repeat, each piece of it comes out once.

use crate::event::{RunningText, Source};
use crate::protocol::ItemId;

/// New text of the message with this index.
#[derive(Debug)]
pub(super) struct Fresh {
    pub index: usize,
    pub delta: String,
    pub so_far: RunningText,
}

#[derive(Debug, Default)]
pub(super) struct Messages(Vec<Message>);

#[derive(Debug)]
struct Message {
    item: Option<ItemId>,
    text: RunningText,
    state: State,
    /// The sources that have given it whole.
    confirmed: Vec<Source>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Streaming,
    /// Its request broke off. The next message is likely to say the same again.
    Abandoned,
    /// A new request has repeated this many of its bytes so far.
    Repeating(usize),
    Whole,
}

impl Messages {
    pub fn last(&self) -> RunningText {
        self.0.last().map(|message| message.text.clone()).unwrap_or_default()
    }

    pub fn retry(&mut self) {
        if let Some(last) = self.0.last_mut().filter(|last| last.state != State::Whole) {
            last.state = State::Abandoned;
        }
    }

    pub fn delta(&mut self, item: Option<ItemId>, delta: String) -> Option<Fresh> {
        let is_same = |m: &Message| m.item == item && (item.is_some() || m.state != State::Whole);
        if let Some(last) = self.0.last_mut().filter(|last| last.state == State::Abandoned) {
            (last.item, last.state) = (item.clone(), State::Repeating(0));
        }
        let Some(index) = self.0.iter().rposition(is_same) else {
            return self.begin(item, delta, State::Streaming);
        };
        let message = &mut self.0[index];
        let State::Repeating(at) = message.state else {
            return (message.state == State::Streaming)
                .then(|| self.extend(index, delta))
                .flatten();
        };
        let left = message.text.len() - at;
        if message.text.with(|text| text[at..].starts_with(&delta)) {
            message.state = State::Repeating(at + delta.len());
            None
        } else if message.text.with(|text| delta.starts_with(&text[at..])) {
            message.state = State::Streaming;
            self.extend(index, delta[left..].into())
        } else {
            let text = message.text.with(|text| format!("{}{delta}", &text[..at]));
            self.restart(index, text, State::Streaming)
        }
    }

    /// Also gives the message's index and text, if no source has given it whole before.
    pub fn whole(
        &mut self,
        source: Source,
        item: Option<ItemId>,
        text: String,
    ) -> (Option<Fresh>, Option<(usize, RunningText)>) {
        let continues = |message: &Message| message.text.with(|so_far| text.starts_with(so_far));
        let by_id = self.0.iter().rposition(|m| item.is_some() && m.item == item);
        let by_text = || {
            self.0.iter().position(|m| {
                let unnamed = item.is_none() || m.item.is_none() || m.state == State::Abandoned;
                let fits = m.state != State::Whole || m.text.len() == text.len();
                unnamed && fits && !m.confirmed.contains(&source) && continues(m)
            })
        };
        let (index, fresh) = match by_id.or_else(by_text) {
            Some(index) if self.0[index].state == State::Whole => (index, None),
            Some(index) if continues(&self.0[index]) => {
                let rest = text[self.0[index].text.len()..].into();
                (index, self.extend(index, rest))
            }
            Some(index) => (self.0.len(), self.restart(index, text, State::Whole)),
            None => (self.0.len(), self.begin(item.clone(), text, State::Whole)),
        };
        let mut finished = None;
        if let Some(message) = self.0.get_mut(index) {
            finished = message.confirmed.is_empty().then(|| (index, message.text.clone()));
            message.state = State::Whole;
            message.item = item.or(message.item.take());
            message.confirmed.push(source);
        }
        (fresh, finished)
    }

    /// Text cannot be taken back, so an item that turns out different goes on as a new message.
    fn restart(&mut self, index: usize, text: String, state: State) -> Option<Fresh> {
        self.0[index].state = State::Whole;
        let item = self.0[index].item.replace("superseded".into());
        self.begin(item, text, state)
    }

    fn begin(&mut self, item: Option<ItemId>, text: String, state: State) -> Option<Fresh> {
        if text.is_empty() {
            return None;
        }
        self.0.push(Message { item, text: RunningText::default(), state, confirmed: Vec::new() });
        self.extend(self.0.len() - 1, text)
    }

    fn extend(&mut self, index: usize, delta: String) -> Option<Fresh> {
        let text = &mut self.0[index].text;
        (!delta.is_empty()).then(|| {
            text.push(&delta);
            Fresh { index, delta, so_far: text.clone() }
        })
    }
}
