//! The composer's keyboard shortcuts.

use crate::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Enter,
    ShiftEnter,
    /// Enter with Ctrl or Cmd.
    CommandEnter,
    Up,
    Escape,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyPress {
    pub key: Key,
    pub at: Timestamp,
    /// The key press is part of an IME composition.
    pub composing: bool,
    /// The key is held down, and this is an automatic repeat.
    pub is_repeat: bool,
    pub touch_keyboard: bool,
    pub composer_empty: bool,
    pub is_editing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyAction {
    /// Submit with the primary submit mode. This is never Stop.
    Primary,
    Other,
    EditLastQueued,
    /// Escape during an edit. It is not counted as the first of two Escape presses.
    CancelEdit,
    /// The first Escape: shows that a second Escape stops the run.
    Dismiss,
    Stop,
    /// The key has no effect, in the text box either.
    Ignore,
}

/// Records the time of the first of two Escape presses.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyboardState {
    last_escape_at: Option<Timestamp>,
}

impl KeyboardState {
    pub const SECOND_ESCAPE_MILLIS: u64 = 1000;

    /// Returns `None` if the text box should handle the key.
    pub fn handle_key(&mut self, press: KeyPress) -> Option<KeyAction> {
        let is_second_escape =
            self.last_escape_at.take().is_some_and(|at| press.at.get_millis_since(at) <= Self::SECOND_ESCAPE_MILLIS);
        let action = match press.key {
            _ if press.composing => None,
            Key::Enter if !press.touch_keyboard => Some(KeyAction::Primary),
            Key::CommandEnter => Some(KeyAction::Other),
            Key::Up if press.composer_empty => Some(KeyAction::EditLastQueued),
            Key::Escape if press.is_editing => Some(KeyAction::CancelEdit),
            Key::Escape if is_second_escape => Some(KeyAction::Stop),
            Key::Escape => Some(KeyAction::Dismiss),
            Key::Enter | Key::ShiftEnter | Key::Up | Key::Other => None,
        }?;
        if press.is_repeat {
            return Some(KeyAction::Ignore);
        }
        self.last_escape_at = (action == KeyAction::Dismiss).then_some(press.at);
        Some(action)
    }
}
