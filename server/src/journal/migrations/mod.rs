//! Upgrades a database to the current format. A released migration is never changed.

use rusqlite::{Connection, params};

use super::{
    error::Result,
    events::insert_event_batch,
    format::{encode_segment, v1::EventUpgrader},
    key::{SessionKey, update_each_session},
};

/// The migration at index `n` upgrades format `n` to format `n + 1`. Format 0 is an empty database.
const MIGRATIONS: [fn(&Connection) -> Result<()>; 2] = [create_format_1, migrate_to_format_2];

pub(super) const FORMAT_VERSION: usize = MIGRATIONS.len();

/// The caller's transaction makes all the migrations atomic together.
pub(super) fn migrate_database(db: &Connection, from_version: usize) -> Result<()> {
    for (index, migrate) in MIGRATIONS.iter().enumerate().skip(from_version) {
        migrate(db)?;
        db.pragma_update(None, "user_version", index + 1)?;
    }
    Ok(())
}

fn create_format_1(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(include_str!("001.sql"))?)
}

fn migrate_to_format_2(db: &Connection) -> Result<()> {
    db.execute_batch(include_str!("002.sql"))?;
    update_each_session(db, |session| upgrade_format_1_events(db, session))
}

fn upgrade_format_1_events(db: &Connection, session: SessionKey) -> Result<()> {
    let runtime_name: String =
        db.prepare_cached("SELECT runtime FROM sessions WHERE key = ?")?.query_one([session], |row| row.get(0))?;
    let mut upgrader = EventUpgrader::new(&runtime_name);

    let mut query = db.prepare_cached("SELECT key FROM segments WHERE session = ? ORDER BY last_seq")?;
    for key in query.query_map([session], |row| row.get(0))?.collect::<rusqlite::Result<Vec<i64>>>()? {
        let bytes: Vec<u8> =
            db.prepare_cached("SELECT events FROM segments WHERE key = ?")?.query_one([key], |row| row.get(0))?;
        let upgraded = encode_segment(&upgrader.upgrade_segment(&bytes)?)?;
        db.prepare_cached("UPDATE segments SET events = ? WHERE key = ?")?.execute(params![upgraded, key])?;
    }

    let mut query = db.prepare_cached("SELECT events FROM event_batches WHERE session = ? ORDER BY last_seq")?;
    let batches = query.query_map([session], |row| row.get(0))?.collect::<rusqlite::Result<Vec<String>>>()?;
    db.prepare_cached("DELETE FROM event_batches WHERE session = ?")?.execute([session])?;
    for lines in batches {
        insert_event_batch(db, session, &upgrader.upgrade_lines(&lines)?)?;
    }
    Ok(())
}
