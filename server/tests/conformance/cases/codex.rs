//! Cases for the features that only Codex has in this form.

use std::fs;

use scripted_model::{Role, Step};
use serde_json::{Value, json};

use super::{GATE, TURN, start_streaming_run};
use crate::{
    agents::CODEX,
    fixture::{Fixture, list_outcomes},
    invariants::list_rows,
};

/// Codex's default model, which has other tools for subagents and questions than an unknown model.
const DEFAULT_MODEL: &str = "gpt-6.3-astra";

pub async fn approved_commands_can_write_and_auto_asks_for_none(mut fixture: Fixture) -> Fixture {
    fixture
        .add_script("Slowly", [vec![(CODEX.build_shell_call)("sleep 1; touch slow")], vec![Step::new_text("Done.")]]);
    fixture.send_message("Slowly").await;
    fixture.wait_for_approval().await;
    fixture.wait_until_idle().await;
    assert!(fixture.resolve_workspace_path("slow").exists());

    fixture.set_mode("auto").await;
    let calls = (0..40).map(|index| (CODEX.build_shell_call)(&format!("echo {index} >> count")));
    fixture.add_script(TURN, calls.chain([Step::new_text("Done.")]).map(|step| vec![step]));
    fixture.send_message(TURN).await;
    fixture.wait_until_idle_without_approval().await;
    assert_eq!(fs::read_to_string(fixture.resolve_workspace_path("count")).unwrap().lines().count(), 40);
    fixture
}

pub async fn plan_is_read_only_until_it_is_accepted(mut fixture: Fixture) -> Fixture {
    fixture.wait_for_agent_info().await;
    fixture.set_mode("full").await;
    fixture.set_mode("plan").await;
    let write_call = (CODEX.build_shell_call)("touch built");
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
    let question = json!({"id": "colour", "header": "Colour", "question": "Which colour?", "options": options});
    let question_call = Step::new_call("message_user.request_user_input", json!({"questions": [question]}));
    let build_plan = |plan: &str| Step::new_text(format!("Intro\n<proposed_plan>\n{plan}\n</proposed_plan>\n"));
    fixture.add_script(TURN, [write_call.clone(), question_call, build_plan("# Long")].map(|step| vec![step]));
    fixture.add_script("SAID_shorter", [vec![build_plan("# Short")]]);
    fixture.add_script("Implement the plan.", [vec![write_call], vec![Step::new_text("Built.")]]);
    fixture.send_message(TURN).await;

    answer_question(&mut fixture, "Blue").await;
    fixture
        .model
        .wait_for_request(|request| {
            request.messages.iter().any(|part| part.role == Role::Tool && part.text.contains("Blue"))
        })
        .await;
    for (plan, review) in [("# Long\n", json!({"feedback": "SAID_shorter"})), ("# Short\n", json!("accept"))] {
        let view = fixture.wait_for_view(|_, view| view["plans"][0].is_object()).await;
        assert_eq!(view["plans"][0]["text"], plan);
        assert!(!fixture.resolve_workspace_path("built").exists());
        fixture.send_command(json!({"type": "review_plan", "request": view["plans"][0]["id"], "review": review})).await;
    }
    let view = fixture.wait_until_idle_without_approval().await;
    assert_eq!((list_outcomes(&view), &view["mode"]), (vec!["completed"], &json!("full")), "{view:#}");
    assert_eq!(view["timeline"].to_string().matches("Intro").count(), 2, "{view:#}");
    let mut texts = list_rows(&view, "timeline").filter(|row| row["kind"] == "text");
    assert!(!texts.any(|row| row["text"].to_string().contains('#')), "a plan is also a message: {view:#}");
    assert!(fixture.resolve_workspace_path("built").exists());
    fixture
}

/// The first answer joins the turn that is still running, and the second continues the run after its turn.
pub async fn question_that_does_not_block_is_answered_in_its_run(mut fixture: Fixture) -> Fixture {
    fixture.set_option("model", DEFAULT_MODEL).await;
    let call = Step::new_call(
        "request_user_input_async",
        json!({"questions": [{"title": "Which colour?", "options": ["Red", "Blue"]}]}),
    );
    fixture.add_script(TURN, [vec![call.clone()], vec![Step::new_text("Working "), Step::Hang]]);
    fixture.add_script("SAID_first", [vec![call], vec![Step::new_text("Waiting.")]]);
    fixture.add_script("SAID_second", [vec![Step::new_text("Thanks.")]]);
    fixture.send_message(TURN).await;
    for (text, answer) in [("Working", "SAID_first"), ("Waiting.", "SAID_second")] {
        fixture.wait_for_text(text).await;
        answer_question(&mut fixture, answer).await;
    }
    let view = fixture.wait_until_idle().await;
    assert_eq!(list_outcomes(&view), ["completed"], "{view:#}");
    assert!(list_rows(&view, "timeline").any(|row| row["text"] == "Thanks." && row["final"] == true), "{view:#}");
    fixture
}

pub async fn subagent_of_the_default_model_has_a_name_and_a_diff(mut fixture: Fixture) -> Fixture {
    fixture.set_option("model", DEFAULT_MODEL).await;
    let file = fixture.resolve_workspace_path("poem.txt");
    fs::write(&file, "before\n").unwrap();
    let spawn_call = Step::new_call(
        "collaboration.spawn_agent",
        json!({"task_name": "poet", "message": "DELEGATED", "fork_turns": "none"}),
    );
    fixture.add_script(TURN, [vec![spawn_call], vec![Step::new_text("Delegated.")]]);
    fixture.add_script(
        "DELEGATED",
        [(CODEX.build_edit_calls)("poem.txt", "before", "after"), vec![Step::new_text("Edited.")]],
    );
    fixture.send_message(TURN).await;
    let view = fixture.wait_for_approval().await;
    assert!(view["approval"]["diffs"][0]["patch"].to_string().contains("+after"), "{view:#}");
    fixture.wait_until_idle().await;
    assert_eq!(fs::read_to_string(&file).unwrap(), "after\n");
    let export =
        fixture.server.build_request(reqwest::Method::GET, &fixture.session.build_path("/export?format=markdown"));
    assert!(export.send().await.unwrap().text().await.unwrap().contains("poet"));
    fixture
}

pub async fn turn_towards_a_goal_is_a_run(mut fixture: Fixture) -> Fixture {
    let create_call = Step::new_call("goals.create_goal", json!({"objective": "Finish"}));
    fixture.add_script(TURN, [vec![create_call], vec![Step::new_text("Started.")]]);
    fixture.add_script("Continue working toward", [vec![Step::new_text("Unprompted "), Step::Hang]]);
    let run = fixture.send_message(TURN).await;
    let view = fixture
        .server
        .wait_for_view(&fixture.session, |view| view["timeline"].to_string().contains("Unprompted"))
        .await;
    assert!(view["run"]["id"].is_string() && view["run"]["id"] != run, "{view:#}");

    let complete_call = Step::new_call("goals.update_goal", json!({"status": "complete"}));
    fixture.add_script("SAID_enough", [vec![complete_call], vec![Step::new_text("Finished.")]]);
    let message = fixture.send_command(json!({"type": "queue", "text": "SAID_enough"})).await;
    fixture.send_command(json!({"type": "stop_and_send", "run": view["run"]["id"], "message": message})).await;
    assert_eq!(list_outcomes(&fixture.wait_until_idle().await), ["completed", "stopped", "completed"]);
    fixture
}

pub async fn review_answers_and_can_be_stopped(mut fixture: Fixture) -> Fixture {
    fixture.wait_for_agent_info().await;
    fixture.add_script("Review the current code changes", [vec![Step::new_text("No findings.")]]);
    fixture.send_message("/review").await;
    let view = fixture.wait_until_idle().await;
    assert!(list_rows(&view, "timeline").any(|row| row["text"] == "No findings." && row["final"] == true), "{view:#}");

    fixture.add_script("the parser", [vec![Step::new_gate(GATE)]]);
    let run = fixture.send_message("/review the parser").await;
    fixture.model.wait_for_gate(GATE).await;
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    let view = fixture.wait_until_idle().await;
    let end = list_rows(&view, "timeline").next_back().unwrap();
    assert_eq!((&end["outcome"], &end["text"]), (&json!("stopped"), &Value::Null), "{view:#}");
    fixture.model.open_gate(GATE);
    fixture
}

pub async fn rate_limits_are_reported(mut fixture: Fixture) -> Fixture {
    let headers = [("used-percent", "42"), ("window-minutes", "300"), ("reset-at", "2000000000")];
    let headers = headers.map(|(name, value)| (format!("x-codex-primary-{name}"), value.to_owned())).into();
    let body = format!("data: {}\n\n", json!({"type": "response.completed", "response": {"id": "1"}}));
    fixture.add_script("Hello", [vec![Step::Status { code: 200, headers, body }]]);
    fixture.send_message("Hello").await;
    let expected = json!([{"label": "5-hour limit", "used_percent": 42, "resets_at": 2_000_000_000_000_u64}]);
    assert_eq!(fixture.wait_until_idle().await["usage_limits"], expected);
    fixture
}

/// The invariants check that no steer which is returned as unused is in a later request.
pub async fn burst_of_steers_before_a_stop_has_true_receipts(mut fixture: Fixture) -> Fixture {
    let run = start_streaming_run(&mut fixture).await;
    fixture.add_script("SAID_burst", [vec![Step::Hang]]);
    for index in 0..30 {
        fixture.send_steer(&run, &format!("SAID_burst_{index}")).await;
    }
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    assert_eq!(list_outcomes(&fixture.wait_until_idle().await), ["stopped"]);
    fixture
}

async fn answer_question(fixture: &mut Fixture, answer: &str) {
    let view = fixture.wait_for_view(|_, view| view["questions"][0].is_object()).await;
    let question = &view["questions"][0]["questions"][0];
    assert_eq!((&question["text"], &question["choices"][1]["label"]), (&json!("Which colour?"), &json!("Blue")));
    fixture
        .send_command(json!({"type": "answer_question", "request": view["questions"][0]["id"], "answers": [[answer]]}))
        .await;
}
