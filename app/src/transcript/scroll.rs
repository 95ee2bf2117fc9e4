//! Scroll anchoring: the transcript follows new content at its end, and keeps the visible rows still anywhere else.
//!
//! The scroller is a reversed flex column, so offset 0 is the end. It opens there before any script runs, and stays
//! there as content grows. Growth therefore causes no scroll event that could be mistaken for the user's.

use std::iter::successors;

use leptos::{html::Div, prelude::*};
use web_sys::Element;

use crate::widgets::observe_resize;

/// Zoomed pages report fractional offsets.
const END_TOLERANCE_PIXELS: i32 = 2;

#[derive(Clone, Copy)]
pub struct ScrollController {
    pub scroller: NodeRef<Div>,
    pub content: NodeRef<Div>,
    pub is_at_end: RwSignal<bool>,
    /// The inner value is created in the browser, because the server cannot hold thread-local values.
    anchor: StoredValue<Option<StoredValue<Option<Anchor>, LocalStorage>>>,
}

/// An element that must not move on the screen.
struct Anchor {
    element: Element,
    /// The element's top at scroll offset 0. Layout changes this value, and scrolling does not.
    top: f64,
}

impl ScrollController {
    pub fn new() -> Self {
        let controller = Self {
            scroller: NodeRef::new(),
            content: NodeRef::new(),
            is_at_end: RwSignal::new(true),
            anchor: StoredValue::new(None),
        };
        Effect::new(move || {
            let (Some(scroller), Some(content)) = (controller.scroller.get(), controller.content.get()) else { return };
            controller.anchor.set_value(Some(StoredValue::new_local(None)));
            observe_resize(&[&scroller, &content], move || controller.handle_scroll());
        });
        controller
    }

    pub fn scroll_to_end(self) {
        self.set_anchor(None);
        if let Some(scroller) = self.scroller.get_untracked() {
            scroller.set_scroll_top(0);
        }
    }

    pub fn scroll_to_element(self, element: &Element) {
        if !self.anchor.is_disposed() {
            self.set_anchor(None);
            element.scroll_into_view();
            self.handle_scroll();
        }
    }

    /// Compensates for the anchor's layout shift since the last call, then selects an anchor for the new offset.
    pub fn handle_scroll(self) {
        let Some(scroller) = self.scroller.try_get_untracked().flatten() else { return };
        let anchor = self.anchor.get_value().and_then(|anchor| anchor.write_value().take());
        if let Some(Anchor { element, top }) = anchor
            && let Some(new_top) = measure_top(&scroller, &element)
            && (new_top - top).abs() >= 1.0
        {
            scroller.scroll_by_with_x_and_y(0.0, new_top - top);
        }
        let is_at_end = scroller.scroll_top() >= -END_TOLERANCE_PIXELS;
        if is_at_end != self.is_at_end.get_untracked() {
            self.is_at_end.set(is_at_end);
        }
        if !is_at_end {
            let content = self.content.get_untracked();
            self.set_anchor(content.map(|content| find_first_visible_row(&scroller, content.into())));
        }
    }

    /// Anchors a clicked toggle, so that its content expands downwards and the toggle stays under the pointer.
    pub fn handle_click(self, target: &Element) {
        if let Ok(Some(toggle)) = target.closest("summary, [aria-expanded]") {
            self.set_anchor(Some(toggle));
        }
    }

    fn set_anchor(self, element: Option<Element>) {
        let (Some(scroller), Some(anchor)) = (self.scroller.get_untracked(), self.anchor.get_value()) else { return };
        anchor.set_value(element.and_then(|element| Some(Anchor { top: measure_top(&scroller, &element)?, element })));
    }
}

/// Returns `None` if `element` is no longer rendered.
fn measure_top(scroller: &Element, element: &Element) -> Option<f64> {
    let bounds = element.get_bounding_client_rect();
    (bounds.height() > 0.0).then(|| bounds.top() + f64::from(scroller.scroll_top()))
}

/// Stops at a row, because streaming replaces a row's descendants, which makes them unusable as anchors.
fn find_first_visible_row(scroller: &Element, content: Element) -> Element {
    let top = scroller.get_bounding_client_rect().top();
    let find_visible_child = |parent: &Element| {
        successors(parent.first_element_child(), Element::next_element_sibling)
            .filter(|child| !child.class_list().contains("older"))
            .find(|child| child.get_bounding_client_rect().bottom() > top)
    };
    let mut element = content;
    while !element.class_list().contains("row")
        && let Some(child) = find_visible_child(&element)
    {
        element = child;
    }
    element
}
