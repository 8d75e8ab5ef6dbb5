//! An object in which one field names the type of another, read in one pass.
//!
//! Codex writes the tag first. Any other order fails here, and is left to a slower reader.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::tagged::{Content, Key};

/// The other fields of an envelope.
pub(super) trait Head: Default {
    const TAG: &str;
    const CONTENT: &str;

    /// Takes the value of any other key from `map`.
    fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error>;
}

pub(super) struct Envelope<H, T> {
    pub head: H,
    pub content: Option<T>,
}

impl<'de, H: Head, T: Deserialize<'de>> Deserialize<'de> for Envelope<H, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self { head: H::default(), content: None })
    }
}

impl<'de, H: Head, T: Deserialize<'de>> Visitor<'de> for Envelope<H, T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut tag: Option<Key<'de>> = None;
        while let Some(Key(key)) = map.next_key()? {
            if key == H::TAG {
                tag = map.next_value()?;
            } else if key == H::CONTENT {
                let Key(tag) = tag.as_ref().ok_or_else(|| de::Error::missing_field(H::TAG))?;
                self.content = Some(map.next_value_seed(Content::new(tag))?);
            } else {
                self.head.read(&key, &mut map)?;
            }
        }
        Ok(self)
    }
}
