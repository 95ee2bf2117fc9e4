//! One draft per session.

use intent::{CommandError, Content, Draft, DraftChange, DraftRecord};
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    attachments,
    connections::Journal,
    error::{Error, Result},
    format::{decode_draft, encode_draft},
    key::{SessionKey, decode_item},
    writer::Durability,
};

impl Journal {
    pub async fn read_draft(&self, session: SessionKey) -> Result<Draft> {
        self.read_database(move |db| Ok(read_draft_record(db, session)?.draft)).await
    }

    /// Merges on a reader thread, because a merge of two long texts would delay the commits of every session.
    pub async fn change_draft(
        &self,
        session: SessionKey,
        change: DraftChange,
    ) -> Result<std::result::Result<Draft, CommandError>> {
        if let Err(error) = change.content.validate_size() {
            return Ok(Err(error));
        }
        let _guard = self.0.draft_lock.lock().await;
        let merge_change = move |db: &Connection| {
            let mut record = read_draft_record(db, session)?;
            record.apply_change(&change);
            Ok((encode_draft(&record)?, record.draft))
        };
        let (json, draft) = self.read_database(merge_change).await?;
        if let Err(error) = draft.content.validate_size() {
            return Ok(Err(error));
        }
        let save_draft = move |db: &Connection| {
            db.prepare_cached("INSERT OR REPLACE INTO drafts VALUES (?, ?)")?.execute(params![session, json])?;
            attachments::record_attachment_uses(db, session, &draft.content.attachments)?;
            Ok(Ok(draft))
        };
        self.0.writer.submit_write(Durability::Kill, save_draft).await
    }
}

fn read_draft_record(db: &Connection, session: SessionKey) -> Result<DraftRecord> {
    let mut query = db.prepare_cached("SELECT draft FROM drafts WHERE session = ?")?;
    let bytes = query.query_one([session], |row| Ok(row.get_ref(0)?.as_bytes()?.to_vec())).optional()?;
    let Some(json) = bytes.map(String::from_utf8_lossy_owned) else { return Ok(DraftRecord::default()) };
    match decode_item(db, session, "draft", || Ok(decode_draft(&json)?)) {
        // The stored JSON contains the user's text, so it is shown in the composer instead of being discarded.
        Err(error @ Error::Undecodable { .. }) => {
            let mut record = DraftRecord::default();
            record.draft.revision = 1;
            record.draft.content = Content::from_text(format!("{error} It contains:\n{json}"));
            Ok(record)
        }
        result => result,
    }
}
