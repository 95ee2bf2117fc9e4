//! The list of sessions.

use std::collections::HashMap;

use intent::{SessionId, Timestamp, view::Status};
use protocol::{SessionChange, SessionCursor, SessionInfo, SessionList};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{
    connections::Journal,
    error::{Error, Result},
    history::read_unsealed_snapshot,
    key::{SessionKey, decode_item},
};

const PAGE_SIZE: usize = 50;

impl Journal {
    pub async fn create_session(&self, info: SessionInfo) -> Result<SessionInfo> {
        self.write_database(move |db| {
            db.prepare_cached("INSERT INTO sessions (id, runtime, workspace, model, updated) VALUES (?, ?, ?, ?, ?)")?
                .execute(params![info.id.0, info.runtime, info.workspace, info.model, info.updated.0])?;
            Ok(info)
        })
        .await
    }

    pub async fn find_session_key(&self, id: SessionId) -> Result<SessionKey> {
        self.read_database(move |db| find_key(db, id)).await
    }

    pub async fn read_session_info(&self, session: SessionKey) -> Result<SessionInfo> {
        self.read_database(move |db| read_info(db, session)).await
    }

    /// Lists the page that starts `offset` sessions after `cursor`. Unlike an offset, a cursor stays valid when earlier
    /// sessions are archived or deleted.
    pub async fn list_sessions(
        &self,
        archived: bool,
        cursor: Option<SessionCursor>,
        offset: u32,
    ) -> Result<SessionList> {
        self.read_database(move |db| {
            let (pinned, updated, key) = cursor.map_or((true, i64::MAX, i64::MAX), |SessionCursor(position)| position);
            let page = "WHERE archived = ? AND (pinned, updated, key) < (?, ?, ?)
                        ORDER BY pinned DESC, updated DESC, key DESC LIMIT ? OFFSET ?";
            let mut sessions =
                select_sessions(db, page, params![archived, pinned, updated, key, PAGE_SIZE + 1, offset])?;
            let more = sessions.len() > PAGE_SIZE;
            sessions.truncate(PAGE_SIZE);
            let next = sessions.last().filter(|_| more).map(|last| read_cursor(db, last.id)).transpose()?;
            let mut needing_user = Vec::new();
            if !archived && cursor.is_none() && offset == 0 {
                needing_user = select_sessions(db, "WHERE needs_user", [])?;
                needing_user.retain(|info| info.is_in_recent_list() && !sessions.contains(info));
            }
            Ok(SessionList { sessions, more, next, needing_user })
        })
        .await
    }

    pub async fn find_latest_session(&self, runtime: String, workspace: String) -> Result<Option<SessionInfo>> {
        let latest = "WHERE archived = 0 AND runtime = ? AND workspace = ? ORDER BY updated DESC LIMIT 1";
        self.read_database(move |db| Ok(select_sessions(db, latest, [runtime, workspace])?.pop())).await
    }

    /// Maps the resume token of each session of `runtime` in `workspace` to that session. Skips an unreadable session.
    pub async fn map_resume_tokens(&self, runtime: String, workspace: String) -> Result<HashMap<String, SessionKey>> {
        self.read_database(move |db| {
            let mut query = db.prepare_cached("SELECT key FROM sessions WHERE runtime = ? AND workspace = ?")?;
            let keys = query.query_map([runtime, workspace], |row| row.get(0).map(SessionKey))?.flatten();
            Ok(keys.filter_map(|key| Some((read_unsealed_snapshot(db, key).ok()?.state.resume_token?, key))).collect())
        })
        .await
    }

    /// Lists the sessions that need recovery after a restart.
    pub async fn list_live_sessions(&self) -> Result<Vec<SessionInfo>> {
        self.read_database(|db| select_sessions(db, "WHERE live", [])).await
    }

    /// Returns `None` if `change` alters the runtime or the workspace of a session that has a message.
    pub async fn change_session(&self, session: SessionKey, change: SessionChange) -> Result<Option<SessionInfo>> {
        self.write_database(move |db| {
            let SessionChange { title, pinned, archived, model, runtime, workspace } = change;
            let current = read_info(db, session)?;
            let is_changed = |new: &Option<String>, old: &String| new.as_ref().is_some_and(|new| new != old);
            if !current.blank && (is_changed(&runtime, &current.runtime) || is_changed(&workspace, &current.workspace))
            {
                return Ok(None);
            }
            // A model belongs to its runtime.
            let model = if is_changed(&runtime, &current.runtime) { model } else { model.or(current.model) };
            db.prepare_cached(
                "UPDATE sessions SET title = coalesce(?, title), pinned = coalesce(?, pinned),
                   archived = coalesce(?, archived), model = ?, runtime = coalesce(?, runtime),
                   workspace = coalesce(?, workspace) WHERE key = ?",
            )?
            .execute(params![title, pinned, archived, model, runtime, workspace, session])?;
            read_info(db, session).map(Some)
        })
        .await
    }

    /// Returns `None` if the session was not unread.
    pub async fn mark_seen(&self, id: SessionId) -> Result<Option<SessionInfo>> {
        self.write_database(move |db| {
            let changed =
                db.prepare_cached("UPDATE sessions SET unread = 0 WHERE id = ? AND unread")?.execute([id.0])?;
            (changed > 0).then(|| read_info(db, find_key(db, id)?)).transpose()
        })
        .await
    }
}

fn read_cursor(db: &Connection, id: SessionId) -> Result<SessionCursor> {
    let mut query = db.prepare_cached("SELECT pinned, updated, key FROM sessions WHERE id = ?")?;
    Ok(SessionCursor(query.query_one([id.0], |row| row.try_into())?))
}

pub(super) fn find_key(db: &Connection, id: SessionId) -> Result<SessionKey> {
    let key = db.prepare_cached("SELECT key FROM sessions WHERE id = ?")?.query_one([id.0], |row| row.get(0));
    key.optional()?.map(SessionKey).ok_or(Error::UnknownSession)
}

pub(super) fn read_info(db: &Connection, session: SessionKey) -> Result<SessionInfo> {
    select_sessions(db, "WHERE key = ?", [session])?.pop().ok_or(Error::UnknownSession)
}

pub(super) fn select_sessions(
    db: &Connection,
    clauses: &'static str,
    params: impl rusqlite::Params,
) -> Result<Vec<SessionInfo>> {
    let mut query =
        db.prepare_cached(&format!("SELECT * FROM sessions LEFT JOIN summaries ON session = key {clauses}"))?;
    query.query_and_then(params, |row| decode_info(db, row))?.collect()
}

fn decode_info(db: &Connection, row: &Row) -> Result<SessionInfo> {
    // Invalid UTF-8 in one session must not fail the list.
    let get_text = |column: &str| -> rusqlite::Result<_> {
        Ok(row.get_ref(column)?.as_bytes_or_null()?.map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
    };
    Ok(SessionInfo {
        id: SessionId(row.get("id")?),
        title: get_text("title")?,
        runtime: get_text("runtime")?.unwrap_or_default(),
        workspace: get_text("workspace")?.unwrap_or_default(),
        model: get_text("model")?,
        pinned: row.get("pinned")?,
        archived: row.get("archived")?,
        updated: Timestamp(row.get("updated")?),
        status: decode_status(db, SessionKey(row.get("key")?), get_text("status")?)?,
        unread: row.get("unread")?,
        blank: row.get::<_, Option<bool>>("blank")?.unwrap_or(true),
    })
}

/// A status that cannot be decoded is derived from the session's events.
fn decode_status(db: &Connection, session: SessionKey, json: Option<String>) -> Result<Status> {
    let Some(json) = json else { return Ok(Status::default()) };
    let stored = decode_item(db, session, "status", || Ok(serde_json::from_str(&json)?));
    match stored.or_else(|_| read_unsealed_snapshot(db, session).map(|snapshot| snapshot.state.get_status())) {
        Err(Error::Undecodable { .. }) => Ok(Status::default()),
        status => status,
    }
}
