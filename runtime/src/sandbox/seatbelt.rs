//! Translates a policy into a profile for `sandbox-exec`, on macOS.
//!
//! macOS has no network namespace, so a profile cannot tell a command's own server from another one on loopback. It
//! denies the ports that are in use when the command starts, which include Midturn's.

use std::{
    collections::BTreeSet,
    path::Path,
    process::{self, Stdio},
};

use anyhow::{Context, ensure};
use tokio::process::Command;

use super::{
    listeners::list_listening_ports,
    policy::{Policy, WorkspaceAccess},
};
use crate::process::copy_environment;

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// Of the rules that match an operation, the last one applies.
const BASE_PROFILE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// Fails if `sandbox-exec` rejects the profile, or cannot run because the server is itself in a sandbox.
pub fn prepare_profile(policy: &Policy, temporary_directory: &Path) -> anyhow::Result<String> {
    let ports = list_listening_ports().context("the ports that are in use cannot be listed")?;
    let profile = format_profile(policy, temporary_directory, &ports)?;
    let output = process::Command::new(PROGRAM).args(["-p", &profile, "/usr/bin/true"]).stdin(Stdio::null()).output();
    let output = output.context("sandbox-exec cannot be started")?;
    ensure!(output.status.success(), "sandbox-exec failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(profile)
}

pub fn wrap_command(command: &Command, profile: &str) -> Command {
    let command = command.as_std();
    let mut wrapper = Command::new(PROGRAM);
    wrapper.args(["-p", profile]).arg(command.get_program()).args(command.get_args());
    copy_environment(command, &mut wrapper);
    wrapper
}

fn format_profile(policy: &Policy, temporary_directory: &Path, ports: &BTreeSet<u16>) -> anyhow::Result<String> {
    let mut rules = vec![("allow file-write* network-bind network-outbound", "subpath", temporary_directory)];
    if policy.access == WorkspaceAccess::ReadWrite {
        rules.push(("allow file-write*", "subpath", &policy.workspace));
    }
    let pinned_directories = policy.list_pinned_directories().into_iter().chain([policy.workspace.as_path()]);
    rules.extend(pinned_directories.map(|path| ("deny file-write-unlink", "literal", path)));
    rules.extend(policy.read_only.keys().map(|path| ("deny file-write*", "subpath", path.as_path())));
    rules.extend(policy.hidden.iter().map(|path| ("deny file-read-data file-write*", "subpath", path.as_path())));

    let mut profile = BASE_PROFILE.to_owned();
    for (action, filter, path) in rules {
        let path = path.to_str().with_context(|| format!("{} is not valid UTF-8", path.display()))?;
        profile += &format!("({action} ({filter} \"{}\"))\n", path.replace('\\', r"\\").replace('"', "\\\""));
    }
    for port in ports {
        profile += &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
    }
    Ok(profile)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::git_paths::PathKind;

    #[test]
    fn profile_has_denials_after_allowances_and_escapes_paths() {
        let policy = Policy {
            workspace: "/w".into(),
            access: WorkspaceAccess::ReadWrite,
            read_only: [("/w/.git".into(), PathKind::Directory)].into(),
            hidden: [r#"/w/a"b/.env"#.into()].into(),
            replaceable_symlink: None,
        };
        let expected = r#"(allow file-write* network-bind network-outbound (subpath "/t"))
(allow file-write* (subpath "/w"))
(deny file-write-unlink (literal "/w/a\"b"))
(deny file-write-unlink (literal "/w"))
(deny file-write* (subpath "/w/.git"))
(deny file-read-data file-write* (subpath "/w/a\"b/.env"))
(deny network-outbound (remote ip "localhost:4000"))
"#;
        assert_eq!(
            format_profile(&policy, Path::new("/t"), &[4000].into()).unwrap(),
            BASE_PROFILE.to_owned() + expected
        );
    }
}
