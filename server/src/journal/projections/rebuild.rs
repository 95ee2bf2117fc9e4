//! Rebuilds every projection from the events.

use intent::{EventEnvelope, Seq, SessionState, Timeline};
use rusqlite::{Connection, OptionalExtension};

use super::{
    segment::SegmentProjection,
    summary::{Summary, project_event, store_summary},
};
use crate::journal::{
    error::Result,
    events::{list_segments, read_segment, read_unsealed_events},
    key::{SessionKey, update_each_session},
};

/// Increment this whenever `schema.sql` changes, or the JSON or the meaning of `SessionState`, `Status` or `Turn`.
const PROJECTION_VERSION: u32 = 5;

const TABLES: [&str; 8] = [
    "projection_version",
    "summaries",
    "runs",
    "checkpoints",
    "search_index",
    "timeline_outlines",
    "timeline_rows",
    "background_results",
];

/// Rebuilds the projections if a table is missing, or if another version built them.
pub fn ensure_projections(db: &Connection) -> Result<()> {
    if has_current_projections(db)? {
        return Ok(());
    }
    db.execute_batch("DROP TRIGGER IF EXISTS delete_from_search_index")?;
    for table in TABLES {
        db.execute_batch(&format!("DROP TABLE IF EXISTS {table}"))?;
    }
    db.execute_batch(include_str!("schema.sql"))?;
    db.execute("INSERT INTO projection_version VALUES (?)", [PROJECTION_VERSION])?;
    update_each_session(db, |session| rebuild_session(db, session))?;
    // A session that could not be decoded has no summary, and would otherwise be offered as an empty one.
    db.execute_batch("INSERT OR IGNORE INTO summaries (session, blank) SELECT key, 0 FROM sessions")?;
    Ok(())
}

fn has_current_projections(db: &Connection) -> Result<bool> {
    for table in TABLES {
        if !db.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([table])? {
            return Ok(false);
        }
    }
    let version = db.query_one("SELECT version FROM projection_version", [], |row| row.get(0)).optional()?;
    Ok(version == Some(PROJECTION_VERSION))
}

fn rebuild_session(db: &Connection, session: SessionKey) -> Result<()> {
    let mut state = SessionState::default();
    for segment_key in list_segments(db, session, Seq::default())? {
        let envelopes = read_segment(db, segment_key)?;
        replay_events(db, session, &envelopes, &mut state)?;
        SegmentProjection::new(Timeline::from_events(&envelopes), &state)?.insert_projections(
            db,
            session,
            segment_key,
        )?;
    }
    replay_events(db, session, &read_unsealed_events(db, session, state.seq)?, &mut state)?;
    store_summary(db, session, Summary::from(&state))
}

fn replay_events(
    db: &Connection,
    session: SessionKey,
    envelopes: &[EventEnvelope],
    state: &mut SessionState,
) -> Result<()> {
    for envelope in envelopes {
        state.apply(envelope);
        project_event(db, session, &envelope.event)?;
    }
    Ok(())
}
