//! All persistent data, in one SQLite file. One thread writes, and readers never wait for it.

mod attachments;
mod commit;
mod connections;
mod drafts;
mod error;
mod events;
mod file;
mod format;
mod grants;
mod history;
mod key;
mod logins;
mod migrations;
mod preferences;
mod projections;
mod purge;
mod runtime_files;
mod seal;
mod search;
mod sessions;
mod writer;

pub use commit::Commit;
pub use connections::Journal;
pub use error::{Error, Result};
pub use file::{back_up_database, check_database, delete_all_logins};
pub use key::SessionKey;
pub use preferences::Preferences;
pub use projections::Summary;
pub use runtime_files::unpack_runtime_files;
