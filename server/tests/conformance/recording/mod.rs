//! Records Codewhale's HTTP traffic, and replays it instead of running Codewhale.
//!
//! A recording covers one case, with one JSON value per line in chronological order.

mod player;
mod recorder;

use std::{
    net::Ipv4Addr,
    path::{Path, PathBuf},
};

use axum::{Router, body::Bytes, http::Method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub use self::{player::Player, recorder::Recorder};
use crate::invariants::ModelInputs;

/// Midturn requests this path only after an idle period, so it is not recorded.
const PING_PATH: &str = "/health";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Request(RecordedRequest),
    /// `to` is the zero-based index of the request's line.
    Reply {
        to: usize,
        status: u16,
        body: Value,
    },
    /// The response to the request at index `to` is the event stream.
    Stream {
        to: usize,
    },
    Event(Value),
    /// The test unblocked its blocking command.
    Unblock,
    /// The requests that the scripted model received. This is always the last line.
    #[serde(rename = "heard")]
    ModelInputs(ModelInputs),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct RecordedRequest {
    method: String,
    path: String,
    body: Value,
}

impl RecordedRequest {
    fn new(method: &Method, path: &impl ToString, body: &Bytes) -> Self {
        let mut body: Value = serde_json::from_slice(body).unwrap_or_default();
        // The workspace path differs between runs, so it is normalized.
        if let Some(workspace) = body.get_mut("workspace") {
            *workspace = "/home/user/workspace".into();
        }
        Self { method: method.to_string(), path: path.to_string(), body }
    }
}

pub fn get_recording_path(case: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/conformance/recordings/{case}.jsonl"))
}

/// Serves `routes`, and returns the config that makes Midturn run `script` as Codewhale. The script must call
/// `announce`, which prints the URL of those routes as Codewhale's own.
async fn serve_as_codewhale(routes: Router, script: &str) -> String {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let announce = format!("announce() {{ echo Runtime API listening on http://{}; }}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes.route(PING_PATH, axum::routing::get(()))).into_future());
    format!("agents.codewhale.command = {}", json!(["bash", "-c", format!("{announce}; {script}")]))
}
