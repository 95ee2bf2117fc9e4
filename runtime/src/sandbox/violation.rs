//! Infers from a command's output what the sandbox blocked, because the kernel reports that only to the command.
//!
//! The inference decides only what the user is told and asked. No boundary depends on it.

use std::{
    env,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use super::{
    bubblewrap::{TEMPORARY_PATH, list_visible_temporary_entries},
    listeners::list_listening_ports,
    policy::{Policy, WorkspaceAccess, resolve_path},
};

const READ_ONLY_ERRORS: &[&str] = &["read-only file system", "erofs"];
const BUSY_ERRORS: &[&str] = &["resource busy"];
const PERMISSION_ERRORS: &[&str] = &["permission denied", "eacces", "operation not permitted", "eperm"];
const MISSING_FILE_ERRORS: &[&str] = &["no such file", "enoent", "directory nonexistent"];
const NETWORK_ERRORS: &[&str] = &[
    "network is unreachable",
    "enetunreach",
    "name resolution",
    "could not resolve",
    "couldn't resolve",
    "getaddrinfo",
    "eai_again",
    "dns error",
    "nodename nor servname",
];
const CONNECTION_ERRORS: &[&str] =
    &["connection refused", "econnrefused", "failed to connect", "couldn't connect", "could not connect"];
/// A recursive search reports every hidden file that it passes, and still does its job.
const SEARCH_PROGRAMS: &[&str] = &["grep:", "rg:", "find:", "du:"];
const TOKEN_SEPARATORS: &[char] = &['\'', '"', '`', '‘', '’', '(', ')', '[', ']', '<', '>', ',', ';', '|', '&', '='];
/// Bounds the file system lookups for an output that consists of error messages.
const MAX_ERROR_LINES: usize = 50;
const MAX_TOKENS: usize = 100;
const MAX_TOKEN_BYTES: usize = 300;

#[derive(Clone)]
pub struct Violation {
    /// Completes "The sandbox blocked ...".
    pub operation: String,
    /// False if the command might have printed the same outside the sandbox, or did not depend on the operation.
    pub is_certain: bool,
}

/// Returns the first certain violation in the `output` of `script`, or else the first possible one.
pub fn find_violation(policy: &Policy, script: &str, output: &str) -> Option<Violation> {
    let all_errors =
        [READ_ONLY_ERRORS, BUSY_ERRORS, PERMISSION_ERRORS, MISSING_FILE_ERRORS, NETWORK_ERRORS, CONNECTION_ERRORS]
            .concat();
    let error_lines = output.lines().rev().filter(|line| contains_any(line, &all_errors)).take(MAX_ERROR_LINES);
    let violations: Vec<_> = error_lines.filter_map(|line| explain_error(policy, script, line)).collect();
    violations.iter().rfind(|violation| violation.is_certain).or(violations.last()).cloned()
}

fn explain_error(policy: &Policy, script: &str, line: &str) -> Option<Violation> {
    // A message usually starts with the name of the program, which can be a path too.
    let message = line.split_once(": ").filter(|(program, _)| is_program_name(program)).map_or(line, |(_, rest)| rest);
    let named_paths = list_paths(policy, message);
    let script_paths = list_paths(policy, script);
    let all_paths = || named_paths.iter().chain(&script_paths);
    let mut is_certain = !contains_any(line, &["warn"]);
    let operation = if contains_any(line, READ_ONLY_ERRORS) {
        // A message names the target of a copy after its source.
        let path = named_paths.iter().rfind(|path| !policy.is_writable(path));
        describe_write(policy, path.map(PathBuf::as_path))
    } else if contains_any(line, BUSY_ERRORS) {
        let pinned_directories = policy.list_pinned_directories();
        let is_protected = |path: &&PathBuf| {
            path.starts_with(&policy.workspace) && !policy.is_writable(path)
                || pinned_directories.contains(path.as_path())
        };
        format!("moving or deleting {}", policy.format_path(all_paths().find(is_protected)?))
    } else if contains_any(line, NETWORK_ERRORS) {
        "network access".to_owned()
    } else if contains_any(line, PERMISSION_ERRORS) {
        if let Some(path) = all_paths().find(|path| is_socket_or_fifo(path)) {
            format!("a connection to {}", policy.format_path(path))
        } else if let Some(path) = all_paths().find(|path| policy.is_hidden(path)) {
            is_certain &= !SEARCH_PROGRAMS.iter().any(|name| line.starts_with(name)) || script_paths.contains(path);
            format!("access to {}, which may hold secrets", policy.format_path(path))
        } else if cfg!(target_os = "macos") {
            // Seatbelt denies a write and a connection with the same error.
            let path = named_paths.iter().rfind(|path| !policy.is_writable(path));
            is_certain &= path.is_some();
            path.map_or("a write or a connection".to_owned(), |path| describe_write(policy, Some(path)))
        } else {
            return None;
        }
    } else if contains_any(line, MISSING_FILE_ERRORS) {
        let sockets = script_paths.iter().filter(|path| is_socket_or_fifo(path));
        let path = named_paths.iter().chain(sockets).find(|path| is_in_shared_temporary_directory(policy, path))?;
        format!("access to {}, which is outside its private {TEMPORARY_PATH}", path.display())
    } else if let Some(path) = all_paths().find(|path| is_socket_or_fifo(path)) {
        format!("a connection to {}", policy.format_path(path))
    } else if let Some(port) = find_outside_port(&format!("{line} {script}")) {
        format!("a connection to port {port}")
    } else {
        is_certain = false;
        "a connection, if its server was not started by the same command".to_owned()
    };
    Some(Violation { operation, is_certain })
}

fn describe_write(policy: &Policy, path: Option<&Path>) -> String {
    let Some(path) = path else { return "a write outside its writable directories".to_owned() };
    let reason = if !path.starts_with(&policy.workspace) {
        "which is outside the workspace"
    } else if policy.access == WorkspaceAccess::ReadOnly {
        "because the session is in Plan mode"
    } else if policy.is_hidden(path) {
        "which is private"
    } else {
        "which belongs to git"
    };
    format!("a write to {}, {reason}", policy.format_path(path))
}

fn contains_any(line: &str, patterns: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    patterns.iter().any(|pattern| line.contains(pattern))
}

fn is_program_name(text: &str) -> bool {
    !text.contains(' ') && (text.contains("bin/") || !text.contains('/'))
}

/// Resolves each token of `text` that looks like a path, or that names an existing file.
fn list_paths(policy: &Policy, text: &str) -> Vec<PathBuf> {
    let tokens = text.split(|character: char| character.is_whitespace() || TOKEN_SEPARATORS.contains(&character));
    let tokens = tokens.map(|token| token.trim_end_matches([':', '.']).trim_prefix("unix://"));
    let resolve_token = |token: &str| {
        let path = match token.strip_prefix("~/").or_else(|| token.strip_prefix("$HOME/")) {
            Some(relative) => env::home_dir()?.join(relative),
            None => policy.workspace.join(token),
        };
        (token.contains(['/', '.']) || path.exists()).then(|| resolve_path(&path, &mut Vec::new()))
    };
    let tokens = tokens.filter(|token| (1..=MAX_TOKEN_BYTES).contains(&token.len())).take(MAX_TOKENS);
    tokens.filter_map(resolve_token).collect()
}

/// The paths of the standard streams are excluded, because here they resolve to the server's.
fn is_socket_or_fifo(path: &Path) -> bool {
    !path.starts_with("/proc")
        && path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket() || metadata.file_type().is_fifo())
}

/// Whether `path` or its directory exists in the part of the real `/tmp` that the private one replaces.
fn is_in_shared_temporary_directory(policy: &Policy, path: &Path) -> bool {
    let exists = |path: &Path| path != Path::new(TEMPORARY_PATH) && path.exists();
    path.starts_with(TEMPORARY_PATH)
        && (exists(path) || path.parent().is_some_and(exists))
        && !path.starts_with(&policy.workspace)
        && !list_visible_temporary_entries(&policy.workspace).iter().any(|entry| path.starts_with(entry))
}

/// Returns a number in `text` that is the port of a server outside the sandbox.
fn find_outside_port(text: &str) -> Option<u16> {
    let ports = list_listening_ports().ok()?;
    let numbers = text.split(|character: char| !character.is_ascii_alphanumeric()).flat_map(str::parse);
    // A small number is more often a line number or an `errno` than a port.
    numbers.filter(|number| *number >= 1024).find(|number| ports.contains(number))
}
