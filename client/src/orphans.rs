//! Unsent messages of deleted sessions, in [`Storage`]. Every release must read what earlier releases wrote.

use intent::{Content, SessionId};
use protocol::api::ApiContent;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::storage::{Storage, StorageFull};

const KEY_PREFIX: &str = "midturn:orphan:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrphanedMessage {
    /// The storage key, which identifies the message.
    pub key: String,
    pub session_title: Option<String>,
    pub content: Content,
}

#[derive(Serialize, Deserialize)]
struct StoredOrphan {
    session_title: Option<String>,
    #[serde(with = "ApiContent")]
    content: Content,
}

/// Keys sort by `session` and then by `position`. Two tabs that store the same `id` write the same record.
pub(crate) fn format_key(session: SessionId, position: u64, id: Uuid) -> String {
    format!("{KEY_PREFIX}{session}:{position:020}:{id}")
}

pub(crate) fn write_orphan(storage: &impl Storage, orphan: OrphanedMessage) -> Result<(), StorageFull> {
    let OrphanedMessage { key, session_title, content } = orphan;
    storage.write_item(&key, &StoredOrphan { session_title, content })
}

pub(crate) fn read_orphan(storage: &impl Storage, key: &str) -> Option<OrphanedMessage> {
    let StoredOrphan { session_title, content } = storage.read_item(key)?;
    Some(OrphanedMessage { key: key.to_owned(), session_title, content })
}

/// Returns the messages in key order, and the keys of the records that could not be decoded.
pub(crate) fn read_orphans(storage: &impl Storage) -> (Vec<OrphanedMessage>, Vec<String>) {
    let mut orphans: Vec<OrphanedMessage> = Vec::new();
    let mut unreadable_keys = Vec::new();
    for key in storage.list_keys(KEY_PREFIX) {
        match read_orphan(storage, &key) {
            Some(orphan) => orphans.insert(orphans.partition_point(|other| other.key < key), orphan),
            None => unreadable_keys.push(key),
        }
    }
    (orphans, unreadable_keys)
}
