//! The grants of projects. A project is a workspace, so its grants outlive the session that added them.

use intent::{Event, Grant};
use rusqlite::{Connection, params};

use super::{
    connections::Journal,
    error::Result,
    format::{decode_grant, encode_grant},
    key::SessionKey,
    writer::Durability,
};

impl Journal {
    /// Returns the grants for the workspace of `session`, oldest first.
    pub async fn list_project_grants(&self, session: SessionKey) -> Result<Vec<Grant>> {
        self.read_database(move |db| {
            let mut query = db.prepare_cached(
                "SELECT operation FROM project_grants JOIN sessions USING (workspace)
                 WHERE key = ? ORDER BY project_grants.rowid",
            )?;
            let rows = query.query_map([session], |row| row.get::<_, String>(0))?;
            rows.map(|json| Ok(decode_grant(&json?)?)).collect()
        })
        .await
    }

    pub async fn delete_project_grant(&self, session: SessionKey, grant: &Grant) -> Result<()> {
        let operation = encode_grant(grant)?;
        let delete_row = move |db: &Connection| {
            db.prepare_cached(
                "DELETE FROM project_grants
                 WHERE operation = ? AND workspace = (SELECT workspace FROM sessions WHERE key = ?)",
            )?
            .execute(params![operation, session])?;
            Ok(())
        };
        self.retry_with_reserve(|| self.0.writer.submit_write(Durability::PowerLoss, delete_row.clone())).await
    }
}

/// `event` must result from a command, so that copying a session's history does not restore a revoked grant.
pub(super) fn record_project_grant(db: &Connection, session: SessionKey, event: &Event) -> Result<()> {
    if let Event::ProjectGrantAdded(grant) = event {
        db.prepare_cached("INSERT OR IGNORE INTO project_grants SELECT workspace, ? FROM sessions WHERE key = ?")?
            .execute(params![encode_grant(grant)?, session])?;
    }
    Ok(())
}
