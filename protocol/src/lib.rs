//! The data that the server exchanges with the browser and with API clients. The rules are in `intent`.

pub mod api;
mod error;
mod event_batch;
mod frame;
mod page;
mod session;
mod setup;

pub use error::{ApiError, ApiErrorBody};
pub use frame::{ClientFrame, Epoch, HEARTBEAT_MILLIS, Resume, ServerFrame};
pub use page::{InitialData, LoginError, OpenSession, Page};
pub use session::{
    GrantInfo, Highlight, Highlighted, NewSession, RowLocation, RowPage, SEARCH_PAGE_SIZE, SearchHit, SessionChange,
    SessionCursor, SessionInfo, SessionList, TerminalSession, TokenKind, TurnPage,
};
pub use setup::{Api, Pairing, Preset, ProviderForm, RuntimeInfo, SavedProvider, Settings, SettingsChange, Setup};
