//! Restores the focus when the focused element is moved or removed. Otherwise keyboard navigation would restart at
//! the top of the page each time a queued message is sent.

use std::{cell::RefCell, rc::Rc};

use app::is_touch_screen;
use gloo_events::EventListener;
use leptos::prelude::document;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

use crate::mutations::observe_mutations;

const FOCUSABLE: &str = "summary, a, button, input";

/// The last focused element, and the candidates that can replace it.
struct FocusRecord {
    element: HtmlElement,
    /// The siblings of the enclosing list item, the next one first.
    neighbours: Vec<Element>,
    dialog: Option<Element>,
}

pub fn install_focus_restoration() {
    let record = Rc::new(RefCell::new(None));
    let focus_listener = EventListener::new(&document(), "focusin", {
        let record = record.clone();
        move |event| {
            _ = record.replace(event.target().and_then(|target| target.dyn_into().ok()).map(FocusRecord::from_element))
        }
    });
    // A press outside any focusable element clears the focus deliberately, so it is not restored.
    let pointer_listener = EventListener::new(&document(), "pointerdown", {
        let record = record.clone();
        move |event| {
            let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
            if target.and_then(|target| target.closest(FOCUSABLE).ok()?).is_none() {
                record.take();
            }
        }
    });
    observe_mutations(Box::new(move || {
        if document().active_element() == document().body().map(Into::into) {
            let _ = record.take().and_then(FocusRecord::find_successor).map(|successor| successor.focus());
        }
    }));
    focus_listener.forget();
    pointer_listener.forget();
}

impl FocusRecord {
    fn from_element(element: HtmlElement) -> Self {
        let row = element.closest("li").ok().flatten();
        let neighbours = row.iter().flat_map(|row| [row.next_element_sibling(), row.previous_element_sibling()]);
        Self { neighbours: neighbours.flatten().collect(), dialog: element.closest("dialog").ok().flatten(), element }
    }

    fn find_successor(self) -> Option<HtmlElement> {
        if self.element.is_connected() {
            return Some(self.element);
        }
        let open_dialog = self.dialog.filter(|dialog| dialog.has_attribute("open"));
        let mut containers = self.neighbours.into_iter().chain(open_dialog).filter(|element| element.is_connected());
        // On a touch screen, the text box would open the virtual keyboard.
        let fallback_selectors = if is_touch_screen() { &["main"][..] } else { &["textarea", "main"] };
        let found = containers.find_map(|element| element.query_selector(FOCUSABLE).ok()?);
        found
            .or_else(|| fallback_selectors.iter().find_map(|name| document().query_selector(name).ok()?))?
            .dyn_into()
            .ok()
    }
}
