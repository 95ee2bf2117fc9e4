//! Autocompletion of workspace file names after `@`, and of the agent's commands after a leading `/`.

use intent::SlashCommand;
use leptos::{ev::MouseEvent, html::Textarea, prelude::*};

use crate::{
    api::ApiClient,
    state::Session,
    widgets::{Show, format_aria_bool, use_matches},
};

const MAX_PATHS: usize = 8;

#[derive(Clone, Copy)]
pub struct Completion {
    session: Session,
    text_box: NodeRef<Textarea>,
    /// The text from the `@` or `/` to the caret, or `None` while the list is closed.
    query: RwSignal<Option<String>>,
    suggestions: Memo<Vec<Suggestion>>,
    active_index: RwSignal<usize>,
}

#[derive(Clone, PartialEq)]
struct Suggestion {
    /// Replaces the query, except for its `@`.
    text: String,
    description: String,
}

impl Completion {
    pub fn new(session: Session, text_box: NodeRef<Textarea>) -> Self {
        let api = ApiClient::from_context();
        let query = RwSignal::new(None::<String>);
        let matches = use_matches(query, async move |query| match query.strip_prefix('@') {
            Some(prefix) => api.find_files(session.id, prefix).await.unwrap_or_default(),
            None => Vec::new(),
        });
        let suggestions = Memo::new(move |_| {
            let query = query.get();
            let mut suggestions = Vec::new();
            // The matches of an older query remain until the current one is answered.
            let (matched_query, paths) = matches.get();
            for text in paths.into_iter().take(MAX_PATHS).filter(|_| matched_query == query) {
                suggestions.push(Suggestion { text, description: String::new() });
            }
            let commands = query.map_or_default(|query| session.predicted.read().list_matching_commands(&query));
            for SlashCommand { name, description, hint } in commands {
                let description = if hint.is_empty() { description } else { format!("{description} · {hint}") };
                suggestions.push(Suggestion { text: format!("/{name}"), description });
            }
            suggestions
        });
        let completion = Self { session, text_box, query, suggestions, active_index: RwSignal::new(0) };
        Effect::new(move || {
            suggestions.track();
            completion.active_index.set(0);
        });
        Effect::new(move || {
            session.editor.text_replaced.track();
            completion.set_query(None);
        });
        completion
    }

    pub fn update_query(self) {
        self.set_query(self.find_query_at_caret());
    }

    /// Returns whether the list consumed `key`.
    pub fn handle_key(self, key: &str) -> bool {
        // Moving the caret changes the query without an `input` event.
        if self.query.read().is_some() {
            self.update_query();
        }
        let count = self.suggestions.read().len();
        let index = self.active_index.get();
        match key {
            _ if count == 0 => return false,
            "ArrowDown" => self.activate_option((index + 1) % count),
            "ArrowUp" => self.activate_option((index + count - 1) % count),
            // A command that is already complete is submitted.
            "Enter" if self.suggestions.read().get(index).map(|active| &active.text) == self.query.read().as_ref() => {
                return false;
            }
            "Enter" | "Tab" => self.insert_suggestion(index),
            "Escape" => self.set_query(None),
            _ => return false,
        }
        true
    }

    pub fn get_active_option_id(self) -> Option<String> {
        (!self.suggestions.read().is_empty()).then(|| format_option_id(self.active_index.get()))
    }

    fn activate_option(self, index: usize) {
        self.active_index.set(index);
        if let Some(option) = document().get_element_by_id(&format_option_id(index)) {
            option.scroll_into_view_with_bool(false);
        }
    }

    fn insert_suggestion(self, index: usize) {
        let replacement = self.suggestions.read().get(index).map(|suggestion| format!("{} ", suggestion.text));
        // The query is read again, because the caret may have moved since the list was rendered.
        if let Some(replacement) = replacement
            && let Some(element) = self.text_box.get()
            && let Some(query) = self.find_query_at_caret()
            && let Some(caret) = self.get_caret()
        {
            let start = caret - count_utf16_units(query.strip_prefix('@').unwrap_or(&query));
            let end = start + count_utf16_units(&replacement);
            let _ = element.set_range_text_with_start_and_end(&replacement, start, caret);
            let _ = element.set_selection_range(end, end);
            self.session.update_content(|content| content.text = element.value());
        }
        self.set_query(None);
    }

    fn set_query(self, query: Option<String>) {
        if *self.query.read_untracked() != query {
            self.query.set(query);
        }
    }

    fn get_caret(self) -> Option<u32> {
        self.text_box.get()?.selection_start().ok()?
    }

    fn find_query_at_caret(self) -> Option<String> {
        let caret = self.get_caret()?;
        self.session.editor.with_content(|content| find_query(&content.text, caret).map(str::to_owned))
    }
}

#[component]
pub fn CompletionList(completion: Completion) -> impl IntoView {
    let render_option = move |(index, Suggestion { text, description })| {
        let handle_mousedown = move |event: MouseEvent| {
            event.prevent_default();
            completion.insert_suggestion(index);
        };
        view! {
            <li
                id=format_option_id(index)
                role="option"
                aria-selected=move || format_aria_bool(completion.active_index.get() == index)
                on:mousedown=handle_mousedown
            >
                <code>{text}</code>
                <span>{description}</span>
            </li>
        }
    };
    let get_label = move || {
        if completion.query.read().as_ref().is_some_and(|query| query.starts_with('/')) { "Commands" } else { "Files" }
    };
    view! {
        <Show when=move || !completion.suggestions.read().is_empty()>
            <ul class="suggestions" role="listbox" tabindex="0" aria-label=get_label>
                {move || completion.suggestions.get().into_iter().enumerate().map(render_option).collect_view()}
            </ul>
        </Show>
    }
}

fn format_option_id(index: usize) -> String {
    format!("suggestion-{index}")
}

fn count_utf16_units(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

/// `caret` is an offset in UTF-16 code units, as in the DOM.
fn find_query(text: &str, caret: u32) -> Option<&str> {
    let mut offset = 0;
    let is_past_caret = |character: char| {
        offset += character.len_utf16() as u32;
        offset > caret
    };
    let before_caret = &text[..text.find(is_past_caret).unwrap_or(text.len())];
    let word = before_caret.rsplit(char::is_whitespace).next()?;
    (word.starts_with('@') || (word.starts_with('/') && word == before_caret)).then_some(word)
}

#[cfg(test)]
mod tests {
    use super::find_query;

    #[test]
    fn mention_starts_with_at_sign_and_ends_at_caret() {
        assert_eq!(find_query("read @src/ma", 12), Some("@src/ma"));
        assert_eq!(find_query("🙂 @ab cd", 5), Some("@a"));
        assert_eq!(find_query("@", 1), Some("@"));
        assert_eq!(find_query("me@example.com", 14), None);
        assert_eq!(find_query("@done now", 9), None);
    }

    #[test]
    fn command_query_is_only_the_first_word() {
        assert_eq!(find_query("/rev", 4), Some("/rev"));
        assert_eq!(find_query("/review now", 11), None);
        assert_eq!(find_query("read /etc", 9), None);
    }
}
