//! The user's terminal, while a guest's shell has it.

use std::io;

use rustix::termios::{self, OptionalActions, Termios};

/// Gives the terminal's rows and columns.
pub fn size() -> [u16; 2] {
    termios::tcgetwinsize(io::stdout()).map_or([24, 80], |size| [size.ws_row, size.ws_col])
}

/// Every key goes to the guest, Ctrl-C too, until this is dropped.
pub(super) struct Raw(Termios);

impl Raw {
    /// Gives `None` if the input is not a terminal.
    pub(super) fn enter() -> Option<Self> {
        let before = termios::tcgetattr(io::stdin()).ok()?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)
            .ok()
            .map(|()| Self(before))
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
