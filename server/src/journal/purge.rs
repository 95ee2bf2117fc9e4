//! Deletes a session, erases its bytes from the database file and the WAL, and returns the space to the file system.
//!
//! `secure_delete` and an incremental vacuum erase the rows, at a cost proportional to their size. SQLite can still
//! leave a copy of a moved row in the unused part of a page. Only `VACUUM` removes those, and it blocks every commit, so
//! in a large database one `VACUUM` follows a whole series of deletions. A marker file lets it survive a killed server.

use std::{fs, path::PathBuf, time::Duration};

use rusqlite::Connection;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{connections::Journal, error::Result, file::truncate_wal, key::SessionKey};
use crate::reserve::DiskReserve;

/// A database of up to this size is rewritten as part of each deletion.
const MAX_IMMEDIATE_VACUUM_BYTES: u64 = 4 << 20;
/// A stop waits for a `VACUUM`, so that of a larger database starts only while no session is live.
const MAX_BUSY_VACUUM_BYTES: u64 = 32 << 20;
/// The pages that one step of an incremental vacuum frees. Commits run between steps.
const VACUUM_STEP_PAGES: u32 = 256;
/// The delay from the last deletion to the `VACUUM` of a larger database.
const VACUUM_DELAY: Duration = Duration::from_secs(2);
/// The delay from that `VACUUM` to the final purge. An upload that is about to be sent is in use by then.
const FINAL_PURGE_DELAY: Duration = Duration::from_secs(10 * 60);

const UNUSED_ATTACHMENTS: &str = "FROM attachments WHERE id NOT IN (SELECT attachment FROM attachment_uses)";

impl Journal {
    /// The session's bytes remain in the files until [`Self::purge_deleted_data`].
    pub async fn delete_session(&self, session: SessionKey) -> Result<()> {
        let delete_rows = move |db: &Connection| {
            request_vacuum(db);
            let mut query = db.prepare(&format!("SELECT id {UNUSED_ATTACHMENTS}"))?;
            let unused_uploads = query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
            // Zeroing the freed pages would write them all to the WAL, which a full disk cannot hold.
            db.pragma_update(None, "secure_delete", "FAST")?;
            let deleted = db.execute("DELETE FROM sessions WHERE key = ?", [session]);
            db.pragma_update(None, "secure_delete", "ON")?;
            deleted?;
            Ok(unused_uploads)
        };
        let unused_uploads = self.retry_with_reserve(|| self.0.writer.submit_maintenance(delete_rows)).await?;
        self.0.pending_purge.send_replace(Some(unused_uploads));
        Ok(())
    }

    /// A failure is only logged, because the final purge and the next start both repeat the work.
    pub async fn purge_deleted_data(&self) {
        self.compact_files(MAX_IMMEDIATE_VACUUM_BYTES).await;
    }

    /// Completes a purge that the previous server left unfinished, then completes the purge of each deletion. Returns
    /// after `shutdown`, when no purge is pending.
    pub async fn run_purges(self, shutdown: CancellationToken) {
        let mut deletions = self.0.pending_purge.subscribe();
        let mut is_vacuum_due = false;
        self.compact_files(u64::MAX).await;
        while !shutdown.is_cancelled() {
            let is_pending = deletions.borrow().is_some();
            tokio::select! {
                _ = deletions.changed() => is_vacuum_due = true,
                () = shutdown.cancelled() => {}
                () = sleep(VACUUM_DELAY), if is_vacuum_due => {
                    if self.can_vacuum_now().await.unwrap_or_default() {
                        is_vacuum_due = false;
                        self.compact_files(u64::MAX).await;
                    }
                }
                () = sleep(FINAL_PURGE_DELAY), if is_pending => {
                    self.delete_unused_uploads().await;
                    is_vacuum_due = true;
                }
            }
        }
        if is_vacuum_due || deletions.borrow().is_some() {
            self.delete_unused_uploads().await;
            self.compact_files(u64::MAX).await;
        }
    }

    async fn can_vacuum_now(&self) -> Result<bool> {
        let used_bytes = self.read_database(count_used_bytes).await?;
        Ok(used_bytes <= MAX_BUSY_VACUUM_BYTES || self.list_live_sessions().await?.is_empty())
    }

    async fn delete_unused_uploads(&self) {
        let Some(unused_uploads) = self.0.pending_purge.send_replace(None) else { return };
        let deleted = self.write_database(move |db| {
            for id in unused_uploads {
                if db.prepare_cached(&format!("DELETE {UNUSED_ATTACHMENTS} AND id = ?"))?.execute([id])? > 0 {
                    request_vacuum(db);
                }
            }
            Ok(())
        });
        if let Err(error) = deleted.await {
            tracing::warn!("cannot delete unused uploads: {error}");
        }
    }

    async fn compact_files(&self, max_vacuum_bytes: u64) {
        if let Err(error) = self.try_compact_files(max_vacuum_bytes).await {
            tracing::warn!("cannot erase deleted data from the database files: {error}");
        }
    }

    async fn try_compact_files(&self, max_vacuum_bytes: u64) -> Result<()> {
        let writer = &self.0.writer;
        let reserve = self.0.reserve.clone();
        if let Err(error) = writer.submit_maintenance(move |db| vacuum_database(db, &reserve, max_vacuum_bytes)).await {
            tracing::warn!("cannot vacuum the database: {error}");
        }
        // A smaller step fits in the space that one release of the reserve provides.
        let is_disk_full =
            || self.0.reserve.get_available_bytes().is_ok_and(|bytes| bytes < MAX_IMMEDIATE_VACUUM_BYTES);
        let run_step = || {
            let page_count = if is_disk_full() { VACUUM_STEP_PAGES / 8 } else { VACUUM_STEP_PAGES };
            writer.submit_maintenance(move |db| free_pages(db, page_count))
        };
        while self.retry_with_reserve(run_step).await? {}
        if !writer.submit_maintenance(truncate_wal).await? {
            tracing::debug!("a reader prevented the truncation of the WAL");
        }
        let reserve = self.0.reserve.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || reserve.allocate_space()).await {
            tracing::warn!("cannot reserve disk space: {error}");
        }
        Ok(())
    }
}

/// The file exists while the database may contain fragments of deleted rows. Only the writer thread changes it.
fn get_marker_path(db: &Connection) -> PathBuf {
    format!("{}-needs-vacuum", db.path().unwrap_or_default()).into()
}

/// A failure is only logged, because it must not prevent the deletion that frees a full disk.
fn request_vacuum(db: &Connection) {
    if let Err(error) = fs::File::create(get_marker_path(db)) {
        tracing::warn!("cannot create {}: {error}", get_marker_path(db).display());
    }
}

fn count_used_bytes(db: &Connection) -> Result<u64> {
    let query = "SELECT (page_count - freelist_count) * page_size
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    Ok(db.query_one(query, [], |row| row.get(0))?)
}

/// Rewrites the database if that was requested and its data is at most `max_bytes`, or if format 1 created it without
/// incremental vacuum.
fn vacuum_database(db: &Connection, reserve: &DiskReserve, max_bytes: u64) -> Result<()> {
    let used_bytes = count_used_bytes(db)?;
    let is_incremental: bool = db.pragma_query_value(None, "auto_vacuum", |row| row.get(0))?;
    // One copy is written to a temporary file, and one to the WAL.
    let has_space = reserve.get_available_bytes().is_ok_and(|available| available > 2 * used_bytes);
    let is_requested = used_bytes <= max_bytes && get_marker_path(db).exists();
    if has_space && (is_requested || !is_incremental) {
        let vacuumed = db.execute_batch("PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
        db.pragma_update(None, "temp_store", "MEMORY")?;
        vacuumed?;
        // If the marker remains, the next purge only repeats the work.
        let _ = fs::remove_file(get_marker_path(db));
    }
    Ok(())
}

/// Removes up to `page_count` free pages from the file, and returns whether there can be more.
fn free_pages(db: &Connection, page_count: u32) -> Result<bool> {
    if db.pragma_query_value(None, "freelist_count", |row| row.get::<_, u64>(0))? == 0 {
        return Ok(false);
    }
    let mut statement = db.prepare(&format!("PRAGMA incremental_vacuum({page_count})"))?;
    // The statement returns one row for each page that it removes.
    let removed_pages = statement.query_map([], |_| Ok(()))?.collect::<rusqlite::Result<Vec<()>>>()?;
    Ok(!removed_pages.is_empty())
}
