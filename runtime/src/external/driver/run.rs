//! The state of one run, and of the agent's turn within it.

use std::mem;

use intent::{
    CallId, MessageId, NoticeKind, OpenRequest, Outcome, PermissionDecision, PlanReview, RequestId, RunId, RunResult,
    RuntimeEvent, ToolCall, ToolKind, ToolResult, ToolStatus, UserRequest, UserResponse, Work,
};

use super::{output::DriverOutput, requests::PendingRequest};
use crate::external::{
    prompt::Prompt,
    turn::{AgentCommand, BackgroundCommand, SubagentId},
};

pub struct Run {
    pub id: RunId,
    /// `None` for a run of the main agent.
    pub subagent: Option<SubagentId>,
    /// The run's message is in the conversation, or the run has no message.
    pub is_accepted: bool,
    /// The turn failed before it was accepted, and its message may be in the conversation.
    pub is_unconfirmed: bool,
    pub is_stopping: bool,
    /// The session was told to dispatch no steers.
    pub defers_steers: bool,
    /// The steers that the agent has yet to take or reject. The run does not end while there are any.
    pub pending_steers: Vec<Prompt>,
    /// The agent was asked to give back `pending_steers`.
    pub is_withdrawing_steers: bool,
    pub turn: Turn,
    /// The steers that the agent has not been sent, in order.
    pub held_steers: Vec<Prompt>,
    /// The feedback on a plan, which the agent is sent when its turn has ended.
    pub held_feedback: Option<Prompt>,
    /// The last value of [`AgentEvent::PreemptionBlocked`](crate::external::AgentEvent::PreemptionBlocked).
    pub is_preemption_blocked: bool,
}

/// The agent's current turn. It is separate from [`Run`], so that a run can continue with another turn.
#[derive(Default)]
pub struct Turn {
    pub phase: TurnPhase,
    /// The turn is being cancelled for the run's next prompt.
    pub is_preempted: bool,
    pub running_calls: Vec<ToolCall>,
    pub requests: Vec<PendingRequest>,
}

#[derive(Default)]
pub enum TurnPhase {
    /// The run continues with a prompt that the agent has not accepted yet.
    Starting {
        steers: Vec<MessageId>,
        /// The previous turn was cancelled for this prompt.
        is_preemption: bool,
    },
    #[default]
    Active,
    /// The agent finished the turn, and was asked which of its shell commands are still running.
    ListingCommands(RunResult),
    /// The turn was stopped, and its shell commands are terminated one at a time.
    TerminatingCommands {
        result: RunResult,
        current: CallId,
        remaining: Vec<BackgroundCommand>,
    },
    Ended(RunResult),
}

impl Turn {
    pub fn find_running_call(&self, id: &CallId) -> Option<&ToolCall> {
        self.running_calls.iter().find(|call| call.id == *id)
    }

    pub fn list_shell_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.running_calls.iter().filter(|call| call.kind == ToolKind::Shell)
    }
}

impl Run {
    pub fn new(id: RunId) -> Self {
        Self {
            id,
            subagent: None,
            is_accepted: false,
            is_unconfirmed: false,
            is_stopping: false,
            defers_steers: false,
            pending_steers: Vec::new(),
            is_withdrawing_steers: false,
            turn: Turn::default(),
            held_steers: Vec::new(),
            held_feedback: None,
            is_preemption_blocked: false,
        }
    }

    pub fn is_awaiting_acceptance(&self) -> bool {
        !self.is_accepted || matches!(self.turn.phase, TurnPhase::Starting { .. })
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_stopping || self.turn.is_preempted
    }

    pub fn emit_event(&self, output: &mut DriverOutput, event: RuntimeEvent) {
        output.events.push((self.id, event));
    }

    pub fn send_command(&self, output: &mut DriverOutput, command: AgentCommand) {
        output.send_command(self.subagent.as_ref(), command);
    }

    /// Discards work that precedes acceptance, because it is replayed history.
    pub fn emit_work(&self, output: &mut DriverOutput, work: Work) {
        if self.is_accepted {
            self.emit_event(output, RuntimeEvent::Work(work));
        }
    }

    /// Starts `call`, or replaces the details of the running call with its id.
    pub fn upsert_call(&mut self, output: &mut DriverOutput, call: ToolCall) {
        match self.turn.running_calls.iter_mut().find(|running| running.id == call.id) {
            _ if !self.is_accepted => return,
            Some(running) if *running == call => return,
            Some(running) => running.clone_from(&call),
            None => self.turn.running_calls.push(call.clone()),
        }
        self.emit_work(output, Work::ToolCalled(call));
    }

    pub fn end_call(&mut self, output: &mut DriverOutput, result: ToolResult) {
        self.withdraw_requests(output, |request| request.call.as_ref() == Some(&result.call));
        if let Some(index) = self.turn.running_calls.iter().position(|call| call.id == result.call) {
            self.turn.running_calls.remove(index);
            self.emit_work(output, Work::ToolEnded(result));
        }
    }

    pub fn end_call_with_status(&mut self, output: &mut DriverOutput, call: CallId, status: ToolStatus) {
        self.end_call(output, ToolResult { call, status, output: None, diffs: Vec::new() });
    }

    /// Emits `event`, after which the run no longer waits for `steer`.
    pub fn resolve_steer(&mut self, output: &mut DriverOutput, steer: MessageId, event: RuntimeEvent) {
        self.take_pending_steer(steer);
        self.emit_event(output, event);
    }

    pub fn take_pending_steer(&mut self, id: MessageId) -> Option<Prompt> {
        let steer = self.pending_steers.extract_if(.., |pending| pending.id == id).next();
        self.is_withdrawing_steers &= !self.pending_steers.is_empty();
        steer
    }

    pub fn open_request(&mut self, output: &mut DriverOutput, request: PendingRequest, body: UserRequest) {
        if !self.is_accepted || self.is_interrupted() {
            return self.close_request(output, request, None);
        }
        self.emit_event(output, RuntimeEvent::RequestOpened(OpenRequest { id: request.id, body }));
        self.turn.requests.push(request);
    }

    pub fn has_request(&self, id: RequestId) -> bool {
        self.turn.requests.iter().any(|request| request.id == id)
    }

    pub fn answer_request(&mut self, output: &mut DriverOutput, id: RequestId, response: UserResponse) {
        let Some(index) = self.turn.requests.iter().position(|request| request.id == id) else { return };
        let request = self.turn.requests.remove(index);
        // The request outlived its turn, so the adapter starts another turn with the response.
        if matches!(self.turn.phase, TurnPhase::Ended(_)) {
            self.turn.phase = TurnPhase::Active;
        }
        self.close_request(output, request, Some(response));
    }

    pub fn withdraw_requests(&mut self, output: &mut DriverOutput, predicate: impl Fn(&PendingRequest) -> bool) {
        for request in self.turn.requests.extract_if(.., |request| predicate(request)) {
            output.events.push((self.id, RuntimeEvent::RequestWithdrawn(request.id)));
        }
    }

    /// Interrupts the turn before it cancels the requests, so that the model cannot continue after a cancellation.
    pub fn stop_turn(&mut self, output: &mut DriverOutput) {
        self.is_stopping = true;
        match &mut self.turn.phase {
            // The run was only waiting for a response.
            TurnPhase::Ended(result) if !self.turn.requests.is_empty() => *result = Outcome::Stopped.into(),
            _ => self.send_command(output, AgentCommand::Interrupt),
        }
        for request in mem::take(&mut self.turn.requests) {
            self.close_request(output, request, None);
        }
    }

    /// Terminates the last of `remaining`, or ends the turn with `result` if there is none.
    pub fn terminate_next_command(
        &mut self,
        output: &mut DriverOutput,
        mut remaining: Vec<BackgroundCommand>,
        result: RunResult,
    ) {
        let Some(command) = remaining.pop() else { return self.end_turn(output, result) };
        self.turn.phase = TurnPhase::TerminatingCommands { result, current: command.call.clone(), remaining };
        self.send_command(output, AgentCommand::TerminateCommand(command));
    }

    /// Keeps the first result if the turn has already ended.
    pub fn end_turn(&mut self, output: &mut DriverOutput, result: RunResult) {
        self.withdraw_requests(output, |request| !request.outlives_turn || result.outcome != Outcome::Completed);
        if !matches!(self.turn.phase, TurnPhase::Ended(_)) {
            self.turn.phase = TurnPhase::Ended(result);
        }
    }

    /// Emits the run's last events and returns true, if its turn has ended and no steer or request is pending.
    pub fn try_finish(&self, output: &mut DriverOutput) -> bool {
        let TurnPhase::Ended(result) = &self.turn.phase else { return false };
        if !self.pending_steers.is_empty() || !self.turn.requests.is_empty() {
            return false;
        }
        for call in self.turn.list_shell_calls().filter(|_| self.is_stopping) {
            let text = format!("The agent did not say that it ended this command, so it may still run: {}", call.title);
            self.emit_work(output, Work::new_notice(NoticeKind::Warning, text));
        }
        let build_event = if self.is_unconfirmed { RuntimeEvent::EndedUnconfirmed } else { RuntimeEvent::Ended };
        self.emit_event(output, build_event(result.clone()));
        if let Some(feedback) = &self.held_feedback {
            self.emit_event(output, RuntimeEvent::ResponseUnused { message: feedback.id, text: feedback.text.clone() });
        }
        true
    }

    /// Also ends a call that is not allowed, because agents report such a call as failed or not at all.
    fn close_request(&mut self, output: &mut DriverOutput, request: PendingRequest, response: Option<UserResponse>) {
        let status = match response {
            Some(UserResponse::Permission(PermissionDecision::Deny) | UserResponse::Plan(PlanReview::Feedback(_))) => {
                Some(ToolStatus::Denied)
            }
            Some(_) => None,
            None => Some(ToolStatus::Skipped),
        };
        output.commands.push(request.build_command(response));
        if let (Some(call), Some(status)) = (request.call, status) {
            self.end_call_with_status(output, call, status);
        }
    }
}
