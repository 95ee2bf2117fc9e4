//! Errors, over HTTP and over the socket.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiError {
    /// A stable identifier, such as `too_long`, `unknown_session` or `unavailable`.
    pub code: String,
    /// A description for the user.
    pub message: String,
}

impl ApiError {
    /// An error that arose in the browser, and so has no code.
    pub fn from_message(message: String) -> Self {
        Self { code: String::new(), message }
    }
}

/// The body of every HTTP error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiErrorBody {
    pub error: ApiError,
}
