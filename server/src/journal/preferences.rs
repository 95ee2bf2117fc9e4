//! The mode and options that the user last chose for each runtime. A new session starts with them.

use std::collections::BTreeMap;

use intent::{Event, Mode};
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    connections::Journal,
    error::Result,
    format::{decode_mode, encode_mode},
    key::SessionKey,
};

#[derive(Default)]
pub struct Preferences {
    pub mode: Option<Mode>,
    pub option_values: BTreeMap<String, String>,
}

impl Journal {
    pub async fn read_preferences(&self, runtime: String) -> Result<Preferences> {
        self.read_database(move |db| {
            let mut query = db.prepare_cached("SELECT mode, options FROM agent_preferences WHERE runtime = ?")?;
            let row: Option<(Option<String>, String)> = query.query_one([runtime], |row| row.try_into()).optional()?;
            let Some((mode, options)) = row else { return Ok(Preferences::default()) };
            let mode = mode.as_deref().map(decode_mode).transpose()?;
            Ok(Preferences { mode, option_values: serde_json::from_str(&options)? })
        })
        .await
    }
}

/// `event` must result from a command, because a mode that the agent enters by itself is not the user's preference.
pub(super) fn record_preference(db: &Connection, session: SessionKey, event: &Event) -> Result<()> {
    let (mode, options) = match event {
        Event::ModeChanged(mode) => (Some(encode_mode(mode)?), BTreeMap::new()),
        Event::OptionChanged { option, value } => (None, BTreeMap::from([(option, value)])),
        _ => return Ok(()),
    };
    db.prepare_cached(
        "INSERT INTO agent_preferences SELECT runtime, ?1, ?2 FROM sessions WHERE key = ?3
         ON CONFLICT DO UPDATE SET mode = coalesce(?1, mode), options = json_patch(options, ?2)",
    )?
    .execute(params![mode, serde_json::to_string(&options)?, session])?;
    Ok(())
}
