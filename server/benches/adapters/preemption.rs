//! Measures the time from a steer during text until the model has it, against a bare cancel and prompt.

use std::time::Duration;

use nix::sys::signal::Signal;
use scripted_model::{Script, Step, get_unix_micros};
use serde_json::json;
use tokio::time::sleep;

use crate::{agents::Agent, bare_agent::BareAgent};

const ROUND_COUNT: usize = 11;
/// The pause between the first text and the steer, in which the agent finishes its own start of the turn.
const SETTLE_DURATION: Duration = Duration::from_millis(300);

/// Returns the latencies through Midturn and those of the bare agent, in microseconds. The rounds alternate.
pub async fn measure_preemption(agent: &Agent, command_line: &[String]) -> [Vec<u64>; 2] {
    let model = scripted_model::Server::start_on_loopback().await.unwrap();
    let build_home = || agent.create_home(model.get_url());
    let config = format!("agents.{}.command = {}", agent.runtime, json!(command_line));
    let server = build_home().with_config(config).start_server().await;
    let session = server.create_session_with_options(json!({"runtime": agent.runtime})).await;
    let bare_home = build_home();
    let mut bare_agent = BareAgent::start_agent(&bare_home, command_line, agent.name).await;

    let mut latencies = [Vec::new(), Vec::new()];
    for round in 0..ROUND_COUNT {
        for (index, latencies) in latencies.iter_mut().enumerate() {
            let [turn, text, steer] = ["Turn", "Text", "Steer"].map(|kind| format!("{kind}{index}{round:02}"));
            for (marker, reply) in
                [(&turn, vec![Step::new_text(format!("{text} ")), Step::Hang]), (&steer, vec![Step::new_text("Done.")])]
            {
                model.add_script(Script {
                    marker: marker.clone(),
                    replies: vec![reply],
                    repeat: true,
                    needs_tools: true,
                });
            }
            let sent_at;
            if index == 0 {
                let run = server.send_command(&session, json!({"type": "send", "text": turn})).await;
                server.wait_for_view(&session, |view| view.to_string().contains(&text)).await;
                sleep(SETTLE_DURATION).await;
                sent_at = get_unix_micros();
                server.send_command(&session, json!({"type": "steer", "run": run, "text": steer})).await;
                model.wait_for_request(|request| request.contains_text(&steer)).await;
                server.wait_until_idle(&session).await;
            } else {
                bare_agent.send_prompt(&turn).await;
                bare_agent.wait_for_message(&text).await;
                sleep(SETTLE_DURATION).await;
                sent_at = get_unix_micros();
                bare_agent.cancel_turn().await;
                bare_agent.send_prompt(&steer).await;
                bare_agent.wait_for_turn_end().await;
            }
            let request =
                model.wait_for_request(|request| request.contains_text(&steer) && request.body["tools"][0].is_object());
            latencies.push(request.await.arrived_at - sent_at);
        }
    }
    server.stop_with_signal(Signal::SIGTERM).await;
    latencies
}
