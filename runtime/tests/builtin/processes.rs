//! The lifetime of the processes that a command or an MCP server starts.

use std::{fs, time::Duration};

use intent::{Action, ToolStatus};
use runtime::settings::McpServer;
use rustix::process::{Pid, test_kill_process};
use serde_json::json;
use tokio::time::sleep;

use crate::harness::{TestSession, build_shell_call};

/// Each script starts `./child` in the background, in a way that a signal to the shell's process group would miss.
const DETACHING_SCRIPTS: [&str; 9] = [
    "timeout 600 ./child &",
    "setsid ./child &",
    "nohup setsid ./child >/dev/null 2>&1 &",
    "(setsid sh -c './child &' &);",
    "set -m; ./child & disown;",
    "trap '' TERM INT HUP; setsid ./child &",
    "env -i setsid ./child &",
    "setsid sh -c './child & kill -STOP $$' &",
    "setsid sh -c 'while :; do setsid ./child & sleep 0.02; done' &",
];
const WAIT_FOR_CHILD: &str = "until [ -s pids ]; do sleep 0.01; done";

/// Returns the session, and a script that detaches a child with `detaching_script` and then runs `last_command`.
async fn create_session(detaching_script: &str, last_command: &str) -> (TestSession, String) {
    let session = TestSession::new().await;
    let create_child = r"printf '#!/bin/sh\necho $$ >> pids; exec sleep 600' > child; chmod +x child";
    (session, format!("{create_child}; {detaching_script} {WAIT_FOR_CHILD}; {last_command}"))
}

fn read_child_pids(session: &TestSession) -> Vec<Pid> {
    let text = fs::read_to_string(session.get_path("pids")).unwrap_or_default();
    text.lines().map(|line| Pid::from_raw(line.parse().unwrap()).unwrap()).collect()
}

async fn wait_for_child(session: &mut TestSession) {
    while read_child_pids(session).is_empty() {
        session.drive_future(sleep(Duration::from_millis(10))).await;
    }
}

fn assert_children_exited(session: &TestSession, script: &str) {
    let pids = read_child_pids(session);
    assert!(!pids.is_empty() && pids.iter().all(|pid| test_kill_process(*pid).is_err()), "{script}");
}

#[tokio::test]
async fn stop_is_reported_after_detached_processes_have_exited() {
    for detaching_script in DETACHING_SCRIPTS {
        let (mut session, script) = create_session(detaching_script, "sleep 600").await;
        session.send_scripted_message("Go", [vec![build_shell_call(&script)]]);
        wait_for_child(&mut session).await;
        session.stop_run();
        session.wait_until_idle().await;

        assert_children_exited(&session, detaching_script);
    }
}

#[tokio::test]
async fn job_end_is_reported_after_detached_processes_have_exited() {
    for detaching_script in DETACHING_SCRIPTS {
        let (mut session, script) = create_session(detaching_script, "sleep 600").await;
        session.call_tool("shell", json!({"command": script, "background": true})).await;
        wait_for_child(&mut session).await;
        session.submit_action(Action::EndJob { job: session.state.jobs[0].id });
        session.wait_until(|session| session.state.jobs.is_empty()).await;

        assert_children_exited(&session, detaching_script);
    }
}

#[tokio::test]
async fn command_exit_kills_detached_processes() {
    for last_command in ["true", "kill -KILL 0"] {
        for detaching_script in DETACHING_SCRIPTS {
            let (mut session, script) = create_session(detaching_script, last_command).await;
            session.call_tool("shell", json!({"command": script})).await;

            assert_children_exited(&session, detaching_script);
        }
    }
}

#[tokio::test]
async fn shutdown_returns_after_processes_of_job_have_exited() {
    let (mut session, script) = create_session("setsid ./child &", "sleep 600").await;
    session.call_tool("shell", json!({"command": script, "background": true})).await;
    wait_for_child(&mut session).await;
    session.shut_down_runtime().await;

    assert_children_exited(&session, &script);
}

#[tokio::test]
async fn shutdown_returns_after_processes_of_mcp_server_have_exited() {
    let (mut session, script) = create_session("setsid ./child &", "sleep 600").await;
    let server = McpServer::Stdio { command: vec!["sh".into(), "-c".into(), script.clone()], env: [].into() };
    session.update_settings(|settings| settings.mcp = [("slow".into(), server)].into());
    session.send_message("Go");
    wait_for_child(&mut session).await;
    session.shut_down_runtime().await;

    assert_children_exited(&session, &script);
}

#[tokio::test]
async fn process_substitution_completes_before_call_ends() {
    for command in [
        "echo a | tee >(sort > f)",
        "echo a > >(sort > f)",
        "echo a | tee >(sleep 0.6; sort > f)",
        "echo a | tee >(tee >(sleep 0.3; sort > f))",
        "echo a | tee >(read -r line; sleep 0.3; exec <&-; sleep 0.3; echo $line > f)",
        "exec > >(sort > f); sleep 600 & echo a",
    ] {
        let mut session = TestSession::new().await;
        let tool = session.call_tool("shell", json!({"command": command})).await;

        assert_eq!(fs::read_to_string(session.get_path("f")).unwrap(), "a\n", "{command}");
        assert!(!tool.output.contains("killed"), "{command}: {}", tool.output);
    }
}

#[tokio::test]
async fn stop_kills_process_substitution_after_shell_has_exited() {
    let (mut session, script) = create_session("echo a > >(./child);", "true").await;
    session.send_scripted_message("Go", [vec![build_shell_call(&script)]]);
    wait_for_child(&mut session).await;
    session.stop_run();
    session.wait_until_idle().await;

    assert_children_exited(&session, &script);
    assert!(!session.list_tool_rows()[0].output.contains("killed"));
}

#[tokio::test]
async fn setsid_command_runs_in_foreground() {
    let mut session = TestSession::new().await;
    let tool = session.call_tool("shell", json!({"command": "setsid sh -c 'sleep 0.4; echo done'"})).await;

    assert_eq!(tool.output, "done\n");
}

#[tokio::test]
async fn git_fails_without_starting_configured_editor() {
    let mut session = TestSession::new().await;
    let command = "export HOME=$PWD; git init -q; git config core.editor 'sleep 600'; \
                   EDITOR=vim git -c user.name=a -c user.email=a@example.com commit --allow-empty";
    let tool = session.call_tool("shell", json!({"command": command})).await;

    assert_eq!(tool.status, Some(ToolStatus::Failed));
    assert!(tool.output.contains("No editor is available"), "{}", tool.output);
}
