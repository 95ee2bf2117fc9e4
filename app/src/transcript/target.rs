//! The search match that the URL asks to show, as `?run=RUN&row=INDEX&word=WORD`.

use std::iter::successors;

use intent::RunId;
use leptos::prelude::*;
use leptos_router::hooks::use_location;
use protocol::RowLocation;
use web_sys::{Element, js_sys::JsString};

use super::scroll::ScrollController;

/// Holds a location until its row has been loaded.
#[derive(Clone, Copy)]
pub struct ScrollTarget {
    location: RwSignal<Option<RowLocation>>,
    word: StoredValue<String>,
    scroll: ScrollController,
}

impl ScrollTarget {
    pub fn from_url(scroll: ScrollController) -> Self {
        // `use_query_map` keeps the old query when a link changes only the parameters of a flat route.
        let query = use_location().query;
        let target = Self { location: RwSignal::new(None), word: StoredValue::default(), scroll };
        let parse_location = move || {
            let query = query.read();
            target.word.set_value(query.get("word").unwrap_or_default());
            Some(RowLocation { run: query.get_str("run")?.parse().ok()?, index: query.get_str("row")?.parse().ok()? })
        };
        Effect::new(move || target.location.set(parse_location()));
        target
    }

    pub fn get_location(self) -> Option<RowLocation> {
        self.location.get()
    }

    /// Once the row has been rendered, clears the target, expands the row and scrolls to the match.
    pub fn reveal_row(self, RowLocation { run, index }: RowLocation) {
        let word = to_lowercase(&self.word.read_value());
        request_animation_frame(move || {
            self.location.try_set(None);
            let Some(row) = find_row(run, index) else { return };
            if !contains_word(&row, &word)
                && let Ok(Some(details)) = row.query_selector("details")
            {
                let _ = details.set_attribute("open", "");
            }
            // The content of an expanded row is rendered in the next frame.
            request_animation_frame(move || {
                let find_matching_child = |parent: &Element| {
                    successors(parent.first_element_child(), Element::next_element_sibling)
                        .find(|child| contains_word(child, &word))
                };
                if let Some(element) = successors(Some(row), find_matching_child).last() {
                    if let Ok(Some(previous)) = document().query_selector("[data-match]") {
                        let _ = previous.remove_attribute("data-match");
                    }
                    let _ = element.set_attribute("data-match", "");
                    self.scroll.scroll_to_element(&element);
                }
            });
        });
    }
}

fn find_row(run: RunId, index: usize) -> Option<Element> {
    document().query_selector(&format!("[data-run='{run}'] > .batch > [data-index='{index}']")).ok()?
}

fn contains_word(element: &Element, lowercase_word: &str) -> bool {
    !lowercase_word.is_empty()
        && element.text_content().is_some_and(|text| to_lowercase(&text).contains(lowercase_word))
}

/// Uses the browser's Unicode tables, to keep Rust's out of the bundle.
fn to_lowercase(text: &str) -> String {
    JsString::from(text).to_lower_case().into()
}
