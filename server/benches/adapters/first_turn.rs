//! Measures the first Enter in a new session, after a pause for typing, against the second.

use std::time::Duration;

use nix::sys::signal::Signal;
use reqwest::Method;
use scripted_model::get_unix_micros;
use serde_json::json;
use tokio::time::sleep;

use crate::agents::Agent;

const SESSION_COUNT: usize = 5;
const TYPING_DURATION: Duration = Duration::from_secs(3);
/// The pause before the second Enter, in which the agent finishes the work that follows a turn.
const SETTLE_DURATION: Duration = Duration::from_millis(500);

/// Returns the latencies of the first and of the second Enter until the model has the request, in microseconds.
pub async fn measure_first_turn(agent: &Agent) -> [Vec<u64>; 2] {
    let model = scripted_model::Server::start_on_loopback().await.unwrap();
    let server = agent.create_home(model.get_url()).start_server().await;
    let mut latencies = [Vec::new(), Vec::new()];
    for index in 0..SESSION_COUNT {
        let session = server.create_session_with_options(json!({"runtime": agent.runtime})).await;
        for (turn, pause) in [TYPING_DURATION, SETTLE_DURATION].into_iter().enumerate() {
            sleep(pause).await;
            let text = format!("Question{index}{turn}");
            let sent_at = get_unix_micros();
            server.send_command(&session, json!({"type": "send", "text": text})).await;
            let request = model.wait_for_request(|request| request.has_tools() && request.contains_text(&text)).await;
            latencies[turn].push(request.arrived_at - sent_at);
            server.wait_until_idle(&session).await;
        }
        server.send_json(Method::POST, &session.build_path("/release"), json!({})).await;
    }
    server.stop_with_signal(Signal::SIGTERM).await;
    latencies
}
