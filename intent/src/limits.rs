//! Bounds on what a session holds. Exceeding one gives a [`CommandError`](crate::CommandError).

/// The text of one message or draft.
pub const MESSAGE_BYTES: usize = 1 << 20;
/// Messages that wait in one session: queued, pending and returned together.
pub const WAITING_MESSAGES: usize = 500;
/// The total text of all the messages that wait in one session.
pub const WAITING_BYTES: usize = 64 << 20;
/// Attachments on one message.
pub const ATTACHMENTS: usize = 20;
/// The size of one attachment.
pub const ATTACHMENT_BYTES: usize = 20 << 20;
/// The length of a file name, a media type or a model name.
pub const NAME_BYTES: usize = 512;
/// Deletions that can still be undone, and likewise combinations.
pub const UNDO_DEPTH: usize = 10;
/// The authors whose last change a draft records, and the total text of those changes. Each returned message adds two
/// authors. If an evicted author's change is resent because its acknowledgement was lost, it is applied again.
pub const DRAFT_AUTHORS: usize = 256;
pub const DRAFT_AUTHOR_BYTES: usize = 4 * MESSAGE_BYTES;
/// The time that a runtime has to end a run after a stop, before it is killed.
pub const STOP_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);
