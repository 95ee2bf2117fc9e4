//! The state of a tab that does not belong to the open session.

use std::{cmp::Reverse, pin::Pin};

use client::{ConnectionStatus, OrphanedMessage};
use intent::SessionId;
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};
use leptos_router::{NavigateOptions, hooks::use_navigate};
use protocol::{InitialData, NewSession, Page, RuntimeInfo, SessionCursor, SessionInfo, SessionList, Setup};
use serde::{Deserialize, Serialize};

use crate::api::{ApiClient, ApiResult};

#[derive(Clone, Copy, Default)]
pub struct Store {
    pub setup: RwSignal<Setup>,
    pub connection_status: RwSignal<ConnectionStatus>,
    pub theme: RwSignal<Theme>,
    /// Every session known to this tab: pinned sessions first, then the most recently used.
    pub sessions: RwSignal<Vec<SessionInfo>>,
    pub open_session_id: RwSignal<Option<SessionId>>,
    /// The shell command that continues the open session in a terminal.
    pub(crate) resume_command: RwSignal<Option<String>>,
    pub orphaned_messages: RwSignal<Vec<OrphanedMessage>>,
    /// The session of each file that is being uploaded.
    pub(crate) pending_uploads: RwSignal<Vec<SessionId>>,
    /// Mirrors `document.hidden`.
    pub is_hidden: RwSignal<bool>,
    /// The message of the error toast, for failures that no component displays.
    pub error: RwSignal<Option<String>>,
    /// The cursor for the next page of the server's session list, if there is one.
    pub(crate) next_cursor: RwSignal<Option<SessionCursor>>,
    pub(crate) is_creating_session: RwSignal<bool>,
    pub(crate) sheet: RwSignal<Option<Sheet>>,
    /// On a narrow screen, the session list is a drawer that covers the page.
    pub(crate) is_drawer_open: RwSignal<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

/// A modal dialog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sheet {
    Session(SessionId),
    Shortcuts,
}

impl Theme {
    pub const STORAGE_KEY: &str = "midturn:theme";
    pub(crate) const OPTIONS: [(Self, &str); 3] =
        [(Self::System, "System"), (Self::Light, "Light"), (Self::Dark, "Dark")];

    /// The value of the `data-theme` attribute.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Light => "light",
            Self::Dark => "dark",
        }
    }
}

impl Store {
    pub fn from_initial_data(initial_data: &InitialData) -> Self {
        let store = Self::default();
        store.setup.set(initial_data.setup.clone());
        store.replace_sessions(initial_data.sessions.clone());
        if let Some(session) = &initial_data.open {
            store.open_session_id.set(Some(session.info.id));
            store.upsert_session(session.info.clone());
        }
        store
    }

    pub(crate) fn from_context() -> Self {
        expect_context()
    }

    /// Replaces all known sessions, except idle archived ones and the open one, with `first_page`.
    pub fn replace_sessions(self, first_page: SessionList) {
        let open_id = self.open_session_id.get_untracked();
        self.sessions.write().retain(|info| (info.archived && info.status.run.is_none()) || open_id == Some(info.id));
        self.add_session_page(first_page);
    }

    pub(crate) fn add_session_page(self, page: SessionList) {
        self.next_cursor.set(page.next);
        for info in page.sessions.into_iter().chain(page.needing_user) {
            self.upsert_session(info);
        }
    }

    pub fn upsert_session(self, info: SessionInfo) {
        let get_sort_key = |info: &SessionInfo| Reverse((info.pinned, info.updated.0, info.id));
        let mut sessions = self.sessions.write();
        sessions.retain(|other| other.id != info.id);
        let index = sessions.partition_point(|other| get_sort_key(other) < get_sort_key(&info));
        sessions.insert(index, info);
    }

    /// Adds `message` to the error toast.
    pub fn show_error(self, message: String) {
        match &mut *self.error.write() {
            Some(shown) => append_message(shown, &message),
            error => *error = Some(message),
        }
    }

    pub fn remove_session(self, id: SessionId) {
        self.sessions.write().retain(|info| info.id != id);
    }

    pub fn find_session(self, id: SessionId) -> Option<SessionInfo> {
        self.sessions.read().iter().find(|info| info.id == id).cloned()
    }

    /// Whether session `id` is open in a tab that is not hidden.
    pub fn is_session_visible(self, id: SessionId) -> bool {
        !self.is_hidden.get() && self.open_session_id.get() == Some(id)
    }

    pub(crate) fn count_sessions_needing_attention(self) -> usize {
        let needs_attention = |info: &&SessionInfo| {
            (info.unread || info.status.needs_user) && !info.archived && !self.is_session_visible(info.id)
        };
        self.sessions.read().iter().filter(needs_attention).count()
    }

    pub(crate) fn find_runtime(self, id: SessionId) -> Option<RuntimeInfo> {
        let name = self.find_session(id)?.runtime;
        self.setup.read().runtimes.iter().find(|runtime| runtime.name == name).cloned()
    }

    /// The model for the next message of session `id`, or `None` if its runtime accepts no model.
    pub(crate) fn get_model(self, id: SessionId) -> Option<String> {
        self.find_runtime(id).filter(|runtime| runtime.takes_model)?;
        self.find_session(id)?.model.or_else(|| self.setup.read().default_model.clone())
    }

    pub(crate) fn navigate_to_session(self, id: SessionId) {
        self.is_drawer_open.set(false);
        use_navigate()(&Page::Session(id).to_url(), NavigateOptions::default());
    }

    /// Does nothing while an earlier call is waiting for the server.
    pub(crate) fn create_session(self, api: ApiClient, new_session: NewSession) {
        if self.is_creating_session.get_untracked() {
            return;
        }
        self.is_creating_session.set(true);
        // Unmounting the caller cancels the task.
        on_cleanup(move || self.is_creating_session.set(false));
        self.spawn_task(async move {
            let result = api.create_session(&new_session).await;
            self.is_creating_session.set(false);
            let info = result?;
            let id = info.id;
            self.upsert_session(info);
            self.navigate_to_session(id);
            Ok(())
        });
    }

    /// Runs `task` until it finishes or the current component unmounts, and shows its error in the toast.
    pub(crate) fn spawn_task(self, task: impl Future<Output = ApiResult<()>> + 'static) {
        // Boxing compiles the executor's wrappers once for all tasks, which keeps the bundle small.
        self.spawn_boxed_task(Box::pin(task));
    }

    fn spawn_boxed_task(self, task: Pin<Box<dyn Future<Output = ApiResult<()>>>>) {
        spawn_local_scoped_with_cancellation(async move {
            if let Err(message) = task.await {
                self.show_error(message);
            }
        });
    }
}

/// Does nothing if `shown` already contains `message`.
fn append_message(shown: &mut String, message: &str) {
    if !shown.lines().any(|line| line == message) {
        shown.push('\n');
        shown.push_str(message);
    }
}

pub fn get_session_title(info: &SessionInfo) -> &str {
    info.title.as_deref().unwrap_or("New session")
}
