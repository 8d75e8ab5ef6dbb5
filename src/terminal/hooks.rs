//! What `vt100` leaves to its user: titles, status reports, frames and queries.

use super::Signal;

/// A program's own report of its state (`OSC 7501`).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProgramStatus {
    /// `idle`, `working`, `blocked`, `done` or `error`.
    pub state: String,
    /// What it is blocked on: `permission`, `question` or `auth`.
    pub kind: Option<String>,
    /// Which of its parts reports, such as `startup/trust`.
    pub id: Option<String>,
}

impl ProgramStatus {
    fn parse(report: &str) -> Option<Self> {
        let field = |name: &str| {
            let pairs = report.split(':').filter_map(|pair| pair.split_once('='));
            pairs.into_iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
        };
        let state = field("state").filter(|state| state != "clear")?;
        Some(Self { state, kind: field("kind"), id: field("id") })
    }
}

#[derive(Default)]
pub(super) struct Hooks {
    pub signals: Vec<Signal<'static>>,
    pub title: String,
    pub status: Option<ProgramStatus>,
    pub painting: bool,
}

impl vt100::Callbacks for Hooks {
    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(title).into_owned();
        self.signals.push(Signal::Title(self.title.clone()));
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        first: Option<u8>,
        second: Option<u8>,
        params: &[&[u16]],
        action: char,
    ) {
        let param = params.first().and_then(|param| param.first()).copied().unwrap_or(0);
        let reply = match (first, second, param, action) {
            (Some(b'?'), None, 2026, 'h' | 'l') => return self.painting = action == 'h',
            (None, None, 6, 'n') => {
                let (row, col) = screen.cursor_position();
                format!("\x1b[{};{}R", row + 1, (col + 1).min(screen.size().1.get()))
            }
            (None, None, 5, 'n') => "\x1b[0n".into(),
            // Answering this but not the keyboard query before it says "no enhanced keys".
            (None, None, 0, 'c') => "\x1b[?62;22c".into(),
            (Some(b'?'), Some(b'$'), mode, 'p') => format!("\x1b[?{mode};0$y"),
            (Some(b'$'), None, mode, 'p') => format!("\x1b[{mode};0$y"),
            _ => return,
        };
        self.signals.push(Signal::Reply(reply));
    }

    fn unhandled_osc(&mut self, screen: &mut vt100::Screen, params: &[&[u8]]) {
        let signal = match params {
            [b"0" | b"2", title @ ..] => return self.set_window_title(screen, &title.join(&b';')),
            [b"10", b"?"] => Signal::Reply("\x1b]10;rgb:ffff/ffff/ffff\x1b\\".into()),
            [b"11", b"?"] => Signal::Reply("\x1b]11;rgb:0000/0000/0000\x1b\\".into()),
            [b"7501", report] => {
                self.status = ProgramStatus::parse(&String::from_utf8_lossy(report));
                Signal::Status(self.status.clone())
            }
            _ => return,
        };
        self.signals.push(signal);
    }
}
