//! The projections that are written once per segment: the checkpoint, the search index and the paged timeline.

use intent::{IndexedRow, PAGE_ROWS, RunId, SessionState, Timeline, Turn};
use rusqlite::{Connection, OptionalExtension, params};

use super::words::build_word_list;
use crate::journal::{
    error::{Error, Result},
    format::{compress_json, decompress_json},
    key::{SessionKey, decode_item},
};

/// Encoded in advance, so that the writer thread only inserts it.
pub struct SegmentProjection {
    checkpoint: String,
    words: String,
    outline: Option<Vec<u8>>,
    unloaded_rows: Vec<(RunId, usize, Vec<u8>)>,
}

impl SegmentProjection {
    /// `timeline` has the segment's turns, and `state` is the session's state after them.
    pub fn new(mut timeline: Timeline, state: &SessionState) -> Result<Self> {
        let words = build_word_list(&timeline.turns);
        let mut unloaded_rows = Vec::new();
        for turn in &mut timeline.turns {
            for (index, row) in turn.unload_rows() {
                unloaded_rows.push((turn.run, index, compress_json(&row)?));
            }
        }
        let outline = (!unloaded_rows.is_empty()).then(|| compress_json(&timeline.turns)).transpose()?;
        Ok(Self { checkpoint: serde_json::to_string(state)?, words, outline, unloaded_rows })
    }

    pub fn insert_projections(&self, db: &Connection, session: SessionKey, segment_key: i64) -> Result<()> {
        db.prepare_cached("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)")?
            .execute(params![session, self.checkpoint])?;
        db.prepare_cached("INSERT INTO search_index VALUES (?, ?)")?.execute(params![segment_key, self.words])?;
        if let Some(outline) = &self.outline {
            db.prepare_cached("INSERT INTO timeline_outlines VALUES (?, ?)")?.execute(params![segment_key, outline])?;
        }
        for (run, index, row) in &self.unloaded_rows {
            db.prepare_cached("INSERT INTO timeline_rows VALUES (?, ?, ?, ?)")?
                .execute(params![session, run.0, index, row])?;
        }
        Ok(())
    }
}

/// The initial state, if the session has no checkpoint that can be decoded.
pub fn read_checkpoint(db: &Connection, session: SessionKey) -> Result<SessionState> {
    let state = read_projection(db, session, "checkpoint", || {
        let mut query = db.prepare_cached("SELECT state FROM checkpoints WHERE session = ?")?;
        let json: Option<String> = query.query_one([session], |row| row.get(0)).optional()?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    });
    Ok(state?.unwrap_or_default())
}

/// The turns of a segment with placeholders for their unloaded rows, if it has an outline that can be decoded.
pub fn read_outline(db: &Connection, session: SessionKey, segment_key: i64) -> Result<Option<Vec<Turn>>> {
    read_projection(db, session, "timeline outline", || {
        let mut query = db.prepare_cached("SELECT turns FROM timeline_outlines WHERE segment = ?")?;
        let bytes: Option<Vec<u8>> = query.query_one([segment_key], |row| row.get(0)).optional()?;
        bytes.as_deref().map(decompress_json).transpose()
    })
}

/// Treats a projection that cannot be decoded as missing, because the caller can derive it from the events.
fn read_projection<T>(
    db: &Connection,
    session: SessionKey,
    item: &str,
    read: impl FnOnce() -> Result<Option<T>>,
) -> Result<Option<T>> {
    match decode_item(db, session, item, read) {
        Err(Error::Undecodable { .. }) => Ok(None),
        result => result,
    }
}

/// At most `PAGE_ROWS` unloaded rows of `run` with an index below `before`, newest first.
pub fn read_unloaded_rows(db: &Connection, session: SessionKey, run: RunId, before: u32) -> Result<Vec<IndexedRow>> {
    let mut query = db.prepare_cached(
        "SELECT row_index, content FROM timeline_rows WHERE session = ? AND run = ? AND row_index < ?
         ORDER BY row_index DESC LIMIT ?",
    )?;
    let decode_row = |row: &rusqlite::Row| Ok((row.get(0)?, decompress_json(&row.get::<_, Vec<u8>>(1)?)?));
    decode_item(db, session, format_args!("row of run {run}"), || {
        query.query_and_then(params![session, run.0, before, PAGE_ROWS], decode_row)?.collect()
    })
}
