//! Crashes, signals, full disks and corrupt files.

use std::{fs, os::unix::fs::PermissionsExt};

use nix::{
    sys::signal::{SIGINT, SIGKILL, SIGTERM},
    unistd::Pid,
};
use scripted_model::{Pace, Step};
use serde_json::json;
use uuid::Uuid;

use crate::{
    build_command,
    samples::open_database,
    start_gated_run, start_server_with_model_and_home, start_with_model,
    support::{Session, TestHome, format_transcript, wait_until},
};

/// Files cannot grow past 2 MB, in blocks of 512 bytes, and a write that tries fails as it does on a full disk.
const FILE_SIZE_LIMIT: &str = "trap '' XFSZ; ulimit -f 4096";

#[tokio::test]
async fn restart_after_sigkill_keeps_partial_output_and_holds_the_queue() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    server.send_command(&session, build_command("queue", "A")).await;
    server.send_command(&session, build_command("queue", "B")).await;

    let server = server.kill_and_restart().await;
    let expected = [
        "user: first",
        "text: partial",
        "end (interrupted)",
        "queue (waiting): A",
        "queue (waiting): B",
        "hold: restarted",
    ];
    assert_eq!(format_transcript(&server.get_view(&session).await), expected);
    assert_eq!(model.get_requests().len(), 1);

    server.send_command(&session, json!({"type": "resume"})).await;
    let view = server.wait_until_idle(&session).await;
    assert_eq!(
        format_transcript(&view)[3..],
        ["user: A", "text: Noted.", "end (completed)", "user: B", "text: Noted.", "end (completed)"]
    );
}

#[tokio::test]
async fn server_exit_on_any_signal_terminates_descendant_processes() {
    let launchers = ["", "set -m;", "perl -MPOSIX -e 'setsid; exec @ARGV'"];
    for (signal, launcher) in
        [SIGINT, SIGTERM, SIGKILL].into_iter().flat_map(|signal| launchers.map(|text| (signal, text)))
    {
        let (model, server) = start_server_with_model_and_home(TestHome::new().with_args(&["--approve", "all"])).await;
        let command = format!("{launcher} sh -c 'echo $$ > pid; exec sleep 600' & wait");
        model.add_replies("go", [vec![Step::new_call("shell", json!({"command": command}))]]);
        let session = server.create_session().await;
        server.send_command(&session, build_command("send", "go")).await;
        let pid_file = server.home.resolve_path("workspace/pid");
        let read_pid = || fs::read_to_string(&pid_file).ok()?.trim().parse().ok().map(Pid::from_raw);
        wait_until("the command started", || read_pid().is_some()).await;
        let grandchild = read_pid().unwrap();
        assert!(is_running(grandchild));

        let (home, status) = server.stop_with_signal(signal).await;
        assert_eq!(status.success(), signal != SIGKILL);
        wait_until("the command ended", || !is_running(grandchild)).await;
        let view = home.start_server().await.get_view(&session).await;
        assert_eq!(format_transcript(&view).last().unwrap(), "end (interrupted)");
    }
}

/// A process that has ended stays listed, as a zombie, until something reaps it.
fn is_running(read_pid: Pid) -> bool {
    let state =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", &read_pid.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

#[tokio::test]
async fn job_result_is_applied_to_sealed_turn_and_survives_restart() {
    let (model, server) = start_server_with_model_and_home(TestHome::new().with_args(&["--approve", "all"])).await;
    let command = "until [ -e release ]; do sleep 0.01; done; printf 'job-%s' output; exit 3";
    model.add_replies("go", [vec![Step::new_call("shell", json!({"command": command, "background": true}))]]);
    let session = server.create_session().await;
    for text in ["go", "second", "third"] {
        server.send_command(&session, build_command("send", text)).await;
        server.wait_until_idle(&session).await;
    }
    fs::write(server.home.resolve_path("workspace/release"), "").unwrap();
    server.wait_for_view(&session, |view| view["jobs"] == json!([])).await;

    let server = server.kill_and_restart().await;
    let row = &server.get_view(&session).await["timeline"][1];
    assert_eq!((&row["status"], &row["output"]), (&json!("failed"), &json!("job-output\n[Exit code 3.]")));
}

#[tokio::test]
async fn second_server_on_the_same_data_directory_fails_to_start() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    let stderr = server.home.expect_startup_error().await;
    assert!(
        stderr.contains(&format!("Another Midturn server (process {}) is already using", server.get_pid())),
        "{stderr}"
    );
    assert_eq!(server.get_view(&session).await["run"]["state"], "running");
}

#[tokio::test]
async fn full_disk_rejects_a_command_that_can_be_retried() {
    let (model, server) = start_server_with_model_and_home(TestHome::new().with_shell_prelude(FILE_SIZE_LIMIT)).await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    let mut stored = Vec::new();
    let refused = loop {
        let command = json!({"id": Uuid::new_v4(), "type": "queue", "text": "x".repeat(300_000)});
        match server.try_send_command(&session, command.clone()).await {
            (200, _) => stored.push(command["id"].clone()),
            (status, body) => {
                assert_eq!((status, &body["error"]["code"]), (503, &json!("unavailable")));
                break command;
            }
        }
    };
    let list_queued_ids = |view: serde_json::Value| {
        view["queue"].as_array().unwrap().iter().map(|row| row["id"].clone()).collect::<Vec<_>>()
    };
    assert!(!stored.is_empty());
    assert_eq!(list_queued_ids(server.get_view(&session).await), stored);

    let server = server.stop_with_signal(SIGKILL).await.0.with_shell_prelude("").start_server().await;
    stored.push(server.send_command(&session, refused).await);
    assert_eq!(list_queued_ids(server.get_view(&session).await), stored);
}

#[tokio::test]
async fn failed_write_of_output_stops_the_runtime_and_publishes_nothing_unstored() {
    let (model, server) = start_server_with_model_and_home(TestHome::new().with_shell_prelude(FILE_SIZE_LIMIT)).await;
    let chunks = vec!["x".repeat(50_000); 100];
    let flood = Pace { per_second: 200.try_into().unwrap(), chunks, count: 0, timestamped: false };
    model.add_replies("go", [vec![Step::Pace(flood), Step::Hang]]);
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "go")).await;
    model.wait_for_request(|request| request.disconnected_at.is_some()).await;
    let shown = server.get_view(&session).await["timeline"][1]["text"].clone();

    let view =
        server.stop_with_signal(SIGKILL).await.0.with_shell_prelude("").start_server().await.get_view(&session).await;
    assert_eq!((&view["timeline"][1]["text"], &view["timeline"][2]["outcome"]), (&shown, &json!("interrupted")));
}

#[tokio::test]
async fn unwritable_data_directory_is_reported_at_startup() {
    let (home, session) = create_populated_home().await;
    let home = home.with_shell_prelude("trap '' XFSZ; ulimit -f 0");
    assert!(home.expect_startup_error().await.contains("Cannot use the data folder"));
    assert_eq!(
        format_transcript(&home.with_shell_prelude("").start_server().await.get_view(&session).await)[0],
        "user: kept"
    );
}

async fn create_populated_home() -> (TestHome, Session) {
    let (_model, server) = start_with_model().await;
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "kept")).await;
    server.wait_until_idle(&session).await;
    (server.stop_with_signal(SIGTERM).await.0, session)
}

#[tokio::test]
async fn corrupt_foreign_or_newer_database_is_reported_and_not_modified() {
    let (home, _) = create_populated_home().await;
    let path = home.resolve_path("data/midturn.db");
    let intact = fs::read(&path).unwrap();
    let patch_bytes = |at: usize, bytes: &[u8]| {
        let mut file = intact.clone();
        file[at..at + bytes.len()].copy_from_slice(bytes);
        file
    };
    // The offsets are those of the user version and the application id in SQLite's header.
    for (file, expected_error) in [
        (b"not a database at all".repeat(100), "is damaged"),
        (intact[..intact.len() / 2].to_vec(), "is damaged"),
        (patch_bytes(4096, &[0xff; 8192]), "is damaged"),
        (patch_bytes(60, &99_u32.to_be_bytes()), "from a newer version of Midturn"),
        (patch_bytes(68, &[0; 4]), "not a Midturn database"),
    ] {
        fs::write(&path, &file).unwrap();
        let stderr = home.expect_startup_error().await;
        assert!(stderr.contains(expected_error) && stderr.contains("midturn.db"), "{stderr}");
        assert!(fs::read(&path).unwrap() == file, "the file was changed after: {stderr}");
    }
}

#[tokio::test]
async fn existing_data_directory_is_restricted_to_its_owner() {
    let home =
        TestHome::new().with_env("MIDTURN_TOKEN", "").with_shell_prelude("umask 000; mkdir \"$MIDTURN_DATA_DIR\"");
    let server = home.start_server().await;
    let directory = server.home.resolve_path("data");
    let files: Vec<_> = fs::read_dir(&directory).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(files.contains(&directory.join("token")) && files.contains(&directory.join("midturn.db-wal")));
    for path in files.into_iter().chain([directory]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[tokio::test]
async fn backup_of_a_live_database_recovers_as_after_sigkill() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    server.send_command(&session, build_command("queue", "A")).await;
    let restored = TestHome::new();
    fs::create_dir(restored.resolve_path("data")).unwrap();
    let copy = restored.resolve_path("data/midturn.db");
    let run_backup = async || server.home.run_cli(&["backup", copy.to_str().unwrap()]).await;
    assert!(run_backup().await.status.success());
    assert!(String::from_utf8(run_backup().await.stderr).unwrap().contains("exists"));
    assert_eq!(fs::metadata(&copy).unwrap().permissions().mode() & 0o077, 0);

    let expected = ["user: first", "text: partial", "end (interrupted)", "queue (waiting): A", "hold: restarted"];
    assert_eq!(format_transcript(&restored.start_server().await.get_view(&session).await), expected);
}

#[tokio::test]
async fn backup_restores_the_files_of_runtimes_once() {
    let server = TestHome::new().start_server().await;
    let name = "data/runtimes/session/threads/thread.json";
    fs::create_dir_all(server.home.resolve_path(name).parent().unwrap()).unwrap();
    fs::write(server.home.resolve_path(name), "backed up").unwrap();
    let restored = TestHome::new();
    fs::create_dir(restored.resolve_path("data")).unwrap();
    let copy = restored.resolve_path("data/midturn.db");
    assert!(server.home.run_cli(&["backup", copy.to_str().unwrap()]).await.status.success());

    let server = restored.start_server().await;
    assert_eq!(fs::read_to_string(server.home.resolve_path(name)).unwrap(), "backed up");
    fs::write(server.home.resolve_path(name), "newer").unwrap();
    let server = server.kill_and_restart().await;
    assert_eq!(fs::read_to_string(server.home.resolve_path(name)).unwrap(), "newer");
}

#[tokio::test]
async fn stop_that_cannot_be_stored_still_ends_the_runtime() {
    let (model, server) = start_with_model().await;
    let (session, run) = start_gated_run(&model, &server, "first").await;
    let reject_writes = "CREATE TRIGGER reject BEFORE INSERT ON event_buffer BEGIN SELECT RAISE(ABORT, 'full'); END";
    open_database(&server.home).execute_batch(reject_writes).unwrap();
    let (status, body) = server.try_send_command(&session, json!({"type": "stop", "run": run})).await;
    assert!(status == 503 && body["error"]["message"].as_str().unwrap().contains("was stopped"), "{body}");
    model.wait_for_request(|request| request.disconnected_at.is_some()).await;
    open_database(&server.home).execute_batch("DROP TRIGGER reject").unwrap();
    assert_eq!(format_transcript(&server.wait_until_idle(&session).await).last().unwrap(), "end (interrupted)");
}
