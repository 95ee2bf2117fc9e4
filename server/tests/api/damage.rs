//! A stored value that cannot be decoded affects only its own item.

use intent::{Content, DraftChange, DraftKind, TabId};
use nix::sys::signal::SIGTERM;
use protocol::{ClientFrame, ServerFrame};
use reqwest::Method;
use scripted_model::Server as Model;
use uuid::Uuid;

use crate::{
    build_command,
    deletion::delete_session,
    samples::open_database,
    sessions::{create_session_with_messages, pluck_strings},
    socket_client::{SocketClient, fetch_snapshot},
    start_with_model,
    support::{Server, Session, format_transcript, read_response},
};

/// Runs `sql` on a database whose only session has the key 1 and one segment for each of two turns.
async fn start_with_damage(sql: &str) -> (Model, Server, Session) {
    let (model, server) = start_with_model().await;
    let session = create_session_with_messages(&server, &["first"]).await;
    let server = server.stop_with_signal(SIGTERM).await.0.start_server().await;
    server.send_command(&session, build_command("send", "second")).await;
    server.wait_until_idle(&session).await;
    let (home, _) = server.stop_with_signal(SIGTERM).await;
    open_database(&home).execute_batch(sql).unwrap();
    (model, home.start_server().await, session)
}

/// Asserts that `session` is listed, opens and can be deleted, and that another session works.
async fn assert_damage_is_contained(server: &Server, session: &Session) {
    assert_eq!(pluck_strings(&server.get_json("/api/sessions").await["sessions"], "/id"), [&session.0]);
    let page = server.build_request(Method::GET, &format!("/s/{}", session.0)).send().await.unwrap();
    assert_eq!(page.status(), 200);
    server.get_json("/api/search?q=first").await;
    create_session_with_messages(server, &["other"]).await;
    delete_session(server, session).await;
}

#[tokio::test]
async fn undecodable_draft_is_shown_with_its_error_and_can_be_replaced() {
    let (_model, server, session) = start_with_damage("INSERT INTO drafts VALUES (1, '{\"text\": \"unsent')").await;
    let mut client = SocketClient::connect_to_server(&server).await;
    client.open_session(&session, None).await;
    let select_draft = |frame| if let ServerFrame::Draft { draft, .. } = frame { Some(draft) } else { None };
    let base = client.wait_for_frame(select_draft).await.content;
    let text = &base.text;
    assert!(text.contains(&format!("draft of session {} is damaged", session.0)) && text.ends_with("unsent"), "{text}");

    let content = Content::from_text("new");
    let change =
        DraftChange { tab: TabId(Uuid::new_v4()), version: 1, base, base_version: 0, kind: DraftKind::Typed, content };
    client.send_frame(&ClientFrame::Draft { session: session.parse_id(), change }).await;
    assert_eq!(client.wait_for_frame(select_draft).await.content.text, "new");
    assert_damage_is_contained(&server, &session).await;
}

#[tokio::test]
async fn undecodable_status_and_checkpoint_are_derived_from_events_and_logged() {
    let sql = "UPDATE summaries SET status = '{'; UPDATE checkpoints SET state = '{';
               UPDATE sessions SET title = CAST(x'61ff' AS TEXT); INSERT INTO logins VALUES (x'00')";
    let (_model, server, session) = start_with_damage(sql).await;
    assert_eq!(server.get_json("/api/sessions").await["sessions"][0]["status"]["last_outcome"], "completed");
    server.send_command(&session, build_command("send", "third")).await;
    assert_eq!(format_transcript(&server.wait_until_idle(&session).await).len(), 9);
    for item in ["status", "checkpoint"] {
        assert!(server.home.read_log().contains(&format!("{item} of session {}", session.0)));
    }
    assert_damage_is_contained(&server, &session).await;
}

#[tokio::test]
async fn undecodable_segment_is_named_in_place_of_its_turns() {
    let (_model, server, session) = start_with_damage("UPDATE segments SET events = x'00' WHERE key = 1").await;
    let view = server.get_view(&session).await;
    assert_eq!(format_transcript(&view), ["end (error)", "user: second", "text: Noted.", "end (completed)"]);
    assert!(view["timeline"][0]["text"].as_str().unwrap().contains("segment that ends at event"));
    assert_damage_is_contained(&server, &session).await;
}

#[tokio::test]
async fn session_with_undecodable_state_opens_with_the_error_and_can_be_deleted() {
    let (_model, server, session) = start_with_damage("INSERT INTO event_buffer VALUES (1, 1000, '{')").await;
    let snapshot = fetch_snapshot(&server, &session).await;
    let detail = snapshot.timeline.turns[0].get_result().unwrap().detail.as_deref().unwrap();
    assert!(detail.contains(&format!("event 1000 of session {}", session.0)), "{detail}");
    assert_eq!(server.try_send_command(&session, build_command("send", "third")).await.0, 503);
    assert_damage_is_contained(&server, &session).await;
}

#[tokio::test]
async fn error_is_a_page_for_a_browser_and_json_for_a_program() {
    let (_model, server, session) = start_with_damage("").await;
    open_database(&server.home).execute_batch("DROP TABLE drafts").unwrap();
    let cases = [
        (format!("/s/{}", session.0), "localhost", 503, "drafts"),
        ("/".to_owned(), "example.test", 403, "--public-url"),
        (session.build_path("/export?format=<b>"), "localhost", 400, "&lt;b&gt;"),
    ];
    for (path, host, status, expected) in cases {
        let build_request = || server.build_request(Method::GET, &path).header("host", host);
        let response = build_request().header("accept", "text/html,*/*;q=0.8").send().await.unwrap();
        assert_eq!(response.status(), status);
        assert_eq!(response.headers()["content-type"], "text/html; charset=utf-8");
        assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
        let page = response.text().await.unwrap();
        assert!(page.contains(expected), "{page}");
        assert!(read_response(build_request()).await.1["error"]["code"].is_string());
    }
}
