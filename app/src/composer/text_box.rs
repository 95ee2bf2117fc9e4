//! The composer's `<textarea>`. It is uncontrolled: its value is set only when the text changes other than by typing.

use intent::{
    Content, Timestamp, map_caret,
    view::{Key, KeyPress, KeyboardState, SubmitMode},
};
use leptos::{ev::KeyboardEvent, html::Textarea, prelude::*};
use web_sys::{Element, HtmlTextAreaElement};

use super::{
    completion::{Completion, CompletionList},
    controller::ComposerController,
};
use crate::{
    state::Session,
    widgets::{Escaped, is_touch_screen},
};

/// Safari ends an IME composition before it reports the key that ended it, and gives that key this code.
const IME_KEY_CODE: u32 = 229;
const MAX_ROWS: usize = 8;

#[component]
pub fn TextBox(composer: ComposerController, autofocus: bool) -> impl IntoView {
    let session = composer.session;
    let editor = session.editor;
    let text_box = NodeRef::<Textarea>::new();
    let completion = Completion::new(session, text_box);
    let keyboard = StoredValue::new(KeyboardState::default());

    let mut was_editing = None;
    Effect::new(move |_| {
        editor.text_replaced.track();
        let Some(element) = text_box.get() else { return };
        untrack(|| {
            if was_editing.is_none() {
                merge_pre_hydration_input(session, &element);
            }
            let is_editing = editor.get_edit().is_some();
            write_editor_to_dom(session, &element, was_editing == Some(is_editing));
            if was_editing.map_or_else(|| autofocus && can_autofocus(), |was_editing| was_editing != is_editing) {
                let _ = element.focus();
            }
            was_editing = Some(is_editing);
        });
    });

    let save_selection = move || {
        if let Some(element) = text_box.try_get_untracked().flatten() {
            editor.set_selection(read_selection(&element));
        }
    };
    let handle_input = move |event| {
        session.update_content(|content| content.text = event_target_value(&event));
        save_selection();
        completion.update_query();
    };
    let handle_keydown = move |event: KeyboardEvent| {
        let key_press = to_key_press(&event, composer);
        let is_modified_enter = matches!(key_press.key, Key::ShiftEnter | Key::CommandEnter);
        if !key_press.composing && !is_modified_enter && completion.handle_key(&event.key()) {
            return event.prevent_default();
        }
        let action = keyboard.write_value().handle_key(key_press);
        if let Some(action) = action {
            event.prevent_default();
            composer.handle_key_action(action);
        }
    };
    let get_placeholder = move || match composer.model.read().primary {
        SubmitMode::Send | SubmitMode::Save { .. } => "Message",
        SubmitMode::Queue => "Queue a message",
        SubmitMode::Steer(_) => "Steer this run",
    };
    // `rows` sizes the element in browsers that do not support `field-sizing`.
    let count_rows = move || editor.with_content(|content| content.text.split('\n').take(MAX_ROWS).count().to_string());
    // Server rendering does not escape the children of a `<textarea>`, and HTML parsers drop its leading newline.
    let initial_html = editor.with_content(|Content { text, .. }| {
        format!("{}{}", if text.starts_with('\n') { "\n" } else { "" }, Escaped(text))
    });
    view! {
        <CompletionList completion />
        <textarea
            aria-label="Message"
            aria-autocomplete="list"
            aria-activedescendant=move || completion.get_active_option_id()
            autocomplete="off"
            dir="auto"
            rows=count_rows
            placeholder=get_placeholder
            node_ref=text_box
            on:input=handle_input
            on:keydown=handle_keydown
            on:keyup=move |_| save_selection()
            on:pointerup=move |_| save_selection()
            on:select=move |_| save_selection()
            on:paste=move |event| composer.uploads.handle_paste(&event)
            inner_html=initial_html
        ></textarea>
    }
}

/// Autofocus must neither open a virtual keyboard nor take the focus from a field. If that field is the text box itself,
/// focusing it again would only force a layout.
fn can_autofocus() -> bool {
    let is_field = |element: Element| matches!(element.tag_name().as_str(), "INPUT" | "TEXTAREA");
    !is_touch_screen() && !document().active_element().is_some_and(is_field)
}

/// Text typed before hydration replaces the server-rendered draft. If the browser has restored a newer draft or an
/// edit, only the insertion is appended to that.
fn merge_pre_hydration_input(session: Session, element: &HtmlTextAreaElement) {
    let typed_text = element.value();
    let rendered_text = element.default_value().unwrap_or_default();
    if typed_text == rendered_text {
        return;
    }
    let is_current = session.editor.with_content(|content| content.text == rendered_text);
    session.update_content(|content| match typed_text.strip_prefix(&rendered_text) {
        _ if is_current => content.text.clone_from(&typed_text),
        Some(continuation) if content.text.starts_with(&rendered_text) => content.text.push_str(continuation),
        _ => content.append_content(&Content::from_text(find_inserted_text(&rendered_text, &typed_text))),
    });
    let is_before_end = |(start, _): &(u32, u32)| is_current && *start < element.text_length();
    session.editor.set_selection(read_selection(element).filter(is_before_end));
}

/// Returns `new` without the prefix and the suffix that it shares with `old`.
fn find_inserted_text<'a>(old: &str, new: &'a str) -> &'a str {
    let mut old_characters = old.chars();
    let rest =
        new.trim_start_matches(|next| old_characters.as_str().starts_with(next) && old_characters.next().is_some());
    rest.trim_end_matches(|last| old_characters.next_back() == Some(last))
}

/// With `should_map_selection`, `element` holds an earlier version of the same draft or edit.
fn write_editor_to_dom(session: Session, element: &HtmlTextAreaElement, should_map_selection: bool) {
    let editor = session.editor;
    let old_text = element.value();
    editor.with_content(|Content { text, .. }| {
        if old_text == *text {
            return;
        }
        if should_map_selection
            && editor.get_selection().is_some()
            && let Some((start, end)) = read_selection(element)
        {
            let map_offset = |offset| map_caret(&old_text, text, offset as usize) as u32;
            editor.set_selection((!text.is_empty()).then(|| (map_offset(start), map_offset(end))));
        }
        element.set_value(text);
    });
    let length = element.text_length();
    let (start, end) = editor.get_selection().unwrap_or((length, length));
    if read_selection(element) != Some((start, end)) {
        let _ = element.set_selection_range(start, end);
    }
}

/// Returns `None` if `element` is empty, so that the caret follows any text that arrives.
fn read_selection(element: &HtmlTextAreaElement) -> Option<(u32, u32)> {
    let (start, end) = (element.selection_start().ok()??, element.selection_end().ok()??);
    (element.text_length() > 0).then_some((start, end))
}

fn to_key_press(event: &KeyboardEvent, composer: ComposerController) -> KeyPress {
    let key = match event.key().as_str() {
        "Enter" if event.ctrl_key() || event.meta_key() => Key::CommandEnter,
        "Enter" if event.shift_key() || event.alt_key() => Key::ShiftEnter,
        "Enter" => Key::Enter,
        "ArrowUp" => Key::Up,
        "Escape" => Key::Escape,
        _ => Key::Other,
    };
    KeyPress {
        key,
        at: Timestamp(event.time_stamp() as u64),
        composing: event.is_composing() || event.key_code() == IME_KEY_CODE,
        is_repeat: event.repeat(),
        touch_keyboard: is_touch_screen(),
        composer_empty: composer.is_empty.get(),
        is_editing: composer.session.editor.get_edit().is_some(),
    }
}
