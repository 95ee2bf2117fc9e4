//! The [`Outbox`], mirrored to [`Storage`] so that it outlives its tab.
//!
//! Several tabs may send the same command. That is safe, because the server executes each command id at most once.

use std::collections::HashSet;

use intent::{Action, Command, CommandId, Content, Outbox, OutboxEntry, SessionId, Timestamp};
use protocol::api::ApiCommand;
use serde::{Deserialize, Serialize};

use crate::{
    output::PendingCommands,
    storage::{Storage, StorageFull},
};

const KEY_PREFIX: &str = "midturn:outbox:";

/// The stored format of an entry. Every release must read what earlier releases wrote.
#[derive(Serialize, Deserialize)]
struct StoredEntry {
    session: SessionId,
    command: ApiCommand,
    position: u64,
    made: Timestamp,
    /// Names the session after it has been deleted. Format 1 has no such field.
    session_title: Option<String>,
}

pub(crate) struct RemovedEntry {
    pub entry: OutboxEntry,
    /// No other tab has removed the entry, so this tab must return its content if it was refused.
    pub owns_content: bool,
    pub is_withdrawn: bool,
}

#[derive(Default)]
pub(crate) struct PersistentOutbox {
    outbox: Outbox,
    /// The commands that this tab created. It shows their errors even if another tab received them first.
    own_commands: HashSet<CommandId>,
    /// The commands that this tab did not store, because storage was full or because they contain a secret.
    unstored_commands: HashSet<CommandId>,
    /// The commands that have been written to the current socket.
    in_flight: HashSet<CommandId>,
    session_titles: Vec<(SessionId, String)>,
}

impl PersistentOutbox {
    /// A command without content is accepted even if it cannot be stored, so that full storage never blocks Stop.
    pub fn add_command(
        &mut self,
        storage: &impl Storage,
        session: SessionId,
        command: Command,
        now: Timestamp,
    ) -> Result<(), StorageFull> {
        self.load_new_entries(storage);
        let entry = OutboxEntry { session, command, position: self.outbox.get_next_position(), confirmed_at: now };
        let action = &entry.command.action;
        if self.write_entry(storage, &entry).is_err() {
            action.to_draft_content().is_none().ok_or(StorageFull)?;
            self.unstored_commands.insert(entry.command.id);
        } else if action.has_secret() {
            self.unstored_commands.insert(entry.command.id);
        }
        self.own_commands.insert(entry.command.id);
        self.outbox.insert_entry(entry);
        Ok(())
    }

    /// Prepares for a new socket, and takes in what other tabs have added to or removed from `storage`.
    pub fn reload_entries(&mut self, storage: &impl Storage) {
        self.in_flight.clear();
        let ids: Vec<_> = self.outbox.iter_entries().map(|entry| entry.command.id).collect();
        for id in ids {
            if !self.own_commands.contains(&id) && !storage.contains_key(&format_key(id)) {
                self.outbox.remove_entry(id);
            }
        }
        self.load_new_entries(storage);
    }

    /// Returns the entries to write to the socket now, in order, and marks them as in flight.
    pub fn take_due_entries(&mut self, storage: &impl Storage, now: Timestamp) -> Vec<OutboxEntry> {
        let due = self.outbox.iter_due_entries(now).filter(|entry| self.in_flight.insert(entry.command.id));
        let mut due: Vec<_> = due.cloned().collect();
        for OutboxEntry { command: Command { id, action }, .. } in &mut due {
            match storage.read_item(&format_attempt_key(*id)) {
                // The server repeats the first result of a command id, and refuses an empty message. So this either
                // reveals that the command was executed, or ensures that it never is.
                Some(true) => *action = Action::Send(Content::default()),
                // If the write fails, Take back at worst returns text that was also sent.
                None if storage.contains_key(&format_key(*id)) => {
                    _ = storage.write_item(&format_attempt_key(*id), &false)
                }
                _ => {}
            }
        }
        due
    }

    /// Returns true if `entry` has text and may have reached the server, which must then decide whether it is taken back.
    pub fn request_withdrawal(&mut self, storage: &impl Storage, entry: &OutboxEntry, now: Timestamp) -> bool {
        let key = format_attempt_key(entry.command.id);
        let is_requested = entry.command.action.to_draft_content().is_some()
            && storage.contains_key(&key)
            && storage.write_item(&key, &true).is_ok();
        if is_requested {
            self.confirm_entry(storage, entry.clone(), now);
        }
        is_requested
    }

    pub fn contains_command(&self, id: CommandId) -> bool {
        self.outbox.iter_entries().any(|entry| entry.command.id == id)
    }

    /// Returns the entry, unless another tab created it and another tab has already removed it.
    pub fn remove_command(&mut self, storage: &impl Storage, id: CommandId) -> Option<RemovedEntry> {
        let [key, attempt_key] = [format_key(id), format_attempt_key(id)];
        let owns_content = self.unstored_commands.remove(&id) || storage.contains_key(&key);
        let is_withdrawn = storage.read_item(&attempt_key) == Some(true);
        let is_own = self.own_commands.remove(&id);
        storage.remove_item(&key);
        storage.remove_item(&attempt_key);
        self.in_flight.remove(&id);
        let entry = self.outbox.remove_entry(id).filter(|_| is_own || owns_content)?;
        Some(RemovedEntry { entry, owns_content, is_withdrawn })
    }

    /// The entries that are too old to be sent without the user's confirmation.
    pub fn iter_overdue_entries(&self, now: Timestamp) -> impl Iterator<Item = &OutboxEntry> {
        self.outbox.iter_entries().filter(move |entry| self.needs_confirmation(entry, now))
    }

    pub fn list_overdue_entries(&self, session: SessionId, now: Timestamp) -> Vec<OutboxEntry> {
        self.iter_overdue_entries(now).filter(|entry| entry.session == session).cloned().collect()
    }

    /// Applies what the user decided about overdue entries in another tab: they were sent, or taken back.
    pub fn reload_overdue_entries(&mut self, storage: &impl Storage, now: Timestamp) {
        for entry in self.iter_overdue_entries(now).cloned().collect::<Vec<_>>() {
            match storage.read_item::<StoredEntry>(&format_key(entry.command.id)) {
                Some(stored) => self.outbox.insert_entry(OutboxEntry { confirmed_at: stored.made, ..entry }),
                None if self.unstored_commands.contains(&entry.command.id) => {}
                None => {
                    self.remove_command(storage, entry.command.id);
                }
            }
        }
    }

    pub fn confirm_entry(&mut self, storage: &impl Storage, entry: OutboxEntry, now: Timestamp) {
        let entry = OutboxEntry { confirmed_at: now, ..entry };
        // If the write fails, the older record remains, and at worst the user is asked again.
        let _ = self.write_entry(storage, &entry);
        self.outbox.insert_entry(entry);
    }

    /// The entries of `session` that have not been written to the current socket.
    pub fn list_unsent(&self, session: SessionId) -> Vec<OutboxEntry> {
        self.outbox.iter_session(session).filter(|entry| !self.in_flight.contains(&entry.command.id)).cloned().collect()
    }

    pub fn set_session_title(&mut self, session: SessionId, title: String) {
        self.session_titles.retain(|(other, _)| *other != session);
        self.session_titles.push((session, title));
    }

    pub fn find_session_title(&self, session: SessionId) -> Option<String> {
        self.session_titles.iter().find(|(other, _)| *other == session).map(|(_, title)| title.clone())
    }

    pub fn list_pending_commands(&self, session: SessionId, now: Timestamp) -> PendingCommands {
        let mut pending = PendingCommands::default();
        for entry in self.outbox.iter_session(session) {
            pending.commands.push(entry.command.clone());
            pending.overdue_count += usize::from(self.needs_confirmation(entry, now));
        }
        pending
    }

    /// The keys of the stored entries that could not be decoded. They stay in `storage`.
    pub fn list_unreadable_keys(&self, storage: &impl Storage) -> Vec<String> {
        self.list_unloaded_keys(storage)
            .into_iter()
            .filter(|key| storage.read_item::<StoredEntry>(key).is_none())
            .collect()
    }

    fn needs_confirmation(&self, entry: &OutboxEntry, now: Timestamp) -> bool {
        entry.is_overdue(now) && !self.in_flight.contains(&entry.command.id)
    }

    fn list_unloaded_keys(&self, storage: &impl Storage) -> Vec<String> {
        let loaded_keys: HashSet<_> = self.outbox.iter_entries().map(|entry| format_key(entry.command.id)).collect();
        storage.list_keys(KEY_PREFIX).into_iter().filter(|key| !loaded_keys.contains(key)).collect()
    }

    pub fn load_new_entries(&mut self, storage: &impl Storage) {
        for key in self.list_unloaded_keys(storage) {
            if let Some(StoredEntry { session, command, position, made, session_title }) = storage.read_item(&key) {
                if let Some(title) = session_title {
                    self.set_session_title(session, title);
                }
                self.outbox.insert_entry(OutboxEntry {
                    session,
                    command: command.into(),
                    position,
                    confirmed_at: made,
                });
            }
        }
    }

    /// Writes nothing for a command that contains a secret.
    fn write_entry(&self, storage: &impl Storage, entry: &OutboxEntry) -> Result<(), StorageFull> {
        if entry.command.action.has_secret() {
            return Ok(());
        }
        let OutboxEntry { session, command, position, confirmed_at: made } = entry.clone();
        let key = format_key(command.id);
        let session_title = self.find_session_title(session);
        storage.write_item(&key, &StoredEntry { session, command: command.into(), position, made, session_title })
    }
}

fn format_key(id: CommandId) -> String {
    format!("{KEY_PREFIX}{id}")
}

/// This record exists once a tab has written the command to a socket. Its value is whether the user then took it back.
fn format_attempt_key(id: CommandId) -> String {
    format!("midturn:outbox-attempt:{id}")
}
