//! The bytes of attachments. They are in the database so that a backup is one file.

use std::slice;

use intent::{Attachment, AttachmentId};
use rusqlite::{Connection, OptionalExtension, params};

use super::{connections::Journal, error::Result, key::SessionKey};

impl Journal {
    /// The attachment is deleted with `session`, even if it is never sent.
    pub async fn store_attachment(
        &self,
        file: Attachment,
        bytes: Vec<u8>,
        session: Option<SessionKey>,
    ) -> Result<Attachment> {
        self.write_database(move |db| {
            db.execute("INSERT INTO attachments VALUES (?, ?, ?)", params![file.id.0, file.media_type, bytes])?;
            if let Some(session) = session {
                record_attachment_uses(db, session, slice::from_ref(&file))?;
            }
            Ok(file)
        })
        .await
    }

    /// Returns the attachment's media type and content.
    pub async fn read_attachment(&self, id: AttachmentId) -> Result<Option<(String, Vec<u8>)>> {
        let query = "SELECT media_type, bytes FROM attachments WHERE id = ?";
        self.read_database(move |db| Ok(db.query_one(query, [id.0], |row| row.try_into()).optional()?)).await
    }
}

/// The media type must also match, so that a message cannot misdeclare an attachment.
pub(super) fn has_all_attachments(db: &Connection, files: &[Attachment]) -> Result<bool> {
    for file in files {
        let mut query = db.prepare_cached("SELECT 1 FROM attachments WHERE id = ? AND media_type = ?")?;
        if !query.exists(params![file.id.0, file.media_type])? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn record_attachment_uses(db: &Connection, session: SessionKey, files: &[Attachment]) -> Result<()> {
    for file in files {
        db.prepare_cached("INSERT OR IGNORE INTO attachment_uses VALUES (?, ?)")?
            .execute(params![session, file.id.0])?;
    }
    Ok(())
}
