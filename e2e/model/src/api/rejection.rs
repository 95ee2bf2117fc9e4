//! The reasons for rejecting a request.

use std::fmt;

use axum::http::StatusCode;

pub(crate) enum Rejection {
    /// Holds the request's key, because real servers echo it in the error.
    InvalidKey(String),
    UnknownModel(String),
    InvalidRequest(String),
    ContextTooLong {
        tokens: usize,
        window: usize,
    },
}

impl Rejection {
    pub fn get_status(&self) -> StatusCode {
        match self {
            Self::InvalidKey(_) => StatusCode::UNAUTHORIZED,
            Self::UnknownModel(_) => StatusCode::NOT_FOUND,
            Self::InvalidRequest(_) | Self::ContextTooLong { .. } => StatusCode::BAD_REQUEST,
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidKey(key) => write!(f, "Incorrect API key provided: {key}"),
            Self::UnknownModel(model) => write!(f, "The model `{model}` does not exist"),
            Self::InvalidRequest(message) => f.write_str(message),
            Self::ContextTooLong { tokens, window } => {
                write!(f, "prompt is too long: {tokens} tokens > {window} maximum")
            }
        }
    }
}

/// Returns `error_message` as an error unless `condition` is true.
pub(super) fn ensure_condition(condition: bool, error_message: &str) -> Result<(), String> {
    condition.ok_or_else(|| error_message.to_owned())
}
