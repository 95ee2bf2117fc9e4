//! Saving each session's draft, and showing the server's version of it.

use intent::{Content, Draft, DraftChange, DraftKind, SessionId, TabId};
use protocol::{ApiError, ClientFrame};

use super::state::{Client, UNKNOWN_SESSION_CODE};
use crate::{
    draft_storage,
    drafts::DraftSync,
    orphans,
    output::{Output, Timer},
    storage::{Storage, StorageFull},
    unsent_text::TypedResponse,
};

/// A draft is saved this long after its first unsaved change, so that a keystroke causes no write.
const DRAFT_DELAY_MILLIS: u32 = 250;
/// A save copies the whole draft, so the delay grows by one millisecond for each this many bytes.
const DRAFT_BYTES_PER_MILLI: usize = 500;

impl<S: Storage> Client<S> {
    pub fn change_draft(&mut self, session: SessionId, kind: DraftKind, content: Content) {
        let delay_millis = DRAFT_DELAY_MILLIS + (content.text.len() / DRAFT_BYTES_PER_MILLI) as u32;
        find_or_add_draft(&mut self.drafts, session, self.tab, self.draft_version).record_change(
            kind,
            content,
            &mut self.draft_version,
        );
        if kind == DraftKind::Sent {
            self.flush_drafts();
        } else if !self.is_draft_timer_running {
            self.is_draft_timer_running = true;
            self.start_timer(Timer::SaveDrafts, delay_millis);
        }
    }

    /// Writes every unsaved draft change to storage and, if online, to the socket.
    pub fn flush_drafts(&mut self) {
        self.is_draft_timer_running = false;
        let open_session = self.get_open_session();
        self.drafts.retain(|draft| Some(draft.session) == open_session || !draft.is_saved());
        let mut due = Vec::new();
        for draft in &mut self.drafts {
            draft.persist_own_change(&self.storage);
            if self.connection.is_online() {
                due.extend(draft.take_due_changes().into_iter().map(|change| (draft.session, change)));
            }
        }
        for (session, change) in due {
            match change {
                Ok(change) => self.send_frame(ClientFrame::Draft { session, change }),
                Err(error) => self.report_unsaved_draft(session, &error.to_string()),
            }
        }
    }

    /// Adds `content` to the draft of a `session` that is not open. `author` must not have been used before. After an
    /// error the change is still sent, but does not outlive this tab.
    pub(super) fn append_to_closed_draft(
        &mut self,
        session: SessionId,
        author: TabId,
        content: Content,
    ) -> Result<(), StorageFull> {
        self.append_version_to_draft(session, author, 1, content)
    }

    /// Adds the text of `response` to the draft once, however many tabs call this, and with whichever versions. A
    /// composer shows it when the server has saved it.
    pub fn append_response_to_draft(&mut self, session: SessionId, response: &TypedResponse) {
        let content = Content::from_text(response.text.as_str());
        // If storage is full, the change is still sent to the server.
        let _ = self.append_version_to_draft(session, TabId(response.id.0), response.version, content);
    }

    fn append_version_to_draft(
        &mut self,
        session: SessionId,
        author: TabId,
        version: u64,
        content: Content,
    ) -> Result<(), StorageFull> {
        // A new author with an empty base adds to the draft, and replaces nothing in it.
        let base = Content::default();
        let change = DraftChange { tab: author, version, base, base_version: 0, kind: DraftKind::Typed, content };
        self.adopt_stored_changes(session);
        let draft = find_or_add_draft(&mut self.drafts, session, self.tab, self.draft_version);
        let result = draft.append_change(&self.storage, change);
        self.flush_drafts();
        result
    }

    /// Appends `content` to the draft of the open `session`, as a change of its own, so that a merge cannot confuse it
    /// with the same words in the draft. `author` identifies this return, so two tabs can make it concurrently.
    pub fn return_to_composer(&mut self, session: SessionId, author: TabId, content: Content) {
        self.adopt_stored_changes(session);
        let draft = find_or_add_draft(&mut self.drafts, session, self.tab, self.draft_version);
        draft.append_returned_content(&self.storage, &content, author);
        self.emit_output(Output::ReturnToComposer { session, content });
    }

    /// Precedes the return of a message to the draft. The change that removed it from the draft may be unsaved in
    /// another tab, and would remove it again if the server applied it later.
    fn adopt_stored_changes(&mut self, session: SessionId) {
        let stored = draft_storage::read_changes(&self.storage, session, &Draft::default());
        find_or_add_draft(&mut self.drafts, session, self.tab, self.draft_version).adopt_changes(stored.changes);
    }

    /// Shows `server_draft` with the unsaved changes of this browser applied.
    pub(super) fn restore_draft(&mut self, session: SessionId, server_draft: Draft) {
        let draft = find_or_add_draft(&mut self.drafts, session, self.tab, self.draft_version);
        let stored = draft_storage::read_changes(&self.storage, session, &server_draft);
        let content = draft.restore_draft(&self.storage, server_draft, stored.changes, &mut self.draft_version);
        self.show_draft(session, Some(content));
        self.report_unreadable_records(&stored.unreadable_keys);
    }

    pub(super) fn handle_remote_draft(&mut self, session: SessionId, remote: Draft) {
        let draft = find_or_add_draft(&mut self.drafts, session, self.tab, self.draft_version);
        let content = draft.handle_remote_draft(remote, self.draft_version);
        self.show_draft(session, content);
    }

    pub(super) fn handle_draft_result(&mut self, session: SessionId, result: Result<Draft, ApiError>) {
        let draft = find_or_add_draft(&mut self.drafts, session, self.tab, self.draft_version);
        match result {
            Ok(saved) => {
                let content = draft.handle_saved_change(&self.storage, saved, self.draft_version);
                self.show_draft(session, content);
            }
            Err(error) if error.code == UNKNOWN_SESSION_CODE => {
                for change in draft.take_changes(&self.storage) {
                    // The open session's draft is still in its composer.
                    if !self.is_open(session) && change.kind == DraftKind::Typed && !change.content.is_empty() {
                        self.store_orphan(
                            session,
                            orphans::format_key(session, u64::MAX, change.tab.0),
                            change.content,
                        );
                    }
                }
            }
            Err(error) => {
                draft.handle_refused_change();
                self.report_unsaved_draft(session, &error.message);
            }
        }
    }

    fn report_unsaved_draft(&mut self, session: SessionId, cause: &str) {
        if self.is_open(session) {
            let error = ApiError::from_message(format!("This draft is kept only in this browser. {cause}"));
            self.emit_output(Output::RefusedInOpenSession { session, error });
        }
    }

    fn show_draft(&mut self, session: SessionId, content: Option<Content>) {
        if let Some(content) = content.filter(|_| self.is_open(session)) {
            self.emit_output(Output::ShowDraft { session, content });
        }
    }
}

fn find_or_add_draft(drafts: &mut Vec<DraftSync>, session: SessionId, tab: TabId, last_version: u64) -> &mut DraftSync {
    match drafts.iter().position(|draft| draft.session == session) {
        Some(index) => &mut drafts[index],
        None => drafts.push_mut(DraftSync::new(session, tab, last_version)),
    }
}
