//! Cases for the features that only Codewhale has in this form.

use std::fs;

use reqwest::Method;
use scripted_model::Step;
use serde_json::{Value, json};

use super::{GATE, PARTIAL_TEXT, STEER, TURN};
use crate::{
    agents::CODEWHALE,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
};

const TASK: &str = "DELEGATED_task";

/// An interrupt would cancel the subagent, so the steer waits for the end of the message.
pub async fn subagent_is_on_record_and_survives_a_steer(mut fixture: Fixture) -> Fixture {
    let read_call = Step::new_call("read", json!({"path": "missing"}));
    fixture.add_script(TASK, [vec![Step::new_gate(TASK), read_call], vec![Step::new_text("The report.")]]);
    let reply = vec![Step::new_text(format!("{PARTIAL_TEXT} ")), Step::new_gate(GATE)];
    fixture.add_script(TURN, [vec![Step::new_call("agent", json!({"name": "Helper", "prompt": TASK}))], reply]);
    let run = fixture.send_message(TURN).await;
    fixture.wait_for_text(PARTIAL_TEXT).await;
    let steer = fixture.send_steer(&run, STEER).await;
    fixture.wait_for_view(|_, view| locate_message(view, &steer) == "pending delivered").await;
    fixture.model.open_gate(GATE);
    let view = fixture.wait_for_view(|_, view| view["run"].is_null()).await;
    let subagent = view["background_runs"][0]["id"].clone();
    fixture.model.open_gate(TASK);
    let view = fixture.wait_until_idle().await;

    assert_eq!((locate_message(&view, &steer).as_str(), list_outcomes(&view)), ("steer applied", vec!["completed"; 2]));
    let mut rows = list_rows(&view, "timeline").filter(|row| row["run"] == subagent);
    assert!(rows.any(|row| row["kind"] == "notice" && row["text"].to_string().contains("read")), "{view:#}");
    assert!(rows.any(|row| row["text"] == "The report." && row["final"] == true), "{view:#}");
    fixture
}

pub async fn subagent_that_outlives_its_run_can_be_stopped(mut fixture: Fixture) -> Fixture {
    fixture.add_script(TASK, [vec![Step::Hang]]);
    let call = Step::new_call("agent", json!({"name": "Helper", "prompt": TASK}));
    fixture.add_script(TURN, [vec![call], vec![Step::new_text("Delegated.")]]);
    fixture.send_message(TURN).await;
    let view = fixture.wait_for_view(|_, view| view["run"].is_null()).await;
    fixture.send_command(json!({"type": "stop", "run": view["background_runs"][0]["id"]})).await;
    let view = fixture.wait_until_idle().await;
    let end = list_rows(&view, "timeline").next_back().unwrap();
    // A text would say that the stop timed out.
    assert!(end["outcome"] == "stopped" && end["text"].is_null(), "{view:#}");
    fixture
}

pub async fn plan_mode_and_model_apply_to_the_next_turn(mut fixture: Fixture) -> Fixture {
    const MODEL: &str = "gpt-4.1";
    fixture.wait_for_agent_info().await;
    fixture.server.send_json(Method::PATCH, &fixture.session.build_path(""), json!({"model": MODEL})).await;
    for (mode, can_write) in [("plan", false), ("full", true)] {
        fixture.set_mode(mode).await;
        let marker = format!("Build in {mode}");
        fixture.add_script(&marker, [vec![(CODEWHALE.build_shell_call)("touch built")], vec![Step::new_text("Done.")]]);
        fixture.send_message(&marker).await;
        fixture.wait_until_idle_without_approval().await;
        assert_eq!(fixture.resolve_workspace_path("built").exists(), can_write);
    }
    assert!(fixture.model.get_requests().iter().all(|request| request.body["model"] == MODEL));
    fixture
}

/// Codewhale starts another turn when one that began with an active goal has used its steps.
pub async fn turn_towards_a_goal_is_a_run(mut fixture: Fixture) -> Fixture {
    const MAX_STEPS: usize = 3;
    fixture.wait_for_agent_info().await;
    assert_eq!(fixture.release_session().await, 204);
    let directory = fixture.server.home.resolve_path(".codewhale");
    fs::create_dir_all(&directory).unwrap();
    fs::write(directory.join("config.toml"), format!("goal.max_steps = {MAX_STEPS}")).unwrap();
    let create_call = Step::new_call("create_goal", json!({"objective": "Finish"}));
    fixture.add_script(TURN, [vec![create_call], vec![Step::new_text("Started "), Step::Hang]]);
    let run = fixture.send_message(TURN).await;
    fixture.wait_for_text("Started").await;
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    fixture.wait_until_idle().await;

    let block_call = Step::new_call("update_goal", json!({"status": "blocked", "blocker": "It needs the user."}));
    let passes = vec![Step::new_text("A pass."); MAX_STEPS].into_iter();
    let replies = passes.chain([block_call, Step::new_text("Unprompted.")]);
    fixture.add_script("Continue working toward", replies.map(|step| vec![step]));
    let run = fixture.send_message("Go on").await;
    let is_finished = |view: &Value| view["run"].is_null() && view["timeline"].to_string().contains("Unprompted.");
    let view = fixture.server.wait_for_view(&fixture.session, is_finished).await;
    let answer = list_rows(&view, "timeline").rfind(|row| row["final"] == true).unwrap();
    assert!(answer["text"] == "Unprompted." && answer["run"] != run, "{view:#}");
    fixture
}
