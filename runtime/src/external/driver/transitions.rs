//! How an effect or an agent event changes one run, and the state that all runs share.

use std::{collections::HashMap, mem};

use intent::{
    CallId, Capabilities, Evidence, JobId, Message, MessageId, NoticeKind, Outcome, PlanReview, Reason, RequestId,
    RunId, RunResult, RuntimeEvent, SteerTiming, Steering, ToolStatus, UserRequest, UserResponse, Work,
};
use uuid::Uuid;

use super::{
    jobs::Jobs,
    output::DriverOutput,
    requests::{PendingRequest, RequestKind, build_permission_request, extract_response_text},
    run::{Run, TurnPhase},
};
use crate::external::{
    prompt::{AttachmentContents, Prompt},
    turn::{
        AgentCommand, AgentEvent, AgentPermissionRequest, AgentProfile, BackgroundCommand, ImageSupport, InputRequest,
    },
};

pub struct Transitions {
    pub profile: AgentProfile,
    pub generate_id: Box<dyn FnMut() -> Uuid + Send>,
    /// The setting's value when the capabilities were last declared.
    pub steer_timing: SteerTiming,
    pub jobs: Jobs,
    /// The questions and plans with no response. They outlive their run, because a response can race their withdrawal.
    pub input_requests: HashMap<RequestId, UserRequest>,
    /// Notices to emit when the next turn is accepted.
    pub deferred_notices: Vec<Work>,
    pub output: DriverOutput,
}

impl Transitions {
    pub fn get_capabilities(&self) -> Capabilities {
        let capabilities = self.profile.capabilities.clone();
        if self.is_preemption_enabled() {
            Capabilities { steering: Steering::Immediate, evidence: Evidence::Placement, ..capabilities }
        } else {
            capabilities
        }
    }

    pub fn apply_event(&mut self, run: &mut Run, event: AgentEvent) {
        let output = &mut self.output;
        match event {
            AgentEvent::TurnAccepted if !run.is_accepted => self.accept_run(run),
            AgentEvent::TurnAccepted => run.place_prompted_steers(output),
            AgentEvent::TurnEnded(result) => self.finish_turn(run, result),
            AgentEvent::AgentIdle(result) if !run.is_awaiting_acceptance() => self.finish_turn(run, result),
            AgentEvent::PromptFailed { error, may_be_stored } => {
                let reason = if may_be_stored { Reason::Unconfirmed } else { Reason::NotTaken };
                run.reject_prompted_steers(output, &reason);
                run.is_unconfirmed = may_be_stored && !run.is_accepted;
                let result = if run.is_stopping {
                    Outcome::Stopped.into()
                } else {
                    RunResult::with_detail(Outcome::Error, error)
                };
                self.finish_turn(run, result);
            }
            AgentEvent::ReadyForInterrupt if run.is_stopping => run.send_command(output, AgentCommand::Interrupt),
            AgentEvent::PreemptionBlocked(is_blocked) => run.is_preemption_blocked = is_blocked,

            AgentEvent::Work(work) => run.emit_work(output, work),
            AgentEvent::ToolStarted(call) => {
                run.upsert_call(output, call);
                self.update_steer_deferral(run);
            }
            AgentEvent::ToolUpdated(call) if run.turn.find_running_call(&call.id).is_some() => {
                run.upsert_call(output, call);
            }
            AgentEvent::ToolEnded(result) => {
                run.end_reported_call(output, result);
                if run.turn.running_calls.is_empty() {
                    run.withdraw_requests(output, |request| request.agent_id.is_none());
                }
                self.update_steer_deferral(run);
            }
            AgentEvent::Notice(kind, text) if run.is_accepted => run.emit_work(output, Work::new_notice(kind, text)),
            AgentEvent::Notice(kind, text) => self.deferred_notices.push(Work::new_notice(kind, text)),
            AgentEvent::TokenUsage(usage) if run.is_accepted => run.emit_event(output, RuntimeEvent::Usage(usage)),
            AgentEvent::ContextUsage(usage) => run.emit_event(output, RuntimeEvent::Usage(usage)),

            AgentEvent::SteerReceived(steer) => run.emit_event(output, RuntimeEvent::SteerDelivered(steer)),
            AgentEvent::SteerHandedOver(steer) => run.resolve_steer(output, steer, RuntimeEvent::SteerDelivered(steer)),
            AgentEvent::SteerPlaced(steer) => run.resolve_steer(output, steer, RuntimeEvent::SteerPlaced(steer)),
            AgentEvent::SteerInsertedAsPrompt(steer) => self.place_steer_or_start_run(run, steer),
            AgentEvent::SteerRejected(steer, Reason::NotTaken) if run.is_withdrawing_steers => {
                run.hold_withdrawn_steer(steer);
            }
            AgentEvent::SteerRejected(steer, reason) => {
                run.resolve_steer(output, steer, RuntimeEvent::SteerRejected(steer, reason));
            }

            AgentEvent::PermissionRequested(request) => self.open_permission_request(run, request),
            AgentEvent::QuestionsAsked(request, questions) => {
                self.open_input_request(run, request, RequestKind::Questions, UserRequest::Questions(questions));
            }
            AgentEvent::PlanProposed(request, plan) => {
                self.open_input_request(run, request, RequestKind::Plan, UserRequest::Plan(plan));
            }

            AgentEvent::CommandBackgrounded(command) => self.start_job(run, command),
            AgentEvent::BackgroundCommandsListed(commands) => self.settle_background_commands(run, commands),
            AgentEvent::TerminationFinished { call, is_terminated } => {
                self.continue_termination(run, call, is_terminated)
            }

            AgentEvent::AgentIdle(_)
            | AgentEvent::ReadyForInterrupt
            | AgentEvent::ToolUpdated(_)
            | AgentEvent::TokenUsage(_) => {}
            // These events are not addressed to one run, so the `RunDriver` handles them.
            AgentEvent::AgentTurnStarted
            | AgentEvent::SubagentStarted(_)
            | AgentEvent::Subagent(..)
            | AgentEvent::RequestWithdrawn(_)
            | AgentEvent::AnswerRejected(_)
            | AgentEvent::CommandExited(_) => {}
        }
    }

    pub fn build_turn_prompt(&self, message: &Message, contents: &AttachmentContents) -> anyhow::Result<Prompt> {
        Prompt::from_message(message, contents, self.profile.image_support != ImageSupport::None)
    }

    pub fn start_run(&mut self, id: RunId, prompt: Prompt) -> Run {
        let mut run = Run::new(id);
        self.update_steer_deferral(&mut run);
        self.output.commands.push(AgentCommand::StartTurn(prompt));
        run
    }

    /// Starts a run that has no message. `event` announces it to the session.
    pub fn start_unprompted_run(&mut self, event: RuntimeEvent) -> Run {
        let run = Run { is_accepted: true, ..Run::new(RunId((self.generate_id)())) };
        run.emit_event(&mut self.output, event);
        run
    }

    pub fn answer_request(&mut self, run: &mut Run, id: RequestId, response: UserResponse) {
        self.input_requests.remove(&id);
        if let UserResponse::Plan(PlanReview::Feedback(feedback)) = &response
            && self.profile.takes_plan_feedback_as_prompt
        {
            run.held_feedback = Some(Prompt { id: MessageId(id.0), text: feedback.clone(), images: Vec::new() });
            run.turn.is_preempted = true;
        }
        run.answer_request(&mut self.output, id, response);
    }

    /// Returns the text of a `response` to the withdrawn request `id`, if it has any.
    pub fn take_late_response(&mut self, id: RequestId, response: UserResponse) -> Option<String> {
        extract_response_text(&self.input_requests.remove(&id)?, response)
    }

    pub fn stop_run(&mut self, run: &mut Run) {
        run.stop_turn(&mut self.output);
        self.jobs.terminate_jobs_of_run(&mut self.output, run.id);
    }

    /// Emits the resume token only now, because a conversation with no message cannot be resumed.
    fn accept_run(&mut self, run: &mut Run) {
        run.is_accepted = true;
        run.emit_event(&mut self.output, RuntimeEvent::Accepted);
        run.emit_event(&mut self.output, RuntimeEvent::ResumeToken(self.profile.resume_token.clone()));
        for notice in self.deferred_notices.drain(..) {
            run.emit_work(&mut self.output, notice);
        }
    }

    /// Holds `message` for [`Self::dispatch_steers`], or rejects it.
    pub fn hold_steer(&mut self, run: &mut Run, message: &Message, contents: &AttachmentContents) {
        let allows_images = match self.profile.image_support {
            ImageSupport::None => false,
            ImageSupport::Turns => self.is_preemption_enabled() && !self.profile.has_confirmed_steer(),
            ImageSupport::TurnsAndSteers => true,
        };
        let reason = match Prompt::from_message(message, contents, allows_images) {
            Err(error) => Reason::Refused(format!("{error:#}")),
            Ok(_) if !matches!(run.turn.phase, TurnPhase::Starting { .. } | TurnPhase::Active) => Reason::TooLate,
            Ok(_) if run.defers_steers => Reason::NotTaken,
            Ok(prompt) => return run.held_steers.push(prompt),
        };
        run.emit_event(&mut self.output, RuntimeEvent::SteerRejected(message.id, reason));
    }

    /// Preempts the turn for the held steers, or sends them through the agent's own steer, or lets them wait.
    pub fn dispatch_steers(&mut self, run: &mut Run) {
        if run.is_withdrawing_steers || run.is_interrupted() || !matches!(run.turn.phase, TurnPhase::Active) {
            return;
        }
        let uses_own_steer = match (self.is_preemption_enabled(), run.is_safe_to_interrupt()) {
            (true, true) if !run.pending_steers.is_empty() => {
                if self.profile.can_withdraw_steers {
                    run.withdraw_steers(&mut self.output);
                }
                return;
            }
            _ if run.held_steers.is_empty() => return,
            (true, true) => return run.preempt_turn(&mut self.output),
            // A steer that cannot be withdrawn could miss the end of the call, so it is used only if nothing is faster.
            (true, false) => {
                self.profile.can_withdraw_steers || (run.is_preemption_blocked && self.profile.has_confirmed_steer())
            }
            (false, true) => !self.profile.steers_only_during_tool_calls,
            (false, false) => true,
        };
        if uses_own_steer {
            run.pending_steers.extend_from_slice(&run.held_steers);
            self.output.commands.extend(run.held_steers.drain(..).map(AgentCommand::Steer));
        }
    }

    fn is_preemption_enabled(&self) -> bool {
        self.profile.can_be_preempted && self.steer_timing == SteerTiming::Now
    }

    fn update_steer_deferral(&mut self, run: &mut Run) {
        let must_defer = self.profile.steers_only_during_tool_calls
            && !self.is_preemption_enabled()
            && !self.profile.has_confirmed_steer()
            && run.subagent.is_none()
            && run.turn.running_calls.is_empty();
        if mem::replace(&mut run.defers_steers, must_defer) != must_defer {
            let event = if must_defer {
                RuntimeEvent::DeferSteers(format!("{} to run a tool", self.profile.name))
            } else {
                RuntimeEvent::AllowSteers
            };
            run.emit_event(&mut self.output, event);
        }
    }

    /// If the turn has ended, the agent started a new turn from `steer`, which becomes a new run.
    fn place_steer_or_start_run(&mut self, run: &mut Run, steer: MessageId) {
        let TurnPhase::Ended(result) = &run.turn.phase else {
            return run.resolve_steer(&mut self.output, steer, RuntimeEvent::SteerPlaced(steer));
        };
        let next_id = RunId((self.generate_id)());
        let event = RuntimeEvent::Continued { result: result.clone(), steer, run: next_id };
        run.resolve_steer(&mut self.output, steer, event);
        run.id = next_id;
        run.turn.phase = TurnPhase::Active;
        run.turn.running_calls.clear();
    }

    fn open_permission_request(&mut self, run: &mut Run, mut request: AgentPermissionRequest) {
        let output = &mut self.output;
        // A response with no id applies to the oldest request, and such requests expire without an event. With two
        // open, the user's decision could apply to either.
        if request.id.is_none() && !run.turn.requests.is_empty() {
            run.withdraw_requests(output, |_| true);
            output.commands.push(AgentCommand::Respond { request: None, decision: None });
            let name = self.profile.name;
            let text =
                format!("{name} asked for two approvals at once. Its answers name neither, so both were denied.");
            return run.emit_work(output, Work::new_notice(NoticeKind::Warning, text));
        }
        if let (None, [only_call]) = (&request.id, &run.turn.running_calls[..]) {
            request.call = Some(only_call.id.clone());
        }
        let call = request.call.clone();
        let id = RequestId((self.generate_id)());
        let kind = RequestKind::Permission;
        let pending = PendingRequest { id, agent_id: request.id.clone(), call, kind, outlives_turn: false };
        run.open_request(output, pending, build_permission_request(request));
    }

    fn open_input_request(&mut self, run: &mut Run, request: InputRequest, kind: RequestKind, body: UserRequest) {
        let pending = PendingRequest::from_input_request(RequestId((self.generate_id)()), kind, request);
        self.input_requests.insert(pending.id, body.clone());
        run.open_request(&mut self.output, pending, body);
    }

    fn start_job(&mut self, run: &mut Run, command: BackgroundCommand) {
        if run.turn.find_running_call(&command.call).is_some() {
            self.jobs.add_job(&mut self.output, run, JobId((self.generate_id)()), command);
        }
    }

    fn finish_turn(&mut self, run: &mut Run, result: RunResult) {
        if self.profile.has_background_commands && run.turn.list_shell_calls().next().is_some() {
            run.turn.phase = TurnPhase::ListingCommands(result);
            run.send_command(&mut self.output, AgentCommand::ListBackgroundCommands);
        } else {
            run.end_turn(&mut self.output, result);
        }
    }

    /// Terminates the turn's `commands` after a stop, and otherwise converts them to jobs.
    fn settle_background_commands(&mut self, run: &mut Run, mut commands: Vec<BackgroundCommand>) {
        let TurnPhase::ListingCommands(result) = &run.turn.phase else { return };
        let result = result.clone();
        if run.is_stopping {
            commands.retain(|command| run.turn.find_running_call(&command.call).is_some());
            return run.terminate_next_command(&mut self.output, commands, result);
        }
        for command in commands {
            self.start_job(run, command);
        }
        run.end_turn(&mut self.output, result);
    }

    fn continue_termination(&mut self, run: &mut Run, call: CallId, is_terminated: bool) {
        let TurnPhase::TerminatingCommands { result, current, remaining } = &mut run.turn.phase else { return };
        // Another call's termination is the response to `EndJob`.
        if *current != call {
            return;
        }
        let result = result.clone();
        let remaining = mem::take(remaining);
        if is_terminated {
            run.end_call_with_status(&mut self.output, call, ToolStatus::Unfinished);
        }
        run.terminate_next_command(&mut self.output, remaining, result);
    }
}
