//! Cases in which the agent asks a question or proposes a plan. Some run with `approve = "all"`, which answers neither.

use std::{fs, os::unix::fs::PermissionsExt};

use scripted_model::{Role, Step};
use serde_json::{Value, json};

use super::{TURN, prepare_destructive_command};
use crate::{
    agents::CODEX,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
};

pub async fn question_waits_for_the_user(mut fixture: Fixture) -> Fixture {
    let call = fixture.agent.build_question_call.unwrap()();
    // Codewhale follows the first call of this tool with a message of its own.
    for marker in [TURN, "current_deferred_toolbox"] {
        fixture.add_script(marker, [vec![call.clone()]]);
    }
    let run = fixture.send_message(TURN).await;
    let queued = fixture.send_command(json!({"type": "queue", "text": "SAID_later"})).await;
    for answer in ["Blue", "A shade of green"] {
        let view = fixture.wait_for_view(|_, view| view["questions"][0].is_object()).await;
        let request = &view["questions"][0];
        let question = &request["questions"][0];
        assert_eq!((&question["text"], &question["choices"][1]["label"]), (&json!("Which colour?"), &json!("Blue")));
        assert_eq!(locate_message(&view, &queued), "queue");
        fixture.send_command(json!({"type": "answer_question", "request": request["id"], "answers": [[answer]]})).await;
        fixture.wait_for_view(|fixture, _| find_last_text(fixture, Role::Tool).contains(answer)).await;
    }

    let view = fixture.wait_for_view(|_, view| view["questions"][0].is_object()).await;
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    assert_eq!(list_outcomes(&fixture.wait_until_idle().await), ["stopped"]);
    let late_answer = json!({"type": "answer_question", "request": view["questions"][0]["id"], "answers": [["Red"]]});
    assert_eq!(fixture.server.try_send_command(&fixture.session, late_answer).await.0, 409);
    fixture
}

pub async fn plan_waits_for_feedback_and_acceptance(mut fixture: Fixture) -> Fixture {
    fixture
        .add_script("SAID_plan", [vec![Step::new_call("EnterPlanMode", json!({}))], vec![Step::new_text("Planning.")]]);
    fixture.send_message("SAID_plan").await;
    fixture.wait_until_idle().await;
    let path = find_plan_path(&fixture);
    let build_proposal = |plan: &str| {
        [
            Step::new_call("Write", json!({"file_path": path, "content": plan})),
            Step::new_call("ExitPlanMode", json!({})),
        ]
    };
    fixture.add_script(TURN, build_proposal("# A long plan").map(|step| vec![step]));
    let revision = build_proposal("# A short plan").into_iter().chain([Step::new_text("Building.")]);
    fixture.add_script("SAID_shorter", revision.map(|step| vec![step]));

    fixture.send_message(TURN).await;
    review_plan(&mut fixture, "# A long plan", json!({"feedback": "SAID_shorter"})).await;
    review_plan(&mut fixture, "# A short plan", json!("accept")).await;
    let view = fixture.wait_until_idle().await;
    assert_eq!(list_outcomes(&view), ["completed", "completed"], "{view:#}");
    assert!(find_last_text(&fixture, Role::Tool).contains("approved your plan"));
    fixture
}

pub async fn form_of_an_mcp_server_is_a_question(mut fixture: Fixture) -> Fixture {
    // The agent is not running while its config is written.
    fixture.wait_for_agent_info().await;
    assert_eq!(fixture.release_session().await, 204);
    let script = fixture.server.home.resolve_path("form_server.sh");
    fs::write(&script, include_str!("form_server.sh")).unwrap();
    let tool = if fixture.agent.name == CODEX.name {
        let config = fixture.server.home.resolve_path(".codex/config.toml");
        let server = format!("mcp_servers.form = {{ command = 'sh', args = [{script:?}], required = true }}");
        fs::write(&config, fs::read_to_string(&config).unwrap() + &server).unwrap();
        "mcp__form.ask"
    } else {
        let config = json!({"mcpServers": {"form": {"command": "sh", "args": [script], "alwaysLoad": true}}});
        fs::write(fixture.server.home.resolve_path(".claude.json"), config.to_string()).unwrap();
        "mcp__form__ask"
    };
    fixture.add_script(TURN, [vec![Step::new_call(tool, json!({}))], vec![Step::new_text("Done.")]]);
    fixture.send_message(TURN).await;

    let view = fixture.wait_for_view(|_, view| view["questions"][0].is_object()).await;
    assert_eq!(view["questions"][0]["questions"][0]["text"], "Choose one.\n\nColour");
    fixture
        .send_command(json!({"type": "answer_question", "request": view["questions"][0]["id"], "answers": [["Blue"]]}))
        .await;
    let view = fixture.wait_until_idle().await;
    assert!(list_rows(&view, "timeline").any(|row| row["output"].to_string().contains("Chose Blue")), "{view:#}");
    fixture
}

/// Qwen Code starts in a mode that does not ask, and offers to return to it.
pub async fn accepted_plan_grants_nothing_more(mut fixture: Fixture) -> Fixture {
    fixture.wait_for_agent_info().await;
    for mode in ["auto", "ask", "plan"] {
        fixture.set_mode(mode).await;
    }
    let build_proposal = |plan: &str| match fixture.agent.name {
        "gemini" => vec![
            Step::new_call("write_file", json!({"file_path": "plan.md", "content": plan})),
            Step::new_call("exit_plan_mode", json!({"plan_filename": "plan.md"})),
        ],
        _ => vec![Step::new_call("exit_plan_mode", json!({"plan": plan}))],
    };
    let command = prepare_destructive_command(&fixture);
    let proposal = build_proposal("# A long plan").into_iter().chain([Step::new_text("What should change?")]);
    fixture.add_script(TURN, proposal.map(|step| vec![step]));
    let revision = build_proposal("# A short plan").into_iter().chain([Step::new_text("Building.")]);
    fixture.add_script("Remove it", [vec![(fixture.agent.build_shell_call)(command)], vec![Step::new_text("Done.")]]);
    fixture.add_script("SAID_shorter", revision.map(|step| vec![step]));

    fixture.send_message(TURN).await;
    review_plan(&mut fixture, "# A long plan", json!({"feedback": "SAID_shorter"})).await;
    review_plan(&mut fixture, "# A short plan", json!("accept")).await;
    fixture.wait_until_idle().await;
    fixture.send_message("Remove it").await;
    let view = fixture.wait_for_approval().await;
    assert!(view["mode"] == "ask" && view["approval"]["detail"].to_string().contains(command), "{view:#}");
    let view = fixture.wait_until_idle().await;
    assert_eq!(list_outcomes(&view), ["completed"; 2], "{view:#}");
    assert!(!view.to_string().contains("MODE_UPDATE"), "{view:#}");
    fixture
}

pub async fn password_reaches_the_command_and_is_not_stored(mut fixture: Fixture) -> Fixture {
    const PASSWORD: &str = "correct-horse-battery";
    // This `sudo` refuses to run without a password, and otherwise only records the password.
    let directory = fixture.server.home.resolve_path("bin");
    let sudo = directory.join("sudo");
    fs::create_dir(&directory).unwrap();
    fs::write(&sudo, "#!/bin/sh\n[ \"$1\" != -n ] && head -n 1 > password\n").unwrap();
    fs::set_permissions(&sudo, fs::Permissions::from_mode(0o755)).unwrap();
    let call = (fixture.agent.build_shell_call)(&format!("PATH={}:$PATH; sudo true", directory.display()));
    fixture.add_script(TURN, [vec![call], vec![Step::new_text("Done.")]]);
    fixture.send_message(TURN).await;
    let view = fixture.wait_for_view(|_, view| view["questions"][0].is_object()).await;
    let request = &view["questions"][0];
    assert_eq!(request["questions"][0]["is_secret"], true);
    fixture.send_command(json!({"type": "answer_question", "request": request["id"], "answers": [[PASSWORD]]})).await;
    let view = fixture.wait_until_idle().await;

    assert_eq!(fs::read_to_string(fixture.resolve_workspace_path("password")).unwrap().trim(), PASSWORD);
    // The WAL still has each event as uncompressed JSON.
    let wal = fs::read(fixture.server.home.resolve_path("data/midturn.db-wal")).unwrap();
    let wal = String::from_utf8_lossy(&wal);
    assert!(wal.contains("password for sudo") && !wal.contains(PASSWORD));
    assert!(!view.to_string().contains(PASSWORD) && !fixture.server.home.read_log().contains(PASSWORD));
    fixture
}

async fn review_plan(fixture: &mut Fixture, expected_plan: &str, review: Value) {
    let view = fixture.wait_for_view(|_, view| view["plans"][0].is_object()).await;
    assert_eq!(view["plans"][0]["text"], expected_plan);
    fixture.send_command(json!({"type": "review_plan", "request": view["plans"][0]["id"], "review": review})).await;
}

/// Claude tells its model which file to write the plan to.
fn find_plan_path(fixture: &Fixture) -> String {
    let messages = fixture.model.get_requests().into_iter().flat_map(|request| request.messages);
    let text = messages.map(|message| message.text).collect::<Vec<_>>().join(" ");
    let path =
        text.split_whitespace().find(|word| word.contains("/.claude/plans/")).expect("no request names the file");
    path.trim_end_matches('.').to_owned()
}

/// Returns the last message with `role` that the model received.
fn find_last_text(fixture: &Fixture, role: Role) -> String {
    let mut messages = fixture.model.get_requests().into_iter().flat_map(|request| request.messages);
    messages.rfind(|message| message.role == role).map_or_default(|message| message.text)
}
