//! How a supervisor finds, inspects and kills its descendants on each operating system.

use std::{
    collections::HashSet,
    fs, io,
    os::unix::fs::FileTypeExt,
    process::{Command, Stdio},
};

use nix::unistd;
use rustix::{
    io::Errno,
    process::{
        Pid, Signal, WaitId, WaitIdOptions, geteuid, getpgid, getpid, kill_process, kill_process_group,
        test_kill_process, waitid,
    },
};

/// On Linux, makes this process the parent of every orphaned descendant.
pub fn become_subreaper() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    Ok(())
}

/// Returns the descendants that can be signalled now. The result is empty only if no descendant can be found.
///
/// On Linux these are the direct children, whose ids cannot be reused until this process reaps them. When one of them
/// exits, its own children become direct children.
pub fn list_descendants() -> Vec<Pid> {
    if cfg!(target_os = "linux") {
        let candidates = read_children_files(getpid()).unwrap_or_else(|_| list_all_processes());
        candidates.into_iter().filter(|pid| is_child(*pid)).collect()
    } else {
        list_session_with_descendants(getpid())
    }
}

/// Returns the descendants, at any depth, that have another effective user and can still be signalled, as `sudo` can.
/// The result is empty without `/proc`.
pub fn list_setuid_descendants() -> Vec<Pid> {
    let mut setuid_processes = Vec::new();
    let mut unvisited = vec![getpid()];
    while let Some(pid) = unvisited.pop() {
        unvisited.extend(read_children_files(pid).unwrap_or_default());
        if read_effective_user(pid).is_some_and(|user| user != geteuid().as_raw()) && test_kill_process(pid).is_ok() {
            setuid_processes.push(pid);
        }
    }
    setuid_processes
}

/// Sends SIGKILL to `pid` and to its process group, which a process cannot escape by forking repeatedly. A group never
/// spans sessions, so it contains only descendants. Fails only if this user may not signal `pid`.
pub fn kill_with_group(pid: Pid) -> io::Result<()> {
    if let Ok(group) = getpgid(Some(pid))
        && group != getpid()
    {
        let _ = kill_process_group(group, Signal::KILL);
    }
    match kill_process(pid, Signal::KILL) {
        Ok(()) | Err(Errno::SRCH) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Whether `pid` is running, or waiting for the CPU or the disk. Returns true if the state is unknown.
pub fn is_runnable(pid: Pid) -> bool {
    let Ok(stat) = fs::read(format!("/proc/{pid}/stat")) else { return true };
    // The state follows the process name, which is in parentheses and may contain any byte.
    matches!(stat.rsplit(|byte| *byte == b')').next(), Some([b' ', b'R' | b'D', ..]))
}

/// Returns `None` if `pid` does not exist, or has no parent.
pub fn read_parent(pid: Pid) -> Option<Pid> {
    let text = if cfg!(target_os = "linux") {
        read_status_field(pid, "PPid:")?
    } else {
        let output = Command::new("/bin/ps").args(["-o", "ppid=", "-p", &pid.to_string()]).output().ok()?;
        String::from_utf8_lossy_owned(output.stdout)
    };
    parse_pid(text.trim())
}

/// Returns false if the type of stdin is unknown.
pub fn is_stdin_pipe(pid: Pid) -> bool {
    fs::metadata(format!("/proc/{pid}/fd/0")).is_ok_and(|metadata| metadata.file_type().is_fifo())
}

/// Fails on a kernel without `CONFIG_PROC_CHILDREN`.
fn read_children_files(pid: Pid) -> io::Result<Vec<Pid>> {
    let mut children = Vec::new();
    for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
        children.extend(fs::read_to_string(thread?.path().join("children"))?.split_whitespace().filter_map(parse_pid));
    }
    Ok(children)
}

fn read_effective_user(pid: Pid) -> Option<u32> {
    read_status_field(pid, "Uid:")?.split_whitespace().nth(1)?.parse().ok()
}

fn read_status_field(pid: Pid, prefix: &str) -> Option<String> {
    let status = String::from_utf8_lossy_owned(fs::read(format!("/proc/{pid}/status")).ok()?);
    status.lines().find_map(|line| line.strip_prefix(prefix)).map(str::to_owned)
}

fn list_all_processes() -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?)).collect()
}

fn is_child(pid: Pid) -> bool {
    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok()
}

/// Returns the members of `session` other than its leader, and their descendants in any session. Zombies are omitted.
pub(super) fn list_session_with_descendants(session: Pid) -> Vec<Pid> {
    let output =
        Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).stdin(Stdio::null()).output();
    let table = output.map_or_default(|output| String::from_utf8_lossy_owned(output.stdout));
    let parse_row = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent, state] if !state.starts_with('Z') => Some((parse_pid(pid)?, parse_pid(parent)?)),
        _ => None,
    };
    let processes: Vec<_> = table.lines().filter_map(parse_row).filter(|(pid, _)| *pid != session).collect();
    // `getsid` fails for `ps` itself, which has been reaped.
    let is_root = |(pid, parent): &&(Pid, Pid)| {
        // The `getsid` of `rustix` cannot return 0, which is the session of a kernel thread.
        let id = unistd::getsid(Some(unistd::Pid::from_raw(pid.as_raw_pid())));
        id.is_ok_and(|id| id.as_raw() == session.as_raw_pid() || *parent == session)
    };
    let mut found: Vec<_> = processes.iter().filter(is_root).map(|(pid, _)| *pid).collect();
    let mut visited: HashSet<_> = found.iter().copied().collect();
    let mut index = 0;
    while let Some(&ancestor) = found.get(index) {
        found.extend(
            processes.iter().filter(|(pid, parent)| *parent == ancestor && visited.insert(*pid)).map(|(pid, _)| *pid),
        );
        index += 1;
    }
    found
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}
