//! Reordering the queue, one position at a time or by dragging. Pointer events cover both mouse and touch.

use std::iter::successors;

use intent::{Action, MessageId, view::StripRow};
use leptos::prelude::*;
use web_sys::{Element, PointerEvent, ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::state::Session;

#[derive(Clone, Copy)]
pub struct ReorderController {
    session: Session,
    rows: Memo<Vec<StripRow>>,
    drag: RwSignal<Option<Drag>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Drag {
    message: MessageId,
    /// The row whose position `message` would take, and the direction of that move.
    target: Option<(MessageId, Direction)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
}

impl ReorderController {
    pub fn new(session: Session, rows: Memo<Vec<StripRow>>) -> Self {
        Self { session, rows, drag: RwSignal::new(None) }
    }

    /// Returns the action that moves `message` by one position, if that move is allowed.
    pub fn build_step_action(self, message: MessageId, direction: Direction) -> Option<Action> {
        let from = self.find_index(message)?;
        self.build_move_action(message, if direction == Direction::Up { from.checked_sub(1)? } else { from + 1 })
    }

    /// Returns the value of the `data-drag` attribute of `row`.
    pub fn get_drag_state(self, row: MessageId) -> Option<&'static str> {
        match self.drag.get()? {
            Drag { message, .. } if message == row => Some("lifted"),
            Drag { target: Some((target, Direction::Up)), .. } if target == row => Some("above"),
            Drag { target: Some((target, Direction::Down)), .. } if target == row => Some("below"),
            _ => None,
        }
    }

    pub fn start_drag(self, message: MessageId, event: &PointerEvent) {
        event.prevent_default();
        if event_target::<Element>(event).set_pointer_capture(event.pointer_id()).is_ok() {
            self.drag.set(Some(Drag { message, target: None }));
        }
    }

    pub fn update_drag(self, event: &PointerEvent) {
        let Some(drag) = self.drag.get() else { return };
        let target = find_row_at_pointer(event).and_then(|row| {
            let (from, to) = (self.find_index(drag.message)?, self.find_index(row)?);
            self.build_move_action(drag.message, to)?;
            Some((row, if to < from { Direction::Up } else { Direction::Down }))
        });
        if target != drag.target {
            self.drag.set(Some(Drag { target, ..drag }));
        }
    }

    pub fn finish_drag(self) {
        let drag = self.drag.write().take();
        if let Some(Drag { message, target: Some((target, _)) }) = drag
            && let Some(action) = self.find_index(target).and_then(|to| self.build_move_action(message, to))
        {
            self.session.dispatch_action(action);
        }
    }

    pub fn cancel_drag(self) {
        self.drag.set(None);
    }

    fn find_index(self, message: MessageId) -> Option<usize> {
        self.rows.read().iter().position(|row| row.message.id == message)
    }

    fn build_move_action(self, message: MessageId, to: usize) -> Option<Action> {
        let from = self.find_index(message)?;
        let rows = self.rows.read();
        let before = rows.get(if to > from { to + 1 } else { to }).map(|row| row.message.id);
        (from != to && rows[from].movable && rows.get(to)?.movable).then_some(Action::Move { message, before })
    }
}

/// Also scrolls the row into view, so that a drag past the list's edge can reach the end of a long queue.
fn find_row_at_pointer(event: &PointerEvent) -> Option<MessageId> {
    let list = event_target::<Element>(event).closest("ol").ok()??;
    let row = successors(list.first_element_child(), Element::next_element_sibling)
        .find(|row| row.get_bounding_client_rect().bottom() > f64::from(event.client_y()))
        .or_else(|| list.last_element_child())?;
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Nearest);
    row.scroll_into_view_with_scroll_into_view_options(&options);
    row.get_attribute("data-id")?.parse().ok()
}
