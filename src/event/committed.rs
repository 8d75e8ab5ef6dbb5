//! Rollout lines as events carry them.

use std::{ops::Deref, sync::Arc};

use serde::{Serialize, Serializer};

use crate::protocol::rollout::RolloutLine;

/// A rollout line that serializes as its whole `payload`, unknown fields included.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "server", derive(schemars::JsonSchema))]
pub struct Payload(
    #[cfg_attr(feature = "server", schemars(with = "serde_json::Value"))] pub Arc<RolloutLine>,
);

impl Deref for Payload {
    type Target = RolloutLine;

    fn deref(&self) -> &RolloutLine {
        &self.0
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.payload().serialize(serializer)
    }
}
