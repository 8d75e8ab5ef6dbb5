//! The citations of its memories that a model appends for Codex, which shows them to nobody.

const TAGS: [&str; 2] = ["<oai-mem-citation>", "</oai-mem-citation>"];

/// Takes them out of a message as it streams. One that is never closed runs to the end.
#[derive(Debug, Default)]
pub(super) struct Citations {
    inside: bool,
    /// The end of the text so far, while it may be the start of a tag.
    undecided: String,
}

impl Citations {
    /// The text that this delta shows.
    pub fn strip(&mut self, delta: String) -> String {
        if !self.inside && self.undecided.is_empty() && !delta.contains('<') {
            return delta;
        }
        let text = std::mem::take(&mut self.undecided) + &delta;
        let (mut shown, mut rest) = (String::new(), text.as_str());
        loop {
            let tag = TAGS[usize::from(self.inside)];
            let found = rest.find(tag);
            let begun = || rest.rfind('<').filter(|&at| tag.starts_with(&rest[at..]));
            let (before, after) = rest.split_at(found.or_else(begun).unwrap_or(rest.len()));
            if !self.inside {
                shown += before;
            }
            if found.is_none() {
                self.undecided = after.into();
                return shown;
            }
            (rest, self.inside) = (&after[tag.len()..], !self.inside);
        }
    }
}

/// A whole message, as Codex shows it.
pub(super) fn without_citations(text: String) -> String {
    let mut citations = Citations::default();
    let shown = citations.strip(text);
    if citations.inside { shown } else { shown + &citations.undecided }
}
