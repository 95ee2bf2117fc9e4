//! Auto mode in the real server, with a home directory that the test owns.

use std::{
    env,
    fs::{self, File, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use nix::sys::signal::Signal;
use scripted_model::{Server as Model, Step};
use serde_json::{Value, json};

use crate::{
    build_command, start_server_with_model_and_home,
    support::{Server, Session, TestHome, wait_until},
};

const CARGO_MANIFEST: &str = "[package]\nname = \"sum\"\nedition = \"2024\"\n";
const RUST_SOURCE: &str =
    "pub fn add(a: u8, b: u8) -> u8 { a - b }\n#[test]\nfn adds() { assert_eq!(add(3, 2), 5); }\n";
const NODE_SERVER: &str = "export default (await import('node:http')).createServer((_, reply) => reply.end('4'));\n";
const NODE_TEST: &str = "import assert from 'node:assert';
import { once } from 'node:events';
import test from 'node:test';
import server from './server.mjs';
test('server replies', async context => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.after(() => server.close());
  assert.equal(await (await fetch(`http://127.0.0.1:${server.address().port}`)).text(), '5');
});
";
const PYTHON_TEST: &str = "from total import add
def test_add(tmp_path):
    (tmp_path / 'sum').write_text(str(add(3, 2)))
    assert (tmp_path / 'sum').read_text() == '5'
";

fn build_shell_call(command: &str) -> Step {
    Step::new_call("shell", json!({"command": command}))
}

/// A killed server leaves the sandbox's temporary directory behind, so that is put in the home directory.
fn create_home() -> TestHome {
    let home = TestHome::new();
    let directory = home.resolve_path("").display().to_string();
    home.with_env("TMPDIR", &directory)
}

fn write_home_file(home: &TestHome, name: &str, text: &str) {
    fs::create_dir_all(home.resolve_path(name).parent().unwrap()).unwrap();
    fs::write(home.resolve_path(name), text).unwrap();
}

async fn create_auto_session(server: &Server) -> Session {
    let session = server.create_session().await;
    server.send_command(&session, json!({"type": "set_mode", "mode": "auto"})).await;
    session
}

/// Runs `calls` in one turn, and returns the view when the turn has ended or needs permission.
async fn run_calls(model: &Model, server: &Server, session: &Session, calls: Vec<Step>) -> Value {
    model.add_replies("Go", calls.into_iter().map(|call| vec![call]));
    server.send_command(session, build_command("send", "Go")).await;
    server.wait_for_view(session, |view| !view["approval"].is_null() || view["run"].is_null()).await
}

/// Returns the view when `script` has ended or needs permission, in a new session.
async fn run_script(model: &Model, server: &Server, script: &str) -> Value {
    run_calls(model, server, &create_auto_session(server).await, vec![build_shell_call(script)]).await
}

#[tokio::test]
async fn task_of_40_calls_builds_and_tests_a_project_with_no_prompt() {
    // The toolchain's own directory needs no rustup, whose home is not this test's.
    let toolchain_directory = Path::new(env!("CARGO")).parent().unwrap().display();
    let home = create_home().with_env("PATH", &format!("{toolchain_directory}:/usr/bin:{}", env::var("PATH").unwrap()));
    write_home_file(&home, ".npmrc", "update-notifier=false\n");
    write_home_file(&home, "workspace/README.md", "# Sum\n");
    let commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm first";
    assert!(home.build_shell_command(commit).status().await.unwrap().success());
    let (model, server) = start_server_with_model_and_home(home).await;

    let build_write = |path, content| (Step::new_call("write_file", json!({"path": path, "content": content})), "done");
    let build_read = |path| (Step::new_call("read_file", json!({"path": path})), "done");
    let build_edit = |path, old_text, new_text| {
        (Step::new_call("edit_file", json!({"path": path, "old_text": old_text, "new_text": new_text})), "done")
    };
    let build_success = |command| (build_shell_call(command), "done");
    let build_failure = |command| (build_shell_call(command), "failed");
    let steps: [_; 40] = [
        build_success("git status"),
        build_success("git log --oneline"),
        build_success("ls -la"),
        build_read("README.md"),
        build_write(".gitignore", "target\n__pycache__\n.pytest_cache\n"),
        build_write("Cargo.toml", CARGO_MANIFEST),
        build_write("src/lib.rs", RUST_SOURCE),
        build_failure("cargo test --lib"),
        (Step::new_call("grep", json!({"pattern": "fn add"})), "done"),
        build_read("src/lib.rs"),
        build_edit("src/lib.rs", "a - b", "a + b"),
        build_success("cargo test > /tmp/cargo.log 2>&1"),
        build_success("grep '1 passed' /tmp/cargo.log"),
        build_write("src/main.rs", "fn main() { println!(\"{}\", sum::add(3, 2)); }\n"),
        build_success("cargo build"),
        build_success("test $(target/debug/sum) = 5"),
        build_success("git status --short"),
        build_write("package.json", r#"{"scripts": {"test": "node web/test.mjs"}}"#),
        build_write("web/server.mjs", NODE_SERVER),
        build_write("web/test.mjs", NODE_TEST),
        build_failure("npm test"),
        build_read("web/server.mjs"),
        build_edit("web/server.mjs", "'4'", "'5'"),
        build_success("npm test"),
        build_success("mkdir python"),
        build_success("printf 'def add(a, b):\\n    return a * b\\n' > python/total.py"),
        build_write("python/test_total.py", PYTHON_TEST),
        build_failure("pytest python"),
        build_read("python/total.py"),
        build_edit("python/total.py", "a * b", "sum([a, b])"),
        build_success("cd python && pytest -q"),
        (Step::new_call("find", json!({"pattern": "**/*.py"})), "done"),
        build_edit("README.md", "# Sum\n", "# Sum\n\nAdds numbers.\n"),
        build_success("git diff | grep '+Adds numbers.'"),
        build_success("git diff --stat"),
        build_success("mv python scripts"),
        build_success("cp target/debug/sum $(mktemp -d)"),
        build_success("rm -r target"),
        build_success("wc -l src/*.rs web/*.mjs scripts/*.py"),
        build_success("git status --short"),
    ];
    let (calls, expected_statuses): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
    let view = run_calls(&model, &server, &create_auto_session(&server).await, calls).await;

    let rows = view["timeline"].as_array().unwrap();
    let statuses: Vec<_> = rows.iter().filter(|row| row["kind"] == "tool").map(|row| &row["status"]).collect();
    assert_eq!(statuses, expected_statuses, "{view:#}");
    assert_eq!(rows.last().unwrap()["outcome"], "completed");
    assert!(!view.to_string().contains("The sandbox"), "{view:#}");
}

#[tokio::test]
async fn command_cannot_read_credentials_or_data_or_reach_the_server() {
    let home = create_home().with_config("# hunter2");
    let names = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".cargo/credentials.toml"];
    for name in names.into_iter().chain([".npmrc"]) {
        write_home_file(&home, name, "hunter2");
    }
    let (model, server) = start_server_with_model_and_home(home).await;
    for name in names.into_iter().chain(["config.toml", "data/midturn.db"]) {
        let view = run_script(&model, &server, &format!("cat ~/{name}")).await;
        let expected = format!("The sandbox blocked access to ~/{name}, which may hold secrets.");
        assert!(view["approval"]["title"].as_str().is_some_and(|title| title.starts_with(&expected)), "{view:#}");
        assert!(!view.to_string().contains("hunter2"));
    }
    assert!(!run_script(&model, &server, "cat ~/.npmrc").await.to_string().contains("hunter2"));

    let port = server.url.rsplit(':').next().unwrap();
    let view = run_script(&model, &server, &format!("echo > /dev/tcp/127.0.0.1/{port}")).await;
    let expected = format!("The sandbox blocked a connection to port {port}. Run this command again outside it?");
    assert_eq!(view["approval"]["title"], expected);
}

#[tokio::test]
async fn boundaries_hold_when_the_workspace_is_the_home_directory() {
    let home = create_home();
    write_home_file(&home, ".config/gh/hosts.yml", "hunter2");
    let directory = home.resolve_path("").display().to_string();
    let (model, server) = start_server_with_model_and_home(home.with_args(&["--workspace", &directory])).await;
    let read_call = Step::new_call("read_file", json!({"path": ".config/gh/hosts.yml"}));
    let scripts = [
        "cat .config/gh/hosts.yml",
        "cat data/midturn.db",
        "echo a > config.toml",
        "echo a > .gitconfig",
        "mv .config a",
    ];
    for call in scripts.map(build_shell_call).into_iter().chain([read_call]) {
        let view = run_calls(&model, &server, &create_auto_session(&server).await, vec![call]).await;
        assert!(!view["approval"].is_null() && !view.to_string().contains("hunter2"), "{view:#}");
    }
    assert!(["config.toml", ".gitconfig", ".config/git"].iter().all(|name| !server.home.resolve_path(name).exists()));
}

#[tokio::test]
async fn auto_asks_and_says_why_if_bubblewrap_is_missing_or_fails() {
    let failing_program = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
    for (path, expected_reason) in [
        ("bin/other", "bubblewrap (bwrap) is not installed"),
        ("workspace/bin/bwrap", "bubblewrap (bwrap) is not installed"),
        ("bin/bwrap", "bwrap: setting up uid map: Permission denied"),
    ] {
        let home = create_home();
        write_home_file(&home, path, failing_program);
        fs::set_permissions(home.resolve_path(path), Permissions::from_mode(0o755)).unwrap();
        let search_path = home.resolve_path(path).with_file_name("").display().to_string();
        let (model, server) = start_server_with_model_and_home(home.with_env("PATH", &search_path)).await;
        let view = run_script(&model, &server, "echo a > a").await;

        let expected_title = format!("No sandbox is available: {expected_reason}. Run this command without one?");
        assert_eq!(view["approval"]["title"], expected_title);
        assert_eq!(["a", ".git"].map(|name| server.home.resolve_path("workspace").join(name).exists()), [false; 2]);
        let report = String::from_utf8(server.home.run_cli(&["doctor"]).await.stdout).unwrap();
        assert!(report.contains(&format!("absent  Sandbox: {expected_reason}. Auto will ask")), "{report}");
    }
}

#[tokio::test]
async fn doctor_names_the_sandbox() {
    let home = create_home().with_env("PATH", "/usr/bin");
    let report = String::from_utf8(home.run_cli(&["doctor"]).await.stdout).unwrap();
    assert!(report.contains("ok      Sandbox: bubblewrap"), "{report}");
}

#[tokio::test]
async fn killed_server_leaves_no_sandboxed_process_and_its_placeholder_is_reused() {
    let (model, server) = start_server_with_model_and_home(create_home()).await;
    let workspace = server.home.resolve_path("workspace");
    let command = "setsid flock lock sh -c 'touch ready; sleep 600' & sleep 600";
    let call = Step::new_call("shell", json!({"command": command, "background": true}));
    run_calls(&model, &server, &create_auto_session(&server).await, vec![call]).await;
    wait_until("the lock is held", || workspace.join("ready").exists()).await;
    let (home, _) = server.stop_with_signal(Signal::SIGKILL).await;
    wait_until("the lock is released", || File::open(workspace.join("lock")).unwrap().try_lock().is_ok()).await;

    run_script(&model, &home.start_server().await, "true").await;
    assert!(!workspace.join(".git").exists());
}
