//! Storing a decision, and reading the data that a decision needs.

use std::sync::Arc;

use intent::{Attachment, Command, CommandId, CommandResult, Event, EventEnvelope, RunEvent, RunOrigin};
use protocol::SessionInfo;
use runtime::{BUILTIN, MODEL_OPTION};
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    attachments,
    connections::Journal,
    error::Result,
    events::append_event,
    format::{decode_command_result, encode_command_result, encode_line},
    grants::record_project_grant,
    key::SessionKey,
    preferences::record_preference,
    projections::{Summary, project_event, store_summary},
    sessions,
    writer::Durability,
};

#[derive(Clone)]
pub struct Commit {
    pub session: SessionKey,
    pub events: Arc<[EventEnvelope]>,
    /// Stored so that a duplicate of the command returns the same result.
    pub command_result: Option<(CommandId, CommandResult)>,
    /// Set if `events` change the session's entry in the session list.
    pub summary: Option<Summary>,
}

/// The stored data that a command refers to.
pub struct CommandLookup {
    pub info: SessionInfo,
    pub previous_result: Option<CommandResult>,
    pub run_exists: bool,
    pub attachments_exist: bool,
}

impl Journal {
    /// Returns the updated session info if `commit.summary` is set.
    pub async fn store_commit(&self, commit: Commit) -> Result<Option<SessionInfo>> {
        let only_streamed =
            commit.command_result.is_none() && commit.events.iter().all(|envelope| envelope.event.is_streamed());
        let durability = if only_streamed { Durability::Kill } else { Durability::PowerLoss };
        let lines = commit.events.iter().map(encode_line).collect::<serde_json::Result<Vec<_>>>()?;
        self.0.writer.submit_write(durability, move |db| insert_commit(db, &commit, &lines)).await
    }

    /// Like [`Self::store_commit`], but uses the disk reserve if the disk is full.
    pub async fn store_commit_with_reserve(&self, commit: Commit) -> Result<Option<SessionInfo>> {
        self.retry_with_reserve(|| self.store_commit(commit.clone())).await
    }

    pub async fn look_up_command(&self, session: SessionKey, command: &Command) -> Result<CommandLookup> {
        let id = command.id;
        let run = command.action.get_run_id();
        let files: Vec<Attachment> =
            command.action.get_content().map(|content| content.attachments.clone()).unwrap_or_default();
        self.read_database(move |db| {
            let mut runs = db.prepare_cached("SELECT 1 FROM runs WHERE session = ? AND id = ?")?;
            Ok(CommandLookup {
                info: sessions::read_info(db, session)?,
                previous_result: read_command_result(db, session, id)?,
                run_exists: run.map_or(Ok(false), |run| runs.exists(params![session, run.0]))?,
                attachments_exist: attachments::has_all_attachments(db, &files)?,
            })
        })
        .await
    }

    pub async fn read_command_result(&self, session: SessionKey, command: CommandId) -> Result<Option<CommandResult>> {
        self.read_database(move |db| read_command_result(db, session, command)).await
    }
}

fn read_command_result(db: &Connection, session: SessionKey, command: CommandId) -> Result<Option<CommandResult>> {
    let mut query = db.prepare_cached("SELECT result FROM command_results WHERE session = ? AND command = ?")?;
    let json: Option<String> = query.query_one(params![session, command.0], |row| row.get(0)).optional()?;
    Ok(json.as_deref().map(decode_command_result).transpose()?)
}

fn insert_commit(db: &Connection, commit: &Commit, lines: &[String]) -> Result<Option<SessionInfo>> {
    let session = commit.session;
    for (envelope, line) in commit.events.iter().zip(lines) {
        append_event(db, session, envelope.seq, line)?;
        update_metadata(db, session, &envelope.event)?;
        project_event(db, session, &envelope.event)?;
        if commit.command_result.is_some() {
            record_preference(db, session, &envelope.event)?;
            record_project_grant(db, session, &envelope.event)?;
        }
    }
    if let Some((command, result)) = &commit.command_result {
        let row = params![session, command.0, encode_command_result(result)?];
        db.prepare_cached("INSERT INTO command_results VALUES (?, ?, ?)")?.execute(row)?;
    }
    let Some(summary) = commit.summary else { return Ok(None) };
    store_summary(db, session, summary)?;
    let updated_at = commit.events.last().map_or_default(|envelope| envelope.at);
    db.prepare_cached("UPDATE sessions SET updated = ? WHERE key = ?")?.execute(params![updated_at.0, session])?;
    sessions::read_info(db, session).map(Some)
}

/// Updates primary data that `event` affects. It is not a projection, because the user can also change it.
fn update_metadata(db: &Connection, session: SessionKey, event: &Event) -> Result<()> {
    match event {
        Event::MessageStored(message) => {
            db.prepare_cached("UPDATE sessions SET archived = 0, title = coalesce(title, ?) WHERE key = ?")?
                .execute(params![message.content.derive_title(), session])?;
            attachments::record_attachment_uses(db, session, &message.content.attachments)?;
        }
        Event::EditSaved(message) | Event::Run(_, RunEvent::Started(RunOrigin::SideQuestion(message))) => {
            attachments::record_attachment_uses(db, session, &message.content.attachments)?;
        }
        Event::Run(_, RunEvent::Ended(_)) => {
            db.prepare_cached("UPDATE sessions SET unread = 1 WHERE key = ?")?.execute([session])?;
        }
        Event::OptionChanged { option, value } if option == MODEL_OPTION => {
            update_external_model(db, session, value)?;
            db.prepare_cached("UPDATE sessions SET model = ? WHERE key = ? AND runtime = ?")?
                .execute(params![value, session, BUILTIN])?;
        }
        Event::AgentDeclared(agent)
            if let Some(model) = agent.options.iter().find(|option| option.id == MODEL_OPTION) =>
        {
            update_external_model(db, session, &model.value)?;
        }
        _ => {}
    }
    Ok(())
}

/// A model that was set through the API is applied whenever the agent starts, so it must follow later changes. The
/// built-in agent's declaration only repeats the session's model, and can be older than it.
fn update_external_model(db: &Connection, session: SessionKey, model: &str) -> Result<()> {
    db.prepare_cached("UPDATE sessions SET model = ? WHERE key = ? AND model IS NOT NULL AND runtime != ?")?
        .execute(params![model, session, BUILTIN])?;
    Ok(())
}
