//! What a supervisor inside a container forbids itself and its descendants, in addition to the container's mounts.
//!
//! A read-only mount does not prevent connecting to a Unix socket or writing to a FIFO, and a mount cannot hide a path
//! that does not exist yet. Landlock does all three. On a kernel whose Landlock cannot restrict Unix sockets, seccomp
//! forbids creating one.

use std::{
    collections::{BTreeMap, BTreeSet},
    env::consts::ARCH,
    fs,
    path::{Path, PathBuf},
};

use landlock::{
    AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, make_bitflags,
};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::protocol::PathRestrictions;

const FILE_ACCESS: BitFlags<AccessFs> = make_bitflags!(AccessFs::{
    ReadFile | WriteFile | Refer | RemoveDir | RemoveFile | MakeDir | MakeReg | MakeSock | MakeFifo | MakeSym
});
/// The address families that a network namespace isolates. `AF_VSOCK`, for one, reaches the hypervisor.
const ISOLATED_FAMILIES: [i32; 3] = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
/// io_uring creates sockets without `socket`, keyrings hold credentials, and a nested namespace could detach a mount.
const DENIED_SYSTEM_CALLS: [i64; 6] = [
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
];
/// On x86-64, this bit selects the x32 variant of a system call.
const X32_SYSTEM_CALL_BIT: i64 = 0x4000_0000;
/// The bits of a socket's type that are not flags.
const SOCKET_TYPE_MASK: u64 = 0xf;

/// Whether a restricted command can use Unix sockets among its own processes.
pub fn supports_unix_sockets() -> bool {
    create_ruleset(AccessFs::ResolveUnix.into()).is_some()
}

pub(super) fn apply_restrictions(paths: &PathRestrictions) -> anyhow::Result<()> {
    // The command must not trace the supervisor, or reach its executable or its socket through `/proc`.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // With no rule for `ResolveUnix`, only sockets that were created inside the Landlock domain are reachable.
    let socket_ruleset = create_ruleset(FILE_ACCESS | AccessFs::ResolveUnix);
    let allows_unix_sockets = socket_ruleset.is_some();
    if let Some(ruleset) = socket_ruleset.or_else(|| create_ruleset(FILE_ACCESS)) {
        restrict_paths(ruleset, paths)?;
    }
    install_system_call_filter(allows_unix_sockets)
}

/// Returns `None` if the kernel cannot restrict all of `access`.
fn create_ruleset(access: BitFlags<AccessFs>) -> Option<RulesetCreated> {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(access).ok()?.create().ok()
}

fn restrict_paths(mut ruleset: RulesetCreated, paths: &PathRestrictions) -> anyhow::Result<()> {
    let writable = paths.writable.iter().map(|path| (path.clone(), FILE_ACCESS));
    // `/dev/stdin` resolves to the host's mount of `/dev/null`, which is not beneath the container's `/dev`.
    let readable = list_complement(&paths.unreadable).into_iter().chain(["/dev/null".into()]);
    for (path, access) in writable.chain(readable.map(|path| (path, AccessFs::ReadFile.into()))) {
        // A path that cannot be opened stays inaccessible.
        if let Ok(descriptor) = PathFd::new(path) {
            ruleset = ruleset.add_rule(PathBeneath::new(descriptor, access))?;
        }
    }
    ruleset.restrict_self()?;
    Ok(())
}

/// Returns paths that together contain every existing file except those beneath `excluded`. Landlock can only allow.
fn list_complement(excluded: &[PathBuf]) -> Vec<PathBuf> {
    let mut ancestors: BTreeSet<_> = excluded.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    ancestors.insert(Path::new("/"));
    let entries = ancestors.iter().flat_map(fs::read_dir).flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|file_type| !file_type.is_symlink()))
        .map(|entry| entry.path())
        .filter(|path| !ancestors.contains(path.as_path()) && !excluded.contains(path))
        .collect()
}

fn install_system_call_filter(allows_unix_sockets: bool) -> anyhow::Result<()> {
    let build_condition =
        |index, operator, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value as u64);
    let families = ISOLATED_FAMILIES.into_iter().chain(allows_unix_sockets.then_some(libc::AF_UNIX));
    let is_other_family = families.map(|family| build_condition(0, SeccompCmpOp::Ne, family));
    let mut rules: BTreeMap<_, _> = DENIED_SYSTEM_CALLS.map(|number| (number, Vec::new())).into();
    rules.insert(libc::SYS_socket, vec![SeccompRule::new(is_other_family.collect::<Result<_, _>>()?)?]);
    if !allows_unix_sockets {
        // One end of a datagram pair can send to any address. `AF_UNIX` treats `SOCK_RAW` as `SOCK_DGRAM`.
        for socket_type in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            let has_type = build_condition(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK), socket_type)?;
            rules.entry(libc::SYS_socketpair).or_default().push(SeccompRule::new(vec![has_type])?);
        }
    }
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(number, rules)| (number | X32_SYSTEM_CALL_BIT, rules)));
    }
    let denial = SeccompAction::Errno(libc::EACCES as u32);
    let program: BpfProgram = SeccompFilter::new(rules, SeccompAction::Allow, denial, ARCH.try_into()?)?.try_into()?;
    Ok(seccompiler::apply_filter(&program)?)
}

#[cfg(test)]
mod tests {
    use std::{
        io::ErrorKind,
        net::TcpListener,
        os::unix::net::{UnixDatagram, UnixListener, UnixStream},
        thread,
    };

    use super::*;

    #[test]
    fn filter_for_older_kernels_denies_unix_sockets_except_stream_pairs() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("socket");
        let _listener = UnixListener::bind(&path).unwrap();
        // A filter applies only to the thread that installs it.
        let check_sockets = move || {
            install_system_call_filter(false).unwrap();
            assert_eq!(UnixStream::connect(path).unwrap_err().kind(), ErrorKind::PermissionDenied);
            assert_eq!(UnixDatagram::pair().unwrap_err().kind(), ErrorKind::PermissionDenied);
            UnixStream::pair().unwrap();
            TcpListener::bind("127.0.0.1:0").unwrap();
        };
        thread::spawn(check_sockets).join().unwrap();
    }
}
