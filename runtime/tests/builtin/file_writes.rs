use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink},
};

use intent::{Tool, ToolStatus};
use runtime::settings::Secret;
use serde_json::json;

use crate::harness::TestSession;

const API_KEY: &str = "sk-0123456789abcdef";

async fn call_read(session: &mut TestSession, path: &str) -> Tool {
    session.call_tool("read_file", json!({"path": path})).await
}

async fn call_write(session: &mut TestSession, path: &str, content: &str) -> Tool {
    session.call_tool("write_file", json!({"path": path, "content": content})).await
}

async fn call_edit(session: &mut TestSession, path: &str, old_text: &str, new_text: &str) -> Tool {
    session.call_tool("edit_file", json!({"path": path, "old_text": old_text, "new_text": new_text})).await
}

fn read_text(session: &TestSession, path: &str) -> String {
    fs::read_to_string(session.get_path(path)).unwrap()
}

#[track_caller]
fn assert_failed(tool: &Tool, expected_message: &str) {
    assert!(tool.status == Some(ToolStatus::Failed) && tool.output.contains(expected_message), "{tool:?}");
}

#[tokio::test]
async fn write_preserves_mode_owner_attributes_and_symlink() {
    let mut session = TestSession::new().await;
    session.write_file("a", "old\n");
    let path = session.get_path("a");
    // Only root can change the owner, and not every file system has extended attributes.
    let _ = chown(&path, Some(1234), Some(5678));
    let _ = xattr::set(&path, "user.tag", b"value");
    fs::set_permissions(&path, Permissions::from_mode(0o2750)).unwrap();
    symlink("a", session.get_path("link")).unwrap();
    let get_attributes = || {
        let metadata = fs::metadata(&path).unwrap();
        (metadata.mode(), metadata.uid(), metadata.gid(), xattr::get(&path, "user.tag").ok())
    };
    let expected = get_attributes();
    call_read(&mut session, "a").await;
    call_edit(&mut session, "link", "old", "new").await;

    assert_eq!(read_text(&session, "a"), "new\n");
    assert_eq!(get_attributes(), expected);
    assert!(session.get_path("link").is_symlink());
    assert_eq!(fs::read_dir(session.get_path("")).unwrap().count(), 2);
}

#[tokio::test]
async fn write_preserves_hard_links() {
    let mut session = TestSession::new().await;
    session.write_file("a", "one\n");
    fs::hard_link(session.get_path("a"), session.get_path("b")).unwrap();
    call_read(&mut session, "a").await;
    for content in ["a longer text\n", "short", ""] {
        assert_eq!(call_write(&mut session, "a", content).await.output, "Saved a.");
        assert_eq!(read_text(&session, "b"), content);
    }
}

#[tokio::test]
async fn file_with_name_of_maximum_length_can_be_edited() {
    let mut session = TestSession::new().await;
    let name = "n".repeat(255);
    session.write_file(&name, "old");
    call_read(&mut session, &name).await;
    call_edit(&mut session, &name, "old", "new").await;
    assert_eq!(read_text(&session, &name), "new");
}

#[tokio::test]
async fn edit_requires_a_read_of_any_part_of_the_file() {
    let mut session = TestSession::new().await;
    session.write_file("a", "1\n2\n3\n");
    session.call_tool("grep", json!({"pattern": "2"})).await;
    for old_text in ["2", "absent", "\n"] {
        assert_failed(&call_edit(&mut session, "a", old_text, "two").await, "you have not read it");
    }
    assert_eq!(read_text(&session, "a"), "1\n2\n3\n");

    session.call_tool("read_file", json!({"path": "a", "offset": 2, "limit": 1})).await;
    call_edit(&mut session, "a", "2", "two").await;
    call_edit(&mut session, "a", "two", "second").await;
    assert_eq!(read_text(&session, "a"), "1\nsecond\n3\n");
}

#[tokio::test]
async fn replacement_requires_complete_read() {
    let mut session = TestSession::new().await;
    session.write_file("a", "1\n2\n3\n");
    assert_failed(&call_write(&mut session, "a", "new").await, "you have not read it");
    session.call_tool("read_file", json!({"path": "a", "limit": 1})).await;
    call_edit(&mut session, "a", "1", "one").await;
    assert_failed(&call_write(&mut session, "a", "new").await, "not read all 3 lines");
    session.call_tool("read_file", json!({"path": "a", "limit": 1})).await;
    session.call_tool("read_file", json!({"path": "a", "offset": 3})).await;
    assert_failed(&call_write(&mut session, "a", "new").await, "offset 2");
    assert_eq!(read_text(&session, "a"), "one\n2\n3\n");

    session.call_tool("read_file", json!({"path": "./a", "offset": 2})).await;
    assert_eq!(call_write(&mut session, "a", "new").await.output, "Saved a.");
}

#[tokio::test]
async fn stale_file_is_refused_until_read_again_across_restarts() {
    let mut session = TestSession::new().await;
    session.write_file("a", "old\n");
    call_read(&mut session, "a").await;
    session.write_file("a", "old\nthe user's\n");
    for _ in 0..2 {
        assert_failed(&call_write(&mut session, "a", "new\n").await, "changed since you last read it");
        assert_failed(&call_edit(&mut session, "a", "old", "new").await, "changed since you last read it");
        session.restart_server();
    }
    assert_eq!(read_text(&session, "a"), "old\nthe user's\n");

    call_read(&mut session, "a").await;
    session.restart_server();
    assert_eq!(call_edit(&mut session, "a", "old", "new").await.output, "Saved a.");
    assert_eq!(call_write(&mut session, "a", "newer\n").await.output, "Saved a.");
}

#[tokio::test]
async fn mask_is_never_saved_over_secret() {
    let mut session = TestSession::new().await;
    session.update_provider(|provider| provider.key = Some(Secret::new(API_KEY)));
    session.write_file(".env", format!("# Not <secret>\nKEY={API_KEY}\nPORT=1\n"));
    assert_eq!(call_read(&mut session, ".env").await.output, "# Not <secret>\nKEY=<secret>\nPORT=1\n");

    assert_failed(&call_write(&mut session, ".env", "KEY=<secret>\nPORT=2\n").await, "would save the mask");
    assert_failed(&call_edit(&mut session, ".env", "KEY=<secret>", "K=<secret>").await, "hidden value");
    call_edit(&mut session, ".env", "PORT=1", "PORT=2").await;
    session.update_provider(|provider| provider.key = None);
    assert_failed(&call_write(&mut session, ".env", "KEY=<secret>\n").await, "would save the mask");
    assert_eq!(read_text(&session, ".env"), format!("# Not <secret>\nKEY={API_KEY}\nPORT=2\n"));
    fs::remove_file(session.get_path(".env")).unwrap();
    assert_failed(&call_write(&mut session, ".env", "KEY=<secret>\n").await, "would save the mask");

    call_write(&mut session, "manual", "Keys are shown as <secret>.").await;
    assert_eq!(call_write(&mut session, "manual", "Tokens are <secret> too.").await.output, "Saved manual.");
}

#[tokio::test]
async fn truncation_marker_is_never_saved_over_omitted_text() {
    let mut session = TestSession::new().await;
    session.write_file("a", "x".repeat(50_000));
    let output = call_read(&mut session, "a").await.output;
    assert_failed(&call_write(&mut session, "a", &output).await, "truncation marker");
    assert_eq!(read_text(&session, "a").len(), 50_000);
}

#[tokio::test]
async fn file_in_unsupported_encoding_is_reported_and_not_modified() {
    let mut session = TestSession::new().await;
    for bytes in [&b"caf\xe9\n"[..], b"\xff\xfec\x00\x00\xd8", b"c\x00a\x00"] {
        session.write_file("a", bytes);
        assert!(call_read(&mut session, "a").await.output.contains("UTF-16"));
        assert_failed(&call_write(&mut session, "a", "caf\u{fffd}\nmore\n").await, "UTF-16");
        assert_eq!(fs::read(session.get_path("a")).unwrap(), bytes);
    }
}

#[tokio::test]
async fn unchanged_lines_retain_their_bytes() {
    let mut session = TestSession::new().await;
    session.write_file("a", "\u{feff}a\nb\r\nc\nd\r\ne");
    call_read(&mut session, "a").await;

    let tool = call_write(&mut session, "a", "\u{feff}a\nb\nC\nd\ne").await;
    assert_eq!(read_text(&session, "a"), "\u{feff}a\nb\r\nC\nd\r\ne");
    assert!(tool.diffs[0].patch.contains(" a\n b\n-c\n+C\n d\n e\n"), "{tool:?}");
    call_edit(&mut session, "a", "a\nb\nC\nd\n", "a\nB\nC\nd\n").await;
    assert_eq!(read_text(&session, "a"), "\u{feff}a\nB\r\nC\nd\r\ne");
}

#[tokio::test]
async fn line_endings_are_converted_on_request_or_reported_as_not_converted() {
    let mut session = TestSession::new().await;
    session.write_file("a", "a\r\nb\r\n");
    call_read(&mut session, "a").await;

    let output = call_write(&mut session, "a", "a\nb\n").await.output;
    assert!(output.starts_with("Nothing was written") && output.contains("set line_endings to lf"), "{output}");
    let tool = session.call_tool("write_file", json!({"path": "a", "content": "a\nb\n", "line_endings": "lf"})).await;
    assert_eq!(tool.diffs[0].patch, "@@ -1,2 +1,2 @@\n-a␍\n-b␍\n+a\n+b\n");
    assert_eq!(read_text(&session, "a"), "a\nb\n");

    for (old_text, new_text, expected) in [("\n", "\r\n", "a\r\nb\r\n"), ("\r\n", "\n", "a\nb\n")] {
        let arguments = json!({"path": "a", "old_text": old_text, "new_text": new_text, "replace_all": true});
        session.call_tool("edit_file", arguments).await;
        assert_eq!(read_text(&session, "a"), expected);
    }
}
