//! Markdown rendering that is safe for untrusted text, and incremental for streamed text.
//!
//! Text is parsed into a list of `Op`s, in which element and attribute names come from a fixed set and everything else
//! is text. A finished message is rendered as HTML. A streaming message is parsed incrementally, and patches the DOM.

mod dom;
mod highlight;
mod ops;
mod parse;
mod stream;
#[cfg(test)]
mod tests;

use intent::{Row, TextBlock};
use leptos::{ev::MouseEvent, html::Div, prelude::*};
use web_sys::Element;

pub use self::highlight::Highlighter;
use self::{
    parse::{COPY_CLASS, parse_markdown},
    stream::IncrementalParser,
};
use crate::{state::RowRef, widgets::copy_to_clipboard};

/// Borrows the text of a text or thinking row. Returns the default value for any other row.
pub fn with_text_block<T: Default>(row: RowRef, read: impl FnOnce(&TextBlock) -> T) -> T {
    row.with_row(|row| match row {
        Row::Text(block) | Row::Thinking(block) => read(block),
        _ => T::default(),
    })
}

#[component]
pub fn Markdown(row: RowRef) -> impl IntoView {
    let root = NodeRef::<Div>::new();
    let highlighter: Highlighter = expect_context();
    // Hydration keeps the server's HTML, so the text need not be parsed again.
    let is_hydrating = Owner::current_shared_context().is_some_and(|context| context.during_hydration());
    let initial_html =
        (!is_hydrating).then(|| with_text_block(row, |block| ops::to_html(&parse_markdown(&block.text).ops)));
    let is_static = with_text_block(row, |block| block.end.is_some());
    let mut parser = None;
    Effect::new(move |_| {
        let Some(root) = root.get() else { return };
        if is_static {
            return highlighter.observe_code_blocks(&root, true);
        }
        let parser = parser.get_or_insert_with(|| {
            root.set_text_content(None);
            IncrementalParser::default()
        });
        with_text_block(row, |TextBlock { text, end }| {
            let patch = if end.is_some() { parser.finish_text(text) } else { parser.update_text(text) };
            if dom::apply_patch(&root, &patch).is_ok_and(|has_new_block| has_new_block) || end.is_some() {
                highlighter.observe_code_blocks(&root, end.is_some());
            }
        });
    });
    view! { <div class="markdown" node_ref=root on:click=copy_code inner_html=initial_html></div> }
}

/// Renders a complete `text` that is not a row of the timeline.
#[component]
pub fn StaticMarkdown(text: String) -> impl IntoView {
    let root = NodeRef::<Div>::new();
    let highlighter: Highlighter = expect_context();
    let html = ops::to_html(&parse_markdown(&text).ops);
    Effect::new(move || {
        if let Some(root) = root.get() {
            highlighter.observe_code_blocks(&root, true);
        }
    });
    view! { <div class="markdown" node_ref=root on:click=copy_code inner_html=html></div> }
}

fn copy_code(event: MouseEvent) {
    let target: Element = event_target(&event);
    if let Some(code) = target.next_element_sibling().filter(|_| target.class_list().contains(COPY_CLASS)) {
        copy_to_clipboard(&target, &code.text_content().unwrap_or_default());
    }
}
