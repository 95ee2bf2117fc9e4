//! Exposes the [`ServerState`] over HTTP, for tests that are not written in Rust.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    routing::{get, post, put},
};
use serde::Deserialize;

use crate::{request::Request, state::ServerState};

type SharedState = State<Arc<ServerState>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RequestFilter {
    marker: Option<String>,
    #[serde(rename = "hung_up")]
    only_disconnected: bool,
    count: usize,
}

pub(crate) fn build_router() -> Router<Arc<ServerState>> {
    let open_gate = async |state: SharedState, Path(gate): Path<String>| state.open_gate(&gate);
    let wait_for_gate = async |state: SharedState, Path(gate): Path<String>| state.wait_for_gate(&gate).await;
    Router::new()
        .route("/control/scripts", post(async |state: SharedState, Json(script)| state.add_script(script)))
        .route("/control/rules", put(async |state: SharedState, Json(rules)| state.set_rules(rules)))
        .route("/control/gates/{name}", post(open_gate).get(wait_for_gate))
        .route("/control/requests", get(list_requests).delete(async |state: SharedState| state.clear_requests()))
}

async fn list_requests(state: SharedState, Query(filter): Query<RequestFilter>) -> Json<Vec<Request>> {
    let matches_filter = |request: &Request| {
        filter.marker.as_ref().is_none_or(|marker| request.contains_text(marker))
            && (request.disconnected_at.is_some() || !filter.only_disconnected)
    };
    Json(state.wait_for_requests(filter.count, matches_filter).await)
}
