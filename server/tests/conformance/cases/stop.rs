//! Cases for Stop, and for Stop and send.

use scripted_model::Step;
use serde_json::json;

use super::{
    PARTIAL_TEXT, RACE_ROUND_COUNT, STEER, TURN, prepare_destructive_command, start_blocking_run, start_ending_run,
    start_streaming_run,
};
use crate::{
    agents::SteerSupport,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
    support::{format_transcript, wait_until},
};

pub async fn stop_settles_a_pending_steer(mut fixture: Fixture) -> Fixture {
    let run = start_blocking_run(&mut fixture, Step::Hang).await;
    let steer = fixture.send_steer(&run, STEER).await;
    let queued = fixture.send_command(json!({"type": "queue", "text": "SAID_later"})).await;
    fixture.wait_for_dispatch(&steer).await;
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    let view = fixture.wait_until_idle().await;

    assert_eq!(list_outcomes(&view), ["stopped"], "{view:#}");
    let expected = match fixture.steer_support {
        SteerSupport::Confirmed | SteerSupport::Unsupported => "returned",
        SteerSupport::Unconfirmed | SteerSupport::UnconfirmedDuringTools => "steer unconfirmed",
    };
    assert_eq!(locate_message(&view, &steer), expected, "{view:#}");
    assert_eq!((locate_message(&view, &queued).as_str(), &view["hold"]), ("queue", &json!("stopped")));
    assert!(list_rows(&view, "timeline").all(|row| row["kind"] != "tool" || row["status"] == "unfinished"), "{view:#}");
    if !format_transcript(&view).iter().any(|line| line.contains("may still run")) {
        wait_until("the command ended", || !fixture.blocking_command.is_running()).await;
    }
    fixture
}

pub async fn stop_and_send_runs_its_message_first(mut fixture: Fixture) -> Fixture {
    fixture.add_script("SAID_queued", [vec![Step::new_text("Understood.")]]);
    let run = start_streaming_run(&mut fixture).await;
    fixture.send_command(json!({"type": "queue", "text": "SAID_queued_first"})).await;
    let urgent = fixture.send_command(json!({"type": "queue", "text": "SAID_queued_urgent"})).await;
    fixture.send_command(json!({"type": "stop_and_send", "run": run, "message": urgent})).await;
    let view = fixture.wait_until_idle().await;

    assert_eq!(list_outcomes(&view), ["stopped", "completed", "completed"], "{view:#}");
    let lines = format_transcript(&view);
    let turns: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("user: ")).collect();
    assert_eq!(turns, [TURN, "SAID_queued_urgent", "SAID_queued_first"]);
    assert!(lines.iter().any(|line| line.contains(PARTIAL_TEXT)), "partial work is gone: {lines:#?}");
    fixture
}

/// Stops a run during an approval, while its turn starts, and while a steer is delivered.
pub async fn stop_ends_the_run_in_each_race(mut fixture: Fixture) -> Fixture {
    fixture.add_script(
        TURN,
        [vec![(fixture.agent.build_shell_call)(prepare_destructive_command(&fixture))], vec![Step::Hang]],
    );
    let run = fixture.send_message(TURN).await;
    fixture.wait_for_approval().await;
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    let view = fixture.wait_until_idle().await;
    assert_eq!(list_outcomes(&view), ["stopped"], "{view:#}");
    assert!(fixture.resolve_workspace_path("doomed").exists());

    // The agent is already running, so this stop races the start of the turn.
    fixture.add_script("SAID_hastily", [vec![Step::Hang]]);
    let run = fixture.send_message("SAID_hastily").await;
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    let view = fixture.wait_until_idle().await;
    assert_eq!(list_outcomes(&view), ["stopped", "stopped"], "{view:#}");

    // Either the stop or the steer may come first. The final invariant check verifies the steer's location.
    if fixture.steer_support == SteerSupport::Confirmed {
        for round in 0..RACE_ROUND_COUNT {
            let marker = format!("{STEER}_{round}");
            fixture.add_script(&marker, [vec![Step::Hang]]);
            let run = start_ending_run(&mut fixture, round, Some(&marker)).await;
            fixture.send_command(json!({"type": "stop", "run": run})).await;
            // A steer that started a new run before the stop arrived needs a second stop.
            let view = fixture.wait_for_view(|_, view| view["run"]["id"] != run).await;
            if view["run"].is_object() {
                fixture.send_command(json!({"type": "stop", "run": view["run"]["id"]})).await;
            }
            fixture.wait_until_idle().await;
        }
    }
    fixture
}
