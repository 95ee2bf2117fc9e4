use std::{fs, os::unix::fs::symlink, process::Command};

use intent::{Mode, PermissionDecision, ToolStatus};
use runtime::settings::Secret;
use scripted_model::Step;
use serde_json::{Value, json};

use crate::harness::{TestSession, build_read_call};

const PRIVATE_KEY: &str = concat!("-----BEGIN OPENSSH PRIVATE KEY-----", "\nhunter2\n");

fn run_program(session: &TestSession, program: &str, arguments: &[&str]) {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(session.get_path("")).env("HOME", session.directory.path());
    assert!(command.output().unwrap().status.success());
}

async fn call_find(session: &mut TestSession, pattern: &str) -> String {
    session.call_tool("find", json!({"pattern": pattern})).await.output
}

async fn call_grep(session: &mut TestSession, arguments: Value) -> String {
    session.call_tool("grep", arguments).await.output
}

#[tokio::test]
async fn gitignore_above_repository_or_plain_workspace_does_not_apply() {
    let mut session = TestSession::new().await;
    session.write_file("../.gitignore", "*\n");
    session.write_file("src/a.rs", "text\n");
    assert_eq!(call_find(&mut session, "*.rs").await, "src/a.rs\n");

    // The workspace is now an ignored directory of an enclosing repository.
    run_program(&session, "git", &["init", ".."]);
    assert_eq!(call_find(&mut session, "*.rs").await, "src/a.rs\n");

    run_program(&session, "git", &["init"]);
    assert_eq!(call_grep(&mut session, json!({"pattern": "text", "path": "src"})).await, "src/a.rs:1: text\n");
}

#[tokio::test]
async fn find_lists_files_that_git_lists() {
    let mut session = TestSession::new().await;
    run_program(&session, "git", &["init"]);
    run_program(&session, "git", &["init", "nested"]);
    for name in ["a.log", "keep.log", "build/tracked", "build/untracked", "excluded", "nested/b.log", "src/c"] {
        session.write_file(name, "text\n");
    }
    session.write_file(".gitignore", "*.log\n!keep.log\nbuild/\n");
    session.write_file(".ignore", "src\n");
    session.write_file(".git/info/exclude", "excluded\n");
    symlink("src/c", session.get_path("link")).unwrap();
    run_program(&session, "git", &["add", "--force", "build/tracked"]);

    let expected = ".gitignore\n.ignore\nbuild/tracked\nkeep.log\nlink\nnested/b.log\nsrc/c\n";
    assert_eq!(call_find(&mut session, "*").await, expected);
    assert_eq!(
        call_find(&mut session, "a.log").await,
        "[Nothing matches.]\n[Skipped (ignored by git; set path to one to search it): a.log]"
    );
    let output = session.call_tool("find", json!({"pattern": "*", "path": "build"})).await.output;
    assert_eq!(output, "build/tracked\nbuild/untracked\n");
}

#[tokio::test]
async fn fifo_does_not_block_search() {
    let mut session = TestSession::new().await;
    session.write_file("src/a.rs", "text\n");
    fs::create_dir_all(session.get_path(".git/info")).unwrap();
    run_program(&session, "mkfifo", &["../.gitignore", ".gitignore", "src/.gitignore", ".git/info/exclude"]);

    assert_eq!(call_find(&mut session, "*.rs").await, "src/a.rs\n");
    assert_eq!(
        call_grep(&mut session, json!({"pattern": "text"})).await,
        "src/a.rs:1: text\n[Skipped (not a regular file): .gitignore, src/.gitignore]"
    );
    assert!(call_grep(&mut session, json!({"pattern": "text", "path": ".gitignore"})).await.contains("not a regular"));
}

#[tokio::test]
async fn grep_searches_named_large_or_binary_file_and_reports_skipped_ones() {
    let mut session = TestSession::new().await;
    session.write_file("large", ("x".repeat(99_999) + "\n").repeat(340) + "needle");
    session.write_file("binary", b"\xff\n\0needle\n");

    assert_eq!(call_grep(&mut session, json!({"pattern": "needle", "path": "large"})).await, "large:341: needle\n");
    assert_eq!(call_grep(&mut session, json!({"pattern": "needle", "path": "binary"})).await, "binary:2: ␀needle\n");
    assert_eq!(
        call_grep(&mut session, json!({"pattern": "needle"})).await,
        "[Nothing matches.]\n[Skipped (binary; set path to one to search it): binary]\n\
         [Skipped (over 32 MiB; set path to one to search it): large]"
    );
}

#[tokio::test]
async fn globs_accept_absolute_paths_brackets_and_lists() {
    let mut session = TestSession::new().await;
    for name in ["a.ts", "b,c.md", "pages/[id].tsx", "pages/[[...slug]]/page.js", "pages/a.ts"] {
        session.write_file(name, "text\n");
    }
    let absolute_glob = session.get_path("*.ts").display().to_string();
    let cases = [
        (absolute_glob.as_str(), "a.ts\n"),
        ("pages/[id].tsx", "pages/[id].tsx\n"),
        ("[[...slug]]/*.js", "pages/[[...slug]]/page.js\n"),
        ("[ab].ts", "a.ts\npages/a.ts\n"),
        ("*.tsx, *.{md,js}", "b,c.md\npages/[[...slug]]/page.js\npages/[id].tsx\n"),
        ("b,c.md", "b,c.md\n"),
        ("*.ts,!pages/", "a.ts\n"),
        ("/elsewhere/*.ts", "The glob /elsewhere/*.ts is outside the workspace."),
        ("../*.ts", "The glob ../*.ts contains `..`. Set path instead."),
    ];
    for (glob, expected) in cases {
        assert_eq!(call_find(&mut session, glob).await, expected, "{glob}");
    }
    let output = call_grep(&mut session, json!({"pattern": "text", "glob": "*.md,*.tsx"})).await;
    assert_eq!(output, "b,c.md:1: text\npages/[id].tsx:1: text\n");
}

#[tokio::test]
async fn grep_truncates_long_line_around_match_after_redaction() {
    let mut session = TestSession::new().await;
    session.update_provider(|provider| provider.key = Some(Secret::new("sk-0123456789abcdef")));
    session
        .write_file("a", format!("{}needle{}sk-0123456789abcdef{}", "é".repeat(500), "x".repeat(184), "y".repeat(500)));

    let expected = format!("a:1: …{}needle{}<secret>yy…\n", "é".repeat(50), "x".repeat(184));
    assert_eq!(call_grep(&mut session, json!({"pattern": "needle"})).await, expected);
}

#[tokio::test]
async fn grep_reports_truncated_results() {
    let mut session = TestSession::new().await;
    session.write_file("a", "text\n".repeat(100_000));
    for path in ["a", "."] {
        let output = call_grep(&mut session, json!({"pattern": "text", "path": path})).await;
        assert!(output.ends_with(": text\n[There are more. Narrow the search.]"));
    }
}

#[tokio::test]
async fn reading_credentials_requires_permission_except_in_full_mode() {
    for mode in [Mode::Plan, Mode::Ask, Mode::Auto] {
        let mut session = TestSession::new().await;
        session.default_mode = mode;
        session.write_file(".env", "PASSWORD=hunter2\n");
        session.write_file("app/.env.production", "PASSWORD=hunter2\n");
        session.write_file("deploy", PRIVATE_KEY);
        symlink(".env", session.get_path("alias")).unwrap();
        symlink(".env", session.get_path("AGENTS.md")).unwrap();
        for (path, expected_detail) in
            [(".env", ".env"), ("app/.env.production", "app/.env.production"), ("deploy", "deploy"), ("alias", ".env")]
        {
            let grep_call = Step::new_call("grep", json!({"pattern": "hunter", "path": path}));
            session.send_scripted_message("Go", [vec![build_read_call(path), grep_call]]);
            for _ in 0..2 {
                let request = session.answer_permission_request(PermissionDecision::Deny).await;
                assert_eq!((request.detail.as_str(), request.confined), (expected_detail, false));
            }
            session.wait_until_idle().await;
        }
        assert!(!session.get_last_request().contains_text("hunter2"));
        assert!(!session.serialize_journal().contains("hunter2"));
    }
}

#[tokio::test]
async fn read_grant_covers_only_reads_of_its_file() {
    let mut session = TestSession::new().await;
    session.default_mode = Mode::Ask;
    session.write_file(".env", "PASSWORD=hunter2\n");
    session.send_scripted_message("Go", [vec![build_read_call(".env")]]);
    session.answer_permission_request(PermissionDecision::AllowForSession).await;
    session.wait_until_idle().await;
    assert_eq!(call_grep(&mut session, json!({"pattern": "PASS", "path": ".env"})).await, ".env:1: PASSWORD=hunter2\n");

    session.send_scripted_message("Go", [vec![Step::new_call("write_file", json!({"path": ".env", "content": ""}))]]);
    session.answer_permission_request(PermissionDecision::Deny).await;
    session.wait_until_idle().await;
    assert_eq!(session.list_tool_rows().pop().unwrap().status, Some(ToolStatus::Denied));
}

#[tokio::test]
async fn directory_grep_skips_and_lists_credential_files() {
    let mut session = TestSession::new().await;
    session.default_mode = Mode::Ask;
    session.write_file(".env", "PASSWORD=hunter2\n");
    session.write_file(".env.example", "PASSWORD=hunter\n");
    session.write_file("account.json", json!({"private_key": PRIVATE_KEY}).to_string());
    symlink(".env", session.get_path("alias")).unwrap();

    assert_eq!(
        call_grep(&mut session, json!({"pattern": "hunter"})).await,
        ".env.example:1: PASSWORD=hunter\n\
         [Skipped (may hold secrets; set path to one to request permission): .env, account.json, alias]"
    );
}

#[tokio::test]
async fn directory_name_matches_its_files_and_a_multiline_pattern_is_explained() {
    let mut session = TestSession::new().await;
    for name in ["src/deep/a.rs", "tests/b.rs"] {
        session.write_file(name, "one\ntwo\n");
    }
    for pattern in ["src", "!tests"] {
        assert_eq!(session.call_tool("find", json!({"pattern": pattern})).await.output, "src/deep/a.rs\n");
    }
    let output = session.call_tool("grep", json!({"pattern": r"one\ntwo"})).await.output;
    assert_eq!(output, "[Nothing matches.]\n[Each line is searched alone, so a line break never matches.]");
}
