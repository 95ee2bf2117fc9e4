//! Unsaved draft changes in [`Storage`], with one record for each session and tab. Every release must read what earlier
//! releases wrote.

use intent::{Content, Draft, DraftChange, DraftKind, SessionId, TabId};
use protocol::api::ApiContent;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::storage::{Storage, StorageFull};

#[derive(Serialize, Deserialize)]
#[serde(remote = "DraftChange")]
struct StoredChange {
    tab: TabId,
    version: u64,
    #[serde(with = "ApiContent")]
    base: Content,
    base_version: u64,
    #[serde(with = "StoredKind")]
    kind: DraftKind,
    #[serde(with = "ApiContent")]
    content: Content,
}

/// A change, and its position in the order in which the server must apply this browser's changes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OrderedChange {
    #[serde(with = "StoredChange")]
    pub change: DraftChange,
    /// Greater than the position of each unsaved change that `change.base` includes.
    pub position: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DraftKind", rename_all = "snake_case")]
enum StoredKind {
    Typed,
    Sent,
}

/// Format 1 stored a list of these for each tab, and identified a change's base only by its revision.
#[derive(Deserialize)]
struct ChangeV1 {
    tab: TabId,
    base: u64,
    #[serde(with = "StoredKind")]
    kind: DraftKind,
    #[serde(with = "ApiContent")]
    content: Content,
}

/// The stored changes of a session, and the keys of the records that could not be decoded, which stay in storage.
#[derive(Default)]
pub(crate) struct StoredChanges {
    pub changes: Vec<OrderedChange>,
    pub unreadable_keys: Vec<String>,
}

pub(crate) fn read_changes(storage: &impl Storage, session: SessionId, server_draft: &Draft) -> StoredChanges {
    let mut stored = StoredChanges::default();
    for key in storage.list_keys(&format_key_prefix(session)) {
        match storage.read_item(&key) {
            Some(change) => stored.changes.push(change),
            None => stored.unreadable_keys.push(key),
        }
    }
    for key in storage.list_keys(&format!("midturn:draft:{session}:")) {
        let Some(changes) = storage.read_item(&key) else {
            stored.unreadable_keys.push(key);
            continue;
        };
        let changes = upgrade_changes(changes, server_draft);
        if changes.iter().all(|change| write_change(storage, session, change).is_ok()) {
            storage.remove_item(&key);
        }
        stored.changes.extend(changes);
    }
    stored
}

pub(crate) fn write_change(
    storage: &impl Storage,
    session: SessionId,
    ordered: &OrderedChange,
) -> Result<(), StorageFull> {
    storage.write_item(&format_key(session, ordered.change.tab), ordered)
}

/// Removes the record of `tab`, unless that tab has since stored a version after `saved_version`.
pub(crate) fn remove_change(storage: &impl Storage, session: SessionId, tab: TabId, saved_version: u64) {
    let key = format_key(session, tab);
    if storage.read_item(&key).is_some_and(|OrderedChange { change, .. }| change.version <= saved_version) {
        storage.remove_item(&key);
    }
}

/// Each change that was not superseded gets an author of its own.
fn upgrade_changes(mut changes: Vec<ChangeV1>, server_draft: &Draft) -> Vec<OrderedChange> {
    changes.reverse();
    changes.dedup_by(|earlier, later| earlier.kind == DraftKind::Typed && earlier.tab == later.tab);
    let upgrade_change = |(index, ChangeV1 { tab, base, kind, content })| {
        let is_based_on_server_draft = index == 0 && base == server_draft.revision;
        let change = DraftChange {
            tab: TabId(Uuid::from_u128(tab.0.as_u128().wrapping_add(u128::from(index)))),
            version: 1,
            base: if is_based_on_server_draft { server_draft.content.clone() } else { Content::default() },
            base_version: 0,
            kind,
            content,
        };
        OrderedChange { change, position: index }
    };
    (0..).zip(changes.into_iter().rev()).map(upgrade_change).collect()
}

fn format_key(session: SessionId, tab: TabId) -> String {
    format!("{}{tab}", format_key_prefix(session))
}

fn format_key_prefix(session: SessionId) -> String {
    format!("midturn:draft-change:{session}:")
}
