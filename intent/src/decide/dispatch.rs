//! Routes each input to the rule that handles it.

use super::decider::{Decider, Decision, DecisionContext, RuleResult};
use crate::{
    Action, Command, CommandError, GrantScope, Hold, MessageId, Outcome, PermissionDecision, RunId, RunResult,
    RuntimeEvent, SessionState, SessionUpdate, UserResponse,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Command(Command),
    Runtime(RunId, RuntimeEvent),
    Session(SessionUpdate),
    /// The runtime exited unexpectedly. The text describes the cause.
    RuntimeDied(String),
    /// The runtime exited before it took any message, because its agent refused to work. The text describes the cause.
    RuntimeRefused(String),
    /// The server is shutting down or has restarted. In both cases the session's runtime no longer exists.
    ServerRestarted,
    /// The run has been stopping for [`limits::STOP_TIMEOUT`](crate::limits::STOP_TIMEOUT).
    StopTimedOut(RunId),
}

pub fn decide(state: &SessionState, input: Input, context: &DecisionContext) -> Decision {
    let mut decider = Decider { state: state.clone(), context: context.clone(), decision: Decision::default() };
    match input {
        Input::Command(command) => return decider.decide_command(command),
        Input::Runtime(run, event) => decider.handle_runtime_event(run, event),
        Input::Session(update) => decider.handle_session_update(update),
        Input::RuntimeDied(cause) => decider.handle_runtime_exit(&RunResult::with_detail(Outcome::Interrupted, cause)),
        Input::RuntimeRefused(cause) => decider.handle_runtime_exit(&RunResult::with_detail(Outcome::Error, cause)),
        Input::ServerRestarted if state.is_live() => {
            decider.recover_from_restart("The server stopped during this run.");
        }
        Input::ServerRestarted => {}
        Input::StopTimedOut(run) => decider.force_stop(run),
    }
    decider.advance_session(context.new_run_id);
    decider.decision
}

impl Decider {
    fn decide_command(mut self, command: Command) -> Decision {
        let build_empty_decision = |result| Decision { result: Some(result), ..Decision::default() };
        if let Some(result) = self.context.previous_result {
            return build_empty_decision(result);
        }
        let new_run_id = RunId(command.id.0);
        if let Err(error) = self.validate_references(&command.action).and_then(|()| self.execute_command(command)) {
            return build_empty_decision(Err(error));
        }
        self.advance_session(new_run_id);
        Decision { result: Some(Ok(self.state.seq)), ..self.decision }
    }

    fn validate_references(&self, action: &Action) -> RuleResult {
        (action.get_run_id().is_none() || self.context.run_exists).ok_or(CommandError::UnknownRun)?;
        self.context.attachments_exist.ok_or(CommandError::UnknownAttachment)
    }

    fn execute_command(&mut self, Command { id, action }: Command) -> RuleResult {
        let new_message = MessageId::from(id);
        match action {
            Action::Send(content) => self.send_message(new_message, content)?,
            Action::Queue(content) => self.store_message(new_message, content)?,
            Action::Steer { run, content } => self.store_steer(new_message, content, run)?,
            Action::Retry { run, content } => self.retry_run(run, new_message, content)?,
            Action::Promote { message, run } => self.promote_message(message, run)?,
            Action::AskSideQuestion(content) => self.start_side_question(id, content)?,
            Action::Stop { run } => self.stop_run(run),
            Action::StopAndSend { message, run } => self.stop_and_send(message, run)?,
            Action::RestartRuntime { run } => self.restart_runtime(run)?,
            Action::Pause => self.hold_queue(Hold::Paused),
            Action::Resume => self.resume_queue(),
            Action::Move { message, before } => self.move_message(message, before)?,
            Action::Combine { messages } => self.combine_messages(&messages)?,
            Action::Split { message } => self.split_message(message)?,
            Action::Delete { message } => self.delete_message(message)?,
            Action::Restore { message } => self.restore_message(message)?,
            Action::Requeue { message } => self.requeue_message(message)?,
            Action::BeginEdit { message, base } => self.begin_edit(message, id, base)?,
            Action::SaveEdit { message, edit, content } => self.save_edit(message, edit, content)?,
            Action::CancelEdit { edit } => self.cancel_edit(edit),
            Action::Approve { request, allow: true, remember: true, scope: GrantScope::Project } => {
                self.allow_for_project(request)?;
            }
            Action::Approve { request, allow, remember, .. } => {
                self.respond_to_request(request, UserResponse::Permission(PermissionDecision::new(allow, remember)))?;
            }
            Action::RevokeGrant(grant) => self.revoke_grant(grant),
            Action::AnswerQuestions { request, answers, .. } => {
                self.respond_to_request(request, UserResponse::Answers(answers))?;
            }
            Action::ReviewPlan { request, review } => self.respond_to_request(request, UserResponse::Plan(review))?,
            Action::EndJob { job } => self.end_job(job),
            Action::SetMode { mode } => self.set_mode(mode)?,
            Action::SetOption { option, value } => self.set_option(option, value)?,
        }
        Ok(())
    }

    /// Runs after every input, so that a session needs no timer to make progress.
    fn advance_session(&mut self, new_run_id: RunId) {
        self.dispatch_steers();
        self.start_next_run(new_run_id);
        if self.state.queue.is_empty() {
            self.resume_queue();
        }
    }
}
