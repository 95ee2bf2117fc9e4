//! Cases in which the agent hangs, or its model fails at a point where the agent could hang.

use nix::sys::signal::{Signal, kill};
use scripted_model::Step;
use serde_json::json;

use super::{GATE, STEER, TURN, build_error_response, start_streaming_run};
use crate::{
    blocking_command,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
};

pub async fn stop_ends_the_run_of_a_frozen_agent(mut fixture: Fixture) -> Fixture {
    fixture.send_message("SAID_before").await;
    fixture.wait_until_idle().await;
    let run = start_streaming_run(&mut fixture).await;
    let agent = fixture.find_agent_process();
    kill(agent, Signal::SIGSTOP).unwrap();
    let next = fixture.send_command(json!({"type": "queue", "text": "SAID_next"})).await;
    fixture.send_command(json!({"type": "stop_and_send", "run": run, "message": next})).await;
    let view = fixture.wait_until_idle().await;

    assert_eq!(list_outcomes(&view), ["completed", "stopped", "completed"], "{view:#}");
    assert!(
        list_rows(&view, "timeline").any(|row| row["text"].to_string().contains("did not stop in time")),
        "{view:#}"
    );
    assert!(kill(agent, None).is_err(), "the frozen process is still there");
    let model_inputs = fixture.get_model_inputs();
    assert_eq!(model_inputs.get_first_request_with_marker("SAID_next")[..2], ["SAID_before", TURN]);
    fixture
}

/// opencode truncates a long line by UTF-16 code units, which leaves a lone surrogate in its JSON.
pub async fn output_cut_inside_a_character_is_kept(mut fixture: Fixture) -> Fixture {
    let file = fixture.resolve_workspace_path("emoji.txt");
    std::fs::write(&file, format!("x{}", "\u{1f600}".repeat(2000))).unwrap();
    fixture.add_script(TURN, [vec![Step::new_call("read", json!({"filePath": file}))], vec![Step::new_text("Done.")]]);
    fixture.send_message(TURN).await;
    let view = fixture.wait_until_idle().await;
    let row = list_rows(&view, "timeline").find(|row| row["kind"] == "tool").unwrap();
    assert!(row["status"] == "done" && row["output"].to_string().contains("\u{1f600}\u{fffd}"), "{row}");
    fixture
}

pub async fn model_error_after_two_steers_ends_the_run(fixture: Fixture) -> Fixture {
    steer_during_text_and_call(fixture).await
}

pub async fn model_error_after_two_waiting_steers_ends_the_run(fixture: Fixture) -> Fixture {
    steer_during_text_and_call(fixture).await
}

async fn steer_during_text_and_call(mut fixture: Fixture) -> Fixture {
    let markers = [1, 2].map(|index| format!("{STEER}_{index}"));
    let call: Step = (fixture.agent.build_shell_call)(blocking_command::COMMAND);
    fixture.add_script(&markers[0], [vec![call]]);
    fixture.add_script(&markers[1], [vec![build_error_response()]]);
    let run = start_streaming_run(&mut fixture).await;
    let first = fixture.send_steer(&run, &markers[0]).await;
    fixture.model.open_gate(GATE);
    fixture.wait_for_blocking_command().await;
    let second = fixture.send_steer(&run, &markers[1]).await;
    fixture.wait_for_dispatch(&second).await;
    fixture.unblock_command();
    let view = fixture.wait_until_idle().await;

    assert_eq!(list_outcomes(&view), ["error"], "{view:#}");
    assert_eq!([first, second].map(|steer| locate_message(&view, &steer)), ["steer applied", "steer delivered"]);
    fixture
}
