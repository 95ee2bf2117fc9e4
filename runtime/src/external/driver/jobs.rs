//! Shell commands that run in the background. The user can see and end them.

use intent::{Job, JobId, RunId, RuntimeEvent, ToolResult, ToolStatus};

use super::{output::DriverOutput, run::Run};
use crate::external::turn::{AgentCommand, BackgroundCommand, SubagentId};

#[derive(Default)]
pub struct Jobs(Vec<RunningJob>);

struct RunningJob {
    id: JobId,
    run: RunId,
    subagent: Option<SubagentId>,
    command: BackgroundCommand,
}

impl Jobs {
    /// Converts the running call of `command` to a job. The job is terminated at once if `run` is stopping.
    pub fn add_job(&mut self, output: &mut DriverOutput, run: &mut Run, id: JobId, command: BackgroundCommand) {
        let Some(call) = run.turn.find_running_call(&command.call) else { return };
        let job = Job { id, call: call.id.clone(), title: call.title.clone() };
        run.end_call_with_status(output, job.call.clone(), ToolStatus::Backgrounded);
        run.emit_event(output, RuntimeEvent::JobStarted(job));
        self.0.push(RunningJob { id, run: run.id, subagent: run.subagent.clone(), command });
        if run.is_stopping {
            self.terminate_job(output, id);
        }
    }

    pub fn terminate_job(&self, output: &mut DriverOutput, id: JobId) {
        self.terminate_matching_jobs(output, |job| job.id == id);
    }

    pub fn terminate_jobs_of_run(&self, output: &mut DriverOutput, run: RunId) {
        self.terminate_matching_jobs(output, |job| job.run == run);
    }

    pub fn remove_job(&mut self, output: &mut DriverOutput, result: &ToolResult) {
        for job in self.0.extract_if(.., |job| job.command.call == result.call) {
            output.events.push((job.run, RuntimeEvent::BackgroundCallEnded(result.clone())));
            output.events.push((job.run, RuntimeEvent::JobEnded(job.id)));
        }
    }

    fn terminate_matching_jobs(&self, output: &mut DriverOutput, predicate: impl Fn(&RunningJob) -> bool) {
        for job in self.0.iter().filter(|job| predicate(job)) {
            output.send_command(job.subagent.as_ref(), AgentCommand::TerminateCommand(job.command.clone()));
        }
    }
}
