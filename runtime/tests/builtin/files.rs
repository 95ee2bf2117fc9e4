use std::{fs, os::unix::fs::symlink};

use intent::ToolStatus;
use scripted_model::Step;
use serde_json::{Value, json};

use crate::harness::{APIS, TestSession};

fn encode_utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn build_edit_arguments(old: &str, new: &str) -> Value {
    json!({"path": "a", "old_text": old, "new_text": new})
}

#[tokio::test]
async fn file_tools_preserve_encoding_and_line_endings() {
    let encoders: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| encode_utf16(&text.replace('\n', "\r\n")),
    ];
    let mut session = TestSession::new().await;
    for encode_text in encoders {
        session.write_file("a", encode_text("één\ntwo (2)\nthree\n"));
        assert_eq!(session.call_tool("read_file", json!({"path": "a"})).await.output, "één\ntwo (2)\nthree\n");

        let tool = session.call_tool("edit_file", build_edit_arguments("één\ntwo (2)", "één\n$1\nand a half")).await;
        assert_eq!(tool.diffs[0].patch, "@@ -1,3 +1,4 @@\n één\n-two (2)\n+$1\n+and a half\n three\n");
        assert_eq!(fs::read(session.get_path("a")).unwrap(), encode_text("één\n$1\nand a half\nthree\n"));

        session.call_tool("write_file", json!({"path": "a", "content": "all\nnew\n"})).await;
        assert_eq!(fs::read(session.get_path("a")).unwrap(), encode_text("all\nnew\n"));
    }
}

#[tokio::test]
async fn edit_preserves_mixed_line_endings() {
    let mut session = TestSession::new().await;
    session.write_file("a", "a\r\nb\nc\r\nd");
    session.call_tool("read_file", json!({"path": "a"})).await;
    session.call_tool("edit_file", build_edit_arguments("b", "b\nb")).await;
    session.call_tool("edit_file", build_edit_arguments("d", "d\nd")).await;

    assert_eq!(fs::read(session.get_path("a")).unwrap(), b"a\r\nb\nb\nc\r\nd\r\nd");
}

#[tokio::test]
async fn invalid_call_reports_error_and_modifies_nothing() {
    let mut session = TestSession::new().await;
    session.write_file("a", "x x");
    session.write_file("latin", b"caf\xe9");
    session.write_file("binary", b"\x00\x01");
    session.call_tool("read_file", json!({"path": "a"})).await;
    let cases = [
        ("edit_file", build_edit_arguments("x", "y"), "occurs 2 times"),
        ("edit_file", build_edit_arguments("z", "y"), "does not occur"),
        ("edit_file", json!({"path": "latin", "old_text": "c", "new_text": "k"}), "would damage it"),
        ("read_file", json!({"path": "binary"}), "is not text"),
        ("read_file", json!({"path": "nothing"}), "No such file"),
        ("read_file", json!({"path": "a", "offset": 9}), "only 1 lines"),
        ("read_file", json!({"file": "a"}), "missing field `path`"),
        ("grep", json!({"pattern": "("}), "not a regular expression"),
        ("teleport", json!({}), "no tool called teleport"),
    ];
    for (name, arguments, expected_message) in cases {
        let tool = session.call_tool(name, arguments).await;
        assert!(tool.status == Some(ToolStatus::Failed) && tool.output.contains(expected_message), "{tool:?}");
    }
    assert_eq!(fs::read(session.get_path("a")).unwrap(), b"x x");

    session.call_tool("edit_file", json!({"path": "a", "old_text": "x", "new_text": "y", "replace_all": true})).await;
    assert_eq!(fs::read(session.get_path("a")).unwrap(), b"y y");
}

#[tokio::test]
async fn malformed_arguments_fail_call_and_history_remains_valid() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        session.send_scripted_message("Go", [vec![Step::new_partial_call("shell", r#"{"command": "touch a""#)]]);
        session.wait_until_idle().await;

        assert_eq!(session.get_transcript()[1..], ["shell: Failed", "text: Noted.", "end: Completed"]);
        assert!(!session.get_path("a").exists());
    }
}

#[tokio::test]
async fn read_file_paginates_long_file() {
    let mut session = TestSession::new().await;
    session.write_file("a", (1..=100_000).map(|number| format!("{number:07}\n")).collect::<String>());

    let first = session.call_tool("read_file", json!({"path": "a"})).await.output;
    assert!(first.ends_with("0004096\n[Lines 1 to 4096 of 100000. Read on with offset 4097.]"));
    assert_eq!(
        session.call_tool("read_file", json!({"path": "a", "offset": 100_000, "limit": 5})).await.output,
        "0100000\n"
    );
}

#[tokio::test]
async fn file_tools_reject_paths_outside_workspace_or_in_private_directories() {
    let mut session = TestSession::new().await;
    let outside = session.directory.path().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("file"), "hidden").unwrap();
    session.write_file("data/journal", "hidden");
    session.update_settings(|settings| settings.private_directories = vec![session.get_path("data")]);
    symlink(&outside, session.get_path("folder")).unwrap();
    symlink(outside.join("file"), session.get_path("link")).unwrap();
    symlink(outside.join("new"), session.get_path("dangling")).unwrap();
    symlink(session.get_path("data"), session.get_path("alias")).unwrap();

    let absolute = outside.join("file").display().to_string();
    let escapes = ["../outside/file", &absolute, "link", "folder/file", "folder/new", "dangling", "dangling/"];
    for path in escapes.into_iter().chain(["missing/../../outside/new", "data/journal", "alias/new"]) {
        for name in ["read_file", "write_file", "grep"] {
            let tool = session.call_tool(name, json!({"path": path, "content": "changed", "pattern": "."})).await;
            assert_eq!(tool.status, Some(ToolStatus::Failed), "{tool:?}");
        }
    }
    assert_eq!(session.call_tool("grep", json!({"pattern": "hidden"})).await.output, "[Nothing matches.]");
    assert_eq!(session.call_tool("find", json!({"pattern": "*"})).await.output, "[Nothing matches.]");
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(fs::read(outside.join("file")).unwrap(), b"hidden");

    let inside = session.get_path("deep/new/file").display().to_string();
    assert_eq!(
        session.call_tool("write_file", json!({"path": inside, "content": ""})).await.output,
        "Saved deep/new/file."
    );
}

#[tokio::test]
async fn find_and_grep_skip_gitignored_files() {
    let mut session = TestSession::new().await;
    for name in ["src/b.rs", "src/a.rs", "src/a.txt", "target/c.rs", ".git/d.rs"] {
        session.write_file(name, "one\r\ntwo\r\n");
    }
    session.write_file("wide.rs", encode_utf16("two"));
    session.write_file(".gitignore", "target\n");

    assert_eq!(session.call_tool("find", json!({"pattern": "*.rs"})).await.output, "src/a.rs\nsrc/b.rs\nwide.rs\n");
    assert_eq!(
        session.call_tool("find", json!({"pattern": "a.*", "path": "src"})).await.output,
        "src/a.rs\nsrc/a.txt\n"
    );
    let found = session.call_tool("grep", json!({"pattern": "^two$", "glob": "*.rs"})).await.output;
    assert_eq!(found, "src/a.rs:2: two\nsrc/b.rs:2: two\nwide.rs:1: two\n");
}

#[tokio::test]
async fn agents_md_is_reloaded_for_each_run_in_any_encoding() {
    let mut session = TestSession::new().await;
    for (bytes, text) in [("\u{feff}Use\r\ntabs.\r\n".into(), "\n\nUse\ntabs."), (encode_utf16("Sí.\r\n"), "\n\nSí.")]
    {
        session.write_file("AGENTS.md", bytes);
        session.send_message("Hello");
        session.wait_until_idle().await;
        assert!(session.get_last_request().messages[0].text.ends_with(text));
    }

    fs::rename(session.get_path("AGENTS.md"), session.get_path("../elsewhere")).unwrap();
    symlink("../elsewhere", session.get_path("AGENTS.md")).unwrap();
    session.send_message("Hello");
    session.wait_until_idle().await;
    assert!(!session.get_last_request().contains_text("Sí."));
    assert!(
        session
            .get_transcript()
            .contains(&"Warning: AGENTS.md was left out. AGENTS.md is outside the workspace.".into())
    );
}

#[tokio::test]
async fn instructions_are_read_from_repository_root_to_workspace_and_claude_file_is_a_fallback() {
    let mut session = TestSession::new().await;
    session.write_file("../AGENTS.md", "Root rule.");
    session.write_file("../CLAUDE.md", "Shadowed rule.");
    session.write_file("CLAUDE.md", "Local rule.");
    let local_section = "\n\nThe workspace's CLAUDE.md says:\n\nLocal rule.";
    for root_section in ["", "\n\nThe workspace's ../AGENTS.md says:\n\nRoot rule."] {
        session.send_message("Hello");
        session.wait_until_idle().await;
        let instructions = &session.get_last_request().messages[0].text;
        assert!(instructions.ends_with(&format!("app.{root_section}{local_section}")), "{instructions}");
        session.write_file("../.git/HEAD", "ref: refs/heads/main\n");
    }
}

#[tokio::test]
async fn edit_that_does_not_match_reports_nearest_lines_and_what_differs() {
    let mut session = TestSession::new().await;
    session.write_file("a", "fn main() {\n\tlet price = \"5\u{a0}€\";\n\tprintln!(\"it’s {price}\");\n}\n");
    session.call_tool("read_file", json!({"path": "a"})).await;
    for (old_text, expected) in [
        (
            "fn main() {\n    let price",
            "In line 2, column 1, the file has a tab where old_text has a space. The nearest text, from line 1, is:\n\
             fn main() {\n\tlet price = \"5\u{a0}€\";",
        ),
        ("\"5 €\"", "In line 2, column 16, the file has a no-break space (U+00A0) where old_text has a space."),
        ("println!(\"it's {price}\");", "In line 3, column 14, the file has `’` (U+2019) where old_text has `'`."),
        ("struct Unrelated;", "No line resembles it."),
    ] {
        let tool = session.call_tool("edit_file", json!({"path": "a", "old_text": old_text, "new_text": ""})).await;
        assert!(tool.output.starts_with(&format!("old_text does not occur in a. {expected}")), "{}", tool.output);
    }
}
