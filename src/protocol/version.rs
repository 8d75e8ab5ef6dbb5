//! Releases of Codex, and all that we do differently between them.

use std::fmt;

/// A release of Codex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// The newest release that this crate is tested on. One that is newer, or that gives no
    /// version, is taken to behave like it.
    pub const PINNED: Self = Self(0, 177, 4);

    /// Reads `0.177.4`, or the output of `codex --version`. A build from source has no version.
    pub fn parse(text: &str) -> Option<Self> {
        let word =
            text.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        let mut numbers = word.split(['.', '-', '+']).map(str::parse);
        let mut next = || numbers.next()?.ok();
        Some(Self(next()?, next()?, next()?)).filter(|version| *version != Self(0, 0, 0))
    }

    /// Whether the TUI joins a shared daemon unless it is given `--no-daemon`.
    pub(crate) fn has_daemon(self) -> bool {
        self >= Self(0, 156, 0)
    }

    /// Whether two processes can spoil each other's set-up of a home.
    pub(crate) fn races_on_its_databases(self) -> bool {
        (Self(0, 100, 0)..Self(0, 177, 0)).contains(&self)
    }

    /// Whether `codex exec` marks a folder as trusted for good when it may write there.
    pub(crate) fn trusts_on_exec(self) -> bool {
        self < Self(0, 177, 0)
    }

    /// Whether the TUI still shows the trust dialog when it is given `--remote`.
    pub fn supports_link(self) -> bool {
        self >= Self(0, 160, 0)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
