//! The built-in agent's file writes, under SIGKILL and on a full disk.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    time::{Duration, Instant},
};

use fastrand::Rng;
use nix::sys::signal::{SIGKILL, kill};
use reqwest::Method;
use scripted_model::{Server as Model, Step};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use uuid::Uuid;

use crate::support::{Server, Session, TestHome, wait_until};

const KILL_COUNT: usize = 8;
/// No file can grow past 2 MiB. A write beyond the limit fails, as it does on a full disk.
const FILE_SIZE_LIMIT: &str = "trap '' XFSZ; ulimit -f 4096";

async fn start_server(home: TestHome) -> (Model, Server) {
    let model = Model::start_on_loopback().await.unwrap();
    let server = home.with_model(&model.get_base_url()).start_server().await;
    (model, server)
}

/// Starts a session that reads a file and calls `edit_file` on it with `arguments`, and returns the command that allows the call.
async fn request_edit(model: &Model, server: &Server, arguments: Value) -> (Session, Value) {
    let session = server.create_session().await;
    let read_call = Step::new_call("read_file", json!({"path": arguments["path"], "limit": 1}));
    model.add_replies(&session.0, [vec![read_call, Step::new_call("edit_file", arguments)]]);
    server.send_command(&session, json!({"type": "send", "text": session.0})).await;
    let view = server.wait_for_view(&session, |view| !view["approval"].is_null()).await;
    (session, json!({"type": "approve", "request": view["approval"]["id"], "allow": true}))
}

#[tokio::test(flavor = "multi_thread")]
async fn sigkill_during_write_leaves_old_or_new_content() {
    let (model, mut server) = start_server(TestHome::new()).await;
    let mut rng = Rng::with_seed(1);
    let body = "\n".repeat(4) + &("x".repeat(1 << 20) + "\n").repeat(8);
    let old_text = format!("old{body}");
    let new_text = format!("a new first line{body}");
    let path = server.home.resolve_path("workspace/file");
    let link_path = server.home.resolve_path("workspace/link");

    for round in 0..KILL_COUNT {
        let has_hard_link = round >= KILL_COUNT / 2;
        fs::write(&path, &old_text).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o750)).unwrap();
        if has_hard_link && !link_path.exists() {
            fs::hard_link(&path, &link_path).unwrap();
        }
        let arguments = json!({"path": "file", "old_text": "old", "new_text": "a new first line"});
        let (session, mut approval) = request_edit(&model, &server, arguments).await;

        // The kill comes at the first visible modification, or in every other round at a random earlier time.
        let max_delay = Duration::from_millis(if round % 2 == 0 { 60_000 } else { rng.u64(10..60) });
        let pid = server.get_pid();
        let watched_path = path.clone();
        let get_modified_time = move || fs::metadata(&watched_path).unwrap().modified().unwrap();
        let initial_time = get_modified_time();
        let killer = spawn_blocking(move || {
            let deadline = Instant::now() + max_delay;
            while get_modified_time() == initial_time && Instant::now() < deadline {}
            kill(pid, SIGKILL).unwrap();
        });
        approval["id"] = json!(Uuid::new_v4());
        let request = server.build_request(Method::POST, &session.build_path("/commands")).json(&approval);
        // The kill may precede the response.
        let _ = request.send().await;
        killer.await.unwrap();

        let is_complete = || fs::read_to_string(&path).is_ok_and(|text| text == new_text || text == old_text);
        if has_hard_link {
            // A separate process finishes the write.
            wait_until("the write completed", is_complete).await;
            assert_eq!(fs::metadata(&link_path).unwrap().ino(), fs::metadata(&path).unwrap().ino());
        } else {
            assert!(is_complete(), "round {round} left a partial file");
        }
        server = server.kill_and_restart().await;
        assert!(round % 2 == 1 || fs::read_to_string(&path).unwrap() == new_text, "round {round} lost the write");
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o750);
    }
}

#[tokio::test]
async fn write_on_full_disk_fails_and_leaves_old_content() {
    let (model, server) = start_server(TestHome::new().with_shell_prelude(FILE_SIZE_LIMIT)).await;
    let old_text = "old\n\n\n\n".to_owned() + &("x".repeat(1023) + "\n").repeat(2040);
    let path = server.home.resolve_path("workspace/file");
    fs::write(&path, &old_text).unwrap();

    for link_count in [1, 2] {
        if link_count == 2 {
            fs::hard_link(&path, server.home.resolve_path("workspace/link")).unwrap();
        }
        let arguments = json!({"path": "file", "old_text": "old", "new_text": "n".repeat(20_000)});
        let (session, approval) = request_edit(&model, &server, arguments).await;
        server.send_command(&session, approval).await;
        server.wait_until_idle(&session).await;

        assert!(model.get_requests().last().unwrap().contains_text("file cannot be written: File too large"));
        assert!(fs::read_to_string(&path).unwrap() == old_text);
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), link_count);
    }
}

#[tokio::test]
async fn tilde_resolves_to_home_directory() {
    let (model, server) = start_server(TestHome::new().with_args(&["--approve", "all"])).await;
    let paths = ["~/notes/a.md", "$HOME/notes/a.md", "~other/a.md", "~/workspace/a.md"];
    model.add_replies(
        "go",
        [paths.map(|path| Step::new_call("write_file", json!({"path": path, "content": "a"}))).into()],
    );
    let session = server.create_session().await;
    server.send_command(&session, json!({"type": "send", "text": "go"})).await;
    server.wait_until_idle(&session).await;

    assert!(model.get_requests().last().unwrap().contains_text("~/notes/a.md is outside the workspace."));
    let entries = fs::read_dir(server.home.resolve_path("workspace")).unwrap();
    assert_eq!(entries.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), ["a.md"]);
    assert!(!server.home.resolve_path("notes").exists());
}
