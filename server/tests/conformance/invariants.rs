//! The invariants that must hold after every case, checked against the requests that the model received.
//!
//! Each message in a case is a marker: one word that starts with `SAID_`. A marker can be found in a request
//! regardless of how the agent wraps it.

use scripted_model::{Request, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MARKER_PREFIX: &str = "SAID_";

/// The markers and image media types in each request, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelInputs(Vec<Vec<String>>);

impl ModelInputs {
    /// Skips requests with no tools, which are auxiliary calls such as title generation.
    pub fn from_requests(requests: &[Request]) -> Self {
        let main_requests = requests.iter().filter(|request| request.has_tools());
        let list_markers = |request: &Request| {
            let markers = request.messages.iter().flat_map(|message| match message.role {
                Role::Image => vec![message.text.as_str()],
                _ => extract_markers(&message.text),
            });
            markers.map(str::to_owned).collect()
        };
        Self(main_requests.map(list_markers).collect())
    }

    pub fn contains_marker(&self, marker: &str) -> bool {
        self.0.iter().flatten().any(|candidate| candidate == marker)
    }

    /// Returns the first request that contains `marker`.
    pub fn get_first_request_with_marker(&self, marker: &str) -> &[String] {
        let request = self.0.iter().find(|request| request.iter().any(|candidate| candidate == marker));
        request.unwrap_or_else(|| panic!("no request contains {marker}: {self:?}"))
    }
}

fn extract_markers(text: &str) -> Vec<&str> {
    let read_marker = |start: usize| text[start..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
    text.match_indices(MARKER_PREFIX).filter_map(|(start, _)| read_marker(start)).collect()
}

pub fn list_rows<'a>(view: &'a Value, list: &str) -> impl DoubleEndedIterator<Item = &'a Value> + Clone + use<'a> {
    view[list].as_array().unwrap().iter()
}

/// Returns the location of message `id`, and its receipt if it has one, such as `queue` or `steer applied`.
#[track_caller]
pub fn locate_message(view: &Value, id: &Value) -> String {
    let lists = ["queue", "pending", "returned", "timeline"];
    let found = lists.into_iter().flat_map(|list| list_rows(view, list).map(move |row| (list, row)));
    let found: Vec<_> = found.filter(|(_, row)| row["id"] == *id).collect();
    let [(list, row)] = found[..] else { panic!("message {id} is in {} locations: {view:#}", found.len()) };
    let parts = [row["kind"].as_str().or(Some(list)), row["receipt"].as_str()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Checks that each message has exactly one location, which agrees with what the model received.
pub fn check_message_locations(view: &Value, sent: &[(Value, String)], model_inputs: &ModelInputs) {
    for (id, marker) in sent {
        let location = locate_message(view, id);
        let is_unconfirmed =
            list_rows(view, "returned").any(|row| row["id"] == *id && row["reason"].to_string().contains("may have"));
        match location.as_str() {
            "steer applied" => assert!(
                model_inputs.contains_marker(marker),
                "{marker} is Applied, but no request contains it: {model_inputs:?}"
            ),
            "queue" | "returned" if !is_unconfirmed => {
                assert!(
                    !model_inputs.contains_marker(marker),
                    "{marker} is in {location}, but a request contains it: {model_inputs:?}"
                )
            }
            _ => {}
        }
        let is_repeated =
            model_inputs.0.iter().any(|request| request.iter().filter(|candidate| *candidate == marker).count() > 1);
        assert!(!is_repeated, "{marker} was sent twice: {model_inputs:?}");
    }
}

/// Checks that `conversation` has the timeline's messages in the same order, and none that is marked as dropped.
/// `excluded_runs` lists the runs that the agent is known to discard.
pub fn check_timeline_order(view: &Value, conversation: &[String], excluded_runs: &[&Value]) {
    let rows = list_rows(view, "timeline").filter(|row| !excluded_runs.contains(&&row["run"]));
    let mut confirmed_markers = Vec::new();
    let mut dropped = Vec::new();
    for row in rows {
        let markers = extract_markers(row["text"].as_str().unwrap_or_default());
        match (row["kind"].as_str().unwrap(), row["end"].as_str()) {
            _ if row["receipt"] == "unconfirmed" => {}
            ("user" | "steer", _) | ("text", Some("whole")) => confirmed_markers.extend(markers),
            ("text", Some("dropped")) => dropped.extend(markers),
            _ => {}
        }
    }
    let kept: Vec<_> =
        conversation.iter().map(String::as_str).filter(|marker| confirmed_markers.contains(marker)).collect();
    assert_eq!(kept, confirmed_markers, "the conversation differs from the timeline: {view:#}");
    assert!(
        !conversation.iter().any(|marker| dropped.contains(&marker.as_str())),
        "{dropped:?} is in {conversation:?}"
    );
}

/// Checks, for an idle session whose agent neither died nor hung, that each run has exactly one outcome and no running
/// call, and that model output follows each applied steer.
pub fn check_run_rules(view: &Value) {
    let rows: Vec<_> = list_rows(view, "timeline").collect();
    for run in rows.chunk_by(|row, next| row["run"] == next["run"]) {
        let (end, work) = run.split_last().unwrap();
        let is_expected = match end["outcome"].as_str() {
            Some("completed") => work.iter().any(|row| row["final"] == true),
            Some("stopped") => end["text"].is_null(),
            Some("error") => end["text"].to_string().contains("The model refuses."),
            _ => false,
        };
        assert!(is_expected, "the run has an unexpected end: {run:#?}");
        for (index, row) in work.iter().enumerate() {
            let has_later_output = work[index..].iter().any(|row| row["kind"] == "text" || row["kind"] == "tool");
            assert!(row["kind"] != "end" && (row["kind"] != "tool" || row["status"].is_string()), "{run:#?}");
            assert!(row["receipt"] != "applied" || has_later_output, "{run:#?}");
        }
    }
}
