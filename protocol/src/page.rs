//! The pages, and the data from which the server and the browser render the first frame.

use intent::{Draft, SessionId, Snapshot};
use serde::{Deserialize, Serialize};

use crate::{Epoch, SessionInfo, SessionList, Setup};

/// Determines the data that the server loads for a request, and the status of its response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Page {
    Session(SessionId),
    Settings,
    Gallery,
    /// Rendered at any URL for a visitor who is not logged in. Its form submits `GET /?token=...`.
    Login {
        error: Option<LoginError>,
    },
    NotFound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoginError {
    InvalidToken,
    TooManyFailures,
}

impl Page {
    /// `/` is not a page: the server redirects it to a session.
    pub fn from_path(path: &str) -> Self {
        match path {
            _ if let Some(id) = path.strip_prefix("/s/") => id.parse().map_or(Self::NotFound, Self::Session),
            _ if path == "/gallery" || path.starts_with("/gallery/") => Self::Gallery,
            "/settings" => Self::Settings,
            _ => Self::NotFound,
        }
    }

    pub fn to_url(self) -> String {
        match self {
            Self::Session(id) => format!("/s/{id}"),
            Self::Settings => "/settings".to_owned(),
            Self::Gallery => "/gallery".to_owned(),
            Self::Login { .. } | Self::NotFound => "/".to_owned(),
        }
    }
}

/// The login page and the gallery get none of the user's data: only their `page` and `assets` are set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InitialData {
    pub page: Page,
    /// The URL prefix of this build's files: `/assets/HASH`.
    pub assets: String,
    pub epoch: Epoch,
    pub sessions: SessionList,
    pub setup: Setup,
    pub open: Option<OpenSession>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenSession {
    pub info: SessionInfo,
    pub snapshot: Snapshot,
    pub draft: Draft,
}
