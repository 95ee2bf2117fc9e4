//! Deleting a session erases its data from every file.

use std::fs;

use nix::sys::signal::{SIGKILL, SIGTERM};
use reqwest::Method;
use serde_json::json;

use crate::{
    build_command,
    samples::{ReleaseSample, create_release_home, open_database},
    sessions::{create_session_with_messages, upload_attachment},
    start_gated_run, start_with_model,
    support::{Server, Session, TestHome, read_response, wait_until},
};

pub async fn delete_session(server: &Server, session: &Session) {
    let (status, body) = read_response(server.build_request(Method::DELETE, &session.build_path(""))).await;
    assert_eq!(status, 204, "{body}");
}

/// The database file and its WAL, as text.
fn read_database_files(home: &TestHome) -> String {
    let files =
        ["data/midturn.db", "data/midturn.db-wal"].map(|name| fs::read(home.resolve_path(name)).unwrap_or_default());
    String::from_utf8_lossy_owned(files.concat())
}

fn get_database_size(home: &TestHome) -> usize {
    fs::metadata(home.resolve_path("data/midturn.db")).unwrap().len() as usize
}

#[tokio::test]
async fn deletion_erases_the_session_from_the_files_and_returns_the_space() {
    // The second size exceeds the limit for an immediate `VACUUM`.
    for kept_byte_count in [1, 6 << 20] {
        let (model, server) = start_with_model().await;
        let (session, _) = start_gated_run(&model, &server, "erasable running").await;
        let ended = create_session_with_messages(&server, &["erasable ended"]).await;
        let (_, sent) = upload_attachment(&server, "a.txt", "erasable ".repeat(300_000).as_bytes()).await;
        server.send_command(&session, json!({"type": "queue", "text": "erasable queued", "attachments": [sent]})).await;
        upload_attachment(&server, &format!("b.txt&session={}", ended.0), b"erasable unsent").await;
        let kept = create_session_with_messages(&server, &["retained"]).await;
        let (_, file) = upload_attachment(&server, "c.txt", &vec![b'k'; kept_byte_count]).await;
        assert!(read_database_files(&server.home).contains("erasable"));

        delete_session(&server, &session).await;
        delete_session(&server, &ended).await;
        let (home, _) = server.stop_with_signal(SIGKILL).await;
        assert!(!read_database_files(&home).contains("erasable"));
        assert!(get_database_size(&home) < kept_byte_count + 200_000, "{}", get_database_size(&home));

        let server = home.start_server().await;
        assert_eq!(server.get_json("/api/search?q=retained").await[0]["session"]["id"], kept.0);
        server.send_command(&kept, json!({"type": "send", "attachments": [file]})).await;
    }
}

#[tokio::test]
async fn fragments_in_a_large_database_are_erased_during_a_run_and_after_a_kill() {
    for is_killed in [false, true] {
        let (model, server) = start_with_model().await;
        let session = server.create_session().await;
        let kept = server.create_session().await;
        let (_, file) = upload_attachment(&server, "a.txt", &vec![b'k'; 6 << 20]).await;
        server.send_command(&kept, json!({"type": "send", "attachments": [file]})).await;
        let (home, _) = server.stop_with_signal(SIGTERM).await;
        // This leaves text in the unused part of a page, as SQLite can when it moves a row.
        let sql = "PRAGMA secure_delete = OFF; CREATE TABLE moved (text);
                   INSERT INTO moved VALUES ('kept'), ('an erasable fragment'); DELETE FROM moved WHERE text != 'kept'";
        open_database(&home).execute_batch(sql).unwrap();
        let mut server = home.start_server().await;
        start_gated_run(&model, &server, "running").await;
        assert!(read_database_files(&server.home).contains("erasable"));

        delete_session(&server, &session).await;
        if is_killed {
            server = server.kill_and_restart().await;
        }
        wait_until("the fragment is erased", || !read_database_files(&server.home).contains("erasable")).await;
    }
}

#[tokio::test]
async fn final_purge_erases_only_the_uploads_that_stayed_unused() {
    let (_model, server) = start_with_model().await;
    upload_attachment(&server, "a.txt", b"abandoned upload").await;
    let (_, file) = upload_attachment(&server, "b.txt", b"pending upload").await;
    delete_session(&server, &server.create_session().await).await;
    let session = server.create_session().await;
    server.send_command(&session, json!({"type": "send", "attachments": [file]})).await;
    server.send_command(&session, build_command("queue", "next")).await;
    let files = read_database_files(&server.stop_with_signal(SIGTERM).await.0);
    assert!(!files.contains("abandoned upload") && files.contains("pending upload"));
}

#[tokio::test]
async fn deletion_erases_a_session_that_format_1_stored() {
    let home = create_release_home();
    let texts = ["Renamed and pinned", "Returned steer", "Notes: ✓ שלום"];
    assert!(texts.iter().all(|text| read_database_files(&home).contains(text)));
    let server = home.start_server().await;
    // These two sessions share the attachment.
    for name in ["queue", "draft"] {
        delete_session(&server, &ReleaseSample::new().get_session(name)).await;
    }
    let files = read_database_files(&server.stop_with_signal(SIGKILL).await.0);
    assert_eq!(texts.map(|text| files.contains(text)), [false; 3]);
}
