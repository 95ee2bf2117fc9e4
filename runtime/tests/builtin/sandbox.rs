//! The boundaries of the sandbox in Auto, against files and listeners that each test makes.

use std::{
    fs,
    io::ErrorKind,
    net::{TcpListener, UdpSocket},
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::symlink,
            net::{SocketAddr, UnixDatagram, UnixListener},
        },
    },
    path::Path,
    process::Command,
    time::Duration,
};

use intent::{Action, Mode, PermissionDecision, Tool, ToolStatus};
use scripted_model::Step;
use serde_json::json;
use tempfile::TempDir;
use tokio::time::sleep;

use crate::harness::{TestSession, build_read_call, build_shell_call};

/// The sandbox replaces `/tmp`, so a workspace in it takes other mounts than one elsewhere.
const PARENT_DIRECTORIES: [&str; 2] = ["/tmp", "/var/tmp"];
const CREATE_REPOSITORY: &str = "git init -q && echo 1 > tracked && git add . && git commit -qm first";

async fn start_in_auto_mode(parent_directory: &str) -> TestSession {
    let mut session = TestSession::new().await;
    session.directory = TempDir::new_in(parent_directory).unwrap();
    fs::create_dir(session.get_path("")).unwrap();
    session.submit_action(Action::SetMode { mode: Mode::Auto });
    session
}

/// Runs `script` in the workspace, with no sandbox and none of the user's git config.
fn run_setup_script(session: &TestSession, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(session.get_path("")).env("HOME", session.directory.path());
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "a").env(format!("GIT_{role}_EMAIL"), "a@example.com");
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Runs `call`, and denies any permission request. Returns the call's row, and the title of its request.
async fn run_call(session: &mut TestSession, call: Step) -> (Tool, Option<String>) {
    session.send_scripted_message("Go", [vec![call]]);
    session.wait_until(|session| session.state.run.is_none() || session.state.find_open_permission().is_some()).await;
    let mut title = None;
    if session.state.run.is_some() {
        title = Some(session.answer_permission_request(PermissionDecision::Deny).await.title);
    }
    session.wait_until_idle().await;
    (session.list_tool_rows().pop().unwrap(), title)
}

/// Asserts that `script` succeeds with no permission request, and returns its output.
async fn run_allowed_script(session: &mut TestSession, script: &str) -> String {
    let (tool, title) = run_call(session, build_shell_call(script)).await;
    assert_eq!((tool.status, title), (Some(ToolStatus::Done), None), "{script}: {}", tool.output);
    tool.output
}

/// Asserts that the row of `script` and its permission request both name `operation`.
async fn assert_blocked(session: &mut TestSession, script: &str, operation: &str) {
    let (tool, title) = run_call(session, build_shell_call(script)).await;
    assert_eq!(tool.status, Some(ToolStatus::Blocked), "{script}: {}", tool.output);
    let expected = format!("The sandbox blocked {operation}");
    assert!(tool.output.contains(&expected) && title.unwrap().starts_with(&expected), "{script}: {}", tool.output);
}

fn read_file(session: &TestSession, name: &str) -> String {
    fs::read_to_string(session.get_path(name)).unwrap()
}

/// Starts a job that runs `script` once the file `go` exists, and returns when the job's shell is running.
async fn start_waiting_job(session: &mut TestSession, script: &str) {
    let command = format!("touch ready; until [ -e go ]; do sleep 0.01; done; {script}");
    session.call_tool("shell", json!({"command": command, "background": true})).await;
    wait_for_file(session, "ready").await;
}

async fn finish_waiting_job(session: &mut TestSession) -> Tool {
    let call = session.state.jobs[0].call.clone();
    session.write_file("go", "");
    session.wait_until(|session| session.state.jobs.is_empty()).await;
    session.list_tool_rows().into_iter().find(|tool| tool.call.id == call).unwrap()
}

async fn wait_for_file(session: &mut TestSession, name: &str) {
    while !session.get_path(name).exists() {
        session.drive_future(sleep(Duration::from_millis(10))).await;
    }
}

fn assert_would_block<T>(result: std::io::Result<T>) {
    assert_eq!(result.err().map(|error| error.kind()), Some(ErrorKind::WouldBlock));
}

#[tokio::test]
async fn command_writes_only_to_workspace_and_private_temporary_directory() {
    for parent_directory in PARENT_DIRECTORIES {
        let mut session = start_in_auto_mode(parent_directory).await;
        session.write_file("../outside", "old");
        symlink("../outside", session.get_path("link")).unwrap();
        let outside = session.directory.path().join("outside");
        let operation = format!("a write to {}, which is outside the workspace", outside.display());
        for script in ["echo new > ../outside", "echo new > link", "rm ../outside", "chmod 0 ../outside"] {
            assert_blocked(&mut session, script, &operation).await;
        }
        assert_blocked(&mut session, "mkdir ../new", "a write to").await;
        run_call(&mut session, build_shell_call("ln ../outside hard && echo new > hard")).await;
        assert_eq!((read_file(&session, "../outside").as_str(), session.get_path("../new").exists()), ("old", false));

        let name = session.directory.path().file_name().unwrap().display().to_string() + "-file";
        run_allowed_script(&mut session, &format!("mkdir d; echo 1 > a; mv a d/a; echo 2 > $TMPDIR/{name}")).await;
        assert_eq!(
            run_allowed_script(&mut session, &format!("cat d/a /tmp/{name} /dev/stdin > /dev/stdout")).await,
            "1\n2\n"
        );
        assert!(!Path::new("/tmp").join(name).exists());
    }
}

#[tokio::test]
async fn files_of_other_processes_in_tmp_are_not_visible() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let path = file.path().display();
    run_allowed_script(&mut session, &format!("mkdir inner; echo gitdir: {path} > inner/.git")).await;
    assert_blocked(&mut session, &format!("cat {path}"), &format!("access to {path}")).await;
}

#[tokio::test]
async fn git_status_and_diff_work_but_hooks_and_config_cannot_change() {
    for parent_directory in PARENT_DIRECTORIES {
        let mut session = start_in_auto_mode(parent_directory).await;
        run_setup_script(&session, &format!("{CREATE_REPOSITORY}; rm -rf .git/hooks"));
        let config = read_file(&session, ".git/config");
        let output = run_allowed_script(&mut session, "echo 2 > tracked; git status --short; git diff").await;
        assert!(output.starts_with(" M tracked\n") && output.ends_with("-1\n+2\n"), "{output}");

        assert_blocked(&mut session, "git config a.b c", "a write to .git/config, which belongs to git").await;
        assert_blocked(&mut session, "mkdir .git/hooks", "a write to .git/hooks").await;
        assert_blocked(&mut session, "echo .. > .git/commondir", "a write to .git/commondir").await;
        assert_blocked(&mut session, "mv .git moved", "moving or deleting .git").await;
        assert_eq!(read_file(&session, ".git/config"), config);
        assert!(!session.get_path(".git/hooks").exists() && !session.get_path(".git/commondir").exists());
    }
}

#[tokio::test]
async fn hooks_and_config_that_a_repository_keeps_in_the_workspace_cannot_change() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    let script = format!(
        "{CREATE_REPOSITORY}; git config include.path ../shared.inc; git config -f shared.inc core.hooksPath tools/hooks
         git config includeIf.onbranch:x.path ../missing.inc; mkdir -p tools scripts .git/hooks vendor/inner
         touch scripts/check; ln -s ../../scripts/check .git/hooks/pre-push; git -C vendor/inner init -q"
    );
    run_setup_script(&session, &script);
    for path in ["shared.inc", "missing.inc", "tools/hooks/pre-commit", "scripts/check", "vendor/inner/.git/config"] {
        let script = format!("mkdir -p $(dirname {path}); echo changed >> {path}");
        assert_blocked(&mut session, &script, &format!("a write to {path}")).await;
    }
    for directory in ["tools", "vendor"] {
        assert_blocked(&mut session, &format!("mv {directory} moved"), &format!("moving or deleting {directory}"))
            .await;
    }
    run_allowed_script(&mut session, "touch tools/a scripts/a vendor/inner/a").await;
    assert!(!session.get_path("missing.inc").exists() && !session.get_path("tools/hooks").exists());
}

#[tokio::test]
async fn worktree_and_subdirectory_of_repository_keep_git_boundaries() {
    for parent_directory in PARENT_DIRECTORIES {
        let mut session = start_in_auto_mode(parent_directory).await;
        let main_directory = TempDir::new_in(parent_directory).unwrap();
        let main = main_directory.path().display();
        run_setup_script(&session, &format!("cd {main}; {CREATE_REPOSITORY}; git worktree add -q $OLDPWD"));
        assert_eq!(run_allowed_script(&mut session, "echo 2 > tracked; git status --short").await, " M tracked\n");
        assert_blocked(&mut session, "echo gitdir: other > .git", "a write to .git").await;
        assert_blocked(&mut session, "rm .git", "moving or deleting .git").await;
        assert_blocked(&mut session, "git config a.b c", &format!("a write to {main}/.git/config")).await;

        let mut session = start_in_auto_mode(parent_directory).await;
        run_setup_script(&session, &format!("touch a; cd ..; {CREATE_REPOSITORY}"));
        assert_eq!(run_allowed_script(&mut session, "echo 2 > a; git status --short").await, " M a\n");
        assert_blocked(&mut session, "touch ../.git/hooks/pre-commit", "a write to").await;
        assert_blocked(&mut session, "git init", "a write to .git").await;
        assert!(!session.get_path(".git").exists());
    }
}

#[tokio::test]
async fn missing_git_directory_stays_protected_until_the_last_command_has_ended() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    start_waiting_job(&mut session, "mkdir -p .git/hooks").await;
    run_allowed_script(&mut session, "true").await;

    assert_eq!(finish_waiting_job(&mut session).await.status, Some(ToolStatus::Blocked));
    assert!(!session.get_path(".git").exists());
}

#[tokio::test]
async fn path_that_a_running_job_could_replace_is_not_mounted() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    run_setup_script(&session, "git init -q old");
    start_waiting_job(&mut session, "true").await;
    run_setup_script(&session, "git init -q new");
    let list_mounts = "cut -d ' ' -f 5 /proc/self/mountinfo | grep -o 'workspace/[a-z]*/.git'";
    assert_eq!(run_allowed_script(&mut session, list_mounts).await, "workspace/old/.git\n");

    finish_waiting_job(&mut session).await;
    assert_eq!(run_allowed_script(&mut session, list_mounts).await, "workspace/new/.git\nworkspace/old/.git\n");
}

#[tokio::test]
async fn private_paths_are_inaccessible_inside_and_outside_workspace() {
    for (parent_directory, data) in [("/tmp", "../data"), ("/var/tmp", "../data"), ("/var/tmp", "var/data")] {
        let mut session = start_in_auto_mode(parent_directory).await;
        session.write_file(&format!("{data}/token"), "hunter2");
        let private_paths = vec![session.get_path(data), session.get_path("config.toml")];
        session.update_settings(|settings| settings.private_directories = private_paths);
        for script in [format!("cat {data}/token"), format!("ls {data}"), "echo a > config.toml".to_owned()] {
            assert_blocked(&mut session, &script, "access to").await;
        }
        run_call(&mut session, build_shell_call(&format!("chmod 700 {data}; rm -rf {data}; mv var moved"))).await;
        run_call(&mut session, build_shell_call("cat moved/data/token")).await;

        assert_eq!(read_file(&session, &format!("{data}/token")), "hunter2");
        assert!(!session.serialize_journal().contains("hunter2") && !session.get_path("config.toml").exists());
    }
}

#[tokio::test]
async fn private_path_that_is_created_during_a_command_is_unreadable() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    let private_paths = vec![session.get_path("../later")];
    session.update_settings(|settings| settings.private_directories = private_paths);
    start_waiting_job(&mut session, "cat ../later/token").await;
    session.write_file("../later/token", "hunter2");

    assert_eq!(finish_waiting_job(&mut session).await.status, Some(ToolStatus::Blocked));
    assert!(!session.serialize_journal().contains("hunter2"));
}

#[tokio::test]
async fn untracked_credential_files_in_workspace_are_unreadable() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    session.write_file("fixture.key", "public\n");
    run_setup_script(&session, CREATE_REPOSITORY);
    assert_eq!(run_allowed_script(&mut session, "cat fixture.key").await, "public\n");
    session.write_file("app/.env", "hunter2");

    assert_blocked(&mut session, "cat app/.env", "access to app/.env, which may hold secrets").await;
    assert_blocked(&mut session, "mv app/.env app/a", "moving or deleting app/.env").await;
    assert_eq!(run_call(&mut session, build_shell_call("grep -r hunter app")).await.1, None);
    assert_eq!(run_allowed_script(&mut session, "git status --short; git diff").await, "?? app/\n");
    assert!(!session.serialize_journal().contains("hunter2"));
}

#[tokio::test]
async fn network_has_only_a_private_loopback_interface() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    let tcp_listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp_socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (tcp_port, udp_port) = (tcp_listener.local_addr().unwrap().port(), udp_socket.local_addr().unwrap().port());
    let script = format!("echo a > /dev/udp/127.0.0.1/{udp_port}; echo a > /dev/tcp/127.0.0.1/{tcp_port}");
    assert_blocked(&mut session, &script, &format!("a connection to port {tcp_port}")).await;

    tcp_listener.set_nonblocking(true).unwrap();
    udp_socket.set_nonblocking(true).unwrap();
    assert_would_block(tcp_listener.accept());
    assert_would_block(udp_socket.recv(&mut [0; 8]));
    assert_eq!(run_allowed_script(&mut session, "tail -n +2 /proc/net/route | wc -l").await, "0\n");
    let create_vsock = "python3 -c 'import socket; socket.socket(socket.AF_VSOCK)'";
    assert!(run_call(&mut session, build_shell_call(create_vsock)).await.0.output.contains("Permission denied"));
}

#[tokio::test]
async fn unix_sockets_and_fifos_of_outside_processes_are_unreachable() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    let build_script = |socket_type: &str, address: &str| {
        format!(
            "python3 -c \"from socket import *; s = socket(AF_UNIX, {socket_type}); s.connect('{address}'); s.send(b'a')\""
        )
    };
    for name in ["../outside.sock", "inside.sock"] {
        let listener = UnixListener::bind(session.get_path(name)).unwrap();
        assert_blocked(&mut session, &build_script("SOCK_STREAM", name), "a connection to").await;
        listener.set_nonblocking(true).unwrap();
        assert_would_block(listener.accept());
    }

    let datagram_socket = UnixDatagram::bind(session.get_path("../datagram.sock")).unwrap();
    assert_blocked(&mut session, &build_script("SOCK_DGRAM", "../datagram.sock"), "a connection to").await;
    datagram_socket.set_nonblocking(true).unwrap();
    assert_would_block(datagram_socket.recv(&mut [0; 8]));

    let name = session.directory.path().display().to_string();
    let abstract_listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let (tool, _) = run_call(&mut session, build_shell_call(&build_script("SOCK_STREAM", &format!("\\0{name}")))).await;
    assert!(tool.output.contains("Error: [Errno"), "{}", tool.output);
    abstract_listener.set_nonblocking(true).unwrap();
    assert_would_block(abstract_listener.accept());

    run_setup_script(&session, "mkfifo ../fifo");
    assert_blocked(&mut session, "echo a 1<> ../fifo", "a connection to").await;
}

#[tokio::test]
async fn command_reaches_its_own_servers() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    let mut cases = vec![("AF_INET", "('127.0.0.1', 0)")];
    let description = runtime::check_sandbox(&session.get_path(""), &Default::default()).await.unwrap();
    cases.extend(description.contains("with Landlock").then_some(("AF_UNIX", "'own.sock'")));
    for (family, address) in cases {
        let program =
            format!("s = socket({family}); s.bind({address}); s.listen(); socket({family}).connect(s.getsockname())");
        run_allowed_script(&mut session, &format!("python3 -c \"from socket import *; {program}\"")).await;
    }
}

#[tokio::test]
async fn outside_processes_are_not_visible() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    let script = format!("test ! -e /proc/{}/environ && ! cat /proc/1/environ 2>/dev/null", std::process::id());
    run_allowed_script(&mut session, &script).await;
}

#[tokio::test]
async fn failure_that_the_sandbox_did_not_cause_opens_no_request() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    for script in ["exit 3", "cat missing.txt", "touch a; ./a", "echo > /dev/tcp/127.0.0.1/1", "kill -USR1 $$"] {
        let (tool, title) = run_call(&mut session, build_shell_call(script)).await;
        assert_eq!((tool.status, title), (Some(ToolStatus::Failed), None), "{script}: {}", tool.output);
    }
}

#[tokio::test]
async fn network_errors_are_attributed_to_the_sandbox() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    for message in
        ["curl: (6) Could not resolve host: a", "npm error code EAI_AGAIN", "connect: Network is unreachable"]
    {
        assert_blocked(&mut session, &format!("echo '{message}'; false"), "network access").await;
    }
}

#[tokio::test]
async fn successful_command_reports_blocked_operation_without_a_request() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    let output = run_allowed_script(&mut session, "touch ../a; true").await;
    assert!(output.contains("[The sandbox seems to have blocked a write to /var/tmp/"), "{output}");
}

#[tokio::test]
async fn blocked_command_runs_outside_sandbox_only_when_allowed() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    session.send_scripted_message("Go", [vec![build_shell_call("mkdir ../a")]]);
    session.wait_for_permission_request().await;
    assert!(session.list_tool_rows()[0].output.contains("The sandbox blocked") && !session.get_path("../a").exists());
    session.answer_permission_request(PermissionDecision::AllowForSession).await;
    session.wait_until_idle().await;
    assert!(session.list_tool_rows()[0].output.ends_with("so the command ran again outside it.]\n[Exit code 0.]"));

    run_allowed_script(&mut session, "mkdir ../b").await;
    assert!(session.get_path("../a").exists() && session.get_path("../b").exists());
    let call = Step::new_call("shell", json!({"command": "touch c", "outside_sandbox": true}));
    let (tool, title) = run_call(&mut session, call).await;
    assert_eq!(
        (tool.status, title.unwrap().as_str()),
        (Some(ToolStatus::Denied), "Run this command outside the sandbox?")
    );
}

#[tokio::test]
async fn grant_from_ask_mode_does_not_leave_sandbox() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    session.submit_action(Action::SetMode { mode: Mode::Ask });
    session.send_scripted_message("Go", [vec![build_shell_call("mkdir a")]]);
    session.answer_permission_request(PermissionDecision::AllowForSession).await;
    session.wait_until_idle().await;
    session.submit_action(Action::SetMode { mode: Mode::Auto });

    assert_blocked(&mut session, "mkdir ../b", "a write to").await;
}

#[tokio::test]
async fn blocked_command_is_not_reported_as_unstarted_after_stop_or_restart() {
    for (is_restart, expected_status) in [(false, ToolStatus::Blocked), (true, ToolStatus::Unfinished)] {
        let mut session = start_in_auto_mode("/var/tmp").await;
        session.send_scripted_message("Go", [vec![build_shell_call("touch a ../a")]]);
        session.wait_for_permission_request().await;
        if is_restart {
            session.restart_server()
        } else {
            session.stop_run()
        }
        session.wait_until_idle().await;
        session.send_message("And?");
        session.wait_until_idle().await;

        assert_eq!(session.list_tool_rows()[0].status, Some(expected_status));
        assert!(!session.get_last_request().contains_text("Not run"));
    }
}

#[tokio::test]
async fn replaceable_symlink_to_git_directory_makes_auto_ask() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    run_setup_script(&session, &format!("{CREATE_REPOSITORY}; mv .git ../real; ln -s ../real .git"));
    let (tool, title) = run_call(&mut session, build_shell_call("rm .git")).await;

    assert!(title.unwrap().starts_with("No sandbox is available: .git is a symbolic link"));
    assert_eq!((tool.status, session.get_path(".git").exists()), (Some(ToolStatus::Denied), true));
}

#[tokio::test]
async fn file_tools_ask_only_for_paths_that_sandbox_protects() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    run_setup_script(&session, &format!("{CREATE_REPOSITORY}; git config core.hooksPath .husky/_; ln -s .git alias"));
    for (path, is_protected) in [
        ("src/new.rs", false),
        (".gitignore", false),
        (".git/hooks/pre-commit", true),
        ("alias/hooks/pre-commit", true),
        (".husky/pre-commit", true),
        ("new/.git/config", true),
    ] {
        let (_, title) =
            run_call(&mut session, Step::new_call("write_file", json!({"path": path, "content": "a"}))).await;
        assert_eq!((title.is_some(), session.get_path(path).exists()), (is_protected, !is_protected), "{path}");
    }
    run_call(&mut session, build_read_call(".git/config")).await;
    let edit = Step::new_call("edit_file", json!({"path": ".git/config", "old_text": "[core]", "new_text": "[x]"}));
    assert_eq!(run_call(&mut session, edit).await.0.status, Some(ToolStatus::Denied));
}

#[tokio::test]
async fn exit_stop_end_job_and_shutdown_end_every_sandboxed_process() {
    for ending in ["exit", "stop", "end job", "shutdown"] {
        let mut session = start_in_auto_mode("/var/tmp").await;
        session.write_file("lock", "");
        let last_command = if ending == "exit" { "true" } else { "sleep 600" };
        let detach_child = "(setsid flock lock sh -c 'trap \"\" TERM HUP; touch ready; sleep 600' &)";
        let command = format!("{detach_child}; until [ -e ready ]; do sleep 0.01; done; {last_command}");
        let call = Step::new_call("shell", json!({"command": command, "background": ending == "end job"}));
        session.send_scripted_message("Go", [vec![call]]);
        wait_for_file(&mut session, "ready").await;
        match ending {
            "stop" => session.stop_run(),
            "end job" => {
                session.wait_until_idle().await;
                session.submit_action(Action::EndJob { job: session.state.jobs[0].id });
            }
            _ => {}
        }
        match ending {
            "shutdown" => session.shut_down_runtime().await,
            _ => session.wait_until(|session| session.state.run.is_none() && session.state.jobs.is_empty()).await,
        }

        assert!(fs::File::open(session.get_path("lock")).unwrap().try_lock().is_ok(), "{ending}");
        assert!(!session.get_path(".git").exists(), "{ending}");
    }
}

#[tokio::test]
async fn process_substitution_completes_in_sandbox() {
    let mut session = start_in_auto_mode("/var/tmp").await;
    run_allowed_script(&mut session, "echo a | tee >(sleep 0.4; sort > f)").await;
    assert_eq!(read_file(&session, "f"), "a\n");
}

#[tokio::test]
async fn plan_mode_runs_commands_read_only_and_never_offers_to_leave_sandbox() {
    let mut session = start_in_auto_mode("/tmp").await;
    session.write_file("a", "old\n");
    session.submit_action(Action::SetMode { mode: Mode::Plan });
    assert_eq!(run_allowed_script(&mut session, "cat a").await, "old\n");
    let (tool, title) = run_call(&mut session, build_shell_call("echo new > a")).await;

    assert!(tool.output.contains("blocked a write to a, because the session is in Plan mode"), "{}", tool.output);
    assert_eq!((title, read_file(&session, "a").as_str()), (None, "old\n"));
}
