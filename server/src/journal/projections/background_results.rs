//! The final results of backgrounded calls. A segment is immutable, so a later result is applied when it is read.

use intent::{Row, ToolResult, Turn};
use rusqlite::{Connection, OptionalExtension, params};

use crate::journal::{
    error::Result,
    format::{compress_json, decompress_json},
    key::SessionKey,
};

pub(super) fn store_background_result(db: &Connection, session: SessionKey, result: &ToolResult) -> Result<()> {
    let row = params![session, result.call.0, compress_json(result)?];
    db.prepare_cached("INSERT OR REPLACE INTO background_results VALUES (?, ?, ?)")?.execute(row)?;
    Ok(())
}

pub fn apply_background_results(db: &Connection, session: SessionKey, turns: &mut [Turn]) -> Result<()> {
    for row in turns.iter_mut().flat_map(|turn| &mut turn.rows) {
        if let Row::Tool(tool) = row
            && tool.is_backgrounded()
            && let Some(result) = db
                .prepare_cached("SELECT result FROM background_results WHERE session = ? AND call = ?")?
                .query_one(params![session, tool.call.id.0], |row| row.get::<_, Vec<u8>>(0))
                .optional()?
        {
            tool.apply_job_result(&decompress_json(&result)?);
        }
    }
    Ok(())
}
