//! Cases with no steer or stop.

use std::fs;

use reqwest::Method;
use scripted_model::Step;
use serde_json::{Value, json};

use super::{TURN, prepare_destructive_command};
use crate::{
    agents::{GEMINI, QWEN},
    blocking_command,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
    support::{read_response, wait_until},
};

pub async fn turn_delivers_attachments_and_answer(mut fixture: Fixture) -> Fixture {
    fixture.add_script(
        TURN,
        [vec![Step::new_thinking("Hm."), Step::new_text("SAID_answer"), Step::new_text(", at length.")]],
    );
    let image = upload_attachment(&fixture, "dot.png", include_bytes!("dot.png")).await;
    let notes = upload_attachment(&fixture, "notes.txt", b"SAID_in_a_file").await;
    let turn = fixture.send_command(json!({"type": "send", "text": TURN, "attachments": [image, notes]})).await;
    let mut view = fixture.wait_until_idle().await;
    let mut expected = vec!["completed"];
    if !fixture.agent.accepts_images {
        // The turn must fail with the reason and stay queued, so that the user can resend it without the image.
        assert!(
            locate_message(&view, &turn) == "queue" && view["timeline"][0]["text"].to_string().contains("image"),
            "{view:#}"
        );
        let edit = fixture.server.send_command(&fixture.session, json!({"type": "begin_edit", "message": turn})).await;
        let save = json!({"type": "save_edit", "message": turn, "edit": edit, "text": TURN, "attachments": [notes]});
        fixture.server.send_command(&fixture.session, save).await;
        fixture.send_command(json!({"type": "resume"})).await;
        view = fixture.wait_until_idle().await;
        expected = vec!["error", "completed"];
    }

    assert_eq!((locate_message(&view, &turn).as_str(), list_outcomes(&view)), ("user", expected), "{view:#}");
    let get_only_row =
        |kind: &str| match list_rows(&view, "timeline").filter(|row| row["kind"] == kind).collect::<Vec<_>>()[..] {
            [row] => row,
            _ => panic!("expected exactly one row of kind {kind}: {view:#}"),
        };
    // Gemini CLI prepends a heading to the thinking.
    assert_eq!(get_only_row("thinking")["text"].as_str().unwrap().lines().next_back(), Some("Hm."));
    assert_eq!(
        (&get_only_row("text")["text"], &get_only_row("text")["final"]),
        (&json!("SAID_answer, at length."), &json!(true))
    );
    let usage = &view["usage"];
    assert!(usage["output"].as_u64() > Some(0) || usage["context_used"].as_u64() > Some(0), "{usage}");
    let model_inputs = fixture.get_model_inputs();
    let got_image = model_inputs.get_first_request_with_marker(TURN).iter().any(|marker| marker.starts_with("image/"));
    assert!(
        model_inputs.contains_marker("SAID_in_a_file") && got_image == fixture.agent.accepts_images,
        "{model_inputs:?}"
    );
    fixture
}

pub async fn turn_reports_plan_edit_and_denial(mut fixture: Fixture) -> Fixture {
    let agent = fixture.agent;
    let file = fixture.resolve_workspace_path("poem.txt");
    fs::write(&file, "before\n").unwrap();
    let plan = (agent.build_plan_call)("Rhyme");
    let command = prepare_destructive_command(&fixture);
    let calls = plan.iter().cloned().chain((agent.build_edit_calls)(file.to_str().unwrap(), "before", "after"));
    fixture.add_script(
        TURN,
        calls.chain([(agent.build_shell_call)(command), Step::new_text("Very well.")]).map(|step| vec![step]),
    );
    fixture.send_message(TURN).await;

    if agent.requests_edit_permission {
        fixture.wait_for_view(|_, view| view["approval"].to_string().contains("after")).await;
        assert_eq!(fs::read_to_string(&file).unwrap(), "before\n");
    }
    let approval_view = fixture.wait_for_view(|_, view| view["approval"]["detail"].to_string().contains(command)).await;
    fixture.answer_approval(&approval_view, false).await;
    let view = fixture.wait_until_idle().await;

    let list_tool_rows = || list_rows(&view, "timeline").filter(|row| row["kind"] == "tool");
    let diff =
        &list_tool_rows().find(|tool| tool["diffs"][0].is_object()).unwrap_or_else(|| panic!("{view:#}"))["diffs"][0];
    let patch = diff["patch"].as_str().unwrap();
    assert!(diff["path"].to_string().contains("poem.txt") && patch.contains("-before") && patch.contains("+after"));
    let has_repeated_name = |row: &Value| row["text"].as_str().unwrap().split(' ').next() == row["name"].as_str();
    assert!(!list_tool_rows().any(has_repeated_name), "{view:#}");
    assert_eq!(list_tool_rows().next_back().unwrap()["status"], "denied", "{view:#}");
    assert_eq!(list_rows(&view, "timeline").any(|row| row["steps"][0]["text"] == "Rhyme"), plan.is_some(), "{view:#}");
    if fixture.is_live() {
        assert_eq!(fs::read_to_string(&file).unwrap(), "after\n");
        assert!(fixture.resolve_workspace_path("doomed").exists());
    }
    fixture
}

pub async fn long_command_becomes_a_job(mut fixture: Fixture) -> Fixture {
    let call = fixture.agent.build_yielding_shell_call.unwrap()(blocking_command::COMMAND);
    fixture.add_script(TURN, [vec![call], vec![Step::new_text("It is running.")]]);
    fixture.send_message(TURN).await;
    let view = fixture.wait_until_idle().await;
    assert_eq!(
        (list_outcomes(&view), &view["jobs"][0]["title"]),
        (vec!["completed"], &json!(blocking_command::COMMAND)),
        "{view:#}"
    );
    wait_until("the command ran", || fixture.blocking_command.is_running()).await;

    fixture.send_command(json!({"type": "end_job", "job": view["jobs"][0]["id"]})).await;
    // Qwen Code starts a turn even for a job that was ended.
    let run_count = if fixture.agent.name == QWEN.name { 2 } else { 1 };
    let is_settled = |view: &Value| view["jobs"] == json!([]) && list_outcomes(view).len() >= run_count;
    fixture.server.wait_for_view(&fixture.session, is_settled).await;
    wait_until("the command ended", || !fixture.blocking_command.is_running()).await;
    fixture
}

pub async fn job_ends_with_its_command(mut fixture: Fixture) -> Fixture {
    let call = fixture.agent.build_yielding_shell_call.unwrap()(blocking_command::COMMAND);
    fixture.add_script(TURN, [vec![call], vec![Step::new_text("It is running.")]]);
    fixture.send_message(TURN).await;
    assert!(fixture.wait_until_idle().await["jobs"][0].is_object());
    wait_until("the command ran", || fixture.blocking_command.is_running()).await;
    fixture.unblock_command();
    let run_count = 1 + usize::from(fixture.agent.reacts_to_background_work);
    let is_settled = |view: &Value| view["jobs"] == json!([]) && list_outcomes(view) == vec!["completed"; run_count];
    let view = fixture.server.wait_for_view(&fixture.session, is_settled).await;
    // Gemini CLI reports no result.
    let expected = if fixture.agent.name == GEMINI.name { "backgrounded" } else { "done" };
    assert_eq!(list_rows(&view, "timeline").find(|row| row["kind"] == "tool").unwrap()["status"], expected);
    fixture
}

async fn upload_attachment(fixture: &Fixture, name: &str, bytes: &'static [u8]) -> Value {
    let (status, file) =
        read_response(fixture.server.build_request(Method::POST, &format!("/api/attachments?name={name}")).body(bytes))
            .await;
    assert_eq!(status, 200, "{file}");
    file
}
