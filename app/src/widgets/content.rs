//! The text and attachments of a user's message. The text is never interpreted as markup.

use std::sync::Arc;

use icondata_lu::{LuFileText, LuX};
use intent::{Attachment, AttachmentId, Content};
use leptos::prelude::*;

use super::{
    button::{Button, ButtonVariant},
    control_flow::Show,
    icon::Icon,
};
use crate::api::ApiClient;

/// More characters than fit on one line of any screen.
const PREVIEW_CHARACTERS: usize = 240;
/// Longer text is truncated until the user expands it, because the layout of a megabyte takes seconds.
const COLLAPSED_CHARACTERS: usize = 2000;

fn truncate_text(text: &str, character_count: usize) -> &str {
    text.char_indices().nth(character_count).map_or(text, |(end, _)| &text[..end])
}

/// Returns the start of the text, or the attachments' names if there is no text.
pub fn format_preview(content: &Content) -> String {
    match truncate_text(content.text.trim_start(), PREVIEW_CHARACTERS) {
        "" => content.attachments.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", "),
        preview => preview.to_owned(),
    }
}

#[component]
pub fn MessageContent(content: Arc<Content>) -> impl IntoView {
    view! {
        <Attachments files=content.attachments.clone() />
        <CollapsibleText content />
    }
}

#[component]
fn CollapsibleText(content: Arc<Content>) -> impl IntoView {
    let collapsed_length = truncate_text(&content.text, COLLAPSED_CHARACTERS).len();
    let is_collapsed = RwSignal::new(collapsed_length < content.text.len());
    let text = Signal::derive(move || {
        if is_collapsed.get() { format!("{}…", &content.text[..collapsed_length]) } else { content.text.clone() }
    });
    view! {
        <p class="typed" dir="auto">
            {text}
        </p>
        <Show when=move || is_collapsed.get()>
            <Button label="Show all" on_click=move || is_collapsed.set(false) />
        </Show>
    }
}

#[component]
pub fn Attachments(
    files: Vec<Attachment>,
    #[prop(optional)] on_remove: Option<Callback<AttachmentId>>,
) -> impl IntoView {
    (!files.is_empty()).then(|| {
        let links = files.into_iter().map(|file| view! { <AttachmentLink file on_remove /> }).collect_view();
        view! { <div class="attachments">{links}</div> }
    })
}

#[component]
fn AttachmentLink(file: Attachment, on_remove: Option<Callback<AttachmentId>>) -> impl IntoView {
    let url = ApiClient::from_context().get_http_client().get_attachment_url(file.id);
    let thumbnail = if file.is_image() {
        view! { <img src=url.clone() alt="" loading="lazy" /> }.into_any()
    } else {
        view! { <Icon icon=LuFileText /> }.into_any()
    };
    let remove_button = on_remove.map(|on_remove| {
        let on_click = move || on_remove.run(file.id);
        view! { <Button variant=ButtonVariant::Icon icon=LuX label="Remove attachment" on_click /> }
    });
    view! {
        <span class="attachment">
            <a href=url target="_blank">
                {thumbnail}
                <span>{file.name}</span>
            </a>
            {remove_button}
        </span>
    }
}
