//! Messages, and why they wait.

use std::sync::Arc;

use intent::{
    Attachment, AttachmentId, Content, Fallback, Hold, Message, MessageId, Reason, RunId, SteerTimes, Timestamp,
};
use serde::{Deserialize, Serialize};
use serde_with::As;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Message")]
pub struct StoredMessage {
    id: MessageId,
    #[serde(with = "As::<Arc<StoredContent>>")]
    content: Arc<Content>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Content")]
pub struct StoredContent {
    #[serde(default)]
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "As::<Vec<StoredAttachment>>")]
    attachments: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    model: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Attachment")]
pub struct StoredAttachment {
    id: AttachmentId,
    name: String,
    media_type: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Hold", rename_all = "snake_case")]
pub enum StoredHold {
    Stopped,
    Paused,
    Failed,
    Restarted,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Reason", rename_all = "snake_case")]
pub enum StoredReason {
    TooLate,
    Stopped,
    NotTaken,
    Refused(String),
    CannotSteer(String),
    MayHaveArrived,
    Withdrawn,
    RequestExpired,
    Unconfirmed,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Fallback")]
pub struct StoredFallback {
    run: RunId,
    #[serde(with = "StoredReason")]
    reason: Reason,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SteerTimes")]
pub struct StoredSteerTimes {
    stored: Timestamp,
    delivered: Timestamp,
}

protocol::impl_serde_as! {
    StoredContent => Content,
    StoredAttachment => Attachment,
    StoredReason => Reason,
}
