//! Data that a release has stored opens in every later version with nothing missing. See `tests/formats/README.md`.

use std::{env, fs, path::PathBuf};

use protocol::ServerFrame;
use reqwest::Method;
use scripted_model::{Role, Rules, Step};
use serde_json::json;
use uuid::Uuid;

use crate::{
    build_command,
    samples::{
        ReleaseSample, assert_contains_json, assert_responses_match, create_home_with_database, create_release_home,
        fetch_response, open_database, read_sample_json, resolve_sample_path,
    },
    socket_client::{SocketClient, fetch_snapshot},
    start_server_with_model_and_home,
    support::Session,
};

#[tokio::test]
async fn format_1_sample_opens_with_its_views_and_conversation() {
    let home = create_home_with_database(&resolve_sample_path("1.db"));
    let (model, server) = start_server_with_model_and_home(home).await;
    let [builtin, external] = [1, 2].map(|number| Session(Uuid::from_u128(number).to_string()));

    let views = json!({"builtin": server.get_view(&builtin).await, "outside": server.get_view(&external).await});
    let mut expected = read_sample_json("1.json");
    // Recovery stores one event that format 1 did not: the result of the sample's running job.
    expected["outside"]["seq"] = json!(expected["outside"]["seq"].as_u64().unwrap() + 1);
    assert_contains_json(&views, &expected, "views");
    assert_eq!(server.get_json("/api/search?q=retries").await[0]["session"]["title"], "Fix the test");
    let image =
        server.build_request(Method::GET, &format!("/api/attachments/{}", Uuid::from_u128(9))).send().await.unwrap();
    assert_eq!(image.bytes().await.unwrap(), &b"\x89PNG\r\n\x1a\n"[..]);
    assert_eq!(server.try_send_command(&builtin, json!({"id": Uuid::from_u128(10)})).await, (200, json!({"seq": 3})));

    let mut client = SocketClient::connect_to_server(&server).await;
    client.open_session(&builtin, None).await;
    let draft = client
        .wait_for_frame(|frame| if let ServerFrame::Draft { draft, .. } = frame { Some(draft) } else { None })
        .await;
    assert_eq!(draft.content.text, "Unsent");

    model.set_rules(Rules { strict: true, ..Rules::default() });
    server.send_command(&builtin, build_command("send", "And now?")).await;
    let request = model.wait_for_request(|request| request.contains_text("And now?")).await;
    assert!(request.rejection.is_none() && request.messages.iter().any(|part| part.role == Role::Image));
    assert!(["Count them", "echo seven", "It is seven."].iter().all(|text| request.contains_text(text)));
}

#[tokio::test]
async fn format_1_release_sample_gives_the_recorded_responses() {
    let sample = ReleaseSample::new();
    let server = create_release_home().start_server().await;
    assert_responses_match(&server, &sample.0["responses"]).await;
    assert_responses_match(&server.kill_and_restart().await, &sample.0["responses"]).await;
}

#[tokio::test]
async fn format_1_login_drafts_attachments_and_command_results_are_kept() {
    let sample = ReleaseSample::new();
    let server = create_release_home().start_server().await;
    let port = server.url.rsplit(':').next().unwrap();
    let cookie = format!("midturn-{port}={}", sample.0["cookie"].as_str().unwrap());
    let mut client = SocketClient::with_headers(&server, &[("cookie", &cookie)]).await.unwrap();

    for (name, expected) in sample.0["drafts"].as_object().unwrap() {
        client.open_session(&sample.get_session(name), None).await;
        let draft = client.wait_for_frame(|frame| match frame {
            ServerFrame::Draft { draft, .. } => Some(draft),
            _ => None,
        });
        // The server no longer sends a draft's author to clients.
        let expected = json!({"revision": expected["revision"], "content": expected["content"]});
        assert_contains_json(&json!(draft.await), &expected, name);
    }
    for (index, expected) in [&b"\x89PNG\r\n\x1a\n"[..], "Notes: ✓ שלום".as_bytes()].into_iter().enumerate() {
        let path = format!("/api/attachments/{}", sample.0["attachments"][index]["id"].as_str().unwrap());
        assert_eq!(server.build_request(Method::GET, &path).send().await.unwrap().bytes().await.unwrap(), expected);
    }
    for command in sample.0["commands"].as_array().unwrap() {
        let duplicate = json!({"id": command["id"], "type": "resume"});
        let (status, body) = server.try_send_command(&sample.get_session("queue"), duplicate).await;
        assert_eq!((&json!(status), &body), (&command["status"], &command["body"]));
    }
}

#[tokio::test]
async fn format_1_deletion_edit_and_returned_message_accept_their_commands() {
    let sample = ReleaseSample::new();
    let server = create_release_home().start_server().await;
    let session = sample.get_session("queue");
    let view = server.get_view(&session).await;
    let edited = &view["queue"][3];
    for command in [
        json!({"type": "restore", "message": sample.0["deleted_message"]}),
        json!({"type": "save_edit", "message": edited["id"], "edit": edited["edit"], "text": "Saved"}),
        json!({"type": "requeue", "message": view["returned"][0]["id"]}),
    ] {
        server.send_command(&session, command).await;
    }
    let view = server.get_view(&session).await;
    let texts: Vec<_> = view["queue"].as_array().unwrap().iter().map(|row| row["text"].as_str().unwrap()).collect();
    assert_eq!(texts, ["Second\n\nFirst", "Third", "Deleted", "Edited once", "Saved", "Returned steer"]);
    assert_eq!(view["hold"], "stopped");
}

#[tokio::test]
async fn format_1_grants_apply_and_a_single_approval_does_not() {
    let home = create_release_home();
    let workspace = home.resolve_path("workspace").canonicalize().unwrap();
    open_database(&home).execute("UPDATE sessions SET workspace = ?", [workspace.to_str()]).unwrap();
    let (model, server) = start_server_with_model_and_home(home).await;
    let calls = [
        Step::new_call("shell", json!({"command": "echo granted"})),
        Step::new_call("write_file", json!({"path": "granted.txt", "content": "two\n"})),
        Step::new_call("shell", json!({"command": "echo once"})),
    ];
    model.add_replies("Repeat", calls.map(|call| vec![call]));
    let session = ReleaseSample::new().get_session("grants");
    server.send_command(&session, json!({"type": "send", "text": "Repeat", "model": "scripted"})).await;

    let view = server.wait_for_view(&session, |view| !view["approval"].is_null() || view["run"].is_null()).await;
    assert_eq!(view["approval"]["detail"], "echo once");
    assert_eq!(fs::read_to_string(workspace.join("granted.txt")).unwrap(), "two\n");
}

#[tokio::test]
async fn format_1_external_sessions_keep_their_resume_token_and_state_directory() {
    let sample = ReleaseSample::new();
    let home = create_release_home();
    let sessions = ["codex", "claude", "opencode", "hermes"].map(|name| sample.get_session(name));
    // None of these agents creates its state directory, so the test creates it at the path that format 1 used.
    let directories = sessions.each_ref().map(|session| home.resolve_path("data/runtimes").join(&session.0));
    for directory in &directories {
        fs::create_dir_all(directory).unwrap();
    }
    let server = home.start_server().await;

    for (session, directory) in sessions.iter().zip(directories) {
        let events = sample.0["responses"][session.build_path("/events")].as_array().unwrap();
        let expected = events.iter().rev().find_map(|event| event["event"]["bookmarked"].as_str()).unwrap();
        assert_eq!(fetch_snapshot(&server, session).await.state.resume_token.as_deref(), Some(expected));
        assert!(directory.is_dir());
        // Deleting the session shows that the server resolves the same path.
        server.build_request(Method::DELETE, &session.build_path("")).send().await.unwrap();
        assert!(!directory.exists());
    }
}

#[tokio::test]
async fn format_2_sample_gives_the_recorded_responses() {
    let server = create_home_with_database(&resolve_sample_path("2.db")).start_server().await;
    assert_responses_match(&server, &read_sample_json("2.json")).await;
}

#[tokio::test]
#[ignore = "it records the responses for a new sample; see src/sample.rs"]
async fn recorder_writes_the_responses_of_a_new_sample() {
    let database = PathBuf::from(env::var("SAMPLE").unwrap());
    let home = create_home_with_database(&database);
    let last_stored_at: u64 =
        open_database(&home).query_one("SELECT max(updated) FROM sessions", [], |row| row.get(0)).unwrap();
    let server = home.start_server().await;
    let mut lines = Vec::new();
    for info in server.get_json("/api/sessions").await["sessions"].as_array().unwrap() {
        for suffix in ["", "/events", "/export"] {
            let path = format!("/api/sessions/{}{suffix}", info["id"].as_str().unwrap());
            let mut response = fetch_response(&server, &path).await;
            // The events of the recovery at startup have a different time in every test run.
            for event in response.as_array_mut().into_iter().flatten() {
                if event["at"].as_u64().unwrap() > last_stored_at {
                    event.as_object_mut().unwrap().remove("at");
                }
            }
            lines.push(format!("{}:{response}", json!(path)));
        }
    }
    fs::write(database.with_extension("json"), format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
}
