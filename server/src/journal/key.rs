//! The key that identifies a session in the database.

use std::fmt::Display;

use rusqlite::{Connection, ToSql, types::Assign};
use uuid::Uuid;

use super::error::{Error, Result};

/// The row id of a session, which is shorter than its UUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SessionKey(pub(super) i64);

impl ToSql for SessionKey {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(parameter)
    }
}

/// Runs `decode`. If its data cannot be decoded, the error names `item` and `session`, and is logged.
pub(super) fn decode_item<T>(
    db: &Connection,
    session: SessionKey,
    item: impl Display,
    decode: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let result = decode();
    let Err(Error::Undecodable { cause, .. }) = result else { return result };
    let id: Uuid = db.query_one("SELECT id FROM sessions WHERE key = ?", [session], |row| row.get(0))?;
    let error = Error::Undecodable { item: format!("{item} of session {id}"), cause };
    tracing::warn!("{error}");
    Err(error)
}

/// Runs `update` for each session in its own savepoint. A session whose data cannot be decoded is logged and left
/// unchanged, so that it does not keep the others from opening.
pub(super) fn update_each_session(db: &Connection, mut update: impl FnMut(SessionKey) -> Result<()>) -> Result<()> {
    let mut query = db.prepare("SELECT key, id FROM sessions")?;
    let sessions = query.query_map([], |row| row.try_into())?.collect::<rusqlite::Result<Vec<(i64, Uuid)>>>()?;
    for (key, id) in sessions {
        db.execute_batch("SAVEPOINT session")?;
        match update(SessionKey(key)) {
            Err(error @ (Error::Damaged(_) | Error::Undecodable { .. })) => {
                tracing::error!(session = %id, "cannot decode the session's events: {error}");
                db.execute_batch("ROLLBACK TO session")?;
            }
            result => result?,
        }
        db.execute_batch("RELEASE session")?;
    }
    Ok(())
}
