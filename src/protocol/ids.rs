//! Identifiers. All are strings on the wire, and cheap to clone.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize};

use super::tagged::Key;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        #[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl<T: Into<Arc<str>>> From<T> for $name {
            fn from(text: T) -> Self {
                Self(text.into())
            }
        }

        /// Serde's own `Arc<str>` goes by way of a `String`, and every delta has three ids.
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Key::deserialize(deserializer).map(|Key(text)| text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

ids! {
    /// A conversation, as `codex resume` names it.
    ThreadId,
    /// One task of the user's, from prompt to final answer.
    TurnId,
    /// A message, reasoning block or other item of a turn.
    ItemId,
    /// One call of a tool.
    CallId,
    /// One appearance of a dialog. An identical dialog that follows it has another id.
    ConditionId,
}

impl TurnId {
    /// When Codex made this id, in epoch milliseconds, if it is a version 7 UUID.
    pub fn created_at(&self) -> Option<u64> {
        uuid_time(self.as_str())
    }
}

/// The time in a version 7 UUID, or in the start of one, in epoch milliseconds.
pub(crate) fn uuid_time(id: &str) -> Option<u64> {
    (id.get(13..15)? == "-7").then_some(())?;
    let hex = |range| u64::from_str_radix(id.get(range)?, 16).ok();
    Some(hex(0..8)? << 16 | hex(9..13)?)
}
