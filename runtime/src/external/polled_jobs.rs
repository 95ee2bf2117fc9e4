//! The jobs of an agent that sends no event when a background command exits.

use std::{mem, time::Duration};

use intent::{ToolResult, ToolStatus};

use super::{
    adapter::AdapterIo,
    turn::{AgentEvent, BackgroundCommand, RpcId},
};

pub const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct PolledJobs {
    running: Vec<BackgroundCommand>,
    /// The number of jobs that preceded the poll in flight. Its response can lack the later ones.
    polled_count: usize,
}

pub struct JobExit {
    pub status: ToolStatus,
    pub output: Option<String>,
}

impl JobExit {
    /// The exit of a job that was killed, or that the agent no longer lists.
    pub const UNFINISHED: Self = Self { status: ToolStatus::Unfinished, output: None };
}

impl PolledJobs {
    /// Converts to a job each call that ends in `io.events`, if `find_process_id` returns an id for its result.
    pub fn start_jobs<Tag>(&mut self, io: &mut AdapterIo<Tag>, find_process_id: impl Fn(&ToolResult) -> Option<RpcId>) {
        for mut event in &mut io.events {
            if let AgentEvent::Subagent(_, own_event) = event {
                event = own_event;
            }
            if let AgentEvent::ToolEnded(result) = event
                && let Some(process_id) = find_process_id(result)
            {
                let command = BackgroundCommand { call: result.call.clone(), process_id };
                self.running.push(command.clone());
                *event = AgentEvent::CommandBackgrounded(command);
            }
        }
        self.schedule_poll(io);
    }

    /// Returns true if the caller must ask for the state of the jobs, and then call [`Self::finish_poll`].
    pub fn start_poll(&mut self) -> bool {
        let is_in_flight = self.polled_count > 0;
        if !is_in_flight {
            self.polled_count = self.running.len();
        }
        !is_in_flight && self.polled_count > 0
    }

    /// `find_exit` returns `None` for a job that is still running.
    pub fn finish_poll<Tag>(
        &mut self,
        io: &mut AdapterIo<Tag>,
        mut find_exit: impl FnMut(&BackgroundCommand) -> Option<JobExit>,
    ) {
        let later_jobs = self.running.split_off(mem::take(&mut self.polled_count));
        self.running.retain(|job| {
            let Some(JobExit { status, output }) = find_exit(job) else { return true };
            let result = ToolResult { call: job.call.clone(), status, output, diffs: Vec::new() };
            io.events.push(AgentEvent::CommandExited(result));
            false
        });
        self.running.extend(later_jobs);
        self.schedule_poll(io);
    }

    fn schedule_poll<Tag>(&self, io: &mut AdapterIo<Tag>) {
        if !self.running.is_empty() {
            io.schedule_timer(POLL_INTERVAL);
        }
    }
}
