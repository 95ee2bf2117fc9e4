//! The primary data besides events: drafts and the errors of refused commands.

use intent::{CommandError, Content, Draft, DraftAuthor, DraftRecord, TabId};
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::values::StoredContent;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Draft")]
pub struct StoredDraft {
    revision: u64,
    #[serde(with = "StoredContent")]
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DraftRecord")]
pub struct StoredDraftRecord {
    #[serde(flatten, with = "StoredDraft")]
    draft: Draft,
    #[serde(default, with = "As::<Vec<StoredDraftAuthor>>")]
    authors: Vec<DraftAuthor>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DraftAuthor")]
pub struct StoredDraftAuthor {
    tab: TabId,
    version: u64,
    #[serde(with = "StoredContent")]
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CommandError", rename_all = "snake_case")]
pub enum StoredCommandError {
    Empty,
    NothingToCombine,
    UnknownRun,
    UnknownAttachment,
    TooLong,
    TooManyAttachments,
    NameTooLong,
    QueueFull,
    #[serde(rename = "gone")]
    MessageNotFound,
    #[serde(rename = "handed_over")]
    AlreadyDispatched,
    NotQueued,
    #[serde(rename = "goes_first")]
    HasPriority,
    BeingEdited,
    EditCancelled,
    MessageChanged,
    NotStopping,
    RequestClosed,
    ResponseMismatch,
    UnsupportedMode,
    UnknownOption,
    SideQuestionsUnsupported,
    CommandCannotSteer,
    RunSuperseded,
}

protocol::impl_serde_as! {
    StoredDraftRecord => DraftRecord,
    StoredDraftAuthor => DraftAuthor,
    StoredCommandError => CommandError,
}
