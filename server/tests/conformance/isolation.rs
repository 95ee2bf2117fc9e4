//! Network isolation for the suite, because some agents fetch updates and model lists unconditionally.

use std::{env, os::unix::process::CommandExt, process::Command};

const ISOLATED_VARIABLE: &str = "MIDTURN_CONFORMANCE_ISOLATED";

/// Re-executes this program in a network namespace that has only loopback, if the system allows one.
pub fn enter_network_namespace() {
    if env::var_os(ISOLATED_VARIABLE).is_some() {
        return;
    }
    let build_unshare_command = || {
        let script = r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#;
        let mut command = Command::new("unshare");
        command.args(["--net", "--map-root-user", "sh", "-c", script, "sh"]).env(ISOLATED_VARIABLE, "1");
        command
    };
    if build_unshare_command().arg("true").output().is_ok_and(|probe| probe.status.success()) {
        let error = build_unshare_command().arg(env::current_exe().unwrap()).args(env::args_os().skip(1)).exec();
        panic!("unshare could not be run again: {error}");
    }
    eprintln!("warning: `unshare` and `ip` cannot make a network namespace here, so the agents can reach the network");
}
