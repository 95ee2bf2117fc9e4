//! Cases about the mode, the options, grants, commands and the login.

use std::fs;

use nix::sys::signal::Signal;
use reqwest::Method;
use scripted_model::Step;
use serde_json::{Value, json};

use super::{GATE, TURN, prepare_destructive_command};
use crate::{
    agents::CODEX,
    fixture::{Fixture, list_outcomes},
    invariants::{list_rows, locate_message},
};

const SKILL: &str = "---\nname: greet\ndescription: Greets a person.\n---\nSKILL_instructions\n";

pub async fn options_apply_and_are_restored_and_remembered(mut fixture: Fixture) -> Fixture {
    let [first_model, second_model] =
        if fixture.agent.name == CODEX.name { ["gpt-5.5", "gpt-6-luna"] } else { ["opus", "sonnet"] };
    let view = fixture.wait_for_agent_info().await;
    let modes: Vec<_> = list_rows(&view, "modes").map(|mode| &mode["mode"]).collect();
    assert_eq!((json!(modes), &view["mode"]), (json!(["plan", "ask", "auto", "full"]), &json!("ask")));
    fixture.set_option("model", first_model).await;
    fixture.set_option("effort", "high").await;
    fixture.set_mode("auto").await;
    assert_turn_uses(&mut fixture, first_model, "high").await;

    let (status, _) =
        fixture.server.send_json(Method::PATCH, &fixture.session.build_path(""), json!({"model": second_model})).await;
    assert_eq!(status, 200);
    assert_turn_uses(&mut fixture, second_model, "high").await;

    fixture.server = fixture.server.kill_and_restart().await;
    let view = assert_turn_uses(&mut fixture, second_model, "high").await;
    assert_eq!((find_option_value(&view, "model"), &view["mode"]), (second_model, &json!("auto")));

    let next = fixture.server.create_session_with_options(json!({"runtime": fixture.agent.runtime})).await;
    let view = fixture.server.wait_for_view(&next, |view| view["modes"][0].is_object()).await;
    assert_eq!(["model", "effort"].map(|id| find_option_value(&view, id)), [first_model, "high"]);
    assert_eq!(view["mode"], "auto");

    let (status, _) = fixture.server.send_json(Method::PATCH, &next.build_path(""), json!({"runtime": "demo"})).await;
    let view = fixture.server.get_view(&next).await;
    assert_eq!((status, &view["mode"], &view["options"]), (200, &json!("ask"), &json!([])));
    fixture
}

/// The run starts in `full`, and its second command must ask.
pub async fn stricter_mode_applies_within_the_run(mut fixture: Fixture) -> Fixture {
    let view = fixture.wait_for_agent_info().await;
    let strict_mode = if fixture.agent.requests_edit_permission { "ask" } else { "auto" };
    assert_eq!(view["mode"], strict_mode);
    assert_eq!(list_rows(&view, "modes").any(|mode| mode["mode"] == "ask"), fixture.agent.requests_edit_permission);
    fixture.set_mode("full").await;
    let call = (fixture.agent.build_shell_call)(prepare_destructive_command(&fixture));
    fixture.add_script("Remove", [vec![call.clone()], vec![Step::new_gate(GATE), call], vec![Step::new_text("Done.")]]);
    fixture.send_message("Remove").await;
    fixture.model.wait_for_gate(GATE).await;
    assert!(!fixture.resolve_workspace_path("doomed").exists());

    prepare_destructive_command(&fixture);
    fixture.set_mode(strict_mode).await;
    fixture.model.open_gate(GATE);
    let view = fixture.wait_for_approval().await;
    fixture.answer_approval(&view, false).await;
    fixture.wait_until_idle().await;
    assert!(fixture.resolve_workspace_path("doomed").exists());
    fixture
}

pub async fn plan_mode_reaches_the_agent(mut fixture: Fixture) -> Fixture {
    fixture.wait_for_agent_info().await;
    fixture.set_mode("plan").await;
    fixture.send_message("Hello").await;
    assert_eq!(fixture.wait_until_idle().await["mode"], "plan");
    // The words with which the agents announce the mode to their model.
    let announces_mode = |text: &str| {
        ["Plan mode is active", "Plan mode ACTIVE", "Active Approval Mode: Plan"]
            .iter()
            .any(|words| text.contains(words))
    };
    assert!(fixture.model.get_requests().iter().any(|request| announces_mode(&request.body.to_string())));
    fixture
}

pub async fn grants_have_a_true_label_and_survive_a_restart(mut fixture: Fixture) -> Fixture {
    let file = fixture.resolve_workspace_path("poem.txt");
    fs::write(&file, "one\n").unwrap();
    for (marker, old, new) in [("First", "one", "two"), ("Second", "two", "three")] {
        let calls = (fixture.agent.build_edit_calls)(file.to_str().unwrap(), old, new).into_iter();
        let steps = calls.chain([(fixture.agent.build_shell_call)("npm test"), Step::new_text("Done.")]);
        fixture.add_script(marker, steps.map(|step| vec![step]));
    }
    fixture.send_message("First").await;
    let mut labels = Vec::new();
    for _ in 0..2 {
        let approval = fixture.wait_for_approval().await["approval"].take();
        fixture
            .send_command(json!({"type": "approve", "request": approval["id"], "allow": true, "remember": true}))
            .await;
        labels.push(approval["remember_label"].clone());
    }
    fixture.wait_until_idle().await;
    let expected = if fixture.agent.name == CODEX.name {
        json!([null, "Always allow commands that start with npm test"])
    } else {
        json!(["Yes, allow all edits during this session", "Yes, and don't ask again for npm test * commands"])
    };
    assert_eq!(json!(labels), expected);

    fixture.server = fixture.server.kill_and_restart().await;
    fixture.send_message("Second").await;
    let view = fixture.wait_until_idle_without_approval().await;
    assert_eq!(fs::read_to_string(&file).unwrap(), "three\n");
    if fixture.agent.name != CODEX.name {
        assert_eq!((&view["mode"], &view["modes"][2]["label"]), (&json!("auto"), &json!("Accept edits")));
    }
    let next = fixture.server.create_session_with_options(json!({"runtime": fixture.agent.runtime})).await;
    assert_eq!(fixture.server.wait_for_view(&next, |view| view["modes"][0].is_object()).await["mode"], "ask");
    fixture
}

pub async fn commands_are_queued_and_need_no_answer(mut fixture: Fixture) -> Fixture {
    for directory in [".agents/skills/greet", ".claude/skills/greet"] {
        let directory = fixture.resolve_workspace_path(directory);
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join("SKILL.md"), SKILL).unwrap();
    }
    fixture.server = fixture.server.kill_and_restart().await;
    fixture.add_script("Start", [vec![Step::new_text("Half "), Step::new_gate(GATE)]]);
    let run = fixture.send_message("Start").await;
    fixture.wait_for_text("Half").await;
    let view = fixture.wait_for_view(|_, view| view["commands"].to_string().contains("Greets a person.")).await;
    assert!(list_rows(&view, "commands").any(|command| command["name"] == "compact"), "{view:#}");

    let compact = fixture.send_steer(&run, "/compact").await;
    fixture.send_command(json!({"type": "queue", "text": "/greet Ada"})).await;
    assert_eq!(locate_message(&fixture.get_view().await, &compact), "queue");
    fixture.model.open_gate(GATE);
    let view = fixture.wait_until_idle().await;
    assert_eq!((list_outcomes(&view), &view["hold"]), (vec!["completed"; 3], &Value::Null), "{view:#}");
    let is_compaction_notice = |row: &Value| row["kind"] == "notice" && row["text"].to_string().contains("compacted");
    assert_eq!(list_rows(&view, "timeline").filter(|row| is_compaction_notice(row)).count(), 1, "{view:#}");
    fixture
        .model
        .wait_for_request(|request| request.contains_text("SKILL_instructions") && request.contains_text("Ada"))
        .await;
    fixture
}

pub async fn skill_is_listed_and_its_instructions_reach_the_model(mut fixture: Fixture) -> Fixture {
    let (home, _) = fixture.server.stop_with_signal(Signal::SIGTERM).await;
    for directory in [".hermes/skills/greet", ".agents/skills/greet", ".qwen/skills/greet"] {
        let directory = home.resolve_path(directory);
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join("SKILL.md"), SKILL).unwrap();
    }
    fixture.server = home.start_server().await;
    fixture.send_message("Hello").await;
    fixture.wait_for_view(|_, view| view["commands"].to_string().contains("Greets a person.")).await;
    fixture.send_command(json!({"type": "queue", "text": "/greet Ada"})).await;
    let view = fixture.wait_until_idle().await;
    assert_eq!(list_outcomes(&view), ["completed"; 2], "{view:#}");
    let requests = fixture.model.get_requests();
    assert!(requests.iter().any(|request| request.contains_text("SKILL_instructions") && request.contains_text("Ada")));
    fixture
}

pub async fn missing_login_names_the_login_command(mut fixture: Fixture) -> Fixture {
    let (home, _) = fixture.server.stop_with_signal(Signal::SIGTERM).await;
    let codex_config = home.resolve_path(".codex/config.toml");
    let replace_in_config = |from: &str, to: &str| {
        if let Ok(config) = fs::read_to_string(&codex_config) {
            fs::write(&codex_config, config.replace(from, to)).unwrap();
        }
    };
    replace_in_config("wire_api", "requires_openai_auth = true, wire_api");
    fixture.server = home.with_env("ANTHROPIC_API_KEY", "").with_env("OPENAI_API_KEY", "none").start_server().await;
    let message = fixture.send_message(TURN).await;
    let view = fixture.wait_until_idle().await;
    let expected = if fixture.agent.name == CODEX.name { "`codex login`" } else { "--cli auth login`" };
    let end = &view["timeline"][0];
    assert!(end["outcome"] == "error" && end["text"].to_string().contains(expected), "{view:#}");
    assert_eq!(locate_message(&view, &message), "queue");

    let (home, _) = fixture.server.stop_with_signal(Signal::SIGTERM).await;
    replace_in_config("requires_openai_auth = true, ", "");
    fixture.server = home.with_env("ANTHROPIC_API_KEY", "none").start_server().await;
    fixture
}

/// Claude reports limits only with a subscription, whose token it sends to the scripted model.
pub async fn exceeded_usage_limit_is_reported(mut fixture: Fixture) -> Fixture {
    let (home, _) = fixture.server.stop_with_signal(Signal::SIGTERM).await;
    let home = home.with_env("ANTHROPIC_API_KEY", "").with_env("CLAUDE_CODE_OAUTH_TOKEN", "none");
    fixture.server = home.start_server().await;
    let headers = [("status", "rejected"), ("representative-claim", "five_hour"), ("reset", "2000000000")];
    let headers = headers.map(|(name, value)| (format!("anthropic-ratelimit-unified-{name}"), value.to_owned())).into();
    let body = json!({"type": "error", "error": {"type": "rate_limit_error", "message": "No"}}).to_string();
    fixture.add_script("Too much", [vec![Step::Status { code: 429, headers, body }]]);
    fixture.send_message("Too much").await;
    let view = fixture.wait_until_idle().await;
    let expected = json!([{"label": "5-hour limit", "used_percent": 100, "resets_at": 2_000_000_000_000_u64}]);
    assert_eq!((&view["usage_limits"], list_outcomes(&view)), (&expected, vec!["error"]), "{view:#}");

    let (home, _) = fixture.server.stop_with_signal(Signal::SIGTERM).await;
    fixture.server = home.with_env("ANTHROPIC_API_KEY", "none").start_server().await;
    fixture
}

pub async fn chosen_model_is_used_and_restored(mut fixture: Fixture) -> Fixture {
    const MODEL: &str = "gemini-2.5-pro";
    fixture.set_option("model", MODEL).await;
    for _ in 0..2 {
        fixture.model.clear_requests();
        fixture.send_message("Hello").await;
        assert_eq!(find_option_value(&fixture.wait_until_idle().await, "model"), MODEL);
        assert!(fixture.model.get_requests().iter().any(|request| request.path.contains(MODEL)));
        fixture.server = fixture.server.kill_and_restart().await;
    }
    fixture
}

/// Runs a turn, and checks the model and the effort of its last request.
async fn assert_turn_uses(fixture: &mut Fixture, model: &str, effort: &str) -> Value {
    fixture.model.clear_requests();
    fixture.send_message("Hello").await;
    let view = fixture.wait_until_idle().await;
    let request = fixture.model.get_requests().into_iter().rfind(|request| request.has_tools());
    let body = request.unwrap_or_else(|| panic!("the turn made no request: {view:#}")).body;
    assert!(body["model"].as_str().unwrap().contains(model), "expected {model}, and got {}", body["model"]);
    assert_eq!(body.get("reasoning").unwrap_or(&body["output_config"])["effort"], effort);
    view
}

fn find_option_value<'a>(view: &'a Value, id: &str) -> &'a str {
    let option = list_rows(view, "options").find(|option| option["id"] == id);
    option.and_then(|option| option["value"].as_str()).unwrap_or_else(|| panic!("no option {id}: {view:#}"))
}
