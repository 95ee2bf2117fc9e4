//! Highlights finished code blocks when they enter the viewport. The server tokenizes them, because grammars are large.

use leptos::{prelude::*, wasm_bindgen::JsCast};
use protocol::{Highlight, Highlighted, TokenKind};
use web_sys::Element;

use super::parse::BATCH_CLASS;
use crate::{
    api::ApiClient,
    state::Store,
    widgets::{Escaped, VisibilityObserver},
};

#[derive(Clone, Copy)]
pub struct Highlighter(VisibilityObserver);

impl Highlighter {
    pub fn new() -> Self {
        let store = Store::from_context();
        let api = ApiClient::from_context();
        Self(VisibilityObserver::new(Callback::new(move |block| {
            store.spawn_task(async move {
                // A failure is not reported, because the code is still readable without highlighting.
                highlight_block(api, block).await;
                Ok(())
            });
        })))
    }

    /// Skips the last block of `root` unless `is_finished`, because that block may still grow.
    pub(super) fn observe_code_blocks(self, root: &Element, is_finished: bool) {
        let Ok(blocks) = root.query_selector_all(".code:not([data-watched], [data-language=''])") else { return };
        let open_block = find_last_block(root).filter(|_| !is_finished);
        for block in (0..blocks.length()).filter_map(|index| blocks.get(index)) {
            if !open_block.as_ref().is_some_and(|open_block| open_block.contains(Some(&block))) {
                let block: Element = block.unchecked_into();
                let _ = block.set_attribute("data-watched", "");
                self.0.observe_once(&block);
            }
        }
    }
}

fn find_last_block(root: &Element) -> Option<Element> {
    let last = root.last_element_child()?;
    if last.class_list().contains(BATCH_CLASS) { last.last_element_child() } else { Some(last) }
}

async fn highlight_block(api: ApiClient, block: Element) -> Option<()> {
    let element = block.query_selector("code").ok()??;
    let request = Highlight { language: block.get_attribute("data-language")?, code: element.text_content()? };
    let tokens = api.highlight_code(&request).await.ok()?;
    element.set_inner_html(&render_tokens(&request.code, &tokens)?);
    Some(())
}

/// Returns `None` unless `tokens` cover exactly `code`.
fn render_tokens(mut code: &str, tokens: &Highlighted) -> Option<String> {
    let mut html = String::new();
    for &(byte_count, kind) in &tokens.0 {
        let (token, rest) = code.split_at_checked(byte_count)?;
        html += &match kind {
            Some(kind) => format!("<span class=\"{}\">{}</span>", get_class_name(kind), Escaped(token)),
            None => Escaped(token).to_string(),
        };
        code = rest;
    }
    code.is_empty().then_some(html)
}

fn get_class_name(kind: TokenKind) -> &'static str {
    match kind {
        TokenKind::Comment => "comment",
        TokenKind::String => "string",
        TokenKind::Constant => "constant",
        TokenKind::Keyword => "keyword",
        TokenKind::Function => "function",
        TokenKind::Type => "type",
        TokenKind::Inserted => "inserted",
        TokenKind::Deleted => "deleted",
    }
}
