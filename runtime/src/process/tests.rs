use std::{fs::File, io::Read, os::unix::process::ExitStatusExt, time::Duration};

use nix::unistd::{self, getsid};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{ChildStdout, Command},
};

use super::{Pipes, ProcessTree, descendants::list_session_with_descendants, run_process_supervisor};

/// This test is also the entry point of the supervisors that this executable spawns.
#[test]
fn run_process_supervisor_returns_in_other_processes() {
    run_process_supervisor();
}

fn build_script_command(script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", script]);
    command
}

fn spawn_script(script: &str) -> (ProcessTree, BufReader<ChildStdout>) {
    let (tree, Pipes { stdout, .. }) = ProcessTree::spawn_piped(&build_script_command(script)).unwrap();
    (tree, BufReader::new(stdout))
}

async fn read_pid(stdout: &mut BufReader<ChildStdout>) -> Pid {
    let mut line = String::new();
    stdout.read_line(&mut line).await.unwrap();
    Pid::from_raw(line.trim().parse().unwrap()).unwrap()
}

#[tokio::test]
async fn exit_code_and_signal_are_reported() {
    assert_eq!(spawn_script("exit 3").0.wait_for_exit().await.code(), Some(3));
    assert_eq!(spawn_script("kill -USR1 $$").0.wait_for_exit().await.signal(), Some(Signal::USR1.as_raw()));
}

#[tokio::test]
async fn spawn_error_names_its_cause() {
    let error = ProcessTree::spawn_piped(&Command::new("/nonexistent/program")).err().unwrap();
    assert!(error.to_string().contains("No such file"), "{error}");
}

#[tokio::test]
async fn command_runs_in_new_session_without_controlling_terminal() {
    let (tree, pipes) = ProcessTree::spawn_piped(&build_script_command("echo $$; read; : </dev/tty")).unwrap();
    let command = read_pid(&mut BufReader::new(pipes.stdout)).await;

    assert_ne!(getsid(Some(unistd::Pid::from_raw(command.as_raw_pid()))), getsid(None));
    drop(pipes.stdin);
    assert!(!tree.wait_for_exit().await.success());
}

#[tokio::test]
async fn termination_request_sends_sigterm_to_command() {
    let (tree, mut stdout) = spawn_script("trap 'exit 7' TERM; sleep 60 & echo $!; wait");
    let child = read_pid(&mut stdout).await;
    tree.request_termination();

    assert_eq!(tree.wait_for_exit().await.code(), Some(7));
    assert!(test_kill_process(child).is_err());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn setuid_descendant_receives_sigterm_after_its_script_is_killed() {
    // Only root can change the effective user without a setuid file.
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let program = r#"$| = 1; $> = 65534; $SIG{TERM} = sub { print "terminated"; exit }; print $$; sleep 60"#;
    let (tree, mut stdout) = spawn_script(&format!("perl -le '{program}'; echo continued"));
    read_pid(&mut stdout).await;
    tree.kill_processes().await;

    let mut output = String::new();
    stdout.read_to_string(&mut output).await.unwrap();
    assert_eq!(output, "terminated\n");
}

#[tokio::test]
async fn kill_does_not_affect_another_tree() {
    let (first, _first_stdout) = spawn_script("sleep 60");
    let (_second, mut stdout) = spawn_script("sleep 60 & echo $!; wait");
    let child = read_pid(&mut stdout).await;
    first.kill_processes().await;

    assert!(test_kill_process(child).is_ok());
}

#[tokio::test]
async fn process_group_is_killed_when_supervisor_is_signalled() {
    for signal in [Signal::TERM, Signal::KILL] {
        let (tree, mut stdout) = spawn_script("sleep 600 & echo $PPID; wait");
        kill_process(read_pid(&mut stdout).await, signal).unwrap();

        assert_eq!(tree.wait_for_exit().await.signal(), Some(Signal::KILL.as_raw()));
        assert_eq!(stdout.read(&mut [0]).await.unwrap(), 0);
    }
}

#[tokio::test]
async fn descendant_in_another_session_is_killed_when_supervisor_is_killed() {
    let (_tree, mut stdout) =
        spawn_script(r#"echo $PPID; (perl -MPOSIX -le '$| = 1; setsid; print $$; sleep 600'; :) & wait"#);
    let supervisor = read_pid(&mut stdout).await;
    read_pid(&mut stdout).await;
    kill_process(supervisor, Signal::KILL).unwrap();

    assert_eq!(stdout.read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn root_kills_only_its_own_descendants() {
    let (tree, mut stdout) = spawn_script("sleep 600 & echo $!; wait");
    let (other_tree, mut other_stdout) = spawn_script("sleep 600 & echo $!; wait");
    let [child, unrelated] =
        [read_pid(&mut stdout).await, read_pid(&mut other_stdout).await].map(|pid| pid.as_raw_pid());
    let root = tree.get_root();
    assert_eq!([child, unrelated, 0, -1].map(|id| root.has_descendant(id)), [true, false, false, false]);
    root.kill_descendant(unrelated);
    root.kill_descendant(child);

    tree.wait_for_exit().await;
    assert!(other_tree.get_root().has_descendant(unrelated));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn pipe_reader_is_killed_with_warning_after_timeout() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let streams = [File::open("/dev/null").unwrap().into(), writer.try_clone().unwrap().into(), writer.into()];
    let command = build_script_command("echo a | tee >(sleep 600)");
    let tree = ProcessTree::spawn_command(&command, streams, Duration::from_millis(300)).unwrap();
    tree.wait_for_exit().await;

    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    assert!(output.starts_with("a\n[A process that reads a pipe was killed"), "{output}");
}

#[tokio::test]
async fn ps_listing_finds_orphans_in_session_and_children_in_other_sessions() {
    let (_tree, mut stdout) = spawn_script(
        r#"echo $PPID; (set -m; sleep 60 & echo $!); perl -MPOSIX -le '$| = 1; setsid; print $$; sleep 60' & wait"#,
    );
    let (_other_tree, mut other_stdout) = spawn_script("echo $$; sleep 60");
    let supervisor = read_pid(&mut stdout).await;
    let orphan = read_pid(&mut stdout).await;
    let session_leader = read_pid(&mut stdout).await;
    let unrelated = read_pid(&mut other_stdout).await;

    let found = list_session_with_descendants(supervisor);
    assert!(found.contains(&orphan) && found.contains(&session_leader), "{found:?}");
    assert!(!found.contains(&supervisor) && !found.contains(&unrelated), "{found:?}");
}
