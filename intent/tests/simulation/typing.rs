//! A user at the composer, who types, attaches files, submits, and edits waiting messages.

use client::composer::{self, ComposerHost};
use fastrand::Rng;
use intent::{view::Composer, *};

use crate::{
    checker::Checker, coverage::Case, random::generate_uuid, tab::Tab, user::list_offered_actions, words::iter_words,
};

pub fn use_composer(tab: &mut Tab, checker: &mut Checker, rng: &mut Rng) {
    let content = tab.get_content();
    let edit = tab.get_edit();
    let mut words: Vec<String> = content.text.split_whitespace().map(str::to_owned).collect();
    match rng.u8(..20) {
        0..=2 => submit_content(tab, checker, rng),
        3 | 4 if edit.is_none() => {
            let actions = list_offered_actions(&tab.get_page().predict_state());
            let edit_actions: Vec<_> =
                actions.into_iter().filter(|action| matches!(action, Action::BeginEdit { .. })).collect();
            if let Some(action) = rng.choice(edit_actions) {
                composer::dispatch_action(tab, action);
            }
        }
        3 if let Some(edit) = edit => cancel_edit(tab, checker, edit),
        5 | 6
            if edit.is_none()
                && let Some(cancelled_edit) = tab.get_page_mut().cancelled_edit.take() =>
        {
            checker.covered.insert(Case::ReopenedEdit);
            composer::reopen_edit(tab, cancelled_edit);
            // If the edit cannot be reopened, all of its text is copied to the draft.
            if tab.get_edit().is_none() {
                checker.words.record_submit(&tab.get_page().draft);
            }
        }
        7 | 8 if checker.upload_count < limits::ATTACHMENTS => {
            checker.upload_count += 1;
            let id = AttachmentId(generate_uuid(rng));
            tab.uploads
                .push_back((edit, Attachment { id, name: checker.words.create_word(), media_type: String::new() }));
        }
        9 if let Some(file) = rng.choice(&content.attachments) => {
            checker.words.record_deletion([file.name.as_str()]);
            tab.change_content(|content| content.attachments.retain(|other| other != file));
        }
        10..=12 if !words.is_empty() => {
            checker.words.record_deletion([words.remove(rng.usize(..words.len())).as_str()]);
            tab.change_content(|content| content.text = words.join(" "));
        }
        _ => {
            words.insert(rng.usize(..=words.len()), checker.words.create_word());
            tab.change_content(|content| content.text = words.join(" "));
        }
    }
}

pub fn submit_content(tab: &mut Tab, checker: &mut Checker, rng: &mut Rng) {
    let content = tab.get_content();
    if content.is_empty() || !tab.uploads.is_empty() {
        return;
    }
    let Composer { primary, secondary, .. } =
        tab.get_page().predict_state().build_composer(MessageMode::Queue, tab.get_edit());
    checker.record_case(Case::StaleEdit, composer::is_edit_stale(tab));
    checker.words.record_submit(&content);
    composer::submit_content(tab, secondary.filter(|_| rng.bool()).unwrap_or(primary), None);
}

/// Cancelling discards the changes, and is the user's decision.
pub fn cancel_edit(tab: &mut Tab, checker: &mut Checker, edit: MessageEdit) {
    checker.words.record_deletion(iter_words(&tab.get_content()));
    composer::dispatch_action(tab, Action::CancelEdit { edit: edit.id });
}
