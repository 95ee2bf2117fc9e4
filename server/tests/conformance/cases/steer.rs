//! Cases that steer at each point of a run.

use scripted_model::Step;
use serde_json::Value;

use super::{
    GATE, PARTIAL_TEXT, RACE_ROUND_COUNT, STEER, TURN, build_error_response, is_claude, prepare_destructive_command,
    start_blocking_run, start_ending_run, start_streaming_run,
};
use crate::{
    agents::{OPENCODE, SteerSupport},
    blocking_command,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
    support::format_transcript,
};

pub async fn steer_during_text_reaches_the_model(mut fixture: Fixture) -> Fixture {
    fixture.add_script(STEER, [vec![Step::new_text("SAID_in_reply")]]);
    let run = start_streaming_run(&mut fixture).await;
    let steer = fixture.send_steer(&run, STEER).await;
    let is_deferred = fixture.steer_support == SteerSupport::UnconfirmedDuringTools;
    // Claude is sent a steer only during a call or after its turn.
    if !is_deferred && !is_claude(fixture.agent) {
        fixture.wait_for_dispatch(&steer).await;
    }
    fixture.model.open_gate(GATE);
    let view = fixture.wait_until_idle().await;

    check_steer_delivery(
        &fixture,
        &view,
        &steer,
        if is_deferred { SteerSupport::Unsupported } else { fixture.steer_support },
    );
    if fixture.steer_support == SteerSupport::Confirmed {
        let lines = format_transcript(&view);
        let order = [PARTIAL_TEXT, STEER, "SAID_in_reply"]
            .map(|marker| lines.iter().position(|line| line.contains(marker)).unwrap());
        assert!(order.is_sorted(), "{lines:#?}");
    }
    fixture
}

pub async fn steers_during_a_tool_arrive_in_order(mut fixture: Fixture) -> Fixture {
    // The gate keeps the run open for both steers, even if the agent does not wait for its command.
    let build_answer = || vec![Step::new_gate(GATE), Step::new_text("Understood.")];
    fixture.add_script(STEER, [build_answer()]);
    let run = start_blocking_run(&mut fixture, Step::new_text("Done.")).await;
    let steers = [fixture.send_steer(&run, "SAID_steer_1").await, fixture.send_steer(&run, "SAID_steer_2").await];
    fixture.wait_for_dispatch(&steers[1]).await;
    fixture.unblock_command();
    fixture.model.open_gate(GATE);
    let view = fixture.wait_until_idle().await;

    for steer in &steers {
        check_steer_delivery(&fixture, &view, steer, fixture.steer_support);
    }
    let model_inputs = fixture.get_model_inputs();
    assert!(
        model_inputs
            .get_first_request_with_marker("SAID_steer_2")
            .ends_with(&["SAID_steer_1".into(), "SAID_steer_2".into()]),
        "{model_inputs:?}"
    );
    fixture
}

pub async fn steer_waits_for_an_open_approval(mut fixture: Fixture) -> Fixture {
    let command = format!("{} && {}", prepare_destructive_command(&fixture), blocking_command::COMMAND);
    fixture.add_script(TURN, [vec![(fixture.agent.build_shell_call)(&command)], vec![Step::new_text("Done.")]]);
    fixture.add_script(STEER, [vec![Step::new_gate(GATE), Step::new_text("Understood.")]]);
    let run = fixture.send_message(TURN).await;
    let approval_view = fixture.wait_for_approval().await;
    let steer = fixture.send_steer(&run, STEER).await;

    // The steer stays pending, and does not answer the request.
    let waiting = fixture.get_view().await;
    assert_eq!(
        (&waiting["approval"], locate_message(&waiting, &steer).as_str()),
        (&approval_view["approval"], "pending sending")
    );
    assert!(fixture.resolve_workspace_path("doomed").exists());

    fixture.answer_approval(&approval_view, true).await;
    fixture.wait_for_dispatch(&steer).await;
    if fixture.is_live() {
        fixture.wait_for_view(|fixture, _| fixture.blocking_command.is_running()).await;
        assert!(!fixture.resolve_workspace_path("doomed").exists());
    }
    fixture.unblock_command();
    fixture.model.open_gate(GATE);
    let view = fixture.wait_until_idle().await;
    check_steer_delivery(&fixture, &view, &steer, fixture.steer_support);
    fixture
}

/// The steer races the end of the run with an increasing delay. In the last round it follows the end.
pub async fn steer_racing_the_run_end_is_not_lost(mut fixture: Fixture) -> Fixture {
    for round in 0..=RACE_ROUND_COUNT {
        let marker = format!("{STEER}_{round}");
        fixture.add_script(&marker, [vec![Step::new_text("Understood.")]]);
        let run = start_ending_run(&mut fixture, round, None).await;
        if round == RACE_ROUND_COUNT {
            fixture.wait_until_idle().await;
        }
        let steer = fixture.send_steer(&run, &marker).await;
        let view = fixture.wait_until_idle().await;

        assert!(list_outcomes(&view).iter().all(|outcome| *outcome == "completed"), "{view:#}");
        match (locate_message(&view, &steer).as_str(), fixture.steer_support) {
            ("user", _) => assert!(fixture.get_model_inputs().contains_marker(&marker)),
            ("steer applied", SteerSupport::Confirmed)
            | ("steer unconfirmed" | "returned", SteerSupport::Unconfirmed)
                if round < RACE_ROUND_COUNT => {}
            (location, _) => panic!("{marker} has the unexpected location {location}: {view:#}"),
        }
    }
    fixture
}

pub async fn failed_request_leaves_steer_unapplied(mut fixture: Fixture) -> Fixture {
    fixture.add_script(STEER, [vec![build_error_response()]]);
    // A request without the steer must not end the run before the steer preempts it.
    let next_reply = if fixture.holds_steers_during_calls() { Step::Hang } else { build_error_response() };
    let run = start_blocking_run(&mut fixture, next_reply).await;
    let steer = fixture.send_steer(&run, STEER).await;
    fixture.wait_for_dispatch(&steer).await;
    fixture.unblock_command();
    let view = fixture.wait_until_idle().await;

    assert_eq!(list_outcomes(&view), ["error"], "{view:#}");
    assert!(
        list_rows(&view, "timeline").next_back().unwrap()["text"].to_string().contains("The model refuses."),
        "{view:#}"
    );
    let expected = match fixture.steer_support {
        // opencode acknowledges a prompt only by its output.
        SteerSupport::Confirmed if fixture.agent.name == OPENCODE.name => "returned",
        SteerSupport::Confirmed => "steer delivered",
        SteerSupport::Unconfirmed | SteerSupport::UnconfirmedDuringTools => "steer unconfirmed",
        SteerSupport::Unsupported => "queue",
    };
    assert_eq!(locate_message(&view, &steer), expected, "{view:#}");
    assert!(list_rows(&view, "returned").all(|row| !row["reason"].to_string().contains("died")), "{view:#}");
    assert_eq!(fixture.get_model_inputs().contains_marker(STEER), expected != "queue");
    fixture
}

/// Checks that the model received `steer`: within its run if the agent supports that, and otherwise as a new turn.
#[track_caller]
fn check_steer_delivery(fixture: &Fixture, view: &Value, steer: &Value, steer_support: SteerSupport) {
    let expected = match steer_support {
        SteerSupport::Confirmed => "steer applied",
        SteerSupport::Unconfirmed | SteerSupport::UnconfirmedDuringTools => "steer unconfirmed",
        SteerSupport::Unsupported => "user",
    };
    assert_eq!(locate_message(view, steer), expected, "{view:#}");
    assert!(list_outcomes(view).iter().all(|outcome| *outcome == "completed"), "{view:#}");
    assert_eq!(list_outcomes(view).len() == 1, steer_support != SteerSupport::Unsupported, "{view:#}");
    let row = list_rows(view, "timeline").find(|row| row["id"] == *steer).unwrap();
    assert!(
        fixture.get_model_inputs().contains_marker(row["text"].as_str().unwrap()),
        "{:?}",
        fixture.get_model_inputs()
    );
}
