//! The built-in agent, driven by `intent::decide`, against the scripted model.

mod approvals;
mod attachments;
mod blocking_command;
mod compaction;
mod demo;
mod dialects;
mod failures;
mod file_writes;
mod files;
mod harness;
mod images;
mod mcp;
mod mistakes;
mod modes;
mod ollama;
mod options;
#[cfg(target_os = "linux")]
mod processes;
mod real_model;
mod responses;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod seeded;
mod shell;
mod steering;
mod stopping;
mod transcript;

/// This test is also the entry point of the supervisors that this executable spawns.
#[test]
fn run_process_supervisor_returns_in_other_processes() {
    runtime::run_process_supervisor();
}
