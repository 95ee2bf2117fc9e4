//! Sessions as the HTTP API lists, changes and reads them.

use intent::{IndexedRow, RunId, Seq, SessionId, Timestamp, Turn, view::Status};
use serde::{Deserialize, Serialize};

use crate::api::ApiStatus;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub id: SessionId,
    /// None until the first message or a rename.
    pub title: Option<String>,
    pub runtime: String,
    pub workspace: String,
    /// The model for messages that specify none. `None` selects the default model.
    pub model: Option<String>,
    pub pinned: bool,
    pub archived: bool,
    pub updated: Timestamp,
    #[serde(with = "ApiStatus")]
    pub status: Status,
    /// A run has ended since the user last looked.
    pub unread: bool,
    /// The session has no messages, so its runtime and workspace can still be changed.
    pub blank: bool,
}

impl SessionInfo {
    pub fn new_blank(id: SessionId, runtime: String, workspace: String, updated: Timestamp) -> Self {
        let (title, model, pinned, archived, status, unread) = Default::default();
        Self { id, title, runtime, workspace, model, pinned, archived, updated, status, unread, blank: true }
    }

    /// An archived session is also listed while its run waits for the user.
    pub fn is_in_recent_list(&self) -> bool {
        !self.archived || (self.status.needs_user && self.status.run.is_some())
    }
}

/// `GET /api/sessions?archived=BOOL&after=CURSOR&offset=N`: pinned first, then the most recently used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionList {
    pub sessions: Vec<SessionInfo>,
    pub more: bool,
    /// The `after` parameter for the next page, if there is one.
    pub next: Option<SessionCursor>,
    /// On the first page of recent sessions: those that need the user and are not in `sessions`.
    pub needing_user: Vec<SessionInfo>,
}

/// A position in the session list: the `pinned`, `updated` and database key of the preceding session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct SessionCursor(pub (bool, i64, i64));

impl From<SessionCursor> for String {
    fn from(SessionCursor((pinned, updated, key)): SessionCursor) -> Self {
        format!("{pinned}.{updated}.{key}")
    }
}

impl TryFrom<String> for SessionCursor {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parse_position = || {
            let mut fields = text.splitn(3, '.');
            Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
        };
        parse_position().map(Self).ok_or("expected the `next` value of a session list")
    }
}

/// `POST /api/sessions`, answered with a [`SessionInfo`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewSession {
    pub runtime: Option<String>,
    pub workspace: Option<String>,
    pub model: Option<String>,
    /// The id of a [`TerminalSession`] of `runtime` in `workspace`. The new session has its history and continues it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<String>,
}

/// `GET /api/terminal-sessions?runtime=NAME&workspace=DIRECTORY` returns a list of these, most recently used first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalSession {
    /// The agent's own id.
    pub id: String,
    pub title: String,
    pub updated: Timestamp,
}

/// `PATCH /api/sessions/{id}`, answered with a [`SessionInfo`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionChange {
    pub title: Option<String>,
    pub pinned: Option<bool>,
    pub archived: Option<bool>,
    pub model: Option<String>,
    pub runtime: Option<String>,
    pub workspace: Option<String>,
}

pub const SEARCH_PAGE_SIZE: usize = 100;

/// `GET /api/search?q=WORDS&offset=N` returns at most [`SEARCH_PAGE_SIZE`] of these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SearchHit {
    pub session: SessionInfo,
    /// Plain text around the match. Empty if only the title matched.
    pub excerpt: String,
    /// `None` if the match is in the title or in a waiting message.
    pub location: Option<RowLocation>,
}

/// A timeline row, identified by its index in the turn of `run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowLocation {
    pub run: RunId,
    pub index: usize,
}

/// `GET /api/sessions/{id}/turns?through=SEQ`, where `SEQ` is the `older` of a snapshot or of another page.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnPage {
    pub turns: Vec<Turn>,
    pub older: Option<Seq>,
}

/// `GET /api/sessions/{id}/rows?run=RUN&before=INDEX`, where `INDEX` is [`Turn::find_unloaded_end`]. Newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowPage {
    pub rows: Vec<IndexedRow>,
}

/// `POST /api/highlight`. Grammars are too large for the browser's bundle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Highlight {
    pub language: String,
    pub code: String,
}

/// The code from start to end, as spans with their length in bytes. Empty for an unknown language, or code above the size limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Highlighted(pub Vec<(usize, Option<TokenKind>)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    Comment,
    String,
    Constant,
    Keyword,
    Function,
    Type,
    Inserted,
    Deleted,
}

/// A grant that applies to a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantInfo {
    pub id: String,
    /// `session` or `project`.
    pub scope: String,
    /// The command, prefix, path or call.
    pub subject: String,
    /// What the grant covers, and its scope.
    pub label: String,
}
