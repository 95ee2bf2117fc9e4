//! Installs the samples of `tests/formats`, and compares a server's responses with recorded ones.

use std::{
    fs,
    path::{Path, PathBuf},
};

use eventsource_stream::Eventsource;
use futures::StreamExt;
use reqwest::Method;
use rusqlite::Connection;
use serde_json::Value;

use crate::support::{Server, Session, TestHome};

/// What the release binary of format 1 recorded about its sample.
pub struct ReleaseSample(pub Value);

impl ReleaseSample {
    pub fn new() -> Self {
        Self(read_sample_json("1-release/expected.json"))
    }

    pub fn get_session(&self, name: &str) -> Session {
        Session(self.0["sessions"][name].as_str().unwrap().to_owned())
    }
}

pub fn resolve_sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(name)
}

pub fn read_sample_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(resolve_sample_path(name)).unwrap()).unwrap()
}

pub fn create_home_with_database(database: &Path) -> TestHome {
    let home = TestHome::new();
    fs::create_dir(home.resolve_path("data")).unwrap();
    fs::copy(database, home.resolve_path("data/midturn.db")).unwrap();
    home
}

/// The server reads its token from the sample's file.
pub fn create_release_home() -> TestHome {
    let home = create_home_with_database(&resolve_sample_path("1-release/midturn.db"));
    for (name, directory) in [("midturn.db-wal", "data"), ("token", "data"), ("config.toml", "")] {
        fs::copy(resolve_sample_path("1-release").join(name), home.resolve_path(directory).join(name)).unwrap();
    }
    home.with_env("MIDTURN_TOKEN", "")
}

pub fn open_database(home: &TestHome) -> Connection {
    Connection::open(home.resolve_path("data/midturn.db")).unwrap()
}

/// Returns a JSON body as it is, a text body as a string, and an event stream as an array of its stored events.
pub async fn fetch_response(server: &Server, path: &str) -> Value {
    let response = server.build_request(Method::GET, path).send().await.unwrap();
    assert_eq!(response.status(), 200, "GET {path}");
    if let Some(view_path) = path.strip_suffix("/events") {
        let event_count = server.get_json(view_path).await["seq"].as_u64().unwrap();
        let events = response.bytes_stream().eventsource().take(event_count as usize);
        return Value::Array(events.map(|event| serde_json::from_str(&event.unwrap().data).unwrap()).collect().await);
    }
    let text = response.text().await.unwrap();
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}

/// `expected` maps request paths to responses.
pub async fn assert_responses_match(server: &Server, expected: &Value) {
    for (path, response) in expected.as_object().unwrap() {
        let actual = fetch_response(server, path).await;
        match (actual.as_str(), response.as_str()) {
            (Some(actual), Some(recorded)) if path.ends_with("/export") => assert_contains_export(actual, recorded),
            _ => assert_contains_json(&actual, response, path),
        }
    }
}

/// A later version may add lines and labels to a Markdown export, and may correct the heading of a waiting message.
fn assert_contains_export(actual: &str, recorded: &str) {
    let mut actual_lines = actual.lines();
    for line in recorded.lines().filter(|line| !line.is_empty() && *line != "## Not sent to the agent") {
        assert!(actual_lines.any(|actual_line| actual_line.starts_with(line)), "{line:?} is missing from:\n{actual}");
    }
}

/// A later version may add fields, but may not change or remove any, even one that is null.
pub fn assert_contains_json(actual: &Value, expected: &Value, path: &str) {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            for (name, field) in expected {
                let path = format!("{path}.{name}");
                assert_contains_json(actual.get(name).unwrap_or_else(|| panic!("{path} is missing")), field, &path);
            }
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                assert_contains_json(actual, expected, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(actual, expected, "at {path}"),
    }
}
