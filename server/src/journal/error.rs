//! The errors of the journal.

use rusqlite::ErrorCode;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("There is no such session.")]
    UnknownSession,
    #[error("The database is damaged ({0}). Restore a backup, or move the file away to start again.")]
    Damaged(String),
    /// One value cannot be decoded. Unlike `Damaged`, this does not affect other data.
    #[error("The stored {item} is damaged ({cause}).")]
    Undecodable { item: String, cause: String },
    #[error("The agent was stopped, but the server cannot write to its database. Check the free disk space.")]
    StopNotStored,
    #[error("The server could not use its database: {0}. Nothing was changed.")]
    Unavailable(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(super) fn new_undecodable(cause: impl ToString) -> Self {
        Self::Undecodable { item: "value".to_owned(), cause: cause.to_string() }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            _ if matches!(error, FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..)) => {
                Self::new_undecodable(error)
            }
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new_undecodable(error)
    }
}
