//! Stopping runs and jobs, and recovering from the loss of a runtime.

use super::decider::{Decider, RuleResult};
use crate::{
    CommandError, Effect, Event, Hold, JobId, MessageId, Outcome, RunEvent, RunId, RunPhase, RunResult, ToolResult,
    ToolStatus, state::MessageLocation,
};

impl Decider {
    /// Only a stop of the foreground run holds the queue.
    pub(super) fn stop_run(&mut self, run: RunId) {
        if self.state.find_foreground_run(run).is_some() {
            self.hold_queue(Hold::Stopped);
        }
        self.request_stop(run);
    }

    pub(super) fn stop_and_send(&mut self, message: MessageId, run: RunId) -> RuleResult {
        let is_late = self.state.find_foreground_run(run).is_none();
        if is_late && matches!(self.state.locate_message(message), Some(MessageLocation::Turn)) {
            return Ok(());
        }
        self.ensure_not_editing(message)?;
        match self.locate_editable_message(message)? {
            MessageLocation::Queue(_) | MessageLocation::Steer(_) if !is_late => {
                self.emit_event(Event::MessagePrioritized { message, index: 0 });
                self.request_stop(run);
            }
            MessageLocation::Queue(index) if index > self.count_priority_rows() => {
                self.emit_event(Event::MessageMoved { message, index: self.count_priority_rows() });
            }
            MessageLocation::Queue(_) => {}
            _ => return Err(CommandError::NotQueued),
        }
        Ok(())
    }

    /// Asks the runtime to stop `run` and, recursively, the subagents that it started.
    pub(super) fn request_stop(&mut self, run: RunId) {
        if !self.state.is_run_active(run) || self.state.is_run_stopping(run) {
            return;
        }
        self.emit_run_event(run, RunEvent::StopRequested);
        let children = self.state.background_runs.iter().filter(|child| child.parent == Some(run));
        for child in children.map(|child| child.id).collect::<Vec<_>>() {
            self.request_stop(child);
        }
        match self.state.find_foreground_run(run).map(|run| &run.phase) {
            // The turn was never dispatched, so the runtime has nothing to cancel.
            Some(RunPhase::Preparing(_)) => self.end_foreground_run(Outcome::Stopped.into()),
            _ => self.emit_effect(Effect::Stop { run }),
        }
    }

    pub(super) fn end_job(&mut self, job: JobId) {
        if self.state.has_job(job) {
            self.emit_effect(Effect::EndJob { job });
        }
    }

    pub(super) fn restart_runtime(&mut self, run: RunId) -> RuleResult {
        if self.state.is_run_active(run) {
            self.state.is_run_stopping(run).ok_or(CommandError::NotStopping)?;
            self.emit_effect(Effect::Kill);
            self.recover_from_restart("The agent did not stop, so it was restarted.");
        }
        Ok(())
    }

    /// Kills the runtime if `run` is still stopping. Unlike a restart, this keeps the priority of Stop and send.
    pub(super) fn force_stop(&mut self, run: RunId) {
        if !self.state.is_run_stopping(run) {
            return;
        }
        self.emit_effect(Effect::Kill);
        let detail =
            "The agent did not stop in time, so its process was ended. The next turn resumes the conversation.";
        let stopped = RunResult::with_detail(Outcome::Stopped, detail);
        for run in self.state.background_runs.clone().iter().filter(|run| run.stopping) {
            self.end_background_run(run, stopped.clone());
        }
        if self.state.run.as_ref().is_some_and(|run| run.stopping) {
            self.settle_messages_and_end_run(stopped, true);
        }
        self.handle_runtime_exit(&RunResult::with_detail(Outcome::Interrupted, detail));
    }

    pub(super) fn recover_from_restart(&mut self, detail: &str) {
        let result = RunResult::with_detail(Outcome::Interrupted, detail);
        self.settle_foreground_run(result.clone());
        self.end_background_work(&result);
        self.hold_queue(Hold::Restarted);
    }

    pub(super) fn handle_runtime_exit(&mut self, result: &RunResult) {
        self.end_foreground_run(result.clone());
        self.end_background_work(result);
    }

    fn end_background_work(&mut self, result: &RunResult) {
        for run in self.state.background_runs.clone() {
            self.end_background_run(&run, result.clone());
        }
        while let Some(job) = self.state.jobs.first() {
            let call = job.call.clone();
            self.end_job_with_result(ToolResult {
                call,
                status: ToolStatus::Unfinished,
                output: None,
                diffs: Vec::new(),
            });
        }
    }

    /// Both events are in one commit, so that a restart cannot give the job a second result.
    pub(super) fn end_job_with_result(&mut self, result: ToolResult) {
        if let Some(job) = self.state.jobs.iter().find(|job| job.call == result.call) {
            let id = job.id;
            self.emit_event(Event::BackgroundCallEnded(result));
            self.emit_event(Event::JobEnded(id));
        }
    }
}
