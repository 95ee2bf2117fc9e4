//! The writer thread. Jobs that arrive during a commit are grouped into the next commit.

use std::{io, iter, sync::mpsc, thread, time::Duration};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::error::{Error, Result};

/// After a commit of this many jobs, the thread sleeps for `BUSY_DELAY`. A commit writes whole pages, so fewer and
/// larger commits use less CPU.
const BUSY_JOB_COUNT: usize = 4;
const BUSY_DELAY: Duration = Duration::from_millis(3);

/// What a write must survive before it is reported done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Durability {
    /// Written to the operating system, but not synced.
    Kill,
    /// Synced.
    PowerLoss,
}

pub struct Writer(mpsc::Sender<Request>);

enum Request {
    Write(Job),
    /// Runs outside a transaction.
    Maintain(Box<dyn FnOnce(&mut WriterThread) + Send>),
    Close(oneshot::Sender<()>),
}

type Write = Box<dyn FnOnce(&Connection) -> Result<()> + Send>;

struct Job {
    durability: Durability,
    run: Write,
    done: oneshot::Sender<Result<()>>,
}

impl Writer {
    pub fn spawn_thread(db: Connection) -> io::Result<Self> {
        let (requests, inbox) = mpsc::channel();
        thread::Builder::new().name("journal".to_owned()).spawn(move || serve_requests(db, &inbox))?;
        Ok(Self(requests))
    }

    pub async fn submit_write<T: Send + 'static>(
        &self,
        durability: Durability,
        write: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (value_sender, value) = oneshot::channel();
        let (done, committed) = oneshot::channel();
        let run = Box::new(|db: &Connection| {
            let _ = value_sender.send(write(db)?);
            Ok(())
        });
        self.0.send(Request::Write(Job { durability, run, done })).map_err(|_| build_closed_error())?;
        committed.await.map_err(|_| build_closed_error())??;
        value.await.map_err(|_| build_closed_error())
    }

    /// Runs `maintain` between two commits, for statements that cannot run in a group's transaction.
    pub async fn submit_maintenance<T: Send + 'static>(
        &self,
        maintain: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = oneshot::channel();
        let run = Box::new(|thread: &mut WriterThread| {
            let _ = sender.send(thread.run_maintenance(maintain));
        });
        self.0.send(Request::Maintain(run)).map_err(|_| build_closed_error())?;
        result.await.map_err(|_| build_closed_error())?
    }

    pub async fn close_connection(&self) {
        let (close, closed) = oneshot::channel();
        if self.0.send(Request::Close(close)).is_ok() {
            let _ = closed.await;
        }
    }
}

fn build_closed_error() -> Error {
    Error::Unavailable("the server is shutting down".to_owned())
}

fn serve_requests(db: Connection, inbox: &mpsc::Receiver<Request>) {
    let mut thread = WriterThread { db, durability: None, corruption: None };
    while let Ok(first) = inbox.recv() {
        let mut jobs = Vec::new();
        let mut maintenance = Vec::new();
        let mut close = None;
        for request in iter::once(first).chain(inbox.try_iter()) {
            match request {
                Request::Write(job) => jobs.push(job),
                Request::Maintain(run) => maintenance.push(run),
                Request::Close(closed) => close = Some(closed),
            }
        }
        let is_busy = jobs.len() >= BUSY_JOB_COUNT;
        thread.commit_jobs(jobs);
        for run in maintenance {
            run(&mut thread);
        }
        if let Some(closed) = close {
            drop(thread);
            let _ = closed.send(());
            return;
        }
        if is_busy {
            thread::sleep(BUSY_DELAY);
        }
    }
}

struct WriterThread {
    db: Connection,
    durability: Option<Durability>,
    /// Set once corruption is detected. All later writes fail, because they could destroy recoverable data.
    corruption: Option<Error>,
}

impl WriterThread {
    fn commit_jobs(&mut self, jobs: Vec<Job>) {
        let Some(durability) = jobs.iter().map(|job| job.durability).max() else { return };
        let mut group = self.begin_transaction(durability);
        let mut results = Vec::with_capacity(jobs.len());
        // A savepoint holds a copy of each changed page in memory, and a single job can roll back without one.
        let is_single_job = jobs.len() == 1;
        for job in jobs {
            let run_job = |()| if is_single_job { (job.run)(&self.db) } else { self.run_in_savepoint(job.run) };
            let result = group.clone().and_then(run_job);
            if let Err(corruption @ Error::Damaged(_)) = &result {
                self.corruption = Some(corruption.clone());
            }
            // A full disk can roll back the whole transaction, and with it the jobs before this one.
            if result.is_err() && (is_single_job || self.db.is_autocommit() || self.corruption.is_some()) {
                group = result.clone();
            }
            results.push((job.done, result));
        }
        group = group.and_then(|()| self.execute_statement("COMMIT"));
        if let Err(error @ (Error::Unavailable(_) | Error::Damaged(_))) = &group {
            tracing::error!("{error}");
        }
        if group.is_err() {
            let _ = self.execute_statement("ROLLBACK");
        }
        for (done, result) in results {
            let _ = done.send(group.clone().and(result));
        }
    }

    fn run_maintenance<T>(&mut self, maintain: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.prepare_write(Durability::PowerLoss)?;
        let result = maintain(&self.db);
        if let Err(corruption @ Error::Damaged(_)) = &result {
            self.corruption = Some(corruption.clone());
        }
        result
    }

    fn begin_transaction(&mut self, durability: Durability) -> Result<()> {
        self.prepare_write(durability)?;
        self.execute_statement("BEGIN IMMEDIATE")
    }

    fn prepare_write(&mut self, durability: Durability) -> Result<()> {
        self.corruption.clone().map_or(Ok(()), Err)?;
        if self.durability != Some(durability) {
            let level = if durability == Durability::PowerLoss { "FULL" } else { "NORMAL" };
            self.db.pragma_update(None, "synchronous", level)?;
            self.durability = Some(durability);
        }
        Ok(())
    }

    /// Runs a job in a savepoint, so that its failure does not affect the other jobs of the commit.
    fn run_in_savepoint(&self, run: Write) -> Result<()> {
        self.execute_statement("SAVEPOINT job")?;
        let result = run(&self.db);
        if result.is_err() && !self.db.is_autocommit() {
            self.execute_statement("ROLLBACK TO job")?;
        }
        let released = self.execute_statement("RELEASE job");
        result.and(released)
    }

    fn execute_statement(&self, statement: &str) -> Result<()> {
        self.db.prepare_cached(statement)?.execute([])?;
        Ok(())
    }
}
