//! The components that the routes render.

mod grants;
mod layout;
mod session;
mod session_sheet;
mod settings;
mod sheets;
mod standalone;
pub(crate) mod terminal;
mod welcome;

pub use layout::Layout;
pub use session::SessionRoute;
pub use settings::{SettingsPage, get_notification_permission};
pub use standalone::{LoginPage, NotFoundPage};
