//! Background commands. A job can outlive its run, and is killed when the agent exits.

use std::collections::{BTreeMap, HashMap};

use intent::{CallId, Job, JobId, RunId, RuntimeEvent, ToolResult};
use tokio::task::JoinSet;
use uuid::Uuid;

use super::shell_process::{ExitStatus, ShellProcess};

/// The number of ended jobs whose output is retained.
const MAX_ENDED_JOBS: usize = 32;

/// Jobs, indexed by the number by which the model refers to them.
#[derive(Default)]
pub struct JobTable {
    entries: BTreeMap<usize, Entry>,
    exit_watchers: JoinSet<EndedJob>,
    /// The run of each job that [`Self::wait_for_next_exit`] has not returned.
    unreported: HashMap<JobId, RunId>,
}

pub struct EndedJob {
    pub run: RunId,
    id: JobId,
    result: ToolResult,
}

struct Entry {
    id: JobId,
    run: RunId,
    process: ShellProcess,
}

impl JobTable {
    pub fn add_job(&mut self, number: usize, run: RunId, call: CallId, command: &str, process: ShellProcess) -> Job {
        let ended = self.entries.iter().rev().filter(|(_, job)| job.process.get_exit_status().is_some());
        if let Some(oldest) = ended.map(|(number, _)| *number).nth(MAX_ENDED_JOBS) {
            self.entries.retain(|number, job| *number > oldest || job.process.get_exit_status().is_none());
        }
        let id = JobId(Uuid::new_v4());
        self.entries.insert(number, Entry { id, run, process: process.clone() });
        self.unreported.insert(id, run);
        let job = Job { id, call: call.clone(), title: command.to_owned() };
        self.exit_watchers.spawn(async move {
            process.wait_for_exit().await;
            EndedJob { run, id, result: build_final_result(call, &process) }
        });
        job
    }

    pub fn get_process(&self, number: usize) -> Option<&ShellProcess> {
        self.entries.get(&number).map(|job| &job.process)
    }

    pub fn count_running_jobs(&self) -> usize {
        self.entries.values().filter(|job| job.process.get_exit_status().is_none()).count()
    }

    /// Returns `None` immediately if no job is running. Cancel safe.
    pub async fn wait_for_next_exit(&mut self) -> Option<EndedJob> {
        let job = self.exit_watchers.join_next().await?.ok()?;
        self.unreported.remove(&job.id);
        Some(job)
    }

    pub fn kill_job(&self, id: JobId) {
        if let Some(job) = self.entries.values().find(|job| job.id == id) {
            job.process.request_kill();
        }
    }

    /// Returns when all jobs of `run` have exited. The result also has any other job that exited meanwhile.
    pub async fn kill_jobs_of_run(&mut self, run: RunId) -> Vec<EndedJob> {
        for job in self.entries.values().filter(|job| job.run == run) {
            job.process.request_kill();
        }
        let mut ended = Vec::new();
        while self.unreported.values().any(|job_run| *job_run == run)
            && let Some(job) = self.wait_for_next_exit().await
        {
            ended.push(job);
        }
        ended
    }
}

impl EndedJob {
    pub fn into_events(self) -> [RuntimeEvent; 2] {
        [RuntimeEvent::BackgroundCallEnded(self.result), RuntimeEvent::JobEnded(self.id)]
    }
}

fn build_final_result(call: CallId, process: &ShellProcess) -> ToolResult {
    let exit_status = process.get_exit_status().unwrap_or(ExitStatus::Killed);
    let status = process.get_tool_status();
    let output = process.get_full_output();
    let separator = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
    ToolResult { call, status, output: Some(format!("{output}{separator}[{exit_status}]")), diffs: Vec::new() }
}
