//! Cases in which a steer does not wait for the model's message.

use std::time::Duration;

use scripted_model::Step;
use serde_json::json;
use tokio::time::sleep;

use super::{GATE, PARTIAL_TEXT, STEER, TURN, read_count_variable, start_streaming_run};
use crate::{
    blocking_command,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
};

/// The latest that a steer is sent after the model has started to send a call.
const SWEEP_DURATION: Duration = Duration::from_millis(60);
/// The latest that a steer is sent after a command was unblocked.
const CALL_END_DURATION: Duration = Duration::from_millis(16);

/// The gate of the first answer never opens.
pub async fn steer_cuts_the_message_in_the_same_run(mut fixture: Fixture) -> Fixture {
    let marker = "SAID_queued_urgent";
    fixture.add_script("SAID_queued", [vec![Step::new_text("Understood.")]]);
    let run = start_streaming_run(&mut fixture).await;
    fixture.send_command(json!({"type": "queue", "text": "SAID_queued_first"})).await;
    let steer = fixture.send_steer(&run, marker).await;
    let view = fixture.wait_until_idle().await;

    assert_eq!(list_outcomes(&view), ["completed", "completed"], "{view:#}");
    assert_eq!(locate_message(&view, &steer), "steer applied", "{view:#}");
    let rows: Vec<_> =
        list_rows(&view, "timeline").filter(|row| row["run"] == run && row["kind"] != "notice").collect();
    let kinds: Vec<_> = rows.iter().map(|row| row["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["user", "text", "steer", "text", "end"], "{view:#}");
    assert_eq!(rows[2]["preempted"] == true, fixture.agent.is_preemptible, "{view:#}");
    if fixture.agent.is_preemptible {
        assert_eq!(rows[1]["end"], "cut", "{view:#}");
        assert_eq!(fixture.get_model_inputs().get_first_request_with_marker(marker), [TURN, PARTIAL_TEXT, marker]);
    }
    fixture
}

pub async fn steer_waits_if_a_cancel_could_lose_the_turn(mut fixture: Fixture) -> Fixture {
    let run = start_streaming_run(&mut fixture).await;
    let steer = fixture.send_steer(&run, STEER).await;
    let view = fixture.get_view().await;
    assert!(view["queue"][0]["reason"].to_string().contains("forgets a turn that is cancelled"), "{view:#}");
    fixture.model.open_gate(GATE);
    let view = fixture.wait_until_idle().await;
    assert_eq!((locate_message(&view, &steer).as_str(), list_outcomes(&view)), ("user", vec!["completed"; 2]));
    fixture
}

pub async fn steer_racing_a_call_that_asks_leaves_a_true_record(fixture: Fixture) -> Fixture {
    let must_not_be_cut = fixture.agent.requests_edit_permission;
    sweep_steers_across_a_call(fixture, must_not_be_cut).await
}

pub async fn steer_racing_an_allowed_call_leaves_a_true_record(fixture: Fixture) -> Fixture {
    sweep_steers_across_a_call(fixture, false).await
}

/// Each round steers later, relative to the moment at which a command is unblocked. The model never answers the call.
pub async fn steer_racing_the_end_of_a_call_does_not_wait(mut fixture: Fixture) -> Fixture {
    let round_count = read_count_variable("MIDTURN_SWEEP_ROUNDS", 4) as u32;
    for round in 0..round_count {
        let [turn, marker] = [TURN, STEER].map(|marker| format!("{marker}_{round:03}"));
        fixture
            .add_script(&turn, [vec![(fixture.agent.build_shell_call)(blocking_command::COMMAND)], vec![Step::Hang]]);
        fixture.add_script(&marker, [vec![Step::new_text("Understood.")]]);
        let run = fixture.send_message(&turn).await;
        fixture.wait_for_blocking_command().await;
        fixture.unblock_command();
        sleep(CALL_END_DURATION * round / round_count).await;
        let steer = fixture.send_steer(&run, &marker).await;
        let view = fixture.wait_until_idle().await;

        assert_eq!(locate_message(&view, &steer), "steer applied", "{view:#}");
        assert_eq!(list_outcomes(&view), vec!["completed"; round as usize + 1], "{view:#}");
        assert!(list_rows(&view, "timeline").all(|row| row["status"] != "unfinished"), "{view:#}");
    }
    fixture
}

/// Each round steers later, relative to the moment at which the model sends a shell call.
async fn sweep_steers_across_a_call(mut fixture: Fixture, must_not_be_cut: bool) -> Fixture {
    let round_count = read_count_variable("MIDTURN_SWEEP_ROUNDS", 4) as u32;
    for round in 0..round_count {
        let [turn, partial_text, marker] = [TURN, PARTIAL_TEXT, STEER].map(|marker| format!("{marker}_{round:03}"));
        let [started, finished] = ["started", "finished"].map(|name| format!("{name}_{round}"));
        let call = (fixture.agent.build_shell_call)(&format!("touch {started} && sleep 0.1 && touch {finished}"));
        let first_reply = vec![Step::new_text(format!("{partial_text} ")), Step::new_gate(&turn), call];
        fixture.add_script(&turn, [first_reply, vec![Step::new_gate(&marker), Step::new_text("Done.")]]);
        fixture.add_script(&marker, [vec![Step::new_text("Understood.")]]);
        let run = fixture.send_message(&turn).await;
        fixture.wait_for_text(&partial_text).await;
        fixture.model.open_gate(&turn);
        // The delays grow quadratically, because the race is closest at the start.
        sleep(SWEEP_DURATION * round.pow(2) / round_count.pow(2)).await;
        let steer = fixture.send_steer(&run, &marker).await;
        let view = fixture.wait_until_idle().await;

        assert_eq!(locate_message(&view, &steer), "steer applied", "{view:#}");
        assert_eq!(list_outcomes(&view), vec!["completed"; round as usize + 1], "{view:#}");
        let rows = list_rows(&view, "timeline").filter(|row| row["run"] == run);
        let status = rows.clone().find(|row| row["kind"] == "tool").map(|row| row["status"].as_str().unwrap());
        let has_warning = rows.clone().any(|row| row["text"].to_string().contains("may have run in part"));
        let [has_started, has_finished] =
            [started, finished].map(|name| fixture.resolve_workspace_path(&name).exists());
        let is_true = match status {
            None | Some("skipped") => !has_started,
            // Qwen Code sometimes reports a command that ran to its end as failed, with SIGHUP.
            Some("done" | "failed") => has_finished,
            Some("unfinished") => has_warning && !(must_not_be_cut && has_started),
            Some(_) => false,
        };
        assert!(is_true, "round {round}: started: {has_started}, finished: {has_finished}, {view:#}");
    }
    fixture
}
