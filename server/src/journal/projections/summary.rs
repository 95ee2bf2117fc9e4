//! The projections that are updated in the same commit as their events.

use intent::{Event, RunEvent, SessionState, view::Status};
use rusqlite::{Connection, params};

use super::background_results::store_background_result;
use crate::journal::{error::Result, key::SessionKey};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Summary {
    status: Status,
    is_live: bool,
}

impl From<&SessionState> for Summary {
    fn from(state: &SessionState) -> Self {
        Self { status: state.get_status(), is_live: state.is_live() }
    }
}

pub fn store_summary(db: &Connection, session: SessionKey, summary: Summary) -> Result<()> {
    db.prepare_cached(
        "INSERT INTO summaries (session, live, needs_user, status) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT DO UPDATE SET live = ?2, needs_user = ?3, status = ?4",
    )?
    .execute(params![
        session,
        summary.is_live,
        summary.status.needs_user,
        serde_json::to_string(&summary.status)?
    ])?;
    Ok(())
}

pub fn project_event(db: &Connection, session: SessionKey, event: &Event) -> Result<()> {
    match event {
        Event::MessageStored(_) => {
            db.prepare_cached(
                "INSERT INTO summaries (session, blank) VALUES (?, 0) ON CONFLICT DO UPDATE SET blank = 0",
            )?
            .execute([session])?;
        }
        Event::Run(run, RunEvent::Started(_)) => {
            db.prepare_cached("INSERT OR IGNORE INTO runs VALUES (?, ?)")?.execute(params![session, run.0])?;
        }
        Event::BackgroundCallEnded(result) => store_background_result(db, session, result)?,
        _ => {}
    }
    Ok(())
}
