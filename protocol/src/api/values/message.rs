//! Messages, and why they wait.

use std::sync::Arc;

use intent::{
    Attachment, AttachmentId, Content, Fallback, Hold, Message, MessageId, Reason, RunId, SteerTimes, Timestamp,
};
use serde::{Deserialize, Serialize};
use serde_with::As;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Message")]
pub struct ApiMessage {
    id: MessageId,
    #[serde(with = "As::<Arc<ApiContent>>")]
    content: Arc<Content>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Content")]
pub struct ApiContent {
    #[serde(default)]
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "As::<Vec<ApiAttachment>>")]
    attachments: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    model: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Attachment")]
pub struct ApiAttachment {
    id: AttachmentId,
    name: String,
    media_type: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Hold", rename_all = "snake_case")]
pub enum ApiHold {
    Stopped,
    Paused,
    Failed,
    Restarted,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Reason", rename_all = "snake_case")]
pub enum ApiReason {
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
pub struct ApiFallback {
    run: RunId,
    #[serde(with = "ApiReason")]
    reason: Reason,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SteerTimes")]
pub struct ApiSteerTimes {
    stored: Timestamp,
    delivered: Timestamp,
}

crate::impl_serde_as! {
    ApiContent => Content,
    ApiAttachment => Attachment,
    ApiHold => Hold,
    ApiReason => Reason,
}
