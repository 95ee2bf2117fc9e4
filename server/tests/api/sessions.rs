//! The session list, search, export, attachments and the other routes that pages use.

use std::{collections::HashSet, fs};

use nix::sys::signal::SIGTERM;
use protocol::SEARCH_PAGE_SIZE;
use reqwest::Method;
use scripted_model::{Role, Step};
use serde_json::{Value, json};

use crate::{
    build_command,
    samples::fetch_response,
    start_gated_run, start_with_model,
    support::{Server, Session, TestHome, read_response},
};

pub async fn create_session_with_messages(server: &Server, texts: &[&str]) -> Session {
    let session = server.create_session().await;
    for text in texts {
        server.send_command(&session, build_command("send", text)).await;
    }
    server.wait_until_idle(&session).await;
    session
}

pub async fn upload_attachment(server: &Server, name: &str, bytes: &[u8]) -> (u16, Value) {
    read_response(server.build_request(Method::POST, &format!("/api/attachments?name={name}")).body(bytes.to_vec()))
        .await
}

pub fn pluck_strings<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().as_str().unwrap()).collect()
}

#[tokio::test]
async fn sessions_can_be_renamed_pinned_and_archived() {
    let (_model, server) = start_with_model().await;
    let mut sessions = Vec::new();
    for text in ["one", "two", "three"] {
        sessions.push(create_session_with_messages(&server, &[text]).await);
    }
    server.send_json(Method::PATCH, &sessions[0].build_path(""), json!({"pinned": true, "title": " first "})).await;
    server.send_json(Method::PATCH, &sessions[1].build_path(""), json!({"archived": true})).await;
    assert_eq!(pluck_strings(&server.get_json("/api/sessions").await["sessions"], "/title"), ["first", "three"]);
    assert_eq!(pluck_strings(&server.get_json("/api/sessions?archived=true").await["sessions"], "/title"), ["two"]);
}

#[tokio::test]
async fn a_session_keeps_its_agent_and_workspace_once_it_has_a_message() {
    let (_model, server) = start_with_model().await;
    let blank = server.create_session().await;
    let started = create_session_with_messages(&server, &["one"]).await;
    let change =
        async |session: &Session, change| server.send_json(Method::PATCH, &session.build_path(""), change).await.0;
    assert_eq!(change(&blank, json!({"runtime": "demo", "workspace": "~"})).await, 200);
    assert_eq!(change(&blank, json!({"workspace": "no/such/folder"})).await, 400);
    assert_eq!(change(&started, json!({"runtime": "demo"})).await, 409);
}

#[tokio::test]
async fn deleting_a_session_ends_its_run_and_removes_what_it_stored() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    let (_, file) = upload_attachment(&server, "notes.txt", b"notes").await;
    server.send_command(&session, json!({"type": "queue", "attachments": [file]})).await;
    assert_eq!(read_response(server.build_request(Method::DELETE, &session.build_path(""))).await.0, 204);
    model.wait_for_request(|request| request.disconnected_at.is_some()).await;
    for path in [session.build_path(""), format!("/api/attachments/{}", file["id"].as_str().unwrap())] {
        assert_eq!(read_response(server.build_request(Method::GET, &path)).await.0, 404);
    }
}

#[tokio::test]
async fn search_matches_titles_and_text_and_treats_queries_as_literals() {
    let (model, server) = start_with_model().await;
    model.add_replies("fixture", [vec![Step::new_text("The tests shared one port at the café.")]]);
    create_session_with_messages(&server, &["Flaky login", "Look at the fixture"]).await;
    create_session_with_messages(&server, &["Release notes"]).await;
    // A clean shutdown waits for the index.
    let server = server.stop_with_signal(SIGTERM).await.0.start_server().await;

    let hits = server.get_json("/api/search?q=SHAR+cafe").await;
    assert_eq!(
        (pluck_strings(&hits, "/session/title"), pluck_strings(&hits, "/excerpt")),
        (vec!["Flaky login"], vec!["The tests shared one port at the café."])
    );
    assert_eq!(pluck_strings(&server.get_json("/api/search?q=lease+no").await, "/session/title"), ["Release notes"]);
    for query in ["%22", "zz+OR+port", "NEAR(", "%25", "*", "text:port", "%00z", "'--"] {
        assert_eq!(server.get_json(&format!("/api/search?q={query}")).await, json!([]), "{query}");
    }
}

#[tokio::test]
async fn turn_pages_concatenate_to_the_full_timeline() {
    let (_model, server) = start_with_model().await;
    let texts: Vec<String> = (0..70).map(|n| n.to_string()).collect();
    let session = server.create_session().await;
    for text in &texts {
        server.send_command(&session, build_command("send", text)).await;
        server.wait_until_idle(&session).await;
    }
    let server = server.stop_with_signal(SIGTERM).await.0.start_server().await;
    let mut older = json!(u64::MAX);
    let mut found = Vec::new();
    let mut pages = 0;
    while !older.is_null() {
        let page = server.get_json(&session.build_path(&format!("/turns?through={older}"))).await;
        found.splice(
            ..0,
            pluck_strings(&page["turns"], "/rows/0/user/message/content/text").into_iter().map(str::to_owned),
        );
        (older, pages) = (page["older"].clone(), pages + 1);
    }
    assert!(found == texts && pages > 1);
}

#[tokio::test]
async fn export_labels_steers_and_contains_no_active_content() {
    let (model, server) = start_with_model().await;
    let (session, run) = start_gated_run(&model, &server, "Go <b>now</b>").await;
    model.add_replies("left", [vec![Step::new_text("![x](http://127.0.0.1:1/x.png) <img src=x onerror=y>")]]);
    server.send_command(&session, json!({"type": "steer", "text": "![turn](left)", "run": run})).await;
    server.wait_until_idle(&session).await;

    let file = server.build_request(Method::GET, &session.build_path("/export?format=markdown")).send().await.unwrap();
    assert_eq!(file.headers()["content-disposition"], "attachment; filename=\"midturn-go-b-now-b.md\"");
    let expected = "# Go \\<b\\>now\\</b\\>\n\n## You\n\n> Go \\<b\\>now\\</b\\>\n\n## Agent\n\npartial\n\n*Cut short.*\n\n\
        ### Steer (Guidance applied)\n\n> !\\[turn\\](left)\n\n## Agent\n\n\
        ```markdown\n![x](http://127.0.0.1:1/x.png) <img src=x onerror=y>\n```\n";
    assert_eq!(file.text().await.unwrap(), expected);
    assert_eq!(
        pluck_strings(&server.get_json(&session.build_path("/export?format=json")).await["timeline"], "/kind"),
        ["user", "text", "steer", "text", "end"]
    );
}

#[tokio::test]
async fn image_without_text_is_kept_through_queue_edit_and_promotion() {
    let (model, server) = start_with_model().await;
    let (session, run) = start_gated_run(&model, &server, "first").await;
    let (_, image) = upload_attachment(&server, "shot.txt", b"\x89PNG\r\n\x1a\n").await;
    let message = server.send_command(&session, json!({"type": "queue", "text": "look", "attachments": [image]})).await;
    let edit = server.send_command(&session, json!({"type": "begin_edit", "message": message})).await;
    server
        .send_command(&session, json!({"type": "save_edit", "message": message, "edit": edit, "attachments": [image]}))
        .await;
    server.send_command(&session, json!({"type": "promote", "message": message, "run": run})).await;
    model
        .wait_for_request(|request| {
            request.messages.iter().any(|part| part.role == Role::Image && part.text == "image/png")
        })
        .await;
}

#[tokio::test]
async fn attachment_media_type_is_detected_from_its_content() {
    let (_model, server) = start_with_model().await;
    let page = "<svg onload=é>";
    let utf16: Vec<u8> = [0xfeff].into_iter().chain(page.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [page.as_bytes(), format!("\u{feff}{page}").as_bytes(), &utf16] {
        let (_, file) = upload_attachment(&server, "logo.svg", bytes).await;
        let served = server
            .build_request(Method::GET, &format!("/api/attachments/{}", file["id"].as_str().unwrap()))
            .send()
            .await
            .unwrap();
        assert_eq!(served.headers()["content-type"], "text/plain; charset=utf-8");
        assert_eq!(served.bytes().await.unwrap(), page);
    }
    let (status, body) = upload_attachment(&server, "tool.png", b"\x7fELF\0\0").await;
    assert!(status == 400 && body["error"]["message"].as_str().unwrap().starts_with("tool.png cannot be attached"));

    let mut disguised = upload_attachment(&server, "a.txt", b"text").await.1;
    disguised["media_type"] = json!("image/png");
    let (_, body) = server
        .try_send_command(&server.create_session().await, json!({"type": "send", "attachments": [disguised]}))
        .await;
    assert_eq!(body["error"]["code"], "unknown_attachment");
}

#[tokio::test]
async fn file_and_directory_names_are_completed() {
    let (_model, server) = start_with_model().await;
    for (path, text) in [("login/a.rs", ""), ("src/Login.rs", ""), ("target/login.o", ""), (".gitignore", "target")] {
        let path = server.home.resolve_path("workspace").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    assert_eq!(
        server.get_json(&server.create_session().await.build_path("/files?q=login")).await,
        json!(["src/Login.rs", "login/a.rs"])
    );
    assert_eq!(server.get_json("/api/folders?path=~/workspace/s").await, json!(["~/workspace/src"]));
}

#[tokio::test]
async fn highlight_spans_cover_all_the_code_or_are_empty() {
    let (_model, server) = start_with_model().await;
    let request_highlight = async |language| {
        server
            .send_json(Method::POST, "/api/highlight", json!({"language": language, "code": "let é = \"a\"; // b"}))
            .await
            .1
    };
    assert_eq!(
        request_highlight("rust").await,
        json!([[3, "keyword"], [6, null], [3, "string"], [2, null], [4, "comment"]])
    );
    assert_eq!(request_highlight("no such language").await, json!([]));
}

#[tokio::test]
async fn file_completion_offers_hidden_files_and_accepts_a_dot_slash_prefix() {
    let (_model, server) = start_with_model().await;
    for path in [".github/workflows/ci.yml", ".git/ci.sample", "src/main.rs", "tools/scripts/nightly/ci.sh"] {
        let path = server.home.resolve_path("workspace").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    let session = server.create_session().await;
    for (query, expected) in [
        (".github/workflows/ci.yml", json!([".github/workflows/ci.yml"])),
        ("./.git", json!([".github/workflows/ci.yml"])),
        ("./src", json!(["src/main.rs"])),
        ("ci.", json!(["tools/scripts/nightly/ci.sh", ".github/workflows/ci.yml"])),
    ] {
        assert_eq!(server.get_json(&session.build_path(&format!("/files?q={query}"))).await, expected, "{query}");
    }
}

#[tokio::test]
async fn list_cursor_skips_no_session_and_first_page_has_sessions_needing_the_user() {
    let (model, server) = start_with_model().await;
    model.add_replies("go", [vec![Step::new_call("shell", json!({"command": "true"}))]]);
    let blocked = server.create_session().await;
    server.send_command(&blocked, build_command("send", "go")).await;
    server.wait_for_view(&blocked, |view| !view["approval"].is_null()).await;
    for _ in 1..78 {
        server.create_session().await;
    }
    let first_page = server.get_json("/api/sessions").await;
    assert_eq!(pluck_strings(&first_page["needing_user"], "/id"), [&blocked.0]);
    let expected = server.get_json("/api/sessions?offset=50").await;
    assert_eq!(expected["sessions"].as_array().unwrap().len(), 28);

    let first_ids = pluck_strings(&first_page["sessions"], "/id");
    for id in &first_ids[..3] {
        server.send_json(Method::PATCH, &format!("/api/sessions/{id}"), json!({"archived": true})).await;
    }
    server.send_json(Method::DELETE, &format!("/api/sessions/{}", first_ids[49]), json!({})).await;
    assert_eq!(
        server.get_json(&format!("/api/sessions?after={}", first_page["next"].as_str().unwrap())).await,
        expected
    );
}

#[tokio::test]
async fn search_matches_any_part_of_a_word_in_any_script_and_case() {
    let (model, server) = start_with_model().await;
    model.add_replies(
        "Über",
        [vec![Step::new_text("请先备份数据库再继续 in der Straße, ΟΔΟΣ, ПРИВЕТ, parseJsonValue()")]],
    );
    create_session_with_messages(&server, &["Über die Tests"]).await;
    let renamed = server.create_session().await;
    server.send_json(Method::PATCH, &renamed.build_path(""), json!({"title": "Ärger"})).await;
    let server = server.stop_with_signal(SIGTERM).await.0.start_server().await;

    for query in ["数据库", "备份", "库", "über", "u\u{308}ber", "STRASSE", "οδοσ", "ривет", "json", "value("]
    {
        let hits = server.get_json(&format!("/api/search?q={query}")).await;
        assert_eq!(pluck_strings(&hits, "/session/title"), ["Über die Tests"], "{query}");
    }
    assert_eq!(server.get_json("/api/search?q=数据库").await[0]["location"]["index"], 1);
    assert_eq!(pluck_strings(&server.get_json("/api/search?q=ärg").await, "/session/id"), [&renamed.0]);
    assert_eq!(server.get_json("/api/search?q=数库").await, json!([]));
}

#[tokio::test]
async fn search_matches_running_queued_and_held_text() {
    let (model, server) = start_with_model().await;
    let (session, run) = start_gated_run(&model, &server, "first").await;
    server.send_command(&session, build_command("queue", "Update the changelog")).await;
    for _ in ["while running", "after the stop"] {
        assert_eq!(pluck_strings(&server.get_json("/api/search?q=artia").await, "/excerpt"), ["partial"]);
        assert_eq!(pluck_strings(&server.get_json("/api/search?q=gelog").await, "/excerpt"), ["Update the changelog"]);
        server.send_command(&session, json!({"type": "stop", "run": run})).await;
        server.wait_until_idle(&session).await;
    }
}

#[tokio::test]
async fn search_pages_reach_every_match() {
    let (_model, server) = start_with_model().await;
    for index in 0..SEARCH_PAGE_SIZE + 8 {
        let path = server.create_session().await.build_path("");
        server.send_json(Method::PATCH, &path, json!({"title": format!("needle {index}")})).await;
    }
    let first_page = server.get_json("/api/search?q=needle").await;
    let second_page = server.get_json(&format!("/api/search?q=needle&offset={SEARCH_PAGE_SIZE}")).await;
    let ids: HashSet<_> =
        [&first_page, &second_page].into_iter().flat_map(|page| pluck_strings(page, "/session/id")).collect();
    assert_eq!(ids.len(), SEARCH_PAGE_SIZE + 8);
}

#[tokio::test]
async fn export_keeps_code_fences_and_reports_delivered_steers_and_times() {
    let model = scripted_model::Server::start_on_loopback().await.unwrap();
    let home = TestHome::new().with_config("steer_timing = 'next_step'").with_model(&model.get_base_url());
    let server = home.start_server().await;
    let (session, run) = start_gated_run(&model, &server, "Fix\n```rust\nlet a = b[0] * 2;\r<b>\n```\n<i>").await;
    server.send_command(&session, json!({"type": "steer", "text": "Later", "run": run})).await;
    server.send_command(&session, build_command("queue", "Next")).await;
    server.wait_for_view(&session, |view| view["pending"][0]["receipt"] == "delivered").await;

    let expected = "## You\n\n> Fix\n> \n> ```rust\n> let a = b[0] * 2;\n> <b>\n> ```\n> \n> \\<i\\>\n\n## Agent\n\npartial\n\n\
        ### Steer (Delivered)\n\n> Later\n\n## Not sent to the agent\n\n> Next\n";
    let markdown = fetch_response(&server, &session.build_path("/export")).await;
    assert!(markdown.as_str().unwrap().ends_with(expected), "{markdown}");
    let rows = &server.get_json(&session.build_path("/export?format=json")).await["timeline"];
    assert!(rows[0]["at"].as_u64().unwrap() <= rows[1]["at"].as_u64().unwrap());
}
