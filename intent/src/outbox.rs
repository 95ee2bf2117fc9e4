//! The commands that a client has created and the server has not acknowledged.

use crate::{Command, CommandId, SessionId, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutboxEntry {
    pub session: SessionId,
    pub command: Command,
    /// The sort key among this browser's commands, from [`Outbox::get_next_position`].
    pub position: u64,
    /// When the user created or last confirmed the command, by this browser's clock.
    pub confirmed_at: Timestamp,
}

/// Entries in creation order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outbox(Vec<OutboxEntry>);

impl OutboxEntry {
    /// An older command may no longer be intended, so it is sent only after the user confirms it.
    pub const OVERDUE_AFTER_MILLIS: u64 = 5 * 60 * 1000;

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        now.get_millis_since(self.confirmed_at) > Self::OVERDUE_AFTER_MILLIS
    }
}

impl Outbox {
    pub fn get_next_position(&self) -> u64 {
        self.0.last().map_or(0, |last| last.position + 1)
    }

    /// Replaces any entry with the same command id.
    pub fn insert_entry(&mut self, entry: OutboxEntry) {
        self.remove_entry(entry.command.id);
        let get_sort_key = |entry: &OutboxEntry| (entry.position, entry.command.id);
        let index = self.0.partition_point(|other| get_sort_key(other) < get_sort_key(&entry));
        self.0.insert(index, entry);
    }

    pub fn remove_entry(&mut self, id: CommandId) -> Option<OutboxEntry> {
        self.0.iter().position(|entry| entry.command.id == id).map(|index| self.0.remove(index))
    }

    pub fn iter_entries(&self) -> impl Iterator<Item = &OutboxEntry> {
        self.0.iter()
    }

    pub fn iter_session(&self, session: SessionId) -> impl Iterator<Item = &OutboxEntry> {
        self.iter_entries().filter(move |entry| entry.session == session)
    }

    /// The entries that may be sent without confirmation. An overdue entry blocks the later entries of its session.
    pub fn iter_due_entries(&self, now: Timestamp) -> impl Iterator<Item = &OutboxEntry> {
        let mut blocked_sessions = Vec::new();
        self.iter_entries().filter(move |entry| {
            if entry.is_overdue(now) {
                blocked_sessions.push(entry.session);
            }
            !blocked_sessions.contains(&entry.session)
        })
    }
}
