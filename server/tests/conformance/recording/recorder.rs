//! A proxy that records the traffic between Midturn and the real Codewhale.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Method, Uri, header},
    response::{IntoResponse, Response, Sse, sse::Event},
};
use eventsource_stream::Eventsource;
use futures::TryStreamExt;
use serde_json::{Value, json};

use super::{Line, RecordedRequest, get_recording_path, serve_as_codewhale};
use crate::{
    invariants::ModelInputs,
    support::{TestHome, build_client},
};

/// Redirects Codewhale's first line, which ends in its URL, to a file. `exec` keeps Codewhale a child of Midturn.
const LAUNCH_SCRIPT: &str =
    "exec codewhale serve --http --host 127.0.0.1 --port 0 > >(head -n 1 >~/upstream; announce; cat)";

#[derive(Clone)]
pub struct Recorder {
    case: &'static str,
    home: PathBuf,
    lines: Arc<Mutex<Vec<Line>>>,
}

impl Recorder {
    pub async fn start_test_case(case: &'static str, home: &TestHome) -> (Self, String) {
        let recorder = Self { case, home: fs::canonicalize(home.resolve_path("")).unwrap(), lines: Arc::default() };
        (
            recorder.clone(),
            serve_as_codewhale(Router::new().fallback(forward_request).with_state(recorder), LAUNCH_SCRIPT).await,
        )
    }

    pub fn record_unblocking(&self) {
        self.append_line(Line::Unblock);
    }

    pub fn save_recording(self, model_inputs: ModelInputs) {
        self.append_line(Line::ModelInputs(model_inputs));
        let text: String = self.lines.lock().unwrap().iter().map(|line| json!(line).to_string() + "\n").collect();
        let path = get_recording_path(self.case);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace(self.home.to_str().unwrap(), "/home/user")).unwrap();
    }

    fn append_line(&self, line: Line) -> usize {
        let mut lines = self.lines.lock().unwrap();
        lines.push(line);
        lines.len() - 1
    }
}

async fn forward_request(
    State(recorder): State<Recorder>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> Response {
    let to = recorder.append_line(Line::Request(RecordedRequest::new(&method, &uri, &body)));
    let startup_line = fs::read_to_string(recorder.home.join("upstream")).unwrap();
    let url = format!("{}{uri}", startup_line.split_whitespace().next_back().unwrap());
    headers.remove(header::HOST);
    let response =
        build_client().build().unwrap().request(method, url).headers(headers).body(body).send().await.unwrap();

    if response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
        recorder.append_line(Line::Stream { to });
        let events = response.bytes_stream().eventsource().map_ok(move |event| {
            let mut recorded: Value = serde_json::from_str(&event.data).unwrap();
            // The tool descriptions are Codewhale's own text, and would be 90% of a recording.
            if recorded["event"] == "model.tools.snapshot" {
                recorded["payload"] = Value::Null;
            }
            recorder.append_line(Line::Event(recorded));
            Event::default().data(event.data)
        });
        return Sse::new(events).into_response();
    }
    let status = response.status();
    let body: Value = response.json().await.unwrap_or_default();
    recorder.append_line(Line::Reply { to, status: status.as_u16(), body: body.clone() });
    (status, Json(body)).into_response()
}
