//! The database as a file: opening it, refusing one that is not safe to write, migrating it, and copying it.

use std::{fs, os::unix::fs::OpenOptionsExt, path::Path, time::Duration};

use anyhow::{Context, bail, ensure};
use rusqlite::{Connection, OpenFlags, config::DbConfig};

use super::{
    error::{Error, Result},
    migrations::{FORMAT_VERSION, migrate_database},
    projections::ensure_projections,
    runtime_files::pack_runtime_files,
};

/// "MIDT".
const APPLICATION_ID: u32 = 0x4d49_4454;
/// Checking a larger file would slow startup. It is checked only before a migration, and by `midturn doctor`.
const MAX_STARTUP_CHECK_BYTES: u64 = 8 << 20;
const CHECKPOINT_BUSY_TIMEOUT: Duration = Duration::from_millis(20);

pub(super) fn open_for_writing(path: &Path) -> anyhow::Result<Connection> {
    let open_connection = || {
        // SQLite creates the WAL and shared-memory files with the mode of the database file.
        let size = fs::OpenOptions::new().create(true).append(true).mode(0o600).open(path)?.metadata()?.len();
        let mut db = Connection::open(path)?;
        // Closing must not checkpoint the file until it is known to be an intact Midturn database.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = read_format_version(&db)?;
        let needs_migration = (1..FORMAT_VERSION).contains(&version);
        if needs_migration {
            tracing::info!("upgrading the database from format {version} to format {FORMAT_VERSION}");
        }
        // A migration rewrites most of the file, which could destroy what is recoverable in a corrupt one.
        if size <= MAX_STARTUP_CHECK_BYTES || needs_migration {
            check_pages(&db)?;
        }
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        if version == 0 {
            // This takes effect only before the first write.
            db.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        }
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608; PRAGMA fullfsync = ON;
             PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -1024",
        )?;
        db.set_prepared_statement_cache_capacity(48);
        match upgrade_database(&mut db, version) {
            Err(error @ Error::Unavailable(_)) if needs_migration => {
                bail!("{error} The upgrade needs free disk space of about twice the size of the database.")
            }
            result => result?,
        }
        anyhow::Ok(db)
    };
    open_connection().with_context(|| format!("Cannot open {}", path.display()))
}

/// Moves the WAL into the database file and truncates it. Returns `false` if a reader prevented that.
pub(super) fn truncate_wal(db: &Connection) -> Result<bool> {
    // Waiting for a long read, such as a backup, would block every commit.
    let busy_timeout: u64 = db.pragma_query_value(None, "busy_timeout", |row| row.get(0))?;
    db.busy_timeout(CHECKPOINT_BUSY_TIMEOUT)?;
    let is_busy = db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    db.busy_timeout(Duration::from_millis(busy_timeout))?;
    Ok(!is_busy?)
}

pub(super) fn open_for_reading(path: &Path) -> Result<Connection> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // Every commit empties a reader's cache, so a large one would only take memory.
    db.pragma_update(None, "cache_size", -256)?;
    Ok(db)
}

/// Reads every page, and changes nothing.
pub fn check_database(path: &Path) -> anyhow::Result<()> {
    let db = open_for_reading(path)?;
    read_format_version(&db)?;
    Ok(check_pages(&db)?)
}

/// Copies one consistent state of the database, which may be in use, and then the files under `runtimes_directory`.
pub fn back_up_database(path: &Path, runtimes_directory: &Path, copy: &Path) -> anyhow::Result<()> {
    let db = open_for_reading(path).with_context(|| format!("Cannot read {}", path.display()))?;
    let directory = std::path::absolute(copy)?.parent().context("The backup needs a file name")?.to_owned();
    let temporary_file =
        tempfile::NamedTempFile::new_in(&directory).with_context(|| format!("Cannot write to {directory:?}"))?;
    db.execute("VACUUM INTO ?", [temporary_file.path().to_string_lossy()]).map_err(Error::from)?;
    pack_runtime_files(temporary_file.path(), runtimes_directory)
        .with_context(|| format!("Cannot copy {runtimes_directory:?}"))?;
    temporary_file.as_file().sync_all()?;
    temporary_file
        .persist_noclobber(copy)
        .map_err(|error| error.error)
        .with_context(|| format!("Cannot create {copy:?}"))?;
    Ok(())
}

/// Deletes every login from a database of any format, which may be in use.
pub fn delete_all_logins(path: &Path) -> anyhow::Result<()> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    if read_format_version(&db)? > 0 {
        db.execute_batch("PRAGMA synchronous = FULL; DELETE FROM logins").map_err(Error::from)?;
    }
    Ok(())
}

fn read_format_version(db: &Connection) -> anyhow::Result<usize> {
    let query = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let (application, version, tables): (i64, usize, usize) =
        db.query_one(query, [], |row| row.try_into()).map_err(Error::from)?;
    ensure!(
        version <= FORMAT_VERSION,
        "It is from a newer version of Midturn (format {version}; this one reads up to {}). Upgrade Midturn.",
        FORMAT_VERSION
    );
    ensure!(application == i64::from(APPLICATION_ID) || tables == 0, "It is not a Midturn database.");
    Ok(version)
}

fn check_pages(db: &Connection) -> Result<()> {
    match db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
        result if result == "ok" => Ok(()),
        result => Err(Error::Damaged(result.replace('\n', " "))),
    }
}

/// One transaction covers the migrations and the projections, so a kill leaves either the old database or the new one.
fn upgrade_database(db: &mut Connection, version: usize) -> Result<()> {
    let transaction = db.transaction()?;
    if version == 0 {
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    migrate_database(&transaction, version)?;
    ensure_projections(&transaction)?;
    Ok(transaction.commit()?)
}
