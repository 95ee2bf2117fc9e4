//! The state and the actions that the composer's components share.

use std::time::Duration;

use intent::{
    Action, Content,
    view::{Composer, KeyAction, KeyboardState, SubmitMode},
};
use leptos::prelude::*;

use super::uploads::Uploads;
use crate::state::{Session, Store};

#[derive(Clone, Copy)]
pub struct ComposerController {
    pub session: Session,
    /// The view model: which actions the composer offers.
    pub model: Memo<Composer>,
    pub is_empty: Memo<bool>,
    pub uploads: Uploads,
    store: Store,
    /// Escape was pressed once, and a second press stops the run.
    is_escape_pending: RwSignal<bool>,
}

impl ComposerController {
    pub fn new(session: Session) -> Self {
        let store = Store::from_context();
        let edit = Memo::new(move |_| session.editor.get_edit());
        let is_command = Memo::new(move |_| {
            session
                .editor
                .with_content(|content| session.predicted.read().state.agent.find_command(&content.text).is_some())
        });
        let model = Memo::new(move |_| {
            let model =
                session.predicted.read().build_composer(store.setup.read().settings.default_message_mode, edit.get());
            if is_command.get() { model.without_steer() } else { model }
        });
        Self {
            session,
            model,
            is_empty: Memo::new(move |_| session.editor.with_content(Content::is_empty)),
            uploads: Uploads::new(session),
            store,
            is_escape_pending: RwSignal::new(false),
        }
    }

    pub fn is_stop_primary(self) -> bool {
        let model = self.model.read();
        model.stop.is_some() && self.is_empty.get() && !matches!(model.primary, SubmitMode::Save { .. })
    }

    pub fn can_submit(self) -> bool {
        !self.is_empty.get() && !self.uploads.is_uploading()
    }

    pub fn get_hint(self) -> Option<&'static str> {
        (self.is_escape_pending.get() && self.model.read().stop.is_some()).then_some("Press Escape again to stop")
    }

    pub fn submit_content(self, mode: SubmitMode) {
        if self.can_submit() {
            self.session.submit_content(mode, self.store.get_model(self.session.id));
        }
    }

    pub fn stop_run(self) {
        if let Some(action) = self.model.get().stop {
            self.session.dispatch_action(action);
        }
    }

    pub fn cancel_edit(self) {
        if let Some(edit) = self.session.editor.get_edit() {
            self.session.dispatch_action(Action::CancelEdit { edit: edit.id });
        }
    }

    pub fn handle_key_action(self, action: KeyAction) {
        let Composer { primary, secondary, .. } = self.model.get();
        self.is_escape_pending.set(action == KeyAction::Dismiss);
        match action {
            KeyAction::Primary => self.submit_content(primary),
            KeyAction::Other => self.submit_content(secondary.unwrap_or(primary)),
            KeyAction::EditLastQueued => self.edit_last_queued(),
            KeyAction::CancelEdit => self.cancel_edit(),
            KeyAction::Dismiss => {
                let timeout = Duration::from_millis(KeyboardState::SECOND_ESCAPE_MILLIS);
                set_timeout(move || _ = self.is_escape_pending.try_set(false), timeout);
            }
            KeyAction::Stop => self.stop_run(),
            KeyAction::Ignore => {}
        }
    }

    fn edit_last_queued(self) {
        let edit_action = self.session.predicted.read().build_strip().edit_last;
        if let Some(action) = edit_action
            && self.session.editor.get_edit().is_none()
        {
            self.session.dispatch_action(action);
        }
    }
}
