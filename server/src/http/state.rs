//! The state and the limits that all routes share.

use std::sync::Arc;

use intent::limits;
use protocol::Epoch;

use super::address::Address;
use crate::{access::Access, config::Config, journal::Journal, sessions::Sessions};

/// The size limit of a request body or a socket frame. The longest message fits even if JSON escapes every byte of it.
pub const MAX_FRAME_BYTES: usize = 8 * limits::MESSAGE_BYTES;

pub type App = Arc<AppState>;

pub struct AppState {
    pub journal: Journal,
    pub sessions: Sessions,
    pub config: Config,
    pub access: Access,
    pub address: Address,
    pub epoch: Epoch,
}

/// Cookies are shared between ports, and two servers on one machine must not log each other out.
pub fn get_cookie_name(app: &App) -> String {
    format!("midturn-{}", app.address.bound.port())
}
