//! Cases in which the agent or the server exits, and the same conversation then resumes.

use nix::sys::signal::{Signal, kill};
use scripted_model::Step;
use serde_json::Value;

use super::{STEER, start_blocking_run};
use crate::{
    agents::SteerSupport,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
    support::wait_until,
};

pub async fn killed_runtime_interrupts_the_run(mut fixture: Fixture) -> Fixture {
    let steer = steer_second_run(&mut fixture).await;
    kill(fixture.find_agent_process(), Signal::SIGKILL).unwrap();
    check_interrupted(&mut fixture, &steer).await;
    fixture
}

pub async fn server_restart_interrupts_the_run(mut fixture: Fixture) -> Fixture {
    let steer = steer_second_run(&mut fixture).await;
    let orphans = fixture.list_child_processes();
    fixture.server = fixture.server.kill_and_restart().await;
    // A new Codewhale refuses to start until the previous process has been reaped.
    wait_until("the agent was gone", || orphans.iter().all(|orphan| kill(*orphan, None).is_err())).await;
    check_interrupted(&mut fixture, &steer).await;
    fixture
}

pub async fn idle_runtime_exits_and_resumes(mut fixture: Fixture) -> Fixture {
    complete_first_run(&mut fixture).await;
    // This polls the server, because Tokio reaps an exited child only when another event wakes it.
    fixture.server.wait_for_view(&fixture.session, |_| fixture.list_child_processes().is_empty()).await;
    fixture
}

/// Completes a run that must still be in the conversation after the restart.
async fn complete_first_run(fixture: &mut Fixture) {
    fixture.add_script("SAID_before", [vec![Step::new_text("SAID_in_reply")]]);
    fixture.send_message("SAID_before").await;
    fixture.wait_until_idle().await;
}

async fn steer_second_run(fixture: &mut Fixture) -> Value {
    complete_first_run(fixture).await;
    let run = start_blocking_run(fixture, Step::Hang).await;
    let steer = fixture.send_steer(&run, STEER).await;
    fixture.wait_for_dispatch(&steer).await;
    steer
}

async fn check_interrupted(fixture: &mut Fixture, steer: &Value) {
    let view = fixture.wait_until_idle().await;
    wait_until("the command ended", || !fixture.blocking_command.is_running()).await;
    assert_eq!(list_outcomes(&view), ["completed", "interrupted"], "{view:#}");
    if fixture.steer_support == SteerSupport::Unsupported {
        assert!(locate_message(&view, steer) == "queue" && view["hold"].is_string(), "{view:#}");
    } else {
        assert_eq!(locate_message(&view, steer), "returned", "{view:#}");
        assert!(
            list_rows(&view, "returned").all(|row| row["reason"].to_string().contains("may have arrived")),
            "{view:#}"
        );
    }
}
