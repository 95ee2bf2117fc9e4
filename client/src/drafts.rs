//! Synchronizes one session's draft with the server. A change stays in [`Storage`] until the server has saved it.

use std::collections::VecDeque;

use intent::{CommandError, Content, Draft, DraftChange, DraftKind, SessionId, TabId};
use uuid::Uuid;

use crate::{
    draft_storage::{self, OrderedChange},
    storage::{Storage, StorageFull},
};

pub(crate) struct DraftSync {
    pub session: SessionId,
    /// The author of the changes that are made in this tab.
    tab: TabId,
    /// The newest revision that this tab has shown.
    revision: u64,
    /// What the composer held when it last took its content from the server or from storage, or was saved.
    base: Content,
    base_version: u64,
    /// The position of a change that is based on `base`.
    base_position: u64,
    /// At most one change for each tab, sorted by position.
    unsaved: Vec<UnsavedChange>,
    /// The tab and the version of each change that has been written to the current socket, in order.
    in_flight: VecDeque<(TabId, u64)>,
}

struct UnsavedChange {
    ordered: OrderedChange,
    is_sent: bool,
}

impl DraftSync {
    /// `last_version` is the last version that `tab` has used for any session.
    pub fn new(session: SessionId, tab: TabId, last_version: u64) -> Self {
        Self {
            session,
            tab,
            revision: 0,
            base: Content::default(),
            base_version: last_version,
            base_position: 0,
            unsaved: Vec::new(),
            in_flight: VecDeque::new(),
        }
    }

    /// Takes on the `stored` changes of other pages, and returns the content for the composer.
    pub fn restore_draft(
        &mut self,
        storage: &impl Storage,
        server_draft: Draft,
        stored: Vec<OrderedChange>,
        last_version: &mut u64,
    ) -> Content {
        let oversized = self.adopt_changes(stored);
        if let Some(own) = self.find_own_change() {
            return own.ordered.change.get_composer_content();
        }
        // The server never takes an oversized change, so it becomes this tab's own, which the user can shorten.
        if let Some(change) = oversized {
            self.set_base(Draft { content: change.base, ..server_draft }, *last_version);
            self.record_change(DraftKind::Typed, change.content.clone(), last_version);
            draft_storage::remove_change(storage, self.session, change.tab, change.version);
            return change.content;
        }
        let changes = self.unsaved.iter().map(|unsaved| &unsaved.ordered.change);
        let content = changes.enumerate().fold(server_draft.content, preview_change);
        self.set_base(Draft { content, ..server_draft }, *last_version)
    }

    /// Takes on the `stored` changes of other pages, except those that are too large. Returns one of those.
    pub fn adopt_changes(&mut self, stored: Vec<OrderedChange>) -> Option<DraftChange> {
        let mut oversized = None;
        for ordered in stored {
            match ordered.change.content.validate_size() {
                _ if ordered.change.tab == self.tab => {}
                Ok(()) => self.insert_change(ordered),
                Err(_) => oversized = Some(ordered.change),
            }
        }
        oversized
    }

    pub fn record_change(&mut self, kind: DraftKind, content: Content, last_version: &mut u64) {
        *last_version += 1;
        let version = *last_version;
        match self.find_own_change() {
            // Updating in place spares each keystroke a copy of `base`.
            Some(UnsavedChange { ordered: OrderedChange { change, .. }, is_sent }) => {
                change.version = version;
                change.kind = kind;
                change.content = content;
                *is_sent = false;
            }
            None => {
                let base = self.base.clone();
                let change =
                    DraftChange { tab: self.tab, version, base, base_version: self.base_version, kind, content };
                self.insert_change(OrderedChange { change, position: self.base_position });
            }
        }
    }

    /// Adds a `change` whose author is not this tab, after all others. After an error it is still sent.
    pub fn append_change(&mut self, storage: &impl Storage, change: DraftChange) -> Result<(), StorageFull> {
        let ordered = OrderedChange { change, position: self.get_next_position() };
        let result = draft_storage::write_change(storage, self.session, &ordered);
        self.insert_change(ordered);
        result
    }

    /// Appends `returned` as the only change of `author`, which the server applies once however many tabs send it.
    /// It must follow this tab's unsaved change, so later typing gets a new author.
    pub fn append_returned_content(&mut self, storage: &impl Storage, returned: &Content, author: TabId) {
        self.persist_own_change(storage);
        let own_content = self.find_own_change().map(|own| own.ordered.change.get_composer_content());
        let mut base = own_content.unwrap_or_else(|| self.base.clone());
        let mut content = base.clone();
        content.append_content(returned);
        // The server would refuse the change, so the content stays this tab's own, which the user can shorten.
        if content.validate_size().is_err() {
            return;
        }
        // The composer may not have received the removal of these attachments, and must add them again.
        base.attachments.retain(|file| !returned.attachments.contains(file));
        self.base = content.clone();
        let change = DraftChange { tab: author, version: 1, base, base_version: 0, kind: DraftKind::Typed, content };
        // If storage is full, the change is still sent to the server.
        let _ = self.append_change(storage, change);
        self.base_position = self.get_next_position();
        self.tab = TabId(Uuid::from_u128(self.tab.0.as_u128().rotate_left(1) ^ author.0.as_u128()));
    }

    /// If `storage` is full, the change is still sent to the server.
    pub fn persist_own_change(&mut self, storage: &impl Storage) {
        let session = self.session;
        if let Some(own) = self.find_own_change().filter(|own| !own.is_sent) {
            let _ = draft_storage::write_change(storage, session, &own.ordered);
        }
    }

    /// Prepares for a new socket, on which every unsaved change is sent again.
    pub fn clear_in_flight_changes(&mut self) {
        self.in_flight.clear();
        for unsaved in &mut self.unsaved {
            unsaved.is_sent = false;
        }
    }

    /// Returns the changes to write to the socket. An error stands for one that is too large for the server.
    pub fn take_due_changes(&mut self) -> Vec<Result<DraftChange, CommandError>> {
        let mut due = Vec::new();
        for UnsavedChange { ordered: OrderedChange { change, .. }, is_sent } in
            self.unsaved.iter_mut().filter(|unsaved| !unsaved.is_sent)
        {
            *is_sent = true;
            let validity = change.content.validate_size();
            if validity.is_ok() {
                self.in_flight.push_back((change.tab, change.version));
            }
            due.push(validity.map(|()| change.clone()));
        }
        due
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved.is_empty() && self.in_flight.is_empty()
    }

    /// Returns the content for the composer, unless `draft` is stale or this tab has unsaved changes.
    pub fn handle_remote_draft(&mut self, draft: Draft, last_version: u64) -> Option<Content> {
        (self.is_saved() && draft.revision > self.revision).then(|| self.set_base(draft, last_version))
    }

    /// Handles the server's `draft` after it saved the oldest change in flight. Returns the content for the composer,
    /// once every change is saved.
    pub fn handle_saved_change(&mut self, storage: &impl Storage, draft: Draft, last_version: u64) -> Option<Content> {
        let (tab, version) = self.in_flight.pop_front()?;
        if let Some(UnsavedChange { ordered: OrderedChange { change, .. }, .. }) = self.find_own_change()
            && (change.tab, change.version) == (tab, version)
        {
            self.base = change.get_composer_content();
        }
        self.unsaved
            .retain(|UnsavedChange { ordered, .. }| ordered.change.tab != tab || ordered.change.version > version);
        draft_storage::remove_change(storage, self.session, tab, version);
        self.is_saved().then(|| self.set_base(draft, last_version))
    }

    /// The server refused the oldest change in flight. It stays unsaved, and is sent again on the next socket.
    pub fn handle_refused_change(&mut self) {
        self.in_flight.pop_front();
    }

    /// Removes the unsaved changes from this draft and from `storage`, and returns them.
    pub fn take_changes(&mut self, storage: &impl Storage) -> Vec<DraftChange> {
        self.in_flight.clear();
        for unsaved in &self.unsaved {
            draft_storage::remove_change(storage, self.session, unsaved.ordered.change.tab, u64::MAX);
        }
        self.unsaved.drain(..).map(|unsaved| unsaved.ordered.change).collect()
    }

    fn find_own_change(&mut self) -> Option<&mut UnsavedChange> {
        self.unsaved.iter_mut().find(|unsaved| unsaved.ordered.change.tab == self.tab)
    }

    fn insert_change(&mut self, ordered: OrderedChange) {
        self.unsaved.retain(|unsaved| unsaved.ordered.change.tab != ordered.change.tab);
        let index = self.unsaved.partition_point(|unsaved| unsaved.ordered.position <= ordered.position);
        self.unsaved.insert(index, UnsavedChange { ordered, is_sent: false });
    }

    fn get_next_position(&self) -> u64 {
        self.unsaved.last().map_or(0, |last| last.ordered.position + 1)
    }

    fn set_base(&mut self, draft: Draft, last_version: u64) -> Content {
        self.revision = draft.revision;
        self.base = draft.content;
        self.base_version = last_version;
        self.base_position = self.get_next_position();
        self.base.clone()
    }
}

/// What to show until the server has merged `change`. The diff algorithm of a real merge would add 27 kB to the
/// browser's bundle. Further typing is sent relative to the result, which may therefore omit words of the merged draft,
/// but must not repeat or reorder any.
fn preview_change(mut shown: Content, (index, change): (usize, &DraftChange)) -> Content {
    let text = &change.content.text;
    // The server may already have a part of a later version, and it decides the order of two additions.
    let is_addition = change.kind == DraftKind::Typed && change.base.is_empty() && change.version == 1;
    if is_addition && (text.is_empty() || (index == 0 && !shown.text.contains(text))) {
        shown.append_content(&change.content);
        shown
    } else {
        change.get_composer_content()
    }
}
