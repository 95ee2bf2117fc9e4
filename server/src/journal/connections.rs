//! The database connections: one writer and a pool of readers.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rusqlite::Connection;
use tokio::sync::{Mutex, Semaphore, watch};
use uuid::Uuid;

use super::{
    error::{Error, Result},
    file,
    writer::{Durability, Writer},
};
use crate::reserve::DiskReserve;

/// The maximum number of concurrent reads.
const MAX_READERS: usize = 4;

#[derive(Clone)]
pub struct Journal(pub(super) Arc<Connections>);

pub(super) struct Connections {
    path: PathBuf,
    pub writer: Writer,
    idle_readers: Mutex<Vec<Connection>>,
    read_permits: Semaphore,
    /// Sealing reads and then writes, so concurrent calls could seal the same events twice.
    pub seal_lock: Mutex<()>,
    /// Saving a draft reads and then writes, so concurrent calls could overwrite each other's changes.
    pub draft_lock: Mutex<()>,
    pub reserve: DiskReserve,
    /// Set from a session's deletion until its final purge, to the uploads that no session used at that time.
    pub pending_purge: watch::Sender<Option<Vec<Uuid>>>,
}

impl Journal {
    pub fn open_database(path: &Path) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(Connections {
            path: path.to_owned(),
            writer: Writer::spawn_thread(file::open_for_writing(path)?)?,
            idle_readers: Mutex::default(),
            read_permits: Semaphore::new(MAX_READERS),
            seal_lock: Mutex::default(),
            draft_lock: Mutex::default(),
            reserve: DiskReserve::new(path.parent().unwrap_or(path)),
            pending_purge: watch::Sender::new(None),
        })))
    }

    /// Closing the last connection checkpoints the WAL into the database file.
    pub async fn close_database(&self) {
        self.0.idle_readers.lock().await.clear();
        self.0.writer.close_connection().await;
    }

    /// Runs `read` on one consistent view of the database.
    pub(super) async fn read_database<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _permit = self.0.read_permits.acquire().await;
        let idle = self.0.idle_readers.lock().await.pop();
        let path = self.0.path.clone();
        let (db, result) = tokio::task::spawn_blocking(move || {
            let mut db = idle.map_or_else(|| file::open_for_reading(&path), Ok)?;
            let result = read(&*db.transaction()?);
            Ok::<_, Error>((db, result))
        })
        .await
        .map_err(|error| Error::Unavailable(error.to_string()))??;
        self.0.idle_readers.lock().await.push(db);
        result
    }

    /// Repeats a failed `write` for as long as disk space can be freed for it. This is for the writes that must succeed
    /// on a full disk: stopping and deleting.
    pub(super) async fn retry_with_reserve<T, F: Future<Output = Result<T>>>(
        &self,
        write: impl Fn() -> F,
    ) -> Result<T> {
        let mut is_first_attempt = true;
        loop {
            let result = write().await;
            if !matches!(result, Err(Error::Unavailable(_))) {
                return result;
            }
            let reserve = self.0.reserve.clone();
            let free_space = move |db: &Connection| {
                // The checkpoint is first, because one that fails would consume the released space.
                let _ = file::truncate_wal(db);
                Ok(reserve.release_if_disk_is_full())
            };
            if !self.0.writer.submit_maintenance(free_space).await? && !is_first_attempt {
                return result;
            }
            is_first_attempt = false;
        }
    }

    /// Runs `write` atomically, and returns once it is synced.
    pub(super) async fn write_database<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.writer.submit_write(Durability::PowerLoss, write).await
    }
}
