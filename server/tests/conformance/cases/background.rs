//! Cases with subagents, jobs, and turns that the agent starts by itself.

use std::{fs, time::Duration};

use scripted_model::Step;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{GATE, STEER, TURN, prepare_destructive_command, start_streaming_run};
use crate::{
    agents::{HERMES, QWEN},
    blocking_command,
    fixture::{Fixture, is_idle},
    invariants::{list_rows, locate_message},
    support::wait_until,
};

/// Not a `SAID_` marker, because a subagent has its own conversation.
const TASK: &str = "DELEGATED_task";

pub async fn subagent_work_and_requests_are_on_record(mut fixture: Fixture) -> Fixture {
    let file = fixture.resolve_workspace_path("poem.txt");
    fs::write(&file, "before\n").unwrap();
    let edit_calls = (fixture.agent.build_edit_calls)(file.to_str().unwrap(), "before", "after");
    // Qwen Code asks whether it may start a subagent, and then lets it edit. So its request is for a command.
    let is_qwen = fixture.agent.name == QWEN.name;
    let command = is_qwen.then(|| (fixture.agent.build_shell_call)(prepare_destructive_command(&fixture)));
    let steps = command.into_iter().chain(edit_calls).chain([Step::new_text("The report.")]);
    fixture.add_script(TASK, steps.map(|step| vec![step]));
    let run = delegate_task(&mut fixture, Step::new_text("Delegated.")).await;

    let view =
        fixture.wait_for_view(|_, view| view["approval"].is_object() && view["background_runs"].is_array()).await;
    let subagent = view["background_runs"][0].clone();
    assert_eq!(subagent["state"], "blocked", "{view:#}");
    let diff = &view["approval"]["diffs"][0];
    let has_diff = diff["path"].to_string().contains("poem.txt") && diff["patch"].to_string().contains("+after");
    assert!(has_diff || is_qwen, "{view:#}");
    assert_eq!(fs::read_to_string(&file).unwrap(), "before\n");
    let view = wait_for_parent_reply(&mut fixture, "The report.").await;

    assert_eq!(fs::read_to_string(&file).unwrap(), "after\n");
    let rows = list_rows(&view, "timeline").filter(|row| row["run"] == subagent["id"]);
    assert!(rows.clone().any(|row| row["diffs"][0]["patch"].to_string().contains("+after")), "{view:#}");
    assert_eq!(rows.filter(|row| row["text"] == "The report.").count(), 1, "{view:#}");
    assert_eq!([&run, &subagent["id"]].map(|run| find_outcome(&view, run)), [Some("completed"); 2], "{view:#}");
    fixture
}

pub async fn subagent_has_its_own_stop(mut fixture: Fixture) -> Fixture {
    let (run, subagent) = start_blocking_subagent(&mut fixture, Step::new_text("Delegated.")).await;
    fixture.send_command(json!({"type": "stop", "run": subagent})).await;
    let view = wait_for_parent_reply(&mut fixture, "").await;
    assert_eq!([&run, &subagent].map(|run| find_outcome(&view, run)), [Some("completed"), Some("stopped")], "{view:#}");
    wait_until("the command ended", || !fixture.blocking_command.is_running()).await;
    fixture
}

pub async fn stop_ends_the_subagents_of_its_run(mut fixture: Fixture) -> Fixture {
    let (run, subagent) = start_blocking_subagent(&mut fixture, Step::Hang).await;
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    let view = fixture.wait_until_idle().await;
    for run in [run, subagent] {
        let end = list_rows(&view, "timeline").find(|row| row["run"] == run && row["kind"] == "end").unwrap();
        // A text would say that the stop timed out.
        assert_eq!((&end["outcome"], &end["text"]), (&json!("stopped"), &Value::Null), "{view:#}");
    }
    wait_until("the command ended", || !fixture.blocking_command.is_running()).await;
    fixture
}

/// The job and the subagent block neither the queue nor a preemption, and the agent reacts to the end of each.
pub async fn background_work_outlives_the_idle_timeout_and_a_preemption(mut fixture: Fixture) -> Fixture {
    let job_call = fixture.agent.build_yielding_shell_call.unwrap()(blocking_command::COMMAND);
    let subagent_call = fixture.agent.build_subagent_call.unwrap()(TASK);
    fixture.add_script(TASK, [vec![Step::new_gate(TASK), Step::new_text("The report.")]]);
    fixture.add_script("SAID_start", [job_call, subagent_call, Step::new_text("Started.")].map(|step| vec![step]));
    fixture.send_message("SAID_start").await;
    let view = fixture.wait_for_view(|_, view| view["run"].is_null()).await;
    let subagent = view["background_runs"][0]["id"].clone();

    let run = start_streaming_run(&mut fixture).await;
    let steer = fixture.send_steer(&run, STEER).await;
    let view = fixture.wait_for_view(|_, view| view["run"].is_null()).await;
    assert_eq!(locate_message(&view, &steer), "steer applied", "{view:#}");
    fixture.model.open_gate(GATE);
    fixture.model.open_gate(TASK);
    let view = wait_for_parent_reply(&mut fixture, "The report.").await;
    assert_eq!(find_outcome(&view, &subagent), Some("completed"), "{view:#}");

    // Twice the idle timeout.
    sleep(Duration::from_secs(2)).await;
    assert!(fixture.blocking_command.is_running());
    let run_count = count_ended_runs(&view);
    fixture.unblock_command();
    let view = fixture.server.wait_for_view(&fixture.session, |view| count_ended_runs(view) > run_count).await;
    let job_row = list_rows(&view, "timeline").find(|row| row["kind"] == "tool").unwrap();
    assert_eq!((&job_row["status"], &view["jobs"]), (&json!("done"), &json!([])), "{view:#}");
    fixture
}

pub async fn stop_ends_the_jobs_of_its_run(mut fixture: Fixture) -> Fixture {
    let call = fixture.agent.build_yielding_shell_call.unwrap()(blocking_command::COMMAND);
    fixture.add_script(TURN, [vec![call], vec![Step::Hang]]);
    let run = fixture.send_message(TURN).await;
    fixture.wait_for_view(|fixture, view| view["jobs"][0].is_object() && fixture.blocking_command.is_running()).await;
    fixture.send_command(json!({"type": "stop", "run": run})).await;
    fixture.server.wait_for_view(&fixture.session, |view| is_idle(view) && view["jobs"] == json!([])).await;
    wait_until("the command ended", || !fixture.blocking_command.is_running()).await;
    fixture
}

/// Hermes and Qwen Code report only the calls of a subagent in the background, and react to its end in a turn.
pub async fn summarized_subagent_is_on_record_and_can_be_stopped(mut fixture: Fixture) -> Fixture {
    let call = if fixture.agent.name == HERMES.name {
        Step::new_call("delegate_task", json!({"goal": TASK}))
    } else {
        Step::new_call("agent", json!({"description": TASK, "prompt": TASK}))
    };
    let calls = [call, Step::new_text("Delegated.")];
    fixture.add_script(TURN, calls.map(|step| vec![step]));
    // The parent's own turn quotes the task, and gets the last reply.
    let replies = [(fixture.agent.build_shell_call)(blocking_command::COMMAND), Step::new_text("It was stopped.")];
    fixture.add_script(TASK, replies.map(|step| vec![step]));
    fixture.send_message(TURN).await;
    let view =
        fixture.wait_for_view(|fixture, view| view["run"].is_null() && fixture.blocking_command.is_running()).await;
    let subagent = view["background_runs"][0]["id"].clone();
    fixture.send_command(json!({"type": "stop", "run": subagent})).await;
    let view = fixture.server.wait_for_view(&fixture.session, |view| count_ended_runs(view) == 3).await;

    assert_eq!(find_outcome(&view, &subagent), Some("stopped"), "{view:#}");
    let mut rows = list_rows(&view, "timeline");
    assert!(
        rows.clone().any(|row| row["run"] == subagent && row["text"].to_string().contains(blocking_command::COMMAND))
    );
    assert!(rows.any(|row| row["text"] == "It was stopped." && row["final"] == true), "{view:#}");
    wait_until("the command ended", || !fixture.blocking_command.is_running()).await;
    fixture
}

/// Qwen Code does not report the end of a scheduled turn, which therefore could not be a run.
pub async fn turn_cannot_be_scheduled(mut fixture: Fixture) -> Fixture {
    let call = Step::new_call("cron_create", json!({"cron": "* * * * *", "prompt": TASK}));
    fixture.add_script(TURN, [vec![call], vec![Step::new_text("Done.")]]);
    fixture.send_message(TURN).await;
    let view = fixture.wait_until_idle().await;
    assert_eq!(list_rows(&view, "timeline").find(|row| row["kind"] == "tool").unwrap()["status"], "failed", "{view:#}");
    fixture
}

/// `next_reply` is the model's reply to the result of the call that starts the subagent.
async fn delegate_task(fixture: &mut Fixture, next_reply: Step) -> Value {
    fixture.add_script(TURN, [vec![fixture.agent.build_subagent_call.unwrap()(TASK)], vec![next_reply]]);
    fixture.send_message(TURN).await
}

/// Returns the ids of the parent's run and of the subagent's, once the subagent's command blocks.
async fn start_blocking_subagent(fixture: &mut Fixture, next_reply: Step) -> (Value, Value) {
    fixture.add_script(TASK, [vec![(fixture.agent.build_shell_call)(blocking_command::COMMAND)]]);
    let run = delegate_task(fixture, next_reply).await;
    let view = fixture
        .wait_for_view(|fixture, view| view["background_runs"][0].is_object() && fixture.blocking_command.is_running())
        .await;
    (run, view["background_runs"][0]["id"].clone())
}

/// Waits until the parent has replied to the end of its subagent, whose `report` its model must receive. Claude does
/// that in a turn of its own, which must be a run.
async fn wait_for_parent_reply(fixture: &mut Fixture, report: &str) -> Value {
    let view = fixture.wait_for_view(|_, view| view["background_runs"].is_null()).await;
    let run_count = if super::is_claude(fixture.agent) { count_user_messages(&view) + 2 } else { 2 };
    let view = fixture.server.wait_for_view(&fixture.session, |view| count_ended_runs(view) == run_count).await;
    // Codex gives the report to its model with the next message.
    if !super::is_claude(fixture.agent) {
        fixture.send_message("Any news?").await;
        fixture.wait_until_idle().await;
    }
    assert!(
        fixture.model.get_requests().iter().any(|request| request.contains_text(TURN) && request.contains_text(report))
    );
    view
}

fn find_outcome<'a>(view: &'a Value, run: &Value) -> Option<&'a str> {
    list_rows(view, "timeline").filter(|row| row["run"] == *run).find_map(|row| row["outcome"].as_str())
}

fn count_user_messages(view: &Value) -> usize {
    list_rows(view, "timeline").filter(|row| row["kind"] == "user").count()
}

fn count_ended_runs(view: &Value) -> usize {
    list_rows(view, "timeline").filter(|row| row["kind"] == "end").count()
}
