//! Starting runs outside the queue, and handling the events that a runtime reports.

use super::{
    decider::{Decider, RuleResult},
    steer::find_dispatched_steer,
};
use crate::{
    Capabilities, CommandError, CommandId, Content, Effect, Event, Message, MessageId, Reason, Run, RunEvent, RunId,
    RunOrigin, RunPhase, RunResult, RuntimeEvent, SteerState, Subagent, Work,
};

impl Decider {
    pub(super) fn handle_runtime_event(&mut self, run: RunId, event: RuntimeEvent) {
        let is_active = self.state.is_run_active(run);
        match event {
            RuntimeEvent::JobEnded(job) if self.state.has_job(job) => self.emit_event(Event::JobEnded(job)),
            RuntimeEvent::BackgroundCallEnded(result) => self.end_job_with_result(result),
            RuntimeEvent::AgentTurnStarted if !is_active => {
                self.emit_run_event(run, RunEvent::Started(RunOrigin::Agent));
            }
            RuntimeEvent::SubagentStarted(subagent) if !is_active => self.start_subagent(run, subagent),
            RuntimeEvent::ResponseUnused { message, text } => self.return_response(message, text),
            // Events of an ended run never affect a later run.
            _ if !is_active => {}
            RuntimeEvent::Work(work) => self.record_work(run, work),
            RuntimeEvent::CallReady(call) => self.emit_effect(Effect::StartCall { call }),
            RuntimeEvent::Usage(usage) => self.emit_run_event(run, RunEvent::Usage(usage)),
            RuntimeEvent::RequestOpened(request) => self.open_request(run, request),
            RuntimeEvent::RequestWithdrawn(request) => self.withdraw_request(request),
            RuntimeEvent::JobStarted(job) => self.emit_run_event(run, RunEvent::JobStarted(job)),
            RuntimeEvent::Ended(result) => match self.state.find_background_run(run).cloned() {
                Some(run) => self.end_background_run(&run, result),
                None => self.end_foreground_run(result),
            },
            event => {
                if let Some(run) = self.state.find_foreground_run(run).cloned() {
                    self.handle_foreground_event(&run, event);
                }
            }
        }
    }

    pub(super) fn start_side_question(&mut self, command: CommandId, content: Content) -> RuleResult {
        let is_supported = self.state.capabilities.as_ref().is_some_and(|capabilities| capabilities.side_questions);
        is_supported.ok_or(CommandError::SideQuestionsUnsupported)?;
        content.validate_message()?;
        let run = RunId(command.0);
        let message = Message { id: command.into(), content: content.into() };
        self.emit_run_event(run, RunEvent::Started(RunOrigin::SideQuestion(message.clone())));
        self.emit_effect(Effect::AnswerSideQuestion { run, message });
        Ok(())
    }

    fn handle_foreground_event(&mut self, run: &Run, event: RuntimeEvent) {
        match event {
            RuntimeEvent::Ready(capabilities) => self.dispatch_turn(run, capabilities),
            RuntimeEvent::Accepted => self.accept_turn(),
            RuntimeEvent::ResumeToken(token) if self.state.resume_token.as_ref() != Some(&token) => {
                self.emit_run_event(run.id, RunEvent::ResumeTokenChanged(token));
            }
            RuntimeEvent::SteerDelivered(message) => self.mark_steer_delivered(run, message),
            RuntimeEvent::SteerPlaced(message) => self.mark_steer_placed(run, message, false),
            RuntimeEvent::SteerPlacedByPreemption(message) => self.mark_steer_placed(run, message, true),
            RuntimeEvent::SteerRejected(message, reason) => self.mark_steer_rejected(run, message, reason),
            RuntimeEvent::DeferSteers(cause) => self.emit_run_event(run.id, RunEvent::SteersDeferred(cause)),
            RuntimeEvent::AllowSteers => self.emit_run_event(run.id, RunEvent::SteersAllowed),
            RuntimeEvent::EndedUnconfirmed(result) => {
                if let RunPhase::Dispatched(turn) = &run.phase {
                    self.return_message(turn.message.id, Reason::Unconfirmed);
                }
                self.end_foreground_run(result);
            }
            RuntimeEvent::Continued { result, steer, run: next } => self.start_run_from_steer(run, result, steer, next),
            _ => {}
        }
    }

    /// A subagent that starts while its parent is stopping is recorded, and then stopped too.
    fn start_subagent(&mut self, run: RunId, subagent: Subagent) {
        let is_parent_stopping = self.state.is_run_stopping(subagent.parent);
        self.emit_run_event(run, RunEvent::Started(RunOrigin::Subagent(subagent)));
        if is_parent_stopping {
            self.request_stop(run);
        }
    }

    fn dispatch_turn(&mut self, run: &Run, capabilities: Capabilities) {
        let RunPhase::Preparing(turn) = &run.phase else { return };
        if self.state.capabilities.as_ref() != Some(&capabilities) {
            self.emit_run_event(run.id, RunEvent::CapabilitiesDeclared(capabilities));
        }
        self.emit_run_event(run.id, RunEvent::TurnDispatched);
        self.emit_effect(Effect::StartTurn { run: run.id, message: turn.message.clone() });
    }

    fn accept_turn(&mut self) {
        if let Some(Run { id, phase: RunPhase::Dispatched(turn), .. }) = &self.state.run {
            let fallback = turn.fallback.as_ref().map(|fallback| fallback.reason.clone());
            self.emit_run_event(*id, RunEvent::TurnAccepted { message: turn.message.clone(), fallback });
        }
    }

    fn record_work(&mut self, run: RunId, work: Work) {
        if matches!(&work, Work::Text(text) | Work::Thinking(text) if text.is_empty()) {
            return;
        }
        if let Some(foreground) = self.state.find_foreground_run(run).cloned() {
            self.confirm_placed_steers(&foreground, &work);
        }
        self.emit_run_event(run, RunEvent::Work(work));
    }

    /// Ends `previous`, and starts `run` for the turn that the runtime made from the steer `message`. The new run
    /// inherits the other dispatched steers, and any stop request.
    fn start_run_from_steer(&mut self, previous: &Run, result: RunResult, message: MessageId, run: RunId) {
        if find_dispatched_steer(previous, message).is_none() {
            self.end_foreground_run(result);
            return self.emit_effect(Effect::Stop { run });
        }
        // The inherited steers wait in the queue between the two runs, so that ending `previous` does not settle them.
        let inherited: Vec<_> = previous.steers.iter().filter(|steer| steer.is_dispatched()).collect();
        for steer in &inherited {
            self.emit_event(Event::MessageMoved { message: steer.message.id, index: self.state.queue.len() });
        }
        self.settle_foreground_run(result);
        self.queue_unused_steer(message, previous.id, Reason::TooLate);
        self.emit_run_event(run, RunEvent::Started(RunOrigin::Steer { message }));
        self.emit_run_event(run, RunEvent::TurnDispatched);
        self.accept_turn();
        for steer in inherited.into_iter().filter(|steer| steer.message.id != message) {
            let delivered_at = if let SteerState::Delivered(at) = steer.state { Some(at) } else { None };
            let event =
                RunEvent::SteerInherited { message: steer.message.id, stored_at: steer.stored_at, delivered_at };
            self.emit_run_event(run, event);
        }
        if previous.stopping {
            self.request_stop(run);
        }
    }
}
