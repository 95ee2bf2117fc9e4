//! The HTTP routes for posting commands and streaming events.

use std::time::Duration;

use axum::{
    Extension, Json,
    body::Bytes,
    extract::{Query, State},
    http::HeaderMap,
    response::{
        IntoResponse,
        sse::{Event, KeepAlive, Sse},
    },
};
use futures::{StreamExt, stream};
use intent::{CommandId, Seq};
use protocol::api::{ApiCommand, ApiEvent};
use serde::{Deserialize, Serialize};

use super::{
    error::HttpError,
    extract::{SessionPath, parse_json},
    headers::get_header_text,
    state::App,
};
use crate::{access::Authorization, sessions::Update};

#[derive(Serialize)]
pub struct CommandResponse {
    seq: Seq,
}

#[derive(Deserialize)]
struct CommandIdBody {
    id: CommandId,
}

#[derive(Deserialize)]
pub struct EventsQuery {
    #[serde(default)]
    after: Seq,
}

pub async fn post_command(
    State(app): State<App>,
    session: SessionPath,
    body: Bytes,
) -> Result<Json<CommandResponse>, HttpError> {
    let result = match parse_json::<ApiCommand>(&body) {
        Ok(command) => app.sessions.execute_command(session.id, command.into()).await?,
        // A reused command id returns its stored result, even if the rest of the body is invalid.
        Err(error) => {
            app.journal.read_command_result(session.key, parse_json::<CommandIdBody>(&body)?.id).await?.ok_or(error)?
        }
    };
    Ok(Json(CommandResponse { seq: result? }))
}

pub async fn stream_events(
    State(app): State<App>,
    Extension(Authorization(revoked)): Extension<Authorization>,
    session: SessionPath,
    Query(EventsQuery { after }): Query<EventsQuery>,
    headers: HeaderMap,
) -> impl IntoResponse {
    let resumed = get_header_text(&headers, "last-event-id").and_then(|id| id.parse().ok()).map(Seq);
    let feed = app.sessions.get_feeds().subscribe_after(session.id, session.key, resumed.unwrap_or(after));
    let commits = stream::unfold(feed, async |mut feed| {
        loop {
            if let Update::Events(events) = feed.receive_update().await.ok()? {
                return Some((events, feed));
            }
        }
    });
    let events = commits.flat_map(|events| {
        stream::iter(0..events.len())
            .map(move |i| Event::default().id(events[i].seq.0.to_string()).json_data(ApiEvent::from(&events[i])))
    });
    let heartbeat = KeepAlive::new().interval(Duration::from_millis(protocol::HEARTBEAT_MILLIS));
    // nginx would otherwise hold events back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(events.take_until(revoked.cancelled_owned())).keep_alive(heartbeat))
}
