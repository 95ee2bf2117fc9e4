//! A typed client for the HTTP API.

use std::{pin::Pin, sync::Arc};

use intent::{Attachment, AttachmentId, RunId, Seq, SessionId};
use leptos::prelude::*;
use protocol::{
    ApiError, GrantInfo, Highlight, Highlighted, NewSession, Pairing, ProviderForm, RowPage, SearchHit, SessionChange,
    SessionCursor, SessionInfo, SessionList, SettingsChange, Setup, TerminalSession, TurnPage,
};
use serde::{Serialize, de::DeserializeOwned};
use web_sys::{File, js_sys::encode_uri_component};

use crate::json::from_json;

pub const HIGHLIGHT_PATH: &str = "/api/highlight";
pub const TERMINAL_SESSIONS_PATH: &str = "/api/terminal-sessions";

/// The transport of an [`ApiClient`]: `fetch` in a browser, fixtures in the gallery.
pub trait HttpClient: Send + Sync {
    fn send_request(&self, request: Request) -> ResponseFuture;

    fn get_attachment_url(&self, id: AttachmentId) -> String {
        format!("/api/attachments/{id}")
    }
}

pub struct Request {
    pub method: &'static str,
    pub path: String,
    pub body: Body,
}

pub enum Body {
    Empty,
    Json(String),
    File(File),
}

/// Resolves to the body of a successful response.
pub type ResponseFuture = Pin<Box<dyn Future<Output = Result<String, ApiError>>>>;

/// The error is a message for the user.
pub type ApiResult<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub struct ApiClient(StoredValue<Arc<dyn HttpClient>>);

impl ApiClient {
    pub fn new(http_client: Arc<dyn HttpClient>) -> Self {
        Self(StoredValue::new(http_client))
    }

    pub fn from_context() -> Self {
        expect_context()
    }

    pub fn get_http_client(self) -> Arc<dyn HttpClient> {
        self.0.get_value()
    }

    pub async fn list_sessions(self, archived: bool, after: Option<SessionCursor>) -> ApiResult<SessionList> {
        let after = after.map_or_default(|cursor| format!("&after={}", String::from(cursor)));
        self.fetch_json("GET", format!("/api/sessions?archived={archived}{after}"), Body::Empty).await
    }

    pub async fn search_sessions(self, query: &str, offset: usize) -> ApiResult<Vec<SearchHit>> {
        self.fetch_json("GET", format!("/api/search?q={}&offset={offset}", encode_parameter(query)), Body::Empty).await
    }

    pub async fn create_session(self, new_session: &NewSession) -> ApiResult<SessionInfo> {
        self.fetch_json("POST", "/api/sessions".to_owned(), encode_body(new_session)).await
    }

    pub async fn list_terminal_sessions(self, runtime: &str, workspace: &str) -> ApiResult<Vec<TerminalSession>> {
        let (runtime, workspace) = (encode_parameter(runtime), encode_parameter(workspace));
        self.fetch_json("GET", format!("{TERMINAL_SESSIONS_PATH}?runtime={runtime}&workspace={workspace}"), Body::Empty)
            .await
    }

    pub async fn update_session(self, id: SessionId, change: &SessionChange) -> ApiResult<SessionInfo> {
        self.fetch_json("PATCH", format!("/api/sessions/{id}"), encode_body(change)).await
    }

    pub async fn delete_session(self, id: SessionId) -> ApiResult<()> {
        self.fetch_text("DELETE", format!("/api/sessions/{id}"), Body::Empty).await.map(drop)
    }

    pub async fn release_session(self, id: SessionId) -> ApiResult<()> {
        self.fetch_text("POST", format!("/api/sessions/{id}/release"), Body::Empty).await.map(drop)
    }

    /// Returns the session's grants, after revoking the one with `revoked_id`.
    pub async fn fetch_grants(self, id: SessionId, revoked_id: Option<String>) -> ApiResult<Vec<GrantInfo>> {
        let (method, query) = revoked_id.map_or(("GET", String::new()), |grant| ("DELETE", format!("?id={grant}")));
        self.fetch_json(method, format!("/api/sessions/{id}/grants{query}"), Body::Empty).await
    }

    pub async fn get_turn_page(self, id: SessionId, through: Seq) -> ApiResult<TurnPage> {
        self.fetch_json("GET", format!("/api/sessions/{id}/turns?through={}", through.0), Body::Empty).await
    }

    pub async fn get_row_page(self, id: SessionId, run: RunId, before: usize) -> ApiResult<RowPage> {
        self.fetch_json("GET", format!("/api/sessions/{id}/rows?run={run}&before={before}"), Body::Empty).await
    }

    pub async fn find_files(self, id: SessionId, query: &str) -> ApiResult<Vec<String>> {
        self.fetch_json("GET", format!("/api/sessions/{id}/files?q={}", encode_parameter(query)), Body::Empty).await
    }

    pub async fn find_directories(self, prefix: &str) -> ApiResult<Vec<String>> {
        self.fetch_json("GET", format!("/api/folders?path={}", encode_parameter(prefix)), Body::Empty).await
    }

    pub async fn upload_file(self, session: SessionId, file: File) -> ApiResult<Attachment> {
        let path = format!("/api/attachments?name={}&session={session}", encode_parameter(&file.name()));
        self.fetch_json("POST", path, Body::File(file)).await
    }

    pub async fn highlight_code(self, request: &Highlight) -> ApiResult<Highlighted> {
        self.fetch_json("POST", HIGHLIGHT_PATH.to_owned(), encode_body(request)).await
    }

    pub async fn update_settings(self, change: &SettingsChange) -> ApiResult<Setup> {
        self.fetch_json("PATCH", "/api/settings".to_owned(), encode_body(change)).await
    }

    pub async fn list_models(self, provider: &ProviderForm) -> ApiResult<Vec<String>> {
        self.fetch_json("POST", "/api/providers/models".to_owned(), encode_body(provider)).await
    }

    pub async fn save_provider(self, provider: &ProviderForm) -> ApiResult<Setup> {
        self.fetch_json("POST", "/api/providers".to_owned(), encode_body(provider)).await
    }

    pub async fn remove_provider(self, name: &str) -> ApiResult<Setup> {
        self.fetch_json("DELETE", format!("/api/providers?name={}", encode_parameter(name)), Body::Empty).await
    }

    pub async fn create_pairing(self) -> ApiResult<Pairing> {
        self.fetch_json("POST", "/api/pairings".to_owned(), Body::Empty).await
    }

    pub async fn is_pairing_valid(self, id: &str) -> ApiResult<bool> {
        self.fetch_json("GET", format!("/api/pairings/{id}"), Body::Empty).await
    }

    pub async fn log_out(self) -> ApiResult<()> {
        self.fetch_text("POST", "/api/logout".to_owned(), Body::Empty).await.map(drop)
    }

    async fn fetch_json<T: DeserializeOwned>(self, method: &'static str, path: String, body: Body) -> ApiResult<T> {
        let text = self.fetch_text(method, path, body).await?;
        from_json(&text).ok_or_else(|| "The server's answer could not be read.".to_owned())
    }

    async fn fetch_text(self, method: &'static str, path: String, body: Body) -> ApiResult<String> {
        self.get_http_client().send_request(Request { method, path, body }).await.map_err(|error| error.message)
    }
}

fn encode_body(value: &impl Serialize) -> Body {
    Body::Json(serde_json::to_string(value).expect("request bodies are serializable"))
}

fn encode_parameter(text: &str) -> String {
    encode_uri_component(text).into()
}
