//! Cases in which a conversation is also used, or removed, outside Midturn.

use std::{fs, process::Stdio};

use reqwest::Method;
use scripted_model::{Step, get_unix_micros};
use serde_json::json;

use super::{GATE, TURN};
use crate::{
    agents::CODEX,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
    support::{Session, format_transcript},
};

pub async fn terminal_session_is_listed_shown_and_continued(mut fixture: Fixture) -> Fixture {
    // Codex's times are whole seconds.
    let test_start = get_unix_micros() / 1000 - 1000;
    fixture.send_message("A session of Midturn").await;
    fixture.wait_until_idle().await;
    let call = (fixture.agent.build_shell_call)("echo output");
    fixture.add_script("SAID_in_a_terminal", [vec![call], vec![Step::new_text("SAID_answer")]]);
    let is_codex = fixture.agent.name == CODEX.name;
    let program = if is_codex { "codex exec --skip-git-repo-check" } else { "claude-agent-acp --cli -p" };
    let output =
        fixture.server.home.build_shell_command(&format!("{program} SAID_in_a_terminal")).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    let terminal_end = get_unix_micros() / 1000;

    let runtime = fixture.agent.runtime;
    let list_path = format!("/api/terminal-sessions?runtime={runtime}");
    let sessions = fixture.server.get_json(&list_path).await;
    assert_eq!(
        (sessions.as_array().unwrap().len(), &sessions[0]["title"]),
        (1, &json!("SAID_in_a_terminal")),
        "{sessions:#}"
    );
    let unknown = json!({"runtime": runtime, "resume": "unknown"});
    assert_eq!(fixture.server.send_json(Method::POST, "/api/sessions", unknown).await.0, 404);

    let request = json!({"runtime": runtime, "resume": sessions[0]["id"]});
    fixture.session = fixture.server.create_session_with_options(request.clone()).await;
    let view = fixture.get_view().await;
    assert_eq!(
        format_transcript(&view),
        ["user: SAID_in_a_terminal", "tool: echo output", "text: SAID_answer", "end (completed)"]
    );
    assert!(view["timeline"][1]["output"].to_string().contains("output"), "{view:#}");
    let export = fixture.server.get_json(&fixture.session.build_path("/export?format=json")).await;
    let times = list_rows(&export, "timeline").map(|row| row["at"].as_u64().unwrap());
    assert!(times.clone().all(|at| (test_start..terminal_end).contains(&at)) && times.count() > 0, "{export:#}");
    let Session(repeated) = fixture.server.create_session_with_options(request).await;
    assert_eq!(repeated, fixture.session.0);

    fixture.forget_sent_messages();
    fixture.send_message(TURN).await;
    let view = fixture.wait_until_idle().await;
    let resume = if is_codex { "codex resume" } else { "claude --resume" };
    let directory = fixture.resolve_workspace_path("").components().collect::<std::path::PathBuf>();
    let expected = format!("cd {} && {resume} {}", directory.display(), sessions[0]["id"].as_str().unwrap());
    assert_eq!(view["resume_command"], expected);
    fixture
}

pub async fn thread_that_a_terminal_holds_is_not_replaced(mut fixture: Fixture) -> Fixture {
    fixture.add_script("SAID_before", [vec![Step::new_gate("before"), Step::new_text("Done.")]]);
    fixture.send_message("SAID_before").await;
    assert_eq!(fixture.release_session().await, 409);
    fixture.model.open_gate("before");
    let view = fixture.wait_until_idle().await;
    assert_eq!(fixture.release_session().await, 204);
    fixture.add_script("Hold", [vec![Step::new_gate(GATE), Step::new_text("Held.")]]);
    let command =
        view["resume_command"].as_str().unwrap().replace("codex resume", "codex exec --skip-git-repo-check resume");
    let mut terminal = fixture.server.home.build_shell_command(&format!("{command} Hold"));
    let mut terminal = terminal.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    fixture.model.wait_for_gate(GATE).await;

    let message = fixture.send_message(TURN).await;
    let view = fixture.wait_until_idle().await;
    assert_eq!(locate_message(&view, &message), "queue", "{view:#}");
    assert!(list_rows(&view, "timeline").any(|row| row["text"].to_string().contains("active writer")), "{view:#}");
    fixture.model.open_gate(GATE);
    assert!(terminal.wait().await.unwrap().success());
    fixture.send_command(json!({"type": "resume"})).await;
    assert_eq!(list_outcomes(&fixture.wait_until_idle().await), ["completed", "interrupted", "completed"]);
    fixture
}

pub async fn removed_conversation_is_replaced_with_a_warning(mut fixture: Fixture) -> Fixture {
    fixture.send_message("Hello").await;
    fixture.wait_until_idle().await;
    assert_eq!(fixture.release_session().await, 204);
    for store in [".codex/sessions", ".claude/projects", ".local/share/opencode", ".hermes/state.db"] {
        let path = fixture.server.home.resolve_path(store);
        // Only this agent's store exists.
        let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
    }
    fixture.send_message(TURN).await;
    let view = fixture.wait_until_idle().await;
    assert_eq!(list_outcomes(&view), ["completed", "completed"], "{view:#}");
    assert!(list_rows(&view, "timeline").any(|row| row["text"].to_string().contains("could not resume")), "{view:#}");
    fixture
}
